"""Real damaged and healthy flights, before the autopilots' rules and before Rotorwatch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Flight
from rotorwatch.logs import ReadOptions, read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile
from tools import crazypad
from tools.bench import Figures, count_of
from tools.bench.logs.autopilots import RULES
from tools.data import real_data

# Each flight, and the other, healthy flight that its profile is learnt from.
_CALIBRATED_ON = {
    "tii/healthy_a.csv": "tii/healthy_b.csv",
    "tii/healthy_b.csv": "tii/healthy_a.csv",
    "tii/one_broken.csv": "tii/healthy_a.csv",
    "tii/two_broken.csv": "tii/healthy_a.csv",
    "tii/three_broken.csv": "tii/healthy_a.csv",
    "udesa/healthy.csv": "udesa/healthy_payload.csv",
    "udesa/healthy_payload.csv": "udesa/healthy.csv",
    "udesa/chipped.csv": "udesa/healthy.csv",
    "udesa/chipped_payload.csv": "udesa/healthy_payload.csv",
}
F450 = ReadOptions(columns=("time", "ax", "ay", "az"), accel_unit="counts-8g")
_APART_S = 2.0


@dataclass(frozen=True)
class _Trial:
    data: str
    damaged: bool
    flight: Flight
    profile: Profile | None


def _profile(healthy: Flight) -> Profile | None:
    try:
        return calibrate([healthy]).profile
    except CannotCalibrate:
        return None


def _trials() -> Iterator[_Trial]:
    for name, other in _CALIBRATED_ON.items():
        (flight,) = read_log(real_data(name))
        profile = _profile(read_log(real_data(other))[0])
        yield _Trial("imu", "healthy" not in name, flight, profile)
    for path in sorted(real_data("f450").glob("*.txt")):
        # There is one recording of each mounting place, so its halves stand for two flights.
        (flight,) = read_log(path, F450)
        middle_s = flight.start_s + flight.duration_s / 2
        profile = _profile(flight.between(-1.0, middle_s - _APART_S / 2))
        yield _Trial("imu", False, flight.between(middle_s + _APART_S / 2, flight.end_s), profile)
    for aircraft in ("E8", "E9"):
        recordings = crazypad.recordings(aircraft)
        first, second, *_ = (r for r in recordings if r.damage == "none")
        profiles = [_profile(recording.read()) for recording in (first, second)]
        for recording in recordings:
            if recording.damage in ("none", "cut"):
                profile = profiles[recording == first]
                yield _Trial("crazypad", recording.damage == "cut", recording.read(), profile)


def run() -> Figures:
    """By judge, the alarms on each set of flights."""
    alarms: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for trial in _trials():
        answers = {name: rule(trial.flight) for name, rule in RULES.items()}
        answers["Rotorwatch, no profile"] = judge(trial.flight).verdict.is_alarm
        if trial.profile:
            verdict = judge(trial.flight, trial.profile).verdict
            answers["Rotorwatch, one healthy flight"] = verdict.is_alarm
        flights = f"{trial.data}, {'damaged' if trial.damaged else 'healthy'}"
        for name, alarm in answers.items():
            if alarm is not None:
                alarms[name][flights].append(alarm)
    return {name: {key: count_of(v) for key, v in own.items()} for name, own in alarms.items()}
