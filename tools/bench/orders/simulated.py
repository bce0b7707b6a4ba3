"""Simulated multirotors with an IMU at 200 Hz, commands at 10 Hz and no ESC telemetry."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.finding import Kind
from rotorwatch.flight import MOTORS, Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.sim import (
    ESC_SIGNALS,
    PATTERNS,
    Fault,
    Imu,
    Mission,
    Multirotors,
    Run,
    Scenario,
    Wind,
    draw_aircraft,
    draw_disturbance,
    draw_structure,
    shaken,
    simulate,
)
from rotorwatch.sim.vibration import Structure
from tools.bench import Figures
from tools.bench.orders.outcomes import ALONE, outcome_of

AIRFRAMES = ("quad-x", "hexa-x", "octo-x")
TIMES = 3.0

_DURATION_S = 75.0
_SLOW_HZ = 10
_LOADS = ("parcel", "arm_weight", "tired_pack", "new_propellers", "slung_load")
_WEAK_BY = 0.2
_CASES = ("learnt", "healthy", "loaded", "weak motor")  # each aircraft flies all of them


def as_logged(
    run: Run, vehicle: int, structure: Structure, imu: Imu, faults: Sequence[Fault] = ()
) -> Flight:
    slow = run.flight(vehicle, ESC_SIGNALS, dict.fromkeys((*MOTORS, "battery_v"), _SLOW_HZ))
    return shaken(run, vehicle, structure, imu, faults, slow)


def _fly(airframe: str, count: int, seed: int) -> Run:
    craft = draw_aircraft(load_airframe(airframe), count, seed, mass_kg=(0.8, 5.0))
    rng, nothing = np.random.default_rng(seed), [None] * count
    patterns = ["mixed"] * count + [PATTERNS[n % len(PATTERNS)] for n in range(3 * count)]
    loads = [
        draw_disturbance(_LOADS[n % len(_LOADS)], craft.airframe, rng, 20.0) for n in range(count)
    ]
    weak = [Fault(rng.choice(craft.actuators), Kind.EFFICIENCY_LOSS, _WEAK_BY) for _ in loads]
    return simulate(
        Scenario(
            craft.take(list(range(count)) * len(_CASES)),
            _DURATION_S,
            seed,
            Mission(patterns, take_off=True, land=True),
            Wind(rng.uniform(0, 7, count * len(_CASES))),
            faults=[*nothing * 3, *weak],
            disturbances=[*nothing * 2, *loads, *nothing],
            esc_telemetry=True,
        )
    )


def trials(airframe: str, count: int, seed: int) -> Iterator[Figures]:
    """Every fourth aircraft filters its IMU, with the corner at its rotors' speed. An aircraft
    whose lines cannot be learnt misses every fault."""
    run = _fly(airframe, count, seed)
    for number in range(count):
        craft = cast(Multirotors, run.scenario.aircraft.take(number))
        structure, motors = draw_structure(craft, seed * 1000 + number), craft.actuators
        imu = Imu(200.0, float(craft.hover_hz[0]) if number % 4 == 3 else None)
        try:
            profile = calibrate([as_logged(run, number, structure, imu)], ALONE).profile
        except (CannotCalibrate, NotHealthy):
            profile = None
        chipped = [motors[(number + step) % len(motors)] for step in (0, 1, 3)]
        flights = [(case, n * count + number, None) for n, case in enumerate(_CASES) if n]
        for case, vehicle, motor in [*flights, *(("chip", count + number, m) for m in chipped)]:
            chips = [Fault(motor, Kind.IMBALANCE, TIMES)] if motor else []
            outcome = outcome_of(as_logged(run, vehicle, structure, imu, chips), profile, motor)
            yield {"case": case, "outcome": outcome.word}
