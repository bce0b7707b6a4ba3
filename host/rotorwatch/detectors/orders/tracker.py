"""Follows the lines through a flight, a block of windows at a time."""

from collections import deque

import numpy as np

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.orders.isolation import LineIsolator, Reading
from rotorwatch.detectors.orders.lines import LineSums, demodulate, mean_speeds_hz
from rotorwatch.detectors.orders.section import LineBaseline
from rotorwatch.detectors.orders.traces import AMPLITUDE_RATIOS, SPEEDS_HZ
from rotorwatch.detectors.orders.windows import ImuWindows, length_s_for
from rotorwatch.flight import Floats

# The relative uncertainty of the speed law, with the voltage logged and without. A pack's voltage
# falls by a fifth as it empties, and the profile may be from any state of charge.
_UNCERTAINTY_WITH_BATTERY, _UNCERTAINTY_WITHOUT_BATTERY = 0.03, 0.13
_STEP_TURNS, _FLANK_TURNS = 0.6, 3.0  # cycles per window; a line is 1.4 wide, and 4 at its foot
_MAX_STEPS = 20
# How many blocks each test looks back. A large fault shows in seconds, and a small one in a minute.
_TEST_BLOCKS = (2, 5, 13)
_MIN_READING_S = 6.0  # in less, two rotors' speeds may never separate


def trial_scales(baseline: LineBaseline, *, has_battery: bool) -> tuple[Floats, float]:
    """The speed scales to try, with a flank added at each end, and the flank's offset."""
    law, speed_hz = baseline.law, float(np.mean(baseline.usual_hz))
    turns = length_s_for(speed_hz) * speed_hz
    uncertainty = (
        _UNCERTAINTY_WITH_BATTERY if has_battery and law.battery_v else _UNCERTAINTY_WITHOUT_BATTERY
    )
    steps = 0 if law.source == "esc" else min(round(uncertainty * turns / _STEP_TURNS), _MAX_STEPS)
    inner = np.arange(-steps, steps + 1) * _STEP_TURNS
    offsets = np.hstack([inner[0] - _FLANK_TURNS, inner, inner[-1] + _FLANK_TURNS])
    return 1 + offsets / turns, _FLANK_TURNS / turns


class Tracker:
    def __init__(self, baseline: LineBaseline, tracer: Tracer, *, has_battery: bool) -> None:
        self.length_s = length_s_for(float(np.mean(baseline.usual_hz)))
        self._law, self._axis_units = baseline.law, np.array(baseline.axis_units)
        self._scales, flank = trial_scales(baseline, has_battery=has_battery)
        self._isolator, self._tracer = LineIsolator(baseline, self._scales, flank), tracer
        self._totals: deque[LineSums] = deque(maxlen=_TEST_BLOCKS[-1] + 1)  # since take-off
        self._blocks = 0
        self._scale = 1.0

    def reset(self) -> None:
        self._totals.clear()
        self._blocks = 0

    def add(self, windows: ImuWindows) -> list[Reading]:
        """Each test's reading, the longest first."""
        turns = windows.turns(self._law)
        sums = demodulate(windows, turns, self._axis_units, self._scales)
        total = self._totals[-1] + sums if self._totals else sums
        self._totals.append(total)
        self._blocks += 1
        due = {min(blocks, self._blocks) for blocks in _TEST_BLOCKS}
        spans = [
            total - self._totals[-1 - blocks] if blocks < self._blocks else total
            for blocks in sorted(due, reverse=True)
        ]
        readings: list[Reading] = []
        for span in (span for span in spans if span.seconds >= _MIN_READING_S):
            readings.append(self._isolator.read(span, readings[0].scale if readings else None))
        middle_s = windows.time_s[:, 0] + self.length_s / 2
        if readings and readings[0].is_locked:
            self._scale = readings[0].scale
            shown = readings[-1]  # the longer tests lag too far behind to be drawn
            for name, ratio in zip(AMPLITUDE_RATIOS.values(), shown.ratio, strict=False):
                self._tracer.add(name, middle_s[-1:], np.array([ratio]))
        speeds_hz = self._scale * mean_speeds_hz(windows, turns)
        for name, own_hz in zip(SPEEDS_HZ.values(), speeds_hz.T, strict=False):
            self._tracer.add(name, middle_s, own_hz)
        return readings
