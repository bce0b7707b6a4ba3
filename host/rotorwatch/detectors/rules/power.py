"""A battery that collapses in the air. The log often ends with it."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.detectors.rules.trigger import CONTROL_LOST, Rule, Trigger, first
from rotorwatch.detectors.signals.motion import Mask, Motion, ago, highest_over, throughout
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

_COLLAPSED_SHARE = 0.65  # a healthy pack sags by a quarter at most
_FALLING_SHARE = 0.9
MIN_PACK_V = 2.5  # less means an unconnected input
_BEFORE_S = 4.0
_MAX_GLITCH_S, _GLITCH_READINGS = 0.3, 1.25


def collapses(motion: Motion) -> tuple[Mask, Floats]:
    """Where the voltage is far under what it has just been, and what that was."""
    volts = motion["battery_v"]
    # The higher of two neighbours may be a spike.
    before_v = highest_over(np.minimum(volts, ago(volts, _MAX_GLITCH_S)), _BEFORE_S)
    return (before_v > MIN_PACK_V) & (volts < _COLLAPSED_SHARE * before_v), before_v


def collapse(motion: Motion, tick_range: range, rate_hz: float) -> Iterator[Trigger]:
    collapsed, before_v = collapses(motion)
    if first(collapsed, tick_range) is None:
        return
    volts = motion["battery_v"]
    # One bad reading is no collapse: it must last, or have begun with the reading before.
    went_on = (volts < ago(volts, 0.05)) & (ago(volts, 0.05) < _FALLING_SHARE * before_v)
    lasts = throughout(collapsed, _MAX_GLITCH_S) | (collapsed & went_on)
    # A slow link holds a reading for long, and one that dropped out reads nothing.
    again = throughout(collapsed, _GLITCH_READINGS / max(rate_hz, 1.0))
    lasts &= (volts > MIN_PACK_V) | again | went_on
    punched = highest_over(motion.force_g, 0.5) > 2  # a tired pack sags, but still delivers
    if (tick := first(lasts & ~punched, tick_range)) is not None:
        fell = Code.PACK_COLLAPSED(before_v=before_v[tick], after_v=volts[tick])
        yield Trigger(tick, Rule.POWER, fell, CONTROL_LOST)
