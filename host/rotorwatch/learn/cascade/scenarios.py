"""The aircraft, faults and wind that every cascade is trained and scored on."""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.errors import RotorwatchError
from rotorwatch.finding import Kind
from rotorwatch.flight import Floats
from rotorwatch.sim import Fault, Multirotors, Run, Scenario, Wind, draw_aircraft, simulate

# The faults that every score is taken on, each drawn evenly from its range.
SEVERITIES = {
    Kind.EFFICIENCY_LOSS: (0.05, 0.4),
    Kind.FLUCTUATION: (0.05, 0.25),
    Kind.LOCK: (0.85, 1.15),
}
SCORED_FAULTS = ", ".join(f"{kind} {low:g} to {high:g}" for kind, (low, high) in SEVERITIES.items())
WINDS_MS = (0.0, 3.0, 6.0, 9.0)
CALIBRATION_S = 60.0
FLIGHT_S = 12.0
ONSET_S = (3.0, 6.0)
PATTERNS = ("hover", "straight", "curved")
# Seeds are drawn from (purpose, ...), so that no score is ever taken on a training flight.
TRAINING, SCORING = 1, 2


def new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def draw_multirotors(airframe: Airframe, count: int, rng: np.random.Generator) -> Multirotors:
    craft = draw_aircraft(airframe, count, new_seed(rng))
    if not isinstance(craft, Multirotors):
        raise RotorwatchError(f"the cascade is for multirotors, and {airframe.name} is none")
    return craft


def draw_fault(airframe: Airframe, number: int, rng: np.random.Generator) -> Fault:
    """Successive numbers take the kinds in turn, and then the motors."""
    kind = KINDS[number % len(KINDS)]
    motor = airframe.motor_names[number // len(KINDS) % len(airframe.motors)]
    return Fault(motor, kind, rng.uniform(*SEVERITIES[kind]), round(rng.uniform(*ONSET_S), 2))


def paper_wind(speed_ms: Floats | float, count: int, rng: np.random.Generator) -> Wind:
    """Gusts and turbulence at none, half or all of the steady wind."""
    return Wind(speed_ms, *rng.choice((0.0, 0.5, 1.0), (2, count)))


def simulate_ignoring_overflow(scenario: Scenario) -> Run:
    """A tumbling wreck overflows, long after the last sample that is used."""
    with np.errstate(all="ignore"):
        return simulate(scenario)
