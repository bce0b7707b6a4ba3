"""The simulator's speed on one core, beside RotorPy's batched model in the same run."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.sim import STEP_HZ, Fault, Scenario, Simulation, Wind, draw_aircraft
from tools.bench import Figures
from tools.rotorpy_flights import fly

_WIND_MS = 6.0
_WIDE = 10_000
_ROUNDS = 5


def _least_cpu_s(work: Callable[[], object]) -> float:
    """The quickest round, since other work on the machine only ever adds time."""
    times_s = []
    for _ in range(_ROUNDS):
        started_s = time.process_time()
        work()
        times_s.append(time.process_time() - started_s)
    return min(times_s)


def our_rate_hz(airframe: str, vehicles: int) -> float:
    """Closed loop, with wind, sensors, a fault on every other vehicle, and every step logged."""
    aircraft = draw_aircraft(load_airframe(airframe), vehicles, seed=1)
    fault = Fault(aircraft.actuators[0], Kind.EFFICIENCY_LOSS, 0.2, start_s=1.0)
    faults = [None if vehicle % 2 else fault for vehicle in range(vehicles)]
    simulation = Simulation(Scenario(aircraft, _ROUNDS, wind=Wind(_WIND_MS), faults=faults))
    return vehicles * STEP_HZ / _least_cpu_s(partial(simulation.advance, 1.0))


def rotorpy_rate_hz(integrator: str, vehicles: int) -> float:
    """Its controller and dynamics alone: making the wind, sensors and logging are not timed."""
    names, winds_ms = ["crazyflie"] * vehicles, np.full(vehicles, _WIND_MS)
    steps = fly(names, [None] * vehicles, winds_ms, 0.2, 1, settling_s=0.0, integrator=integrator)
    next(steps)
    return vehicles / _least_cpu_s(partial(next, steps))


def run() -> Figures:
    """RotorPy gets the batch size that suits it best."""
    import torch

    torch.set_num_threads(1)
    with threadpool_limits(1):
        rate_hz = our_rate_hz("quad-x", _WIDE)
        return {"rate_hz": rate_hz} | {
            f"times_{name}": rate_hz / max(rotorpy_rate_hz(name, n) for n in (100, 1000, _WIDE))
            for name in ("dopri5", "rk4")
        }
