"""One simulated flight of each kind, shared by the tests, and a way to judge with this method."""

from dataclasses import dataclass

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly
from rotorwatch.finding import Kind
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import TWIST, Fault, Mission, Scenario, Wind, draw_aircraft, simulate

ALONE = Options(methods=(anomaly,))


@dataclass
class Hangar:
    """Named flights of one aircraft. "taught" is the healthy one behind the profile."""

    run: object
    names: list

    def __post_init__(self):
        self.profile = self.calibrate(self.flight("taught"))

    def flight(self, name, **thinning):
        return self.run.flight(self.names.index(name), **thinning)

    def judge(self, flight, **options):
        flight = self.flight(flight) if isinstance(flight, str) else flight
        return judge(flight, options.pop("profile", self.profile), ALONE, **options)

    @staticmethod
    def calibrate(*flights, **options):
        return calibrate(flights, ALONE, **options).profile


def _fly(airframe, duration_s, cases, payloads=None):
    """`cases` maps a name to its pattern, wind and fault."""
    patterns, winds_ms, faults = zip(*cases.values(), strict=True)
    craft = draw_aircraft(load_airframe(airframe), 1, seed=3, mass_kg=(1.0, 1.5))
    craft = craft.take(np.zeros(len(cases), int)).scattered(seed=4)
    if payloads:
        share, forward = np.transpose([payloads.get(name, (0.0, 0.0)) for name in cases])
        craft = craft.with_payload(share, forward, forward)
    mission = Mission(patterns, take_off=True, land=True)
    return Hangar(
        simulate(Scenario(craft, duration_s, 5, mission, Wind(winds_ms), faults)), [*cases]
    )


@pytest.fixture(scope="session")
def quad():
    def loss(motor, share, start_s=20.0, ramp_s=0.0):
        return ("mixed", 3, Fault(motor, Kind.EFFICIENCY_LOSS, share, start_s, ramp_s))

    cases = {
        "taught": ("mixed", 0, None),
        "healthy": ("mixed", 3, None),
        "stormy": ("hard_turns", 9, None),
        "laden": ("mixed", 3, None),
        "lopsided": ("hover", 0, None),
        **{f"motor{n}": loss(f"motor{n}", 0.25) for n in range(1, 5)},
        "slow": loss("motor2", 0.3, start_s=10, ramp_s=15),
        "from take-off": loss("motor4", 0.3, start_s=0),
        "stuck": ("mixed", 3, Fault("motor1", Kind.LOCK, 0.85, 20)),
        "unsteady": ("mixed", 3, Fault("motor3", Kind.FLUCTUATION, 0.2, 20)),
    }
    return _fly("quad-x", 48, cases, {"laden": (0.3, 0.0), "lopsided": (0.25, 0.7)})


@pytest.fixture(scope="session")
def lopsided():
    """A quad that always carries a load off centre, and has only ever hovered in a calm."""
    loss = Kind.EFFICIENCY_LOSS
    cases = {
        "taught": ("hover", 0, None),
        "stuck high": ("mixed", 3, Fault("motor1", Kind.LOCK, 1.25, 20)),
        "powerless": ("mixed", 3, [Fault(f"motor{n}", loss, 1, 25) for n in range(1, 5)]),
        "twisted": ("hover", 2, [Fault("motor1", TWIST, 11, 8), Fault("motor3", loss, 0.3, 28)]),
    }
    return _fly("quad-x", 48, cases, dict.fromkeys(cases, (0.15, 0.35)))


@pytest.fixture(scope="session")
def lopsided_hexa():
    patterns = enumerate(("mixed", "curved", "hard_turns") * 3)
    cases = {"taught": ("hover", 0, None), **{n: (pattern, 9, None) for n, pattern in patterns}}
    return _fly("hexa-x", 48, cases, dict.fromkeys(cases, (0.2, 0.4)))


@pytest.fixture(scope="session")
def hexa():
    cases = {
        "taught": ("mixed", 2, None),
        **{
            f"motor{n}": ("mixed", 3, Fault(f"motor{n}", Kind.EFFICIENCY_LOSS, 0.3, 20))
            for n in range(1, 7)
        },
    }
    return _fly("hexa-x", 42, cases)


@pytest.fixture(scope="session")
def plane():
    faults = {
        "aileron": (Kind.LOCK, 0.3),
        "elevator": (Kind.LOCK, -0.2),
        "rudder": (Kind.LOCK, 0.6),
        "engine": (Kind.EFFICIENCY_LOSS, 0.9),
        "left_wing": (Kind.EFFICIENCY_LOSS, 0.3),
        "right_wing": (Kind.EFFICIENCY_LOSS, 0.3),
    }
    cases = {
        "taught": ("hard_turns", 3, None),
        "stormy": ("hard_turns", 9, None),
        **{part: ("mixed", 3, Fault(part, *fault, 42)) for part, fault in faults.items()},
    }
    return _fly("plane", 100, cases)
