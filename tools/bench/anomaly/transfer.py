"""Flights from RotorPy, whose physics and controller are not ours."""

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault
from tools.bench import Figures, count_of
from tools.bench.anomaly.faults import Outcome, localised
from tools.rotorpy_flights import VEHICLES, rotorpy_flights

_HEALTHY_WINDS_MS = (0, 3, 3, 6, 6, 6, 9, 9, 9, 9)  # the first flight is the calibration
_LOSSES = (0.1, 0.15, 0.2, 0.25, 0.3)


def rotorpy() -> Figures:
    faults = [
        Fault(f"motor{n % 4 + 1}", Kind.EFFICIENCY_LOSS, _LOSSES[n % 5], 12 if n < 15 else 0)
        for n in range(30)
    ]
    plan = [*[None] * len(_HEALTHY_WINDS_MS), *faults]
    winds_ms = [*_HEALTHY_WINDS_MS, *(3 * (n % 3) for n in range(len(faults)))]
    vehicles = np.repeat(VEHICLES, len(plan)).tolist()
    flights = rotorpy_flights(vehicles, plan * len(VEHICLES), winds_ms * len(VEHICLES), 25, seed=7)
    alarms, sudden, early = [], list[Outcome](), list[Outcome]()
    for number in range(len(VEHICLES)):
        taught, *others = flights[number * len(plan) : (number + 1) * len(plan)]
        profile = calibrate([taught]).profile
        results = [judge(flight, profile) for flight in others]
        alarms += [result.verdict.is_alarm for result in results[: -len(faults)]]
        for fault, result in zip(faults, results[-len(faults) :], strict=True):
            delay_s = result.findings[0].time_s - fault.start_s if result.findings else np.inf
            outcome = Outcome(fault, True, delay_s if delay_s >= 0 else np.inf, result)
            (sudden if fault.start_s else early).append(outcome)
    return {"alarms": count_of(alarms), "sudden": localised(sudden), "early": localised(early)}
