"""What stands out among an aircraft's flights between two maintenance marks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.airframe import Airframe
from rotorwatch.fleet.drift import find_drifts
from rotorwatch.fleet.jumps import MAX_EARLIER, MIN_EARLIER, find_jumps
from rotorwatch.fleet.levels import FlightLevels
from rotorwatch.fleet.series import Flag


def find_flags(flights: Sequence[FlightLevels], airframe: Airframe | None) -> list[Flag]:
    jumps, drifts = find_jumps(flights, airframe), find_drifts(flights)
    return [jump for jump in jumps if not any(_is_part(jump, d) for d in drifts)] + drifts


def passed_jumps(
    flights: Sequence[FlightLevels], airframe: Airframe | None, flags: Sequence[Flag]
) -> Iterator[Flag]:
    """Those that went back again, as after a repair that nobody marked."""
    for at in range(MIN_EARLIER, len(flights)):
        start = max(at - MAX_EARLIER, 0)
        for jump in find_jumps(flights[start : at + 1], airframe):
            is_told = any(f.quantity == jump.quantity and f.first <= at for f in flags)
            if start + max(jump.first, MIN_EARLIER) == at and not is_told:
                yield replace(jump, last=jump.first).counted_from(start)


def _is_part(jump: Flag, drift: Flag) -> bool:
    """The end of a quick drift stands out from the flights before it too."""
    alike = jump.quantity == drift.quantity and set(jump.motors) <= set(drift.motors)
    return alike and drift.first <= jump.first <= drift.last and jump.rise <= drift.rise
