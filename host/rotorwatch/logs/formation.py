"""Puts the logs of a formation on one clock and one origin."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.flight import POSITION, Flight, Origin
from rotorwatch.logs.geography import local_m

MAX_LOGS = 200
MAX_APART_M = 20_000.0
OFFSET_FORM = "LOG=TIME_S,NORTH_M,EAST_M,DOWN_M"


@dataclass(frozen=True)
class Offset:
    """Where a log's time 0 and its origin lie, on the formation's clock and map."""

    time_s: float = 0.0
    place_m: tuple[float, float, float] = (0.0, 0.0, 0.0)  # north, east, down


def parse_offsets(texts: Sequence[str]) -> dict[str, Offset]:
    offsets = {}
    for text in texts:
        log, _, numbers = text.rpartition("=")
        try:
            time_s, north_m, east_m, down_m = values = [float(n) for n in numbers.split(",")]
            if not log or not all(map(math.isfinite, values)):
                raise ValueError(text)
        except ValueError:
            raise RotorwatchError(f"the offset {text!r} is not of the form {OFFSET_FORM}") from None
        if log in offsets:
            raise RotorwatchError(f"{log} is given two offsets")
        offsets[log] = Offset(time_s, (north_m, east_m, down_m))
    return offsets


@dataclass(frozen=True)
class Neighbour:
    log: str
    flight: int  # from 0
    later_s: float  # added to its times, this gives them on the other's clock
    distance_m: float  # between their mean places


class AlignedLogs:
    """Aligns by GPS time and origin, or by `offsets`, and refuses if neither will do.

    `logs` holds each vehicle's file by name, with its flights. Offsets must be given for all
    the logs, or for all but one, which is then the reference.
    """

    def __init__(
        self, logs: Mapping[str, Sequence[Flight]], offsets: Mapping[str, Offset] | None = None
    ) -> None:
        if not 2 <= len(logs) <= MAX_LOGS:
            raise RotorwatchError(f"a formation has 2 to {MAX_LOGS} logs, not {len(logs)}")
        self._offsets = _as_given(logs, offsets) if offsets else _by_gps(logs)
        self._places_m = {
            name: list(map(_mean_place_m, logs[name], each)) for name, each in self._offsets.items()
        }
        self._spans_s = {
            name: [
                (f.start_s + o.time_s, f.end_s + o.time_s)
                for f, o in zip(logs[name], each, strict=True)
            ]
            for name, each in self._offsets.items()
        }
        for name, flights in logs.items():
            if not any(self._companions(name, index) for index in range(len(flights))):
                raise FileError(name, "shares no moment with any other log of the formation")

    def neighbours_of(self, name: str, index: int) -> list[Neighbour]:
        """Who flew with flight `index` (from 0) of this log, the nearest first."""
        own, own_place_m = self._offsets[name][index], self._places_m[name][index]
        neighbours = (
            Neighbour(
                other,
                theirs,
                self._offsets[other][theirs].time_s - own.time_s,
                math.dist(own_place_m, self._places_m[other][theirs]),
            )
            for other, theirs in self._companions(name, index).items()
        )
        return sorted(neighbours, key=lambda neighbour: neighbour.distance_m)

    def _companions(self, name: str, index: int) -> dict[str, int]:
        """Of each other log, the flight that shares most time with this one."""
        start_s, end_s = self._spans_s[name][index]
        companions = {}
        for other, spans_s in self._spans_s.items():
            shared_s = [min(end_s, last_s) - max(start_s, first_s) for first_s, last_s in spans_s]
            if other != name and max(shared_s, default=0) > 0:
                companions[other] = shared_s.index(max(shared_s))
        return companions


def _as_given(
    logs: Mapping[str, Sequence[Flight]], offsets: Mapping[str, Offset]
) -> dict[str, list[Offset]]:
    if unknown := offsets.keys() - logs.keys():
        raise RotorwatchError(f"an offset is given for {min(unknown)}, which is not among the logs")
    lacking = [name for name in logs if name not in offsets]
    if len(lacking) > 1:
        raise FileError(lacking[1], "has no offset; give one for every log but the reference")
    return {name: [offsets.get(name, Offset())] * len(flights) for name, flights in logs.items()}


def _by_gps(logs: Mapping[str, Sequence[Flight]]) -> dict[str, list[Offset]]:
    reference: tuple[datetime, Origin] | None = None
    offsets: dict[str, list[Offset]] = {name: [] for name in logs}
    for name, flights in logs.items():
        for flight in flights:
            start, origin = flight.info.utc_start, flight.info.origin
            if start is None or origin is None:
                raise FileError(
                    name,
                    f"has no GPS {'origin' if start else 'time'}, so it cannot be aligned with the "
                    f"formation; give --offset {OFFSET_FORM} for each log",
                )
            start = start.replace(tzinfo=start.tzinfo or UTC)
            reference = reference or (start, origin)
            place_m = _place_m(origin, reference[1])
            if (apart_m := math.hypot(*place_m)) > MAX_APART_M:
                raise FileError(
                    name, f"began {apart_m / 1000:.0f} km from the formation's first log"
                )
            offsets[name].append(Offset((start - reference[0]).total_seconds(), place_m))
    return offsets


def _place_m(origin: Origin, reference: Origin) -> tuple[float, float, float]:
    place = np.array([[origin.latitude_deg], [origin.longitude_deg], [origin.altitude_m]])
    north_m, east_m, down_m = (each.item() for each in local_m(reference, *place))
    return north_m, east_m, down_m


def _mean_place_m(flight: Flight, offset: Offset) -> list[float]:
    """One that logs no position is taken to stay at its origin."""
    return [
        origin_m + (float(flight.signals[name].values.mean()) if flight.has(name) else 0.0)
        for name, origin_m in zip(POSITION, offset.place_m, strict=True)
    ]
