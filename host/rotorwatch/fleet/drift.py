"""Finds steady drifts among an aircraft's flights between two maintenance marks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.fleet.levels import SIGNALS, FlightLevels, Quantity, leads, on_scale
from rotorwatch.fleet.rise import STRETCHES, steady_rises
from rotorwatch.fleet.series import (
    Flag,
    by_sensor,
    imbalance_series,
    most_moved,
    of_effort,
    standing_wander,
    with_motors,
)

# Vibration's alarm is at 2 times or more. The vertical measure hardly feels a payload.
_MIN_VIBRATION = {"vertical": 1.3, "overall": 1.5, "autopilot": 1.5}
# How far a motor must have moved from the others. The first three are about 5% of its thrust.
_MIN_LEAD: dict[Quantity, float] = {
    "effort": 0.025,
    "speed": 0.025,
    "current": 0.075,
    "temperature": 4.0,
}
_MIN_IMBALANCE = 1.4  # times; a check raises its alarm at about 1.8

MIN_FLIGHTS = STRETCHES[0]


def find_drifts(flights: Sequence[FlightLevels]) -> list[Flag]:
    drifts = [_vibration_drift(flights, among) for among in by_sensor(flights)]
    drifts += [_motor_drift(quantity, flights) for quantity in SIGNALS]
    return [drift for drift in (*drifts, *_imbalance_drifts(flights)) if drift]


def _vibration_drift(flights: Sequence[FlightLevels], among: Sequence[int]) -> Flag | None:
    vibrations = [v for index in among if (v := flights[index].vibration)]
    least = math.log(_MIN_VIBRATION[vibrations[0].measure])
    explained = of_effort(flights, among)
    for rise in steady_rises(np.log([v.level for v in vibrations]), least):
        if rise.size - np.fmax(rise.of(explained), 0.0) >= least:
            return Flag("drift", "vibration", (), among[rise.first], among[rise.last], rise.size)
    return None


def _imbalance_drifts(flights: Sequence[FlightLevels]) -> Iterator[Flag]:
    among, levels = imbalance_series(flights)
    for rotor, series in enumerate(levels.T if among else ()):
        others = np.median(np.delete(levels, rotor, axis=1), axis=1)
        for rise in steady_rises(series, math.log(_MIN_IMBALANCE)):
            # A load or a harder mount raises every rotor's.
            if rise.size - np.fmax(rise.of(others), 0.0) >= math.log(_MIN_IMBALANCE):
                yield Flag(
                    "drift", "imbalance", (rotor,), among[rise.first], among[rise.last], rise.size
                )
                break


def _motor_drift(quantity: Quantity, flights: Sequence[FlightLevels]) -> Flag | None:
    among = with_motors(flights, quantity)
    if len(among) < MIN_FLIGHTS:
        return None
    levels = np.array([flights[index].motors[quantity] for index in among])
    lead, together = leads(quantity, levels), on_scale(quantity, levels).mean(axis=1)
    least = _MIN_LEAD[quantity] + standing_wander(lead)
    rises = [
        rise
        for series in lead.T
        for rise in steady_rises(series, least)
        # A load off the centre gives a motor a lead too, but moves them all by more than that.
        if rise.size > abs(rise.of(together)) + rise.doubt_of(together)
    ]
    if not rises:
        return None
    rise = max(rises, key=lambda rise: rise.size)
    motors = most_moved(rise.of(lead))
    return Flag("drift", quantity, motors, among[rise.first], among[rise.last], rise.size)
