"""The logs that people have: slow, filtered, or with only the gyro to go by."""

from collections.abc import Sequence

from rotorwatch.detectors import vibration
from rotorwatch.errors import RotorwatchError
from rotorwatch.finding import State
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from tools.bench import Figures
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import Stretch
from tools.bench.field.running import logs_by_aircraft
from tools.bench.vibration.accuracy import time_in_s
from tools.bench.vibration.flights import BALANCE_ALONE, VIBRATION_ALONE

SLOW = ("agh_octo", "phoenix")
FILTERED = ("uavfd", "nanobench")
COUNTS = ("healthy", "normal", "damaged", "flagged")

_MIN_FLIGHT_S = 12.0  # labels leave out the first and last seconds of a flight of 15


def _labelled_s(log: Sequence[Stretch], label: str) -> float:
    return sum(stretch.end_s - stretch.start_s for stretch in log if stretch.label == label)


def each_in_turn(aircraft: str, at_most: int | None = None) -> list[Figures]:
    """Calibrate on each healthy log in turn, and check every flight of the other logs."""
    logs, rows = logs_by_aircraft()[aircraft], []
    healthy = [log[0].file for log in logs if _labelled_s(log, "healthy") >= _MIN_FLIGHT_S]
    for taught in healthy[:at_most]:
        calibration = calibrate(flights_of(taught), BALANCE_ALONE)
        verdicts: dict[str, list[State]] = {"healthy": [], "damaged": []}
        false_alarms = 0
        for log in (log for log in logs if log[0].file != taught):
            for flight in flights_of(log[0].file):
                result = judge(flight, calibration.profile, BALANCE_ALONE)
                during = [s for s in log if time_in_s(result, list(State), (s.start_s, s.end_s))]
                for label in verdicts.keys() & {stretch.label for stretch in during}:
                    verdicts[label].append(result.verdict)
                excuses = [stretch for stretch in log if not stretch.is_sound]
                if not _labelled_s(during, "damaged"):
                    raised_s = [finding.time_s for finding in result.findings]
                    false_alarms += sum(not any(e.holds(s) for e in excuses) for s in raised_s)
        rows.append(
            {
                "calibrated_on": taught,
                "learnt": " and ".join(dict(calibration.fitted)),
                "healthy": len(verdicts["healthy"]),
                "normal": verdicts["healthy"].count(State.NORMAL),
                "false_alarms": false_alarms,
                "damaged": len(verdicts["damaged"]),
                "flagged": sum(verdict.is_alarm for verdict in verdicts["damaged"]),
            }
        )
    return rows


def betaflight() -> list[Figures]:
    """Each log with 15 s of flight: what vibration alone learns, and makes of that flight."""
    rows = []
    for aircraft, logs in logs_by_aircraft().items():
        for log in logs if aircraft.startswith("bf_") else ():
            aloft_s = [s.end_s - s.start_s for s in log if s.label != "ground"]
            if max(aloft_s, default=0) < _MIN_FLIGHT_S:
                continue
            flights = flights_of(log[0].file)
            try:
                profile = calibrate(flights, VIBRATION_ALONE).profile
            except RotorwatchError as refusal:
                rows.append({"log": log[0].file, "gyro": None, "verdict": str(refusal)})
                continue
            gyro = profile.sections[vibration.NAME]["autopilot"]["gyro_alone"]
            longest = max(flights, key=lambda flight: flight.duration_s)
            verdict = judge(longest, profile, VIBRATION_ALONE).verdict.value
            rows.append({"log": log[0].file, "gyro": gyro, "verdict": verdict})
    return rows
