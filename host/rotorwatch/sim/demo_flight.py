"""The demo's two flights: a simulated quad, with rotor vibration as the board would feel it."""

from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, GYRO, Flight, Signal
from rotorwatch.sim.aircraft import draw_aircraft
from rotorwatch.sim.scenario import Fault, Mission, Scenario, Wind
from rotorwatch.sim.simulation import simulate

_RATE_HZ = 1000
_DURATION_S = 50.0
_FULL_SPEED_HZ = 170.0
# What one sound rotor at full speed adds to ax, ay, az (m/s²) and gx, gy, gz (rad/s).
_IMBALANCE = np.array((3.0, 3.0, 1.5, 0.08, 0.08, 0.03))
_BLADE_PASS = np.array((1.0, 1.0, 1.5, 0.04, 0.04, 0.01))
_TOUCHDOWN_RING = np.array((6.0, 6.0, 15.0, 0.5, 0.5, 0.2))
_NOISE = np.array((0.06, 0.06, 0.08, 0.002, 0.002, 0.002))


@dataclass(frozen=True)
class Chip:
    time_s: float
    motor: str
    imbalance: float  # times that of a sound rotor
    thrust_lost: float


CHIPS = (Chip(18.0, "motor3", 9.0, 0.2), Chip(30.0, "motor1", 28.0, 0.3))


def demo_flights() -> tuple[Flight, Flight]:
    """A healthy flight, and one of the same aircraft that meets the `CHIPS`."""
    aircraft = draw_aircraft(load_airframe("quad-x"), count=1, seed=4, mass_kg=(1.2, 1.3))
    faults = [Fault(c.motor, Kind.EFFICIENCY_LOSS, c.thrust_lost, c.time_s) for c in CHIPS]
    mission = Mission("mixed", take_off=True, land=True)
    run = simulate(
        Scenario(aircraft.take([0, 0]), _DURATION_S, 1, mission, Wind(2.0), [None, faults])
    )
    random = np.random.default_rng(0)
    healthy, damaged = (
        _shaken(run.flight(index), chips, run.time_s[run.truth.airborne[index]][-1], random)
        for index, chips in enumerate(((), CHIPS))
    )
    return healthy, damaged


def _shaken(
    flight: Flight, chips: tuple[Chip, ...], touchdown_s: float, random: np.random.Generator
) -> Flight:
    time_s = np.arange(flight.start_s * _RATE_HZ, flight.end_s * _RATE_HZ).round() / _RATE_HZ

    def fine(name: str) -> np.ndarray:
        return np.interp(time_s, flight.signals[name].time_s, flight.signals[name].values)

    imu = np.array([fine(name) for name in ACCEL + GYRO])
    imu += random.normal(size=imu.shape) * _NOISE[:, None]
    for number in range(1, 5):
        speed = fine(f"motor{number}")
        angle_rad = 2 * np.pi * _FULL_SPEED_HZ * speed.cumsum() / _RATE_HZ
        imbalance = np.ones_like(time_s)
        for chip in chips:
            if chip.motor == f"motor{number}":
                imbalance[time_s >= chip.time_s] = chip.imbalance
        phases_rad = random.uniform(0, 2 * np.pi, (2, 6, 1))
        imu += speed**2 * imbalance * _IMBALANCE[:, None] * np.sin(angle_rad + phases_rad[0])
        imu += speed**2 * _BLADE_PASS[:, None] * np.sin(2 * angle_rad + phases_rad[1])
    since_s = np.maximum(time_s - touchdown_s, 0)
    imu += _TOUCHDOWN_RING[:, None] * np.exp(-since_s / 0.06) * np.sin(2 * np.pi * 70 * since_s)
    fast = {name: Signal(time_s, row.round(4)) for name, row in zip(ACCEL + GYRO, imu, strict=True)}
    info = replace(flight.info, aircraft="demo")
    return replace(flight, signals={**flight.signals, **fast}, info=info)
