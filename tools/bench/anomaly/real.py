"""The real Crazyflie and fixed-wing flights, scored by what the joined monitor says."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Flight
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import Result, judge
from tools.bench import Figures, count_of
from tools.crazypad import Recording, recordings
from tools.data import real_data
from tools.symmetry import SYMMETRIES, Symmetry

LARGE_CUT = "one motor, 3.5 mm or more"
HEALTHY = "healthy, left out"
_ALFA_FOLDS = 5
_ALFA_IN_TIME_S = 10.0


def _group(recording: Recording) -> str:
    if recording.damage != "cut":
        return HEALTHY if recording.damage == "none" else recording.damage
    if len(recording.motors) > 1 or recording.motors == ("motor2",):
        return "the series on motors 1 and 2"
    if recording.cut_mm >= 3.5:
        return LARGE_CUT
    return "one motor, 2.5-3 mm" if recording.cut_mm > 2 else "one motor, 2 mm or less"


def crazyflie(aircraft: str, symmetries: Sequence[Symmetry] = SYMMETRIES) -> Figures:
    """Calibrated on the healthy flights, each of which is judged by the others."""
    labelled = [(recording, recording.read()) for recording in recordings(aircraft)]
    tallies: dict[str, list[tuple[bool, bool]]] = {}
    for symmetry in symmetries:
        moved = [(recording, symmetry.apply(flight)) for recording, flight in labelled]
        healthy = [flight for recording, flight in moved if recording.damage == "none"]
        profile = calibrate(healthy).profile
        for recording, flight in moved:
            own = profile
            if recording.damage == "none":
                own = calibrate([other for other in healthy if other is not flight]).profile
            result = judge(flight, own)
            named = result.suspect.actuator if result.suspect else None
            right = named in {symmetry.motor(motor) for motor in recording.motors}
            tallies.setdefault(_group(recording), []).append((result.verdict.is_alarm, right))
    return {
        group: {
            "alarms": count_of(alarm for alarm, _ in tally),
            "named": count_of(right for _, right in tally),
        }
        for group, tally in sorted(tallies.items())
    }


def crazyflie_from_one_flight(aircraft: str) -> Figures:
    """Each healthy flight in turn is the whole calibration."""
    groups = {
        name: [(r, r.read()) for r in recordings(aircraft) if _group(r) == name]
        for name in (HEALTHY, LARGE_CUT)
    }
    alarms, right = [], []
    for _, taught in groups[HEALTHY]:
        profile = calibrate([taught]).profile
        others = [flight for _, flight in groups[HEALTHY] if flight is not taught]
        alarms += [judge(flight, profile).verdict.is_alarm for flight in others]
        for recording, flight in groups[LARGE_CUT]:
            suspect = judge(flight, profile).suspect
            right.append(suspect is not None and suspect.actuator in recording.motors)
    return {"alarms": count_of(alarms), "named": count_of(right)}


@dataclass(frozen=True)
class AlfaSequence:
    flight: Flight
    recording: str
    fault: str
    onset_s: float

    def delay_s(self, result: Result) -> float:
        return result.findings[0].time_s - self.onset_s if result.findings else np.inf

    def is_right(self, result: Result) -> bool:
        if self.fault == "none":
            return not result.findings
        return 0 <= self.delay_s(result) <= _ALFA_IN_TIME_S


def alfa_sequences() -> list[AlfaSequence]:
    folder, plane, sequences = real_data("alfa"), load_airframe("plane"), []
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        (flight,) = read_log(folder / row["file"])
        flight = replace(flight, info=replace(flight.info, airframe=plane))
        onset_s = float(row["onset_s"] or "inf")
        sequences.append(AlfaSequence(flight, row["recording"], row["fault"], onset_s))
    return sequences


def alfa_results(folds: int = _ALFA_FOLDS) -> list[tuple[AlfaSequence, Result]]:
    """Each is judged by a profile from the healthy parts of other recordings."""
    sequences, judged = alfa_sequences(), []
    names = sorted({sequence.recording for sequence in sequences})
    for fold in range(folds):
        held_out = names[fold::folds]
        taught = [
            s.flight.between(-1, s.onset_s - 1) for s in sequences if s.recording not in held_out
        ]
        profile = calibrate(taught).profile
        judged += [(s, judge(s.flight, profile)) for s in sequences if s.recording in held_out]
    return judged


def alfa() -> Figures:
    judged = alfa_results()
    found = [(s, result) for s, result in judged if s.fault != "none" and s.is_right(result)]
    return {
        "right": count_of(s.is_right(result) for s, result in judged),
        "false_alarms": count_of(s.delay_s(result) < 0 for s, result in judged),
        "mean_s": float(np.mean([s.delay_s(result) for s, result in found])),
        "part_named": count_of(r.suspect and r.suspect.actuator == s.fault for s, r in found),
        "ailerons_found": count_of(s.is_right(r) for s, r in judged if s.fault == "aileron"),
    }


def alfa_from_one_flight() -> Figures:
    """Each healthy sequence in turn is the whole calibration, for those of other recordings."""
    healthy, alarms = [s for s in alfa_sequences() if s.fault == "none"], []
    for taught in healthy:
        with suppress(CannotCalibrate):
            profile = calibrate([taught.flight]).profile
            others = [s.flight for s in healthy if s.recording != taught.recording]
            alarms += [judge(flight, profile).verdict.is_alarm for flight in others]
    return {"alarms": count_of(alarms)}
