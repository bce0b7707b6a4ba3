"""Each motor's command, speed, current and temperature on one clock."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING
from rotorwatch.detectors.signals.windows import Difference, Flags, Hold, Streak, ticks
from rotorwatch.errors import StandsAside
from rotorwatch.flight import CURRENT, ESC_TEMPERATURE, RPM, Chunk, Floats

RATE_HZ = 20.0
_MIN_RATE_HZ = 0.8
_STALE_S = 2.5
# How long a value must repeat, and how far its command must move.
_FROZEN_S, _COMMAND_CHANGE = 3.0, 0.02
_NO_SENSOR_DEGC = 200.0  # an ESC without a sensor reports this or more, or 0


@dataclass(frozen=True)
class Telemetry:
    """Each is (motors, ticks) or (ticks,). What is missing or frozen is NaN."""

    time_s: Floats
    flying: Flags
    cruising: Flags
    command: Floats
    speed_rpm: Floats
    current_a: Floats
    heat_degc: Floats


def require_airframe(setup: Setup) -> Airframe:
    """The airframe, if the log has enough ESC speeds to compare the motors."""
    airframe, rates_hz = setup.info.airframe, setup.rates_hz
    reporting = sum(rates_hz.get(name, 0.0) >= _MIN_RATE_HZ for name in RPM)
    if not reporting:
        raise StandsAside("the log has no speeds from the ESCs")
    if airframe is None:
        raise StandsAside("the airframe is not known; name it with --airframe")
    if airframe.kind != "multirotor" or 2 * reporting <= len(airframe.motors):
        raise StandsAside("it needs the speeds of most of a multirotor's motors")
    setup.require(airframe.motor_names, "motor commands", _MIN_RATE_HZ)
    return airframe


class TelemetryResampler:
    def __init__(self, airframe: Airframe) -> None:
        count = len(airframe.motors)
        names = (*airframe.motor_names, *RPM[:count], *CURRENT[:count], *ESC_TEMPERATURE[:count])
        self._grid = Grid((*names, AIRBORNE, CRUISING, "wingborne"), RATE_HZ, _STALE_S)
        self._step, self._repeats = Difference(), Streak()
        self._last_command, self._has_moved = Hold(), Hold()

    def update(self, chunk: Chunk) -> Telemetry | None:
        time_s, rows = self._grid.update(chunk.signals, chunk.end_s)
        if not len(time_s):
            return None
        airborne, cruising, wingborne = rows.T[-3:] == 1
        command, *measured, heat_degc = np.split(rows.T[:-3], 4)
        frozen = np.split(self._frozen(np.vstack(measured), np.vstack((command, command))), 2)
        # A constant 0 RPM may be a stopped motor, so it is not taken as frozen.
        speed_rpm = np.where(frozen[0] & (measured[0] != 0), np.nan, measured[0])
        current_a = np.where(frozen[1], np.nan, measured[1])
        heat_degc = np.where((heat_degc == 0) | (heat_degc >= _NO_SENSOR_DEGC), np.nan, heat_degc)
        flying = airborne & ~wingborne
        return Telemetry(time_s, flying, cruising, command, np.abs(speed_rpm), current_a, heat_degc)

    def _frozen(self, values: Floats, command: Floats) -> Flags:
        """A value that repeats while its command moves is stale."""
        repeats = np.abs(self._step(values)) < 1e-9
        moved = np.abs(command - self._last_command(command, ~repeats)) > _COMMAND_CHANGE
        has_moved = self._has_moved(moved.astype(float), moved | ~repeats) > 0
        return has_moved & (self._repeats(repeats) > ticks(_FROZEN_S, RATE_HZ))


def motor_median(rows: Floats) -> Floats:
    """The median over the motors that have a value, which one faulty motor does not move."""
    ordered, count = np.sort(rows, axis=0), np.isfinite(rows).sum(axis=0)
    halves = np.array((np.maximum(count - 1, 0) // 2, count // 2))
    return np.take_along_axis(ordered, halves, axis=0).mean(axis=0)
