"""An aircraft's levels as series, and what the searches for drifts and jumps find in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rotorwatch.fleet.levels import SIGNALS, FlightLevels, Quantity, Vibration, imbalance_table
from rotorwatch.flight import Floats

_VIBRATION_PER_EFFORT = 2.0  # it may grow with the square of the rotors' speed
_FAINT_IMBALANCE = 0.7  # times
_FIRST_FLIGHTS = 7
_WANDER_SHARE = 0.1  # of a standing imbalance, which is never quite the same from day to day
_NAMED_TOO = 0.6  # of the largest lead


@dataclass(frozen=True)
class Flag:
    """`first` and `last` count among the flights given. `rise` is in the unit of `leads`."""

    shape: Literal["drift", "jump"]
    quantity: Quantity | Literal["vibration", "imbalance"]
    motors: tuple[int, ...]  # from 0
    first: int  # the flight that a drift rose from, or that jumped
    last: int
    rise: float

    def counted_from(self, start: int) -> "Flag":
        """Among all flights, if those given began at `start`."""
        return replace(self, first=start + self.first, last=start + self.last)


def longest_series(flights: Sequence[FlightLevels]) -> int:
    series = [*by_sensor(flights), *(with_motors(flights, quantity) for quantity in SIGNALS)]
    return max(map(len, [*series, imbalance_series(flights)[0]]))


def by_sensor(flights: Sequence[FlightLevels]) -> list[list[int]]:
    """The flights whose vibration compares with each other's."""
    groups: dict[Vibration, list[int]] = {}
    for index, flight in enumerate(flights):
        if own := flight.vibration:
            groups.setdefault(next(filter(own.compares_with, groups), own), []).append(index)
    return list(groups.values())


def with_motors(flights: Sequence[FlightLevels], quantity: Quantity) -> list[int]:
    counts = [len(flight.motors.get(quantity, ())) for flight in flights]
    latest = next((count for count in reversed(counts) if count), 0)
    # A lone engine has no other to be compared with.
    return [index for index, count in enumerate(counts) if count == latest > 1]


def imbalance_series(flights: Sequence[FlightLevels]) -> tuple[list[int], Floats]:
    """The flights in which the rotors were followed, and their logarithms (flights, rotors)."""
    table = imbalance_table(flights)
    among = np.flatnonzero(np.isfinite(table).any(axis=1)).tolist()
    # A line that has grown faint says nothing more by growing fainter.
    return among, np.log(np.maximum(table[among], _FAINT_IMBALANCE))


def of_effort(flights: Sequence[FlightLevels], among: Sequence[int]) -> Floats:
    """The logarithm of the vibration that the motors' effort may explain; NaN if not logged."""
    efforts = [np.mean(flights[index].motors.get("effort", np.nan)) for index in among]
    return _VIBRATION_PER_EFFORT * np.log(efforts)


def standing_wander(lead: Floats) -> float:
    return _WANDER_SHARE * float(np.abs(np.median(lead[:_FIRST_FLIGHTS], axis=0)).max())


def most_moved(moved: Floats) -> tuple[int, ...]:
    return tuple(np.flatnonzero(moved >= _NAMED_TOO * moved.max()).tolist())
