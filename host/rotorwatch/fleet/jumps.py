"""Finds where an aircraft changed from one flight to the next, and has not changed back."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.vibe.section import MIN_YELLOW_MS2
from rotorwatch.fleet.levels import SIGNALS, FlightLevels, Quantity, leads, on_scale
from rotorwatch.fleet.series import (
    Flag,
    by_sensor,
    imbalance_series,
    most_moved,
    of_effort,
    standing_wander,
    with_motors,
)
from rotorwatch.flight import Floats

MIN_EARLIER, MAX_EARLIER = 3, 12
# Healthy real flights of one aircraft differ by up to about half of these, on the log scale.
_MIN_TIMES = {"vertical": 1.7, "overall": 2.0, "autopilot": 2.0, "imbalance": 2.0}
_MIN_LEAD: dict[Quantity, float] = {
    "effort": 0.08,
    "speed": 0.08,
    "current": 0.24,
    "temperature": 10.0,
}
_SCATTERS = 4.0
_GROSS = 2.5  # times the least lead: worth telling, even if a load did it
_LOADS_LEAD = 1.5  # times the change of the motors' mean. A weak motor's is 4 times or more
_MIN_YAW = 1 / 6  # of the largest lead; a weak motor's is a third yaw


def find_jumps(flights: Sequence[FlightLevels], airframe: Airframe | None) -> list[Flag]:
    jumps = [_vibration_jump(flights, among) for among in by_sensor(flights)]
    jumps += [_imbalance_jump(flights), *(_motor_jump(q, flights, airframe) for q in SIGNALS)]
    return [jump for jump in jumps if jump]


def _vibration_jump(flights: Sequence[FlightLevels], among: Sequence[int]) -> Flag | None:
    vibrations = [v for index in among if (v := flights[index].vibration)]
    measure = vibrations[0].measure
    least = math.log(_MIN_TIMES[measure])
    levels = np.array([[v.level] for v in vibrations])
    for at, before, moved, needed in _steps(np.log(levels), least):
        if measure == "autopilot" and levels[at, 0] < MIN_YELLOW_MS2:
            continue  # a gust gives as much
        if moved[0] - np.fmax(_change(of_effort(flights, among), before, at), 0.0) >= needed:
            return Flag("jump", "vibration", (), among[at], among[-1], float(moved[0]))
    return None


def _imbalance_jump(flights: Sequence[FlightLevels]) -> Flag | None:
    among, levels = imbalance_series(flights)
    for at, _, moved, needed in _steps(levels, math.log(_MIN_TIMES["imbalance"])):
        # A load or a harder mount raises every rotor's.
        if moved.max() - max(np.median(np.sort(moved)[:-1]), 0.0) >= needed:
            rotors = most_moved(moved)
            return Flag("jump", "imbalance", rotors, among[at], among[-1], float(moved.max()))
    return None


def _motor_jump(
    quantity: Quantity, flights: Sequence[FlightLevels], airframe: Airframe | None
) -> Flag | None:
    among = with_motors(flights, quantity)
    if len(among) <= MIN_EARLIER:
        return None
    levels = np.array([flights[index].motors[quantity] for index in among])
    lead, together = leads(quantity, levels), on_scale(quantity, levels).mean(axis=1)
    for at, before, moved, _ in _steps(lead, _MIN_LEAD[quantity] + standing_wander(lead)):
        # A load off the centre gives a motor a lead too, but it moves them all.
        is_loaded = moved.max() <= _LOADS_LEAD * abs(_change(together, before, at))
        is_gross = moved.max() >= _GROSS * _MIN_LEAD[quantity]
        if is_gross or not (is_loaded or _only_tilts(moved, airframe)):
            motors = most_moved(moved)
            return Flag("jump", quantity, motors, among[at], among[-1], float(moved.max()))
    return None


def _only_tilts(moved: Floats, airframe: Airframe | None) -> bool:
    """Whether these changes of lead add no yaw, as a load off the centre does not."""
    if airframe is None or len(airframe.motors) != len(moved):
        return False
    lift_and_tilt = airframe.mixer()[:3]
    rest = moved - np.linalg.pinv(lift_and_tilt) @ lift_and_tilt @ moved
    return rest[moved.argmax()] < _MIN_YAW * moved.max()


def _steps(values: Floats, least: float) -> Iterator[tuple[int, slice, Floats, float]]:
    """Each flight that stands out and has been followed by none that went half of the way back.

    `values` has a column for each motor. With the flight come those that it was held against, how
    far each column moved, and how far it had to. The earliest comes first.
    """
    lowest_since = np.minimum.accumulate(values[::-1])[::-1]
    for at in range(MIN_EARLIER, len(values)):
        before = slice(max(at - MAX_EARLIER, 0), at)
        usual = np.median(values[before], axis=0)
        moved = values[at] - usual
        lasts = lowest_since[at] - usual >= moved / 2
        if (moved * lasts).max() >= least:
            needed = max(least, _SCATTERS * _scatter(values[before] - usual, least))
            if (moved * lasts).max() >= needed:
                # It may have come a flight sooner, when there were too few to tell.
                was_up = (values[at - 1] - usual)[(moved * lasts).argmax()] >= needed
                first = at - 1 if was_up and at == MIN_EARLIER else at
                kept = np.where(lasts, moved, moved.clip(max=0))
                yield first, slice(before.start, first), kept, needed


def _scatter(apart: Floats, least: float) -> float:
    """Of one more flight. An earlier flight that was itself damaged must not hide this one."""
    sizes = np.sort((apart**2).mean(axis=1))
    if np.abs(apart).max() >= least:
        sizes = sizes[:-1]
    return math.sqrt(sizes.sum() / (len(sizes) - 1) * (1 + 1 / len(sizes)))


def _change(series: Floats, before: slice, at: int) -> float:
    return float(series[at] - np.median(series[before]))
