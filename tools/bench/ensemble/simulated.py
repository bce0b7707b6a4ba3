"""RotorPy in wind, and the time that the networks take. The model's card has our own simulator."""

import time
from itertools import product

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly, ensemble
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals import conditioned
from rotorwatch.finding import Kind
from rotorwatch.flight import MOTORS
from rotorwatch.sim import Fault, Scenario, draw_aircraft, simulate
from tools.bench import Figures
from tools.bench.ensemble.trials import Trial, profile_of, score_case
from tools.rotorpy_flights import VEHICLES, rotorpy_flights

_MOTORS = MOTORS[:4]
_WINDS_MS = (0.0, 5.0, 9.0)
_LOSSES = (0.0, 0.15, 0.3)


def rotorpy() -> Figures:
    """Each vehicle is calibrated on one calm flight."""
    plans = list(product(VEHICLES, _WINDS_MS, _LOSSES, _MOTORS))
    faults = [Fault(m, Kind.EFFICIENCY_LOSS, loss) if loss else None for _, _, loss, m in plans]
    *flights, first, second = rotorpy_flights(
        [*(plan[0] for plan in plans), *VEHICLES],
        [*faults, None, None],
        [*(plan[1] for plan in plans), 0.0, 0.0],
        duration_s=20.0,
        seed=7,
    )
    profiles = dict(zip(VEHICLES, (profile_of([first]), profile_of([second])), strict=True))
    cases: dict[str, list[Trial]] = {}
    for (vehicle, _, loss, motor), flight in zip(plans, flights, strict=True):
        case = f"{loss:.0%} loss" if loss else "healthy"
        cases.setdefault(case, []).append(Trial(flight, profiles[vehicle], (motor,) * (loss > 0)))
    return {case: score_case(trials) for case, trials in cases.items()}


def cpu_ms_a_moment() -> float:
    """Of the ensemble alone, fed a second at a time."""
    craft = draw_aircraft(load_airframe("quad-x"), 1, seed=3)
    flight = conditioned(simulate(Scenario(craft, 60.0, 3)).flight(0))
    section = profile_of([flight]).section(anomaly.NAME, "autopilot")
    source = anomaly.start(Setup(flight.info, flight.rates_hz, section))
    detector = ensemble.start(Setup(flight.info, flight.rates_hz, started={anomaly.NAME: source}))
    times_s = []
    for chunk in flight.chunks(1.0):
        source.update(chunk)
        started_s = time.process_time()
        detector.update(chunk)
        times_s.append(time.process_time() - started_s)
    return 1000 * float(np.median(times_s))
