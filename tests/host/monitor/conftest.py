from dataclasses import dataclass

import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import Profile
from rotorwatch.sim import Fault, Mission, Scenario, Wind, draw_aircraft, simulate


@dataclass(frozen=True)
class Quad:
    """One aircraft's flights. Each takes off at 4 s and is still in the air at 30 s."""

    profile: Profile
    healthy: Flight
    calm: Flight  # a hover in no wind at all
    weak: Flight  # motor 3 loses 30% at FAULT_S
    weak_in_calm: Flight
    dead_motor: Flight  # and here all of its thrust
    FAULT_S = 20.0


@pytest.fixture(scope="package")
def quad():
    craft = draw_aircraft(load_airframe("quad-x"), 1, seed=1, mass_kg=(1.0, 2.5)).take([0] * 6)
    weak, dead = (Fault("motor3", Kind.EFFICIENCY_LOSS, share, Quad.FAULT_S) for share in (0.3, 1))
    mission = Mission(["mixed", "mixed", "hover", "mixed", "hover", "mixed"], take_off=True)
    faults = [None, None, None, weak, weak, dead]
    run = simulate(Scenario(craft, 30, 1, mission, Wind([3, 3, 0, 3, 0, 3]), faults))
    learnt, *others = map(run.flight, range(6))
    return Quad(calibrate([learnt]).profile, *others)
