"""The demo's two flights: a simulated quad, with rotor vibration at the board's rate."""

from dataclasses import dataclass, replace
from typing import cast

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.flight import Flight
from rotorwatch.sim.aircraft import Multirotors, draw_aircraft
from rotorwatch.sim.scenario import Fault, Mission, Scenario, Wind
from rotorwatch.sim.simulation import simulate
from rotorwatch.sim.vibration import Imu, draw_structure, shaken

_IMU = Imu(rate_hz=1000.0)
_DURATION_S = 55.0


@dataclass(frozen=True)
class Chip:
    time_s: float
    motor: str
    imbalance: float  # times that of a healthy rotor
    thrust_lost: float


CHIPS = (Chip(22.0, "motor3", 9.0, 0.2), Chip(34.0, "motor1", 35.0, 0.3))


def demo_flights() -> tuple[Flight, Flight]:
    """A healthy flight, and one of the same aircraft that meets the `CHIPS`."""
    drawn = draw_aircraft(load_airframe("quad-x"), count=1, seed=4, mass_kg=(1.2, 1.3))
    aircraft = cast(Multirotors, drawn).take([0, 0])
    losses = [Fault(c.motor, Kind.EFFICIENCY_LOSS, c.thrust_lost, c.time_s) for c in CHIPS]
    imbalances = [Fault(c.motor, Kind.IMBALANCE, c.imbalance, c.time_s) for c in CHIPS]
    mission = Mission("mixed", take_off=True, land=True)
    run = simulate(
        Scenario(aircraft, _DURATION_S, 1, mission, Wind(2.0), [None, losses], esc_telemetry=True)
    )
    structure = draw_structure(aircraft, seed=5)
    healthy, damaged = shaken(run, 0, structure, _IMU), shaken(run, 1, structure, _IMU, imbalances)
    info = replace(healthy.info, aircraft="demo")
    return replace(healthy, info=info), replace(damaged, info=info)
