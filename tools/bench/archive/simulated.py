"""A simulated fleet in which a third of the flights are damaged, and some aircraft are changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import (
    PATTERNS,
    Fault,
    Mission,
    Multirotors,
    Scenario,
    Wind,
    draw_aircraft,
    simulate,
)
from tools.bench import Figures, count_of
from tools.bench.archive.learning import learn
from tools.simulated_fleet import FIRST_DAY, write_fleet

KEPT_OUT_LOSS = 0.15
_FLIGHTS, _DAMAGED, _CHANGE_AT = 12, 4, 6
_LOSSES = (0.05, 0.4)
# The airframe, which flights are damaged, and what was changed for good halfway.
_FLEET = (
    ("quad-x", "any", None),
    ("quad-x", "last", None),
    ("quad-x", "first", None),
    ("quad-x", "two motors", None),
    ("hexa-x", "last", None),
    ("octo-x", "any", None),
    ("quad-x", "any", "battery"),
    ("quad-x", "any", "propellers"),
    ("hexa-x", "any", "battery"),
)


@dataclass(frozen=True)
class Life:
    flights: list[Flight]
    losses: list[float]  # the largest in each flight


def _faults(pattern: str, motors: Sequence[str], rng: np.random.Generator) -> list[list[Fault]]:
    """A run of damaged flights keeps its motor and its loss, as nobody has noticed them."""
    runs = {"first": range(_DAMAGED), "last": range(_FLIGHTS - _DAMAGED, _FLIGHTS)}
    faults: list[list[Fault]] = [[] for _ in range(_FLIGHTS)]
    drawn: list[Fault] = []
    for day in runs.get(pattern) or rng.choice(_FLIGHTS, _DAMAGED, replace=False):
        if not (drawn and pattern in runs):
            least = KEPT_OUT_LOSS if pattern in runs else _LOSSES[0]
            weak = rng.choice(motors, 1 + (pattern == "two motors"), replace=False).tolist()
            drawn = [Fault(m, Kind.EFFICIENCY_LOSS, rng.uniform(least, _LOSSES[1])) for m in weak]
        faults[day] = drawn
    return faults


def fly_life(name: str, frame: str, pattern: str, change: str | None, seed: int) -> Life:
    """Each day has its own route, wind, mass and drag, and the battery sits a little elsewhere."""
    rng, airframe = np.random.default_rng(seed), load_airframe(frame)
    craft = draw_aircraft(airframe, 1, seed, (0.5, 5.0)).take([0] * _FLIGHTS).scattered(seed)
    assert isinstance(craft, Multirotors)
    craft = craft.with_payload(0.05, *rng.uniform(-0.2, 0.2, (2, _FLIGHTS)))
    is_after = np.arange(_FLIGHTS) >= _CHANGE_AT
    if change == "battery":
        craft = craft.with_payload(0.25 * is_after, *np.tile([[-0.15], [0.0]], _FLIGHTS))
    elif change == "propellers":
        gain = rng.normal(1.25, 0.02, (len(airframe.motors), 1))
        craft = replace(craft, full_thrust_n=craft.full_thrust_n * np.where(is_after, gain, 1))
    faults = _faults(pattern, airframe.motor_names, rng)
    mission, wind = (
        Mission(rng.choice(PATTERNS, _FLIGHTS).tolist()),
        Wind(rng.uniform(0, 6, _FLIGHTS)),
    )
    run = simulate(Scenario(craft, 25, seed, mission, wind, faults), 50)
    flights = [
        replace(f, info=replace(f.info, aircraft=name, utc_start=FIRST_DAY + timedelta(days=day)))
        for day, f in enumerate(map(run.flight, range(_FLIGHTS)))
    ]
    return Life(flights, [max((fault.severity for fault in own), default=0.0) for own in faults])


def jobs(scratch: Path, seed: int) -> list[Callable[[], Figures]]:
    return [partial(_sorted_out, scratch, seed, number) for number in range(len(_FLEET))]


def _sorted_out(scratch: Path, seed: int, number: int) -> Figures:
    frame, pattern, change = _FLEET[number]
    life = fly_life(name := f"uav{number}", frame, pattern, change, 100 * seed + number)
    write_fleet({name: life.flights}, scratch)
    logs = [scratch / name / f"log_{day + 1}.csv" for day in range(_FLIGHTS)]
    ((aircraft, choice),) = learn(logs, scratch / f"{name} profile")
    days = [logs.index(sortie.path) for sortie in aircraft.sorties]
    used = [days[index] for index in choice.used]
    profile = choice.calibration.profile if choice.calibration else None
    now = range(_CHANGE_AT if change else 0, _FLIGHTS)
    alarms = {day: judge(life.flights[day], profile).verdict.is_alarm for day in now}
    deep = [day for day in now if life.losses[day] >= KEPT_OUT_LOSS]
    picked = calibrate([next(life.flights[day] for day in now if not life.losses[day])]).profile
    return {
        "changed": change is not None,
        "change_found": choice.change is not None,
        "has_profile": bool(used),
        "worst_loss_used": max((life.losses[day] for day in used), default=0.0),
        "flagged": count_of(alarms[day] for day in deep),
        "flagged_if_picked": count_of(
            judge(life.flights[day], picked).verdict.is_alarm for day in deep
        ),
        "false_alarms": count_of(alarms[day] for day in now if not life.losses[day]),
    }
