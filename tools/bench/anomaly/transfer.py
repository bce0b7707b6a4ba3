"""Flights from RotorPy, whose physics and controller are not ours, and the detector's speed."""

import time

import numpy as np

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals import conditioned
from rotorwatch.finding import Kind
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault
from tools.bench import Figures
from tools.bench.anomaly.faults import Outcome, summary
from tools.bench.anomaly.fleet import Fleet
from tools.rotorpy_flights import VEHICLES, rotorpy_flights

_HEALTHY_WINDS_MS = (0, 3, 3, 6, 6, 6, 9, 9, 9, 9)  # the first flight is the calibration
_LOSSES = (0.1, 0.15, 0.2, 0.25, 0.3)


def rotorpy() -> list[Figures]:
    faults = [
        Fault(f"motor{n % 4 + 1}", Kind.EFFICIENCY_LOSS, _LOSSES[n % 5], 12 if n < 15 else 0)
        for n in range(30)
    ]
    plan = [*[None] * len(_HEALTHY_WINDS_MS), *faults]
    winds_ms = [*_HEALTHY_WINDS_MS, *(3 * (n % 3) for n in range(len(faults)))]
    vehicles = np.repeat(VEHICLES, len(plan)).tolist()
    flights = rotorpy_flights(vehicles, plan * len(VEHICLES), winds_ms * len(VEHICLES), 25, seed=7)
    rows = []
    for number, vehicle in enumerate(VEHICLES):
        taught, *others = flights[number * len(plan) : (number + 1) * len(plan)]
        profile = calibrate([taught]).profile
        results = [judge(flight, profile) for flight in others]
        healthy, found = results[: -len(faults)], []
        for fault, result in zip(faults, results[-len(faults) :], strict=True):
            delay_s = result.findings[0].time_s - fault.start_s if result.findings else np.inf
            found.append(Outcome(fault, True, delay_s if delay_s >= 0 else np.inf, result))
        alarms = f"{sum(result.verdict.is_alarm for result in healthy)} of {len(healthy)}"
        for label, part in (("sudden", found[:15]), ("from take-off", found[15:])):
            rows.append({**summary(f"{vehicle}: 10-30% {label}", part), "healthy_alarms": alarms})
    return rows


def speed(fleet: Fleet) -> Figures:
    """Of this detector alone, in CPU time, on a log at 100 Hz."""
    flight = conditioned(fleet.healthy.flight(0))
    setup = Setup(
        flight.info, flight.rates_hz, fleet.profile(0).section("anomaly", flight.info.source)
    )

    def cpu_s(chunk_s: float, repeats: int) -> float:
        chunks, start = list(flight.chunks(chunk_s)), time.process_time()
        for _ in range(repeats):
            detector = anomaly.start(setup)
            for chunk in chunks:
                detector.update(chunk)
        return (time.process_time() - start) / repeats

    return {
        "aircraft": fleet.name,
        "times_real_time": flight.duration_s / cpu_s(30, 10),
        "us_a_100_ms_chunk": 1e6 * cpu_s(0.1, 1) * 0.1 / flight.duration_s,
    }
