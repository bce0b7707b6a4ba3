"""The autopilot's own vibration figures, and the clipping on any of its IMUs."""

from collections.abc import Mapping, Sequence

import numpy as np

from rotorwatch.flight import OWN_VIBRATION, WORST_VIBRATION, Floats, Signal
from rotorwatch.logs.recording import Recording

_COUNTER_WRAP = 2.0**32
_NEAR_PERIODS = 2


class ClipCounter:
    """Merges the IMUs' clip counters into one that only rises, from the highest at the start.

    One shock clips them all, so each burst of clipping counts only as much as on its worst IMU.
    """

    def __init__(self) -> None:
        self._last: Floats | None = None
        self._burst: Floats | float = 0.0  # each IMU's clips since all were last quiet
        self._total = 0.0

    def totals(self, counts: Floats) -> Floats:
        """`counts` has a row for each moment, in order, and a column for each IMU."""
        if self._last is None:
            self._last, self._total = counts[0], float(counts[0].max())
        steps = np.diff(counts, axis=0, prepend=[self._last])
        wrapped = steps < -0.95 * _COUNTER_WRAP
        steps = np.where(wrapped, steps + _COUNTER_WRAP, np.where(steps < 0, counts, steps))
        clipping, gains = steps.sum(axis=1) > 0, np.zeros(len(counts))
        for row in np.flatnonzero(clipping):
            before = 0.0 if row and not clipping[row - 1] else self._burst
            self._burst = before + steps[row]
            gains[row] = np.max(self._burst) - np.max(before)
        if not clipping[-1]:
            self._burst = 0.0
        totals = self._total + gains.cumsum()
        self._last, self._total = counts[-1], float(totals[-1])
        return totals


def add_own_vibration(
    recording: Recording, imus: Sequence[tuple[Floats, Mapping[str, Floats]]]
) -> None:
    """`imus` has each IMU's times and figures, the primary IMU first.

    The autopilots' limits are for that IMU: a spare is often hard-mounted, and vibrates far more.
    """
    valid = [recording.validated(time_s, figures) for time_s, figures in imus]
    *level_names, count_name = OWN_VIBRATION
    levels = [{n: figures[n] for n in level_names if n in figures} for figures in valid]
    levels = [figures for figures in levels if figures]
    for name, signal in (levels[0] if levels else {}).items():
        recording.add((name,), signal.time_s, (signal.values,))
    if len(levels) > 1:
        signals = [signal for figures in levels for signal in figures.values()]
        clock = max(signals, key=len)
        worst = np.fmax.reduce([_levels_at(clock, signal) for signal in signals])
        recording.add((WORST_VIBRATION,), clock.time_s, (worst,))
    if counters := [figures[count_name] for figures in valid if count_name in figures]:
        clock = max(counters, key=len)
        counts = [_counts_at(clock.time_s, _without_outliers(counter)) for counter in counters]
        recording.add((count_name,), clock.time_s, (ClipCounter().totals(np.column_stack(counts)),))


def _nearest(time_s: Floats, signal: Signal) -> np.ndarray:
    return np.interp(time_s, signal.time_s, np.arange(len(signal))).round().astype(np.intp)


def _counts_at(time_s: Floats, counter: Signal) -> Floats:
    return np.append(counter.values[_nearest(time_s[:-1], counter)], counter.values[-1])


def _levels_at(clock: Signal, signal: Signal) -> Floats:
    """NaN where this IMU is silent."""
    rows = _nearest(clock.time_s, signal)
    near = np.abs(signal.time_s[rows] - clock.time_s) * clock.rate_hz <= _NEAR_PERIODS
    return np.where(near, signal.values[rows], np.nan)


def _without_outliers(counter: Signal) -> Signal:
    """A reading that is out of order with both neighbours is corruption, not a reset."""
    before, own, after = counter.values[:-2], counter.values[1:-1], counter.values[2:]
    kept = np.ones(len(counter), bool)
    kept[1:-1] = (before > after) | ((before <= own) & (own <= after))
    return Signal(counter.time_s[kept], counter.values[kept])
