"""False alarms of the joined monitor on simulated healthy flights."""

from collections import Counter
from functools import partial
from itertools import count

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.sim.aircraft import Multirotors
from tools.bench import Figures, count_of
from tools.bench.anomaly.fleet import Fleet
from tools.bench.field.scoring import alarm_starts_s

_PATTERNS = ("hard_turns", "mixed", "hard_turns", "curved", "hover", "straight", "mixed")
_WINDS_MS = (9.0, 9.0, 9.0, 6.0, 3.0, 0.0)
_BATCH_S = 40_000  # of flight; about half a gigabyte


def false_alarms(fleet: Fleet, hours: float) -> Figures:
    """Every flight takes off and lands, and half of them meet 9 m/s with gusts."""
    duration_s = 180 if fleet.is_plane else 120
    wanted, flown, events = int(np.ceil(hours * 3600 / duration_s)), 0, 0
    methods: Counter[str] = Counter()
    for day in count(10):
        if not (flights := min(wanted - flown, _BATCH_S // duration_s)):
            break
        rng = np.random.default_rng([fleet.seed, day])
        mission = Mission(rng.choice(_PATTERNS, flights).tolist(), take_off=True, land=True)
        run = fleet.fly(day, duration_s, [None] * flights, rng.choice(_WINDS_MS, flights), mission)
        for index in range(flights):
            result = judge(run.flight(index), fleet.profile(index), chunk_s=duration_s / 2)
            events += len(alarm_starts_s(result))
            methods.update({finding.method for finding in result.findings})
        flown += flights
    hours = flown * duration_s / 3600
    return {"hours": hours, "false_alarms": events, "flights_by_method": methods}


def after_a_still_hover(airframe: str, aircraft: int, seed: int) -> Figures:
    """The worst calibration: a dead calm, on aircraft that always carry a load off centre."""
    patterns, winds_ms = ("hover", *_PATTERNS[:6]), (0.0, 9.0, 6.0, 3.0, 9.0, 7.0, 9.0)
    each, rng, duration_s = len(patterns), np.random.default_rng(seed), 70
    which = np.repeat(np.arange(aircraft), each)
    place = (rng.uniform(0, 0.4, aircraft) * np.exp(2j * np.pi * rng.random(aircraft)))[which]
    craft = draw_aircraft(load_airframe(airframe), aircraft, seed).take(which).scattered(seed)
    assert isinstance(craft, Multirotors)
    craft = craft.with_payload(0.15, place.real, place.imag)
    craft = craft.with_payload(rng.uniform(0, 0.2, len(which)), 0.0, 0.0)
    mission = Mission(patterns * aircraft, take_off=True, land=True)
    run = simulate(Scenario(craft, duration_s, seed, mission, Wind(winds_ms * aircraft)))
    motors = craft.airframe.motor_names
    logs = {
        "10 Hz": partial(run.flight, rates_hz=dict.fromkeys(run.signals, 10)),
        "motor commands alone": partial(run.flight, without=run.signals.keys() - {*motors}),
    }
    alarmed = {}
    for log, flight in logs.items():
        results = []
        for first in range(0, len(which), each):
            profile = calibrate([flight(first)]).profile
            results += [judge(flight(first + n), profile) for n in range(1, each)]
        alarmed[log] = count_of(map(alarm_starts_s, results))
    return alarmed
