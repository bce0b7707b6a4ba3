"""Each flight's levels against the aircraft's baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rotorwatch.fleet.levels import (
    SIGNALS,
    FlightLevels,
    Quantity,
    Vibration,
    imbalance_table,
    leads,
)
from rotorwatch.flight import Floats

FIRST_FLIGHTS = 3


@dataclass(frozen=True)
class MotorChanges:
    """Flights first, and NaN where a flight has no level. Percent, or degrees of temperature."""

    levels: Floats  # (flights, motors), as measured
    together: Floats  # (flights,): the motors' mean, which a payload or a battery moves
    apart: Floats  # (flights, motors): each one's lead over the others


@dataclass(frozen=True)
class Changes:
    vibration: Floats  # (flights,), times the baseline
    imbalance: Floats  # (flights, rotors), times the profile's
    motors: dict[Quantity, MotorChanges]
    baseline: str  # where it came from, in words


def against_baseline(flights: Sequence[FlightLevels], healthy: Sequence[FlightLevels]) -> Changes:
    """What the profile's `healthy` flights do not give is taken from the first flights that do."""
    borrowed: list[str] = []
    usual: dict[tuple[object, ...], float] = {}
    vibration = np.full(len(flights), np.nan)
    for index, own in enumerate(flight.vibration for flight in flights):
        if own:
            if own.kind not in usual:
                if not (levels := _like(own, healthy)):
                    levels = _like(own, flights)[:FIRST_FLIGHTS]
                    borrowed.append("vibration")
                usual[own.kind] = float(np.median(levels))
            vibration[index] = own.level / usual[own.kind]
    motors = {}
    for quantity in SIGNALS:
        rows = [flight.motors.get(quantity, []) for flight in flights]
        if count := next((len(row) for row in reversed(rows) if row), 0):
            base = [row for f in healthy if len(row := f.motors.get(quantity, [])) == count]
            if not base:
                base = list(islice((row for row in rows if len(row) == count), FIRST_FLIGHTS))
                borrowed.append(quantity)
            table = np.array([row if len(row) == count else [np.nan] * count for row in rows])
            motors[quantity] = _motor_changes(quantity, table, np.array(base))
    first = f"the first {FIRST_FLIGHTS} flights" if flights[FIRST_FLIGHTS - 1 :] else "all so far"
    exceptions = f", and {first} for {', '.join(dict.fromkeys(borrowed))}" if borrowed else ""
    baseline = f"the profile{exceptions}" if healthy else first
    return Changes(vibration, imbalance_table(flights), motors, baseline)


def _like(own: Vibration, flights: Sequence[FlightLevels]) -> list[float]:
    return [f.vibration.level for f in flights if f.vibration and f.vibration.compares_with(own)]


def _motor_changes(quantity: Quantity, levels: Floats, base: Floats) -> MotorChanges:
    apart = leads(quantity, levels) - np.median(leads(quantity, base), axis=0)
    mean, usual = levels.mean(axis=1), np.median(base.mean(axis=1))
    together = mean - usual if quantity == "temperature" else 100 * (mean / max(usual, 1e-9) - 1)
    return MotorChanges(levels, together, in_shown_unit(quantity, apart))


def in_shown_unit(quantity: str, lead: Floats | float) -> Floats:
    """Percent, or degrees of temperature."""
    return np.asarray(lead if quantity == "temperature" else 100 * np.expm1(lead))
