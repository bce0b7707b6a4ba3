"""Follows the lines through a flight, a block of windows at a time."""

from collections import deque

import numpy as np

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.orders.isolation import Isolator, Reading
from rotorwatch.detectors.orders.lines import Sums, demodulate, mean_speeds_hz
from rotorwatch.detectors.orders.section import Baseline
from rotorwatch.detectors.orders.traces import SPEEDS_HZ, TIMES
from rotorwatch.detectors.orders.windows import Windows, length_s_for
from rotorwatch.flight import Floats

# How far the speeds may be from the law's. A pack's voltage falls by a fifth as it empties, and
# the profile is from somewhere along the way.
_DOUBT_WITH_BATTERY, _DOUBT_WITHOUT_BATTERY = 0.03, 0.13
_STEP_TURNS, _FLANK_TURNS = 0.6, 3.0  # in a window; a line is 1.4 wide, and 4 at its foot
_MOST_STEPS = 20
# How many blocks each test looks back. A large fault shows in seconds, and a small one in a minute.
_TESTS = (2, 5, 13)
_LEAST_S = 6.0  # in less, two rotors may never part


def trial_scales(baseline: Baseline, *, has_battery: bool) -> tuple[Floats, float]:
    """Of the speeds, with one more on each side as a flank; and how far off a flank lies."""
    law, speed_hz = baseline.law, float(np.mean(baseline.usual_hz))
    turns = length_s_for(speed_hz) * speed_hz
    doubt = _DOUBT_WITH_BATTERY if has_battery and law.battery_v else _DOUBT_WITHOUT_BATTERY
    steps = 0 if law.source == "esc" else min(round(doubt * turns / _STEP_TURNS), _MOST_STEPS)
    inner = np.arange(-steps, steps + 1) * _STEP_TURNS
    offsets = np.hstack([inner[0] - _FLANK_TURNS, inner, inner[-1] + _FLANK_TURNS])
    return 1 + offsets / turns, _FLANK_TURNS / turns


class Tracker:
    def __init__(self, baseline: Baseline, tracer: Tracer, *, has_battery: bool) -> None:
        self.length_s = length_s_for(float(np.mean(baseline.usual_hz)))
        self._law, self._axis_units = baseline.law, np.array(baseline.axis_units)
        self._scales, flank = trial_scales(baseline, has_battery=has_battery)
        self._isolator, self._tracer = Isolator(baseline, self._scales, flank), tracer
        self._totals: deque[Sums] = deque(maxlen=_TESTS[-1] + 1)  # since take-off
        self._blocks = 0
        self._scale = 1.0

    def forget(self) -> None:
        self._totals.clear()
        self._blocks = 0

    def add(self, windows: Windows) -> list[Reading]:
        """Each test's reading, the longest first."""
        turns = windows.turns(self._law)
        sums = demodulate(windows, turns, self._axis_units, self._scales)
        total = self._totals[-1] + sums if self._totals else sums
        self._totals.append(total)
        self._blocks += 1
        due = {min(blocks, self._blocks) for blocks in _TESTS}
        spans = [
            total - self._totals[-1 - blocks] if blocks < self._blocks else total
            for blocks in sorted(due, reverse=True)
        ]
        readings: list[Reading] = []
        for span in (span for span in spans if span.seconds >= _LEAST_S):
            readings.append(self._isolator.read(span, readings[0].scale if readings else None))
        middle_s = windows.time_s[:, 0] + self.length_s / 2
        if readings and readings[0].is_locked:
            self._scale = readings[0].scale
            shown = readings[-1]  # the longer tests lag too far behind to be drawn
            for name, times in zip(TIMES.values(), shown.times, strict=False):
                self._tracer.add(name, middle_s[-1:], np.array([times]))
        speeds_hz = self._scale * mean_speeds_hz(windows, turns)
        for name, own_hz in zip(SPEEDS_HZ.values(), speeds_hz.T, strict=False):
            self._tracer.add(name, middle_s, own_hz)
        return readings
