"""What the method costs, in CPU time on one thread."""

import time
from collections.abc import Callable

import numpy as np

from rotorwatch.detectors import cascade
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.cascade.network import Network, nearest_views
from rotorwatch.detectors.signals import conditioned
from rotorwatch.finding import Kind
from rotorwatch.flight import Flight
from rotorwatch.learn.cascade import flights
from rotorwatch.learn.cascade.whole_flights import Checker
from rotorwatch.sim import Fault, Scenario, Wind, simulate

_VEHICLES = 25
_LIVE_CHUNK_S = 0.05


def _cpu_ms(work: Callable[[], object], repeats: int) -> float:
    """The median of five runs."""
    runs = []
    for _ in range(5):
        started_s = time.process_time()
        for _ in range(repeats):
            work()
        runs.append((time.process_time() - started_s) / repeats)
    return round(1000 * float(np.median(runs)), 3)


def speed(network: Network) -> dict[str, float]:
    settings, rng = network.settings, np.random.default_rng(0)
    fleet = flights.calibrated_fleet(settings.airframe, _VEHICLES, rng, duration_s=20)
    flown = flights.fly(fleet, Wind(6.0), _VEHICLES, settings.inputs, rng)
    cut = flown.windows(settings.window, settings.past)
    windows = cut.inputs[:, -1].copy()
    views = nearest_views(cut.places[:, -1], cut.in_range[:, -1], settings.neighbours)

    faults = [None, None, Fault("motor1", Kind.EFFICIENCY_LOSS, 0.2)]
    run = simulate(Scenario(fleet.craft.take([0] * 3), 30, wind=Wind([0, 6, 6]), faults=faults))
    section = Checker(network).calibrate(run.flight(0)).section(cascade.NAME, "autopilot")

    def ms_a_second(flight: Flight, chunk_s: float) -> float:
        chunks = list(conditioned(flight).chunks(chunk_s))

        def feed() -> None:
            detector = cascade.start(Setup(flight.info, flight.rates_hz, section))
            for chunk in chunks:
                detector.update(chunk)

        return round(_cpu_ms(feed, 1) / flight.duration_s, 3)

    formation_ms = _cpu_ms(lambda: network.diagnose(windows, views), 20)
    return {
        "network_ms_a_vehicle_in_25": round(formation_ms / _VEHICLES, 3),
        "network_ms_alone": _cpu_ms(lambda: network.diagnose(windows[:1], views[:1, :1]), 100),
        "detector_ms_a_second_healthy_log": ms_a_second(run.flight(1), 30),
        "detector_ms_a_second_faulty_log": ms_a_second(run.flight(2), 30),
        "detector_ms_a_second_faulty_live": ms_a_second(run.flight(2), _LIVE_CHUNK_S),
    }
