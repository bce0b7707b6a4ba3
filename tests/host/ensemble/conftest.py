import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly, ensemble
from rotorwatch.finding import Kind
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.sim import Fault, Mission, Scenario, Wind, draw_aircraft, simulate

FLIGHTS = {
    "calibration": (0, None),
    "calm": (0, None),
    "windy": (9, None),
    **{f"motor{n}": (2, Fault(f"motor{n}", Kind.EFFICIENCY_LOSS, 0.3)) for n in (1, 2, 3, 4)},
    "sudden": (0, Fault("motor2", Kind.EFFICIENCY_LOSS, 0.35, start_s=9)),
    "creeping": (0, Fault("motor3", Kind.EFFICIENCY_LOSS, 0.09, start_s=20, ramp_s=10)),
}


@pytest.fixture(scope="session")
def flights():
    """One quad, flown several times. The last fault is too small for the thrust test."""
    craft = draw_aircraft(load_airframe("quad-x"), 1, seed=4, mass_kg=(1, 2))
    winds_ms, faults = zip(*FLIGHTS.values(), strict=True)
    fleet = craft.take([0] * len(FLIGHTS))
    patterns = ["hover" if fault else "mixed" for fault in faults]
    run = simulate(Scenario(fleet, 56, 4, Mission(patterns), Wind(winds_ms), faults), 50)
    return {name: run.flight(index) for index, name in enumerate(FLIGHTS)}


@pytest.fixture(scope="session")
def alone():
    """With the model that it reads."""
    return Options(methods=(anomaly, ensemble))


@pytest.fixture(scope="session")
def profile(flights, alone):
    return calibrate([flights["calibration"]], alone).profile
