"""Healthy real flights of aircraft that a network was not trained on, in pairs.

Every aircraft is calibrated on each of its first healthy flights in turn, and judged on the others.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Flight, Signal
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import SIMULATED, Stretch
from tools.bench.field.running import logs_by_aircraft
from tools.data import real_data

_PROFILES, _FLIGHTS = 3, 6  # of each aircraft, at most
_MIN_S, _HEALTHY_BEFORE_S = 30.0, 15.0


def unseen_aircraft(method: str) -> list[list[list[Stretch]]]:
    """Each one's logs."""
    patterns = [each["files"] for each in find_model(method).card.recipe["data"]["real"]]
    trained_on = {path for pattern in patterns for path in real_data("").glob(pattern)}
    return [
        logs
        for logs in logs_by_aircraft().values()
        if not any(
            real_data(log[0].file) in trained_on or log[0].file.startswith(SIMULATED)
            for log in logs
        )
    ]


def healthy_pairs(method: str) -> Iterator[tuple[Flight, Flight, float]]:
    """A flight to calibrate on, and one to judge with the start of its healthy stretch."""
    for logs in unseen_aircraft(method):
        flights = [
            (flight.between(stretch.start_s - 10, stretch.end_s), stretch.start_s)
            for stretches in logs
            for stretch in stretches
            if stretch.label == "healthy" and stretch.end_s - stretch.start_s >= _MIN_S
            for flight in flights_of(stretch.file)
            if stretch.overlap_s(flight.start_s, flight.end_s) >= _MIN_S and flight.has("motor4")
        ]
        for taught, _ in flights[: _PROFILES * (len(flights) > 1)]:
            try:
                calibrate([taught], Options((anomaly,)), accept_rougher=True)
            except CannotCalibrate:
                continue
            others = [pair for pair in flights if pair[0] is not taught]
            yield from ((taught, flight, start_s) for flight, start_s in others[:_FLIGHTS])


def with_weak_motor(
    flight: Flight, start_s: float, turn: int, gain: float
) -> tuple[Flight, str, float]:
    """From halfway through, the motor whose turn it is has this much more command."""
    assert flight.info.airframe is not None
    motor = (names := flight.info.airframe.motor_names)[turn % len(names)]
    onset_s = max(start_s + _HEALTHY_BEFORE_S, (start_s + flight.end_s) / 2)
    command = flight.signals[motor]
    weak = np.minimum(command.values * np.where(command.time_s < onset_s, 1, gain), 1)
    return (
        replace(flight, signals={**flight.signals, motor: Signal(command.time_s, weak)}),
        motor,
        onset_s,
    )
