"""Each motor's command, speed, current and temperature on one clock."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING
from rotorwatch.detectors.signals.windows import Flags
from rotorwatch.errors import StandsAside
from rotorwatch.flight import CURRENT, ESC_TEMPERATURE, RPM, Chunk, Floats

RATE_HZ = 20.0
SLOWEST_HZ = 0.8
_STALE_S = 2.5


@dataclass(frozen=True)
class Telemetry:
    """Each is (motors, ticks) or (ticks,). What is missing is NaN."""

    time_s: Floats
    flying: Flags
    cruising: Flags
    command: Floats
    speed_rpm: Floats
    current_a: Floats
    heat_degc: Floats


def motors_of(setup: Setup) -> Airframe:
    """The airframe, if its ESCs can be held against each other."""
    airframe, rates_hz = setup.info.airframe, setup.rates_hz
    heard = sum(rates_hz.get(name, 0.0) >= SLOWEST_HZ for name in RPM)
    if not heard:
        raise StandsAside("the log has no speeds from the ESCs")
    if airframe is None:
        raise StandsAside("the airframe is not known; name it with --airframe")
    if airframe.kind != "multirotor" or 2 * heard <= len(airframe.motors):
        raise StandsAside("it needs the speeds of most of a multirotor's motors")
    setup.require(airframe.motor_names, "motor commands", SLOWEST_HZ)
    return airframe


class Reader:
    def __init__(self, airframe: Airframe) -> None:
        count = len(airframe.motors)
        names = (*airframe.motor_names, *RPM[:count], *CURRENT[:count], *ESC_TEMPERATURE[:count])
        self._grid = Grid((*names, AIRBORNE, CRUISING, "wingborne"), RATE_HZ, _STALE_S)

    def update(self, chunk: Chunk) -> Telemetry | None:
        time_s, rows = self._grid.update(chunk.signals, chunk.end_s)
        if not len(time_s):
            return None
        airborne, cruising, wingborne = rows.T[-3:] == 1
        command, speed_rpm, current_a, heat_degc = np.split(rows.T[:-3], 4)
        flying = airborne & ~wingborne
        return Telemetry(time_s, flying, cruising, command, np.abs(speed_rpm), current_a, heat_degc)


def middle(rows: Floats) -> Floats:
    """The median over the motors that have a value, which one faulty motor does not move."""
    ordered, count = np.sort(rows, axis=0), np.isfinite(rows).sum(axis=0)
    halves = np.array((np.maximum(count - 1, 0) // 2, count // 2))
    return np.take_along_axis(ordered, halves, axis=0).mean(axis=0)
