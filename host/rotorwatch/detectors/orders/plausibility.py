"""Checks the ESCs' reported speeds against the commands."""

from collections.abc import Mapping

import numpy as np

from rotorwatch.detectors.orders.section import SpeedLaw, SpeedSource
from rotorwatch.detectors.orders.speeds import speed_grid_of, speeds_hz
from rotorwatch.detectors.signals.curves import is_in_order
from rotorwatch.detectors.signals.windows import box
from rotorwatch.flight import MOTORS, RPM, Signal

_SMOOTH_TICKS = 60  # 0.3 s, which hides how late the telemetry comes
_FROZEN_TICKS = 400  # 2 s
# The largest log ratio of reported to commanded speed. A wrong pole count gives at least 14/12.
# Battery discharge gives nearly as much, unless the voltage is logged.
_MAX_LOG_RATIO_WITH_BATTERY, _MAX_LOG_RATIO = 0.08, 0.13


def esc_speeds_implausible(
    signals: Mapping[str, Signal],
    rotors: int,
    span_s: tuple[float, float],
    laws: Mapping[SpeedSource, SpeedLaw],
) -> bool:
    """True if they froze, are out of order, or use another pole count than in the profile."""
    escs, commands = (speed_grid_of(signals, names[:rotors], *span_s) for names in (RPM, MOTORS))
    known = escs.is_known & commands.is_known
    settled = box(known, _SMOOTH_TICKS) > 0.999
    if settled.sum() < _FROZEN_TICKS:
        return False
    commanded, reported = (box(each.values, _SMOOTH_TICKS)[:, settled] for each in (commands, escs))
    is_frozen = box(np.diff(escs.values[:, known]) == 0, _FROZEN_TICKS).max(axis=1) > 0.999
    if (is_frozen & (np.ptp(commanded, axis=1) > 0.02)).any() or not is_in_order(
        commanded, reported
    ):
        return True
    if len(laws) < 2:
        return False
    ratios = speeds_hz(laws["esc"], escs) / np.maximum(speeds_hz(laws["commands"], commands), 1e-9)
    has_battery = laws["commands"].battery_v and commands.battery_v is not None
    limit = _MAX_LOG_RATIO_WITH_BATTERY if has_battery else _MAX_LOG_RATIO
    return bool(abs(np.log(np.median(ratios[:, settled]))) > limit)
