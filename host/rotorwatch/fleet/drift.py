"""Finds steady drifts among an aircraft's flights between two maintenance marks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rotorwatch.fleet.levels import (
    SIGNALS,
    Levels,
    Quantity,
    Vibration,
    imbalance_table,
    leads,
    on_scale,
)
from rotorwatch.fleet.rise import STRETCHES, steady_rises

# Vibration's alarm is at 2 times or more. The vertical measure hardly feels a payload.
_LEAST_VIBRATION = {"vertical": 1.3, "overall": 1.5, "autopilot": 1.5}
_VIBRATION_PER_EFFORT = 2.0  # it may grow with the square of the rotors' speed
# How far a motor must have moved from the others. The first three are about 5% of its thrust.
_LEAST_LEAD: dict[Quantity, float] = {
    "effort": 0.025,
    "speed": 0.025,
    "current": 0.075,
    "temperature": 4.0,
}
_LEAST_IMBALANCE, _FAINT_IMBALANCE = 1.4, 0.7  # times; a check raises its alarm at about 1.8
_WANDER_SHARE = 0.1  # of a standing imbalance, which is never quite the same from day to day
_NAMED_TOO = 0.6  # of the largest lead

LEAST_FLIGHTS = STRETCHES[0]


@dataclass(frozen=True)
class Drift:
    """`first` and `last` count among the flights given. `rise` is in the unit of `leads`."""

    quantity: Quantity | Literal["vibration", "imbalance"]
    motors: tuple[int, ...]  # from 0
    first: int
    last: int
    rise: float


def can_tell_drift(flights: Sequence[Levels]) -> bool:
    series = [*_by_sensor(flights), *(_with_motors(flights, quantity) for quantity in SIGNALS)]
    series.append([index for index, flight in enumerate(flights) if flight.imbalance])
    return max(map(len, series)) >= LEAST_FLIGHTS


def find_drifts(flights: Sequence[Levels]) -> list[Drift]:
    drifts = [_vibration_drift(flights, among) for among in _by_sensor(flights)]
    drifts += [_motor_drift(quantity, flights) for quantity in SIGNALS]
    return [drift for drift in (*drifts, *_imbalance_drifts(flights)) if drift]


def _by_sensor(flights: Sequence[Levels]) -> list[list[int]]:
    """The flights whose vibration compares with each other's."""
    groups: dict[Vibration, list[int]] = {}
    for index, flight in enumerate(flights):
        if own := flight.vibration:
            groups.setdefault(next(filter(own.compares_with, groups), own), []).append(index)
    return list(groups.values())


def _with_motors(flights: Sequence[Levels], quantity: Quantity) -> list[int]:
    counts = [len(flight.motors.get(quantity, ())) for flight in flights]
    latest = next((count for count in reversed(counts) if count), 0)
    # A lone engine has no other to be compared with.
    return [index for index, count in enumerate(counts) if count == latest > 1]


def _vibration_drift(flights: Sequence[Levels], among: Sequence[int]) -> Drift | None:
    vibrations = [v for index in among if (v := flights[index].vibration)]
    least = math.log(_LEAST_VIBRATION[vibrations[0].measure])
    effort = np.log([np.mean(flights[index].motors.get("effort", np.nan)) for index in among])
    for rise in steady_rises(np.log([v.level for v in vibrations]), least):
        if rise.size - _VIBRATION_PER_EFFORT * np.fmax(rise.of(effort), 0.0) >= least:
            return Drift("vibration", (), among[rise.first], among[rise.last], rise.size)
    return None


def _imbalance_drifts(flights: Sequence[Levels]) -> Iterator[Drift]:
    table = imbalance_table(flights)
    among = np.flatnonzero(np.isfinite(table).any(axis=1)).tolist()
    # A line that has grown faint says nothing more by growing fainter.
    levels = np.log(np.maximum(table[among], _FAINT_IMBALANCE))
    for rotor, series in enumerate(levels.T if among else ()):
        others = np.median(np.delete(levels, rotor, axis=1), axis=1)
        for rise in steady_rises(series, math.log(_LEAST_IMBALANCE)):
            # A load or a harder mount raises every rotor's.
            if rise.size - np.fmax(rise.of(others), 0.0) >= math.log(_LEAST_IMBALANCE):
                yield Drift("imbalance", (rotor,), among[rise.first], among[rise.last], rise.size)
                break


def _motor_drift(quantity: Quantity, flights: Sequence[Levels]) -> Drift | None:
    among = _with_motors(flights, quantity)
    if len(among) < LEAST_FLIGHTS:
        return None
    levels = np.array([flights[index].motors[quantity] for index in among])
    lead, together = leads(quantity, levels), on_scale(quantity, levels).mean(axis=1)
    imbalance = np.abs(np.median(lead[:LEAST_FLIGHTS], axis=0)).max()
    least = _LEAST_LEAD[quantity] + _WANDER_SHARE * imbalance
    rises = [
        rise
        for series in lead.T
        for rise in steady_rises(series, least)
        # A load off the centre gives a motor a lead too, but moves them all by more than that.
        if rise.size > abs(rise.of(together))
    ]
    if not rises:
        return None
    rise = max(rises, key=lambda rise: rise.size)
    moved = rise.of(lead)
    motors = tuple(np.flatnonzero(moved >= _NAMED_TOO * moved.max()).tolist())
    return Drift(quantity, motors, among[rise.first], among[rise.last], rise.size)
