"""Each rotor's speed and angle, from ESC telemetry or from its command."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.orders.inputs import BATTERY
from rotorwatch.detectors.orders.section import SpeedLaw
from rotorwatch.flight import NO_SAMPLES, Floats, Signal

HISTORY_S = 1.5  # needed before a window, by the slowest lag and signal
LOOK_AHEAD_S = 0.5  # needed after it, by late telemetry

_STEP_S = 0.005
_SETTLING_LAGS = 4
_STALE_S = 0.45  # two samples of the slowest telemetry that can follow a rotor
_BATTERY_EXPONENT = 0.9  # 1 for a motor without losses, and 0.8 as measured on uavfd
_MIN_BATTERY_V = 2.0  # less is an input with no sensor on it
_VOLTAGE_RATIOS = (0.7, 1.4)  # limits on voltage over the profile's; beyond is a bad sensor


@dataclass(frozen=True)
class SpeedGrid:
    """The commands or RPM that the speeds come from, on a uniform grid."""

    time_s: Floats
    values: Floats  # (rotors, ticks)
    is_known: NDArray[np.bool_]  # where every rotor's signal is fresh and shows it turning
    battery_v: Floats | None


def speed_grid_of(
    signals: Mapping[str, Signal], names: tuple[str, ...], start_s: float, end_s: float
) -> SpeedGrid:
    """Covers the windows between these times, with history and look-ahead."""
    time_s = np.arange(start_s - HISTORY_S, end_s + LOOK_AHEAD_S, _STEP_S)
    values, is_known = np.zeros((len(names), len(time_s))), np.ones(len(time_s), bool)
    for row, name in zip(values, names, strict=True):
        if len(signal := signals.get(name, NO_SAMPLES)):
            row[:] = np.interp(time_s, signal.time_s, signal.values)
        edges_s = np.concatenate(((-np.inf,), signal.time_s, (np.inf,)))
        for gap in np.flatnonzero(np.diff(edges_s) > _STALE_S):
            is_known[(time_s > edges_s[gap]) & (time_s < edges_s[gap + 1])] = False
    is_known &= values.min(axis=0) > 0
    battery = signals.get(BATTERY, NO_SAMPLES)
    battery_v = None
    if (is_read := battery.values > _MIN_BATTERY_V).any():
        battery_v = np.interp(time_s, battery.time_s[is_read], battery.values[is_read])
    return SpeedGrid(time_s, values.clip(0, 1e6), is_known, battery_v)


def speeds_hz(law: SpeedLaw, speed_grid: SpeedGrid) -> Floats:
    """(rotors, ticks), before the law's delay."""
    speeds = np.array(law.gains_hz)[:, None] * speed_grid.values**law.exponent
    if law.battery_v and speed_grid.battery_v is not None:
        speeds *= (speed_grid.battery_v / law.battery_v).clip(*_VOLTAGE_RATIOS) ** _BATTERY_EXPONENT
    if law.lag_s > _STEP_S:
        kernel = np.exp(-np.arange(0, _SETTLING_LAGS * law.lag_s, _STEP_S) / law.lag_s)
        kernel /= kernel.sum()
        speeds = np.array([np.convolve(row, kernel)[: len(row)] for row in speeds])
    return speeds


def turns_at(law: SpeedLaw, speed_grid: SpeedGrid, time_s: Floats) -> Floats:
    totals = speeds_hz(law, speed_grid).cumsum(axis=1) * _STEP_S
    ticks = (time_s - law.delay_s - speed_grid.time_s[0]) / _STEP_S - 0.5
    before = ticks.astype(int).clip(0, len(speed_grid.time_s) - 2)
    turns = totals[:, before] + np.diff(totals)[:, before] * (ticks - before)
    return (turns - turns[..., :1]).swapaxes(0, 1)
