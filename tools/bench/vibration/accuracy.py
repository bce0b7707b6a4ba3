"""How well vibration tells damage on the real flights."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.detectors.vibration import clusters, healthy, labelled
from rotorwatch.finding import State
from rotorwatch.flight import ACCEL, GYRO, Flight, Floats
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.monitor.verdict import Result, judge
from tools.bench import Figures
from tools.bench.vibration import flights
from tools.bench.vibration.flights import FAILURE, FAULTY, HEALTHY, flight

_STATES = (State.NORMAL, State.FAULTY, State.FAILURE)


def time_in_s(result: Result, states: Sequence[State], during_s: tuple[float, float]) -> float:
    return sum(
        max(0.0, min(span.end_s, during_s[1]) - max(span.start_s, during_s[0]))
        for span in result.spans
        if span.state in states
    )


def one_healthy_flight(
    aircraft: str, mounting: str = "+z", options: Options = DEFAULT_OPTIONS
) -> list[Figures]:
    """Calibrate on each healthy flight in turn, and check all the others."""
    rows = []
    for taught in HEALTHY[aircraft]:
        profile = calibrate([flights.mounted(flight(taught), mounting)], options).profile
        for name in HEALTHY[aircraft] + FAULTY[aircraft] + FAILURE[aircraft]:
            if name == taught:
                continue
            result = judge(flights.mounted(flight(name), mounting), profile, options)
            sound = name in HEALTHY[aircraft]
            during_s = flights.airborne_s(flight(name))
            right_s = time_in_s(result, _STATES[:1] if sound else _STATES[1:], during_s)
            rows.append(
                {
                    "calibrated_on": taught,
                    "checked": name,
                    "verdict": result.verdict.value,
                    "right": result.verdict is State.NORMAL if sound else result.verdict.is_alarm,
                    "airborne_time_right": right_s / (during_s[1] - during_s[0]),
                }
            )
    return rows


def on_foam(aircraft: str, passed: float) -> list[Figures]:
    """As `one_healthy_flight`, with an IMU alone behind a simulated soft mount."""
    rows = []
    for taught in HEALTHY[aircraft]:
        profile = calibrate([flights.on_foam(flight(taught), passed)]).profile
        for name in HEALTHY[aircraft] + FAULTY[aircraft] + FAILURE[aircraft]:
            if name != taught:
                verdict = judge(flights.on_foam(flight(name), passed), profile).verdict
                right = verdict is State.NORMAL if name in HEALTHY[aircraft] else verdict.is_alarm
                row = {"passed": passed, "calibrated_on": taught, "checked": name}
                rows.append({**row, "verdict": verdict.value, "right": right})
    return rows


def three_states(aircraft: str, fitted_half: int, options: Options = DEFAULT_OPTIONS) -> Figures:
    groups = (HEALTHY[aircraft], FAULTY[aircraft], FAILURE[aircraft])
    seen, unseen = (
        [[flights.halves(flight(name))[half] for name in group] for group in groups]
        for half in (fitted_half, 1 - fitted_half)
    )
    fitted = calibrate(seen[0], options, faulty=seen[1], failure=seen[2])
    right_s = total_s = 0.0
    for state, group in zip(_STATES, unseen, strict=True):
        for half in group:
            during_s = flights.airborne_s(half)
            right_s += time_in_s(judge(half, fitted.profile, options), [state], during_s)
            total_s += during_s[1] - during_s[0]
    fit = fitted.studies["vibration"].fit
    windows = [
        np.concatenate([labelled.points_of(healthy.record(half)) for half in group])
        for group in unseen
    ]
    centres = clusters.centroids([_paper_points(group) for group in seen])
    return {
        "aircraft": aircraft,
        "fitted_on": ("first half", "second half")[fitted_half],
        "parameters": fit.parameter_set,
        "rotorwatch": right_s / total_s,
        "airborne_s": total_s,
        "plain_kmeans": _share_right([fit.by_kmeans(points) for points in windows]),
        "paper_per_sample": _share_right(
            [clusters.nearest(_paper_points(group), centres) for group in unseen]
        ),
    }


def _paper_points(group: Sequence[Flight]) -> Floats:
    """Single samples of |gZ| and |aZ|, in the counts of an MPU6050's default ranges."""
    scales = {GYRO[2]: 131 * 180 / np.pi, ACCEL[2]: 16384 / 9.81}
    parts = []
    for half in group:
        aloft = half.between(*flights.airborne_s(half))
        names = [name for name in scales if aloft.has(name)]
        parts.append(np.abs([aloft.signals[name].values[::5] * scales[name] for name in names]).T)
    return np.concatenate(parts)


def _share_right(predicted: Sequence[np.ndarray]) -> float:
    right = sum(int((guesses == truth).sum()) for truth, guesses in enumerate(predicted))
    return right / sum(map(len, predicted))


def splice_delays_s(
    aircraft: str, moments_s: Sequence[float], options: Options = DEFAULT_OPTIONS
) -> list[float]:
    """From the splice to the first alarm: negative is a false alarm, infinite a miss."""
    delays = []
    for taught, sound in (HEALTHY[aircraft], HEALTHY[aircraft][::-1]):
        profile = calibrate([flight(taught)], options).profile
        for damaged in FAULTY[aircraft] + FAILURE[aircraft]:
            for at_s in moments_s:
                joined = flights.spliced(flight(sound), flight(damaged), at_s)
                findings = judge(joined, profile, options).findings
                delays.append(findings[0].time_s - at_s if findings else np.inf)
    return delays
