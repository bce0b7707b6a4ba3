"""Flights that mislead a one-motor detector: harmless disturbances, two faults, a twisted motor.

Each vehicle's faults are in `run.truth.all_faults`, and its disturbance in
`run.scenario.disturbances`. Vehicle `n` goes with `fleet.profile(n)`.
"""

from collections.abc import Sequence

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.sim import DISTURBANCES, TWIST, Disturbance, Fault, Mission, Run, draw_disturbance
from rotorwatch.sim.disturbances import HandCatch, OwnWash
from tools.bench.anomaly.fleet import METHOD_WIND_MS, Fleet

__all__ = ["DISTURBANCES", "disturbed", "disturbed_together", "twisted", "two_motors"]

DURATION_S = 40.0
_START_S = (15.0, 22.0)
# These two need time to gain height first, or to come down.
_LATER_START_S = {HandCatch.name: (28.0, 33.0), OwnWash.name: (22.0, 28.0)}
_LOSS = (0.15, 0.4)
_APART_S = (5.0, 10.0)
_TWIST_DEG = (5.0, 12.0)
_AT_ONCE_DAY, _IN_TURN_DAY, _TWISTED_DAY, _FIRST_DISTURBED_DAY = range(700, 704)


def disturbed(fleet: Fleet, name: str, count: int) -> Run:
    """Healthy flights, each with the disturbance of that name at a size of its own."""
    return disturbed_together(fleet, [name], count)


def disturbed_together(fleet: Fleet, names: Sequence[str], count: int) -> Run:
    """`count` flights for each name in turn. One batch flies far faster than one for each."""
    day = _FIRST_DISTURBED_DAY + DISTURBANCES.index(names[0])
    rng, drawn = _dice(fleet, day), []
    for name in names:
        starts_s = rng.uniform(*_LATER_START_S.get(name, _START_S), count).round(2).tolist()
        drawn += [draw_disturbance(name, fleet.aircraft.airframe, rng, at_s) for at_s in starts_s]
    return _fly(fleet, day, rng, [()] * len(drawn), drawn)


def two_motors(fleet: Fleet, count: int, in_turn: bool) -> Run:
    """Any two motors lose thrust, each its own share."""
    day = _IN_TURN_DAY if in_turn else _AT_ONCE_DAY
    rng = _dice(fleet, day)
    faults = []
    for _ in range(count):
        motors = rng.choice(fleet.aircraft.actuators, 2, replace=False).tolist()
        starts_s = rng.uniform(*_START_S) + np.array([0, in_turn * rng.uniform(*_APART_S)])
        faults.append(
            [
                Fault(motor, Kind.EFFICIENCY_LOSS, rng.uniform(*_LOSS), start_s)
                for motor, start_s in zip(motors, starts_s.round(2).tolist(), strict=True)
            ]
        )
    return _fly(fleet, day, rng, faults)


def twisted(fleet: Fleet, count: int, in_flight: bool = True) -> Run:
    """Any motor twists, either way: in flight, or else before take-off."""
    rng = _dice(fleet, _TWISTED_DAY)
    motors = rng.choice(fleet.aircraft.actuators, count).tolist()
    twists_deg = (rng.choice([-1, 1], count) * rng.uniform(*_TWIST_DEG, count)).tolist()
    starts_s = (in_flight * rng.uniform(*_START_S, count)).round(2).tolist()
    faults = [
        [Fault(motor, TWIST, twist_deg, start_s)]
        for motor, twist_deg, start_s in zip(motors, twists_deg, starts_s, strict=True)
    ]
    return _fly(fleet, _TWISTED_DAY, rng, faults)


def _dice(fleet: Fleet, day: int) -> np.random.Generator:
    return np.random.default_rng([fleet.seed, day])


def _fly(
    fleet: Fleet,
    day: int,
    rng: np.random.Generator,
    faults: Sequence[Sequence[Fault]],
    disturbances: Sequence[Disturbance] = (),
) -> Run:
    wind_ms = rng.uniform(0, METHOD_WIND_MS, len(faults))
    return fleet.fly(day, DURATION_S, faults, wind_ms, Mission(take_off=True), disturbances)
