"""The simulator's speed on one core, beside RotorPy's batched model in the same run."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.sim import STEP_HZ, Fault, Scenario, Simulation, Wind, draw_aircraft
from tools.bench import Figures, goal
from tools.rotorpy_flights import fly

_WIND_MS = 6.0
_WIDE = 10_000
_ROUNDS = 5
_MUST_HZ, _AIM_HZ, _MUST_TIMES_ROTORPY = 1e6, 2.5e6, 30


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
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            cases = [("quad-x", n) for n in (1, 100, 1000, _WIDE)]
            cases += [("hexa-x", _WIDE), ("plane", _WIDE)]
            ours = {case: our_rate_hz(*case) for case in cases}
            theirs = {
                integrator: {n: rotorpy_rate_hz(integrator, n) for n in (100, 1000, _WIDE)}
                for integrator in ("dopri5", "rk4")
            }
    finally:
        torch.set_num_threads(threads)
    rate_hz = ours["quad-x", _WIDE]
    times = {name: rate_hz / max(rates.values()) for name, rates in theirs.items()}
    targets = (
        ("must", "vehicle-steps a second", _MUST_HZ, rate_hz),
        ("must", "times RotorPy, its default integrator", _MUST_TIMES_ROTORPY, times["dopri5"]),
        ("must", "times RotorPy, its quickest integrator", _MUST_TIMES_ROTORPY, times["rk4"]),
        ("aim", "vehicle-steps a second", _AIM_HZ, rate_hz),
    )
    rates = [("rotorwatch", *case, rate) for case, rate in ours.items()]
    for integrator, by_size in theirs.items():
        rates += [(f"RotorPy {integrator}", "quad-x", *row) for row in by_size.items()]
    columns = ("simulator", "airframe", "vehicles", "vehicle_steps_per_cpu_s")
    return {
        "goals": [
            goal(f"{level}: simulator, {name}", f">= {least:g}", got, got >= least)
            for level, name, least, got in targets
        ],
        "rates": [dict(zip(columns, row, strict=True)) for row in rates],
    }
