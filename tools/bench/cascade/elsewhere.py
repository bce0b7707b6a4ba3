"""The whole detector on a simulator that it was not trained on."""

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.learn.cascade.scenarios import WINDS_MS
from rotorwatch.learn.cascade.scores import Row
from rotorwatch.learn.cascade.whole_flights import Checker, diagnosed, false_alarms
from rotorwatch.sim import Fault
from tools.rotorpy_flights import rotorpy_flights

_VEHICLES = ("crazyflie", "hummingbird")
_CALIBRATIONS = 4  # for each vehicle; a flight is judged by one of them
_FAULTY, _HEALTHY = 10, 4  # for each vehicle and wind
_LOSSES = (0.1, 0.35)
_ROTORPY_S = 20.0


def on_rotorpy(checker: Checker, seed: int) -> Row:
    """Calibrated in calm air. One fault in five is there from the start."""
    rng = np.random.default_rng(seed)

    def fault(number: int) -> Fault | None:
        start_s = round(rng.uniform(5, 10), 2) if number % 5 else 0.0
        loss = Fault(
            f"motor{rng.integers(1, 5)}", Kind.EFFICIENCY_LOSS, rng.uniform(*_LOSSES), start_s
        )
        return loss if number < _FAULTY else None

    calm = [(vehicle, 0.0, None) for vehicle in _VEHICLES for _ in range(_CALIBRATIONS)]
    plan = [
        (v, w, fault(n)) for v in _VEHICLES for w in WINDS_MS for n in range(_FAULTY + _HEALTHY)
    ]
    vehicles, winds_ms, faults = zip(*calm, *plan, strict=True)
    logs = rotorpy_flights(vehicles, faults, winds_ms, _ROTORPY_S, seed)
    profiles = [checker.calibrate(log) for log in logs[: len(calm)]]
    results = [
        checker.check(log, profiles[_VEHICLES.index(vehicle) * _CALIBRATIONS + n % _CALIBRATIONS])
        for n, (log, (vehicle, _, _)) in enumerate(zip(logs[len(calm) :], plan, strict=True))
    ]
    judged = [(result, truth) for result, (_, _, truth) in zip(results, plan, strict=True)]
    found = diagnosed([r for r, f in judged if f], [f for _, f in judged if f])
    return {**found, **false_alarms([r for r, f in judged if not f])}
