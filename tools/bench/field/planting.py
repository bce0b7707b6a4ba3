"""Writes a weak motor into a real healthy flight, so that silence cannot pass for accuracy."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rotorwatch.flight import CURRENT, ESC_TEMPERATURE, MOTORS, RPM, Flight, Signal
from rotorwatch.logs import read_log
from rotorwatch.logs.csv_writer import write_csv
from tools.bench.field.cache import cached, flights_of
from tools.bench.field.labels import Stretch

GAIN = 1.2  # a fifth more command, as after losing about a quarter of the thrust
SMALL_GAIN = 1.1
_HEALTHY_BEFORE_S, _FAULTY_FOR_S = 15.0, 10.0
_MAX_COMMAND = 0.78  # above it the planted command would saturate


@dataclass(frozen=True)
class Planted:
    flights: list[Flight]
    motor: str
    onset_s: float


def plant(stretches: Sequence[Stretch], gain: float = GAIN) -> Planted | None:
    """Into the log's first stretch off the ground, if that is healthy and long enough."""
    host = next((stretch for stretch in stretches if stretch.label != "ground"), None)
    if not host or host.label != "healthy":
        return None
    if host.end_s - host.start_s < _HEALTHY_BEFORE_S + _FAULTY_FOR_S:
        return None
    onset_s = max(host.start_s + _HEALTHY_BEFORE_S, (host.start_s + host.end_s) / 2)
    flight = next((f for f in flights_of(host.file) if f.start_s < onset_s < f.end_s), None)
    if flight is None or len(motors := list(filter(flight.has, MOTORS))) < 4:
        return None
    motor = motors[zlib.crc32(host.file.encode()) % len(motors)]
    flight = flight.between(-math.inf, host.end_s)
    command = flight.signals[motor]
    late = command.time_s >= onset_s
    if not late.any() or command.values[late].mean() > _MAX_COMMAND:
        return None
    weak = np.where(late, np.minimum(1.0, command.values * gain).round(5), command.values)
    # The ESCs' readings would still be those of the healthy motor.
    signals = {n: s for n, s in flight.signals.items() if n not in RPM + CURRENT + ESC_TEMPERATURE}
    changed = replace(flight, signals=signals | {motor: Signal(command.time_s, weak)}, events=())
    flights = cached(
        host.file, f"{motor} {onset_s} {host.end_s} {gain}", lambda: _as_a_table(changed)
    )
    return Planted(flights, motor, onset_s - flight.start_s + flights[0].start_s)


def _as_a_table(flight: Flight) -> list[Flight]:
    with TemporaryDirectory() as folder:
        write_csv(flight, path := Path(folder, "planted.csv"))
        return read_log(path)
