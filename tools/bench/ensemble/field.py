"""Small faults planted in real flights of aircraft that the ensemble was not trained on.

Every aircraft is calibrated on each of its first healthy flights in turn, and judged on the others.
"""

from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

from rotorwatch.detectors import cascade, ensemble
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Flight, Signal
from rotorwatch.monitor.methods import METHODS
from tools.bench import Figures
from tools.bench.ensemble.trials import Trial, by_one_member, profile_of
from tools.bench.field import counts_of
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import SIMULATED
from tools.bench.field.running import logs_by_aircraft, score_all
from tools.real_data import real_data

HEALTHY = "healthy"
GAINS = {"a twentieth more command": 1.05, "a tenth more command": 1.1}
_PROFILES, _FLIGHTS = 3, 6  # of each aircraft, at most
_LEAST_S, _HEALTHY_BEFORE_S = 30.0, 15.0


def _healthy_flights() -> list[list[tuple[Flight, float]]]:
    """By aircraft: each long healthy stretch with its take-off, and when it began."""
    patterns = [each["files"] for each in find_model(ensemble.NAME).card.recipe["data"]["real"]]
    trained_on = {path for pattern in patterns for path in real_data("").glob(pattern)}
    return [
        [
            (flight.between(stretch.start_s - 10, stretch.end_s), stretch.start_s)
            for stretches in logs
            for stretch in stretches
            if stretch.label == "healthy" and stretch.end_s - stretch.start_s >= _LEAST_S
            for flight in flights_of(stretch.file)
            if stretch.overlap_s(flight.start_s, flight.end_s) >= _LEAST_S and flight.has("motor4")
        ]
        for logs in logs_by_aircraft().values()
        if not any(
            real_data(log[0].file) in trained_on or log[0].file.startswith(SIMULATED)
            for log in logs
        )
    ]


@cache
def trials() -> dict[str, list[Trial]]:
    cases: dict[str, list[Trial]] = {name: [] for name in (HEALTHY, *GAINS)}
    turn = count()
    for flights in _healthy_flights():
        for taught, _ in flights[: _PROFILES * (len(flights) > 1)]:
            try:
                profile = profile_of([taught])
            except CannotCalibrate:
                continue
            for flight, start_s in [pair for pair in flights if pair[0] is not taught][:_FLIGHTS]:
                cases[HEALTHY].append(Trial(flight, profile, after_s=start_s))
                onset_s = max(start_s + _HEALTHY_BEFORE_S, (start_s + flight.end_s) / 2)
                assert flight.info.airframe is not None
                motor = (names := flight.info.airframe.motor_names)[next(turn) % len(names)]
                command = flight.signals[motor]
                for case, gain in GAINS.items():
                    weak = np.minimum(
                        command.values * np.where(command.time_s < onset_s, 1, gain), 1
                    )
                    signals = {**flight.signals, motor: Signal(command.time_s, weak)}
                    cases[case].append(
                        Trial(replace(flight, signals=signals), profile, (motor,), onset_s)
                    )
    return cases


def members_alone(members: int = 4) -> list[Figures]:
    """What the vote buys over the first few of its members, each held to the same bar."""
    sound, small = trials()[HEALTHY], trials()[[*GAINS][-1]]
    return [
        {
            "member": member + 1,
            "alarms when healthy": by_one_member(member, sound).count("wrong"),
            "named": (outcomes := by_one_member(member, small)).count("named"),
            "wrong": outcomes.count("wrong"),
        }
        for member in range(members)
    ]


def each_left_out() -> list[Figures]:
    """The field benchmark's real flights with a profile, where the networks have a say."""
    rows = []
    for name, out in {"nothing": None, ensemble.NAME: ensemble, cascade.NAME: cascade}.items():
        methods = [method.NAME for method in METHODS if method is not out]
        counts = counts_of(score_all(methods=methods, profiled_only=True))["real, with a profile"]
        rows.append({"left out": name} | {k: "{} of {}".format(*v) for k, v in counts.items()})
    return rows
