"""Whether the ESCs' speeds are the rotors'. If not, the commands tell them better."""

from collections.abc import Mapping

import numpy as np

from rotorwatch.detectors.orders.section import SpeedLaw, SpeedSource
from rotorwatch.detectors.orders.speeds import drive_of, speeds_hz
from rotorwatch.detectors.signals.curves import is_in_order
from rotorwatch.detectors.signals.windows import box
from rotorwatch.flight import MOTORS, RPM, Signal

_SMOOTH_TICKS = 60  # 0.3 s, which hides how late the telemetry comes
_FROZEN_TICKS = 400
# Another pole count gives at least 14/12. A pack gives nearly as much, unless its voltage is known.
_OTHER_SCALE_WITH_BATTERY, _OTHER_SCALE = 0.08, 0.13


def escs_mislead(
    signals: Mapping[str, Signal],
    rotors: int,
    span_s: tuple[float, float],
    laws: Mapping[SpeedSource, SpeedLaw],
) -> bool:
    """They may have frozen, changed places, or been given another pole count since the profile."""
    escs, commands = (drive_of(signals, names[:rotors], *span_s) for names in (RPM, MOTORS))
    known = escs.is_known & commands.is_known
    settled = box(known, _SMOOTH_TICKS) > 0.999
    if settled.sum() < _FROZEN_TICKS:
        return False
    asked, turned = (box(each.values, _SMOOTH_TICKS)[:, settled] for each in (commands, escs))
    stays = box(np.diff(escs.values[:, known]) == 0, _FROZEN_TICKS).max(axis=1) > 0.999
    if (stays & (np.ptp(asked, axis=1) > 0.02)).any() or not is_in_order(asked, turned):
        return True
    if len(laws) < 2:
        return False
    ratios = speeds_hz(laws["esc"], escs) / np.maximum(speeds_hz(laws["commands"], commands), 1e-9)
    has_battery = laws["commands"].battery_v and commands.battery_v is not None
    most = _OTHER_SCALE_WITH_BATTERY if has_battery else _OTHER_SCALE
    return bool(abs(np.log(np.median(ratios[:, settled]))) > most)
