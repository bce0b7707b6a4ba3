"""Small IMU recordings made of stretches, for tests of the vibration decision."""

import numpy as np

from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, MOTORS, Flight, FlightInfo, Floats, Signal

RATE_HZ = 400
_HOVER = np.array((1.5, 1.5, 1.0, 0.05, 0.05, 0.03))
_NOISE = np.array((0.04, 0.04, 0.05, 0.002, 0.002, 0.002))


def stretch(duration_s: float, roughness: float, load_g: float = 1.0, seed: int = 0) -> Floats:
    """Rows of six axes. Roughness 0 is stopped rotors, and 1 a healthy hover."""
    random = np.random.default_rng(seed)
    time_s = np.arange(round(duration_s * RATE_HZ))[:, None] / RATE_HZ
    shaking = np.sin(2 * np.pi * 97 * time_s + random.uniform(0, 6, 6))
    shaking += random.normal(0, 0.3, shaking.shape)
    rows = roughness * _HOVER * shaking + random.normal(size=shaking.shape) * _NOISE
    rows[:, 2] -= load_g * GRAVITY_MS2
    return rows


def recording(*stretches: Floats, axes: int = 6, info: FlightInfo | None = None) -> Flight:
    rows = np.concatenate(stretches)
    time_s = np.arange(len(rows)) / RATE_HZ
    names = (ACCEL + GYRO)[:axes]
    signals = {name: Signal.of(time_s, rows[:, axis]) for axis, name in enumerate(names)}
    return Flight(signals, info or FlightInfo())


def piloted(flight: Flight, throttle: Floats, info: FlightInfo | None = None) -> Flight:
    """With a quad's commands at 10 Hz, which steer a little, from a throttle at any rate."""
    time_s = np.arange(0, flight.end_s, 0.1)
    command = throttle[(time_s / flight.end_s * len(throttle)).astype(int)]
    motors = {
        name: Signal(time_s, command * (1 + 0.02 * np.sin(3 * time_s + 1.6 * number)))
        for number, name in enumerate(MOTORS[:4])
    }
    height = {"down_m": Signal(time_s, np.full(len(time_s), -10.0))}
    return Flight({**flight.signals, **motors, **height}, info or flight.info)


def hop(roughness: float = 1.0, duration_s: float = 14.0, seed: int = 0) -> Flight:
    """From the ground to the ground."""
    return recording(stretch(2, 0), stretch(duration_s, roughness, seed=seed), stretch(2, 0))
