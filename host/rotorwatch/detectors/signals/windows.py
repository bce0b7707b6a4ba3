"""Causal filters whose output does not depend on how the stream is cut. Time is the last axis."""

import math
from functools import lru_cache
from types import EllipsisType

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rotorwatch.flight import Floats

Flags = NDArray[np.bool_]
Ticks = NDArray[np.intp]

_SPARE_TICKS = 64
_MIN_POLE, _MAX_LOG_GROWTH, _MAX_SUM_TICKS = 1e-16, 500.0, 4096  # a float holds up to e^709


def ticks(time_s: float, rate_hz: float) -> int:
    return max(1, round(time_s * rate_hz))


class Lag:
    """A first-order lag after a delay. It starts settled on its first input.

    SciPy's filters take a second to import, so this is a cumulative sum of exponentially weighted
    inputs. It is rescaled at fixed ticks, before it can overflow.
    """

    def __init__(self, lag_s: float, rate_hz: float, delay_ticks: float = 0.0) -> None:
        pole = lag_s / (lag_s + 1 / rate_hz)  # the same mean delay at any rate
        self._reach, self._later = math.ceil(delay_ticks), delay_ticks % 1
        self._growth, self._gain = _growth(pole), 1 - pole
        self._inputs: Floats | None = None
        self._tick = 0

    def __call__(self, values: Floats) -> Floats:
        count = values.shape[-1]
        if self._inputs is None:
            self._inputs = values[..., :1].repeat(self._reach, axis=-1)
            self._sum = values[..., 0].astype(np.float64)
        if self._reach:
            inputs = np.concatenate((self._inputs, values), axis=-1)
            self._inputs, values = inputs[..., count:], inputs[..., :count]
            if self._later:
                values = self._later * values + (1 - self._later) * inputs[..., 1 : count + 1]
        lagged, done = values * self._gain, 0
        while done < count:
            growth = self._growth[self._tick : self._tick + count - done]
            part = lagged[..., done : done + len(growth)]
            part *= growth
            part[..., 0] += self._sum
            np.add.accumulate(part, axis=-1, out=part)
            done, self._tick = done + len(growth), (self._tick + len(growth)) % len(self._growth)
            self._sum = part[..., -1] / (1.0 if self._tick else growth[-1])
            part /= growth
        return lagged


@lru_cache(maxsize=256)
def _growth(pole: float) -> Floats:
    each_tick = -math.log(max(pole, _MIN_POLE))
    return np.exp(each_tick * np.arange(1, min(_MAX_LOG_GROWTH / each_tick, _MAX_SUM_TICKS)))


class Difference:
    """Each value less the one before; the very first gives zero."""

    def __init__(self) -> None:
        self._last: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        last = values[..., :1] if self._last is None else self._last
        self._last = values[..., -1:].copy()
        return values - np.concatenate((last, values[..., :-1]), axis=-1)


class Hold:
    """Sample and hold: the latest value at which `taken` was set. It starts at zero."""

    def __init__(self) -> None:
        self._last: Floats | None = None

    def __call__(self, values: Floats, taken: Flags) -> Floats:
        if not taken.all():
            last = np.zeros((len(values), 1)) if self._last is None else self._last
            latest = np.maximum.accumulate(taken * np.arange(1, values.shape[1] + 1), axis=-1)
            values = np.take_along_axis(np.hstack((last, values)), np.atleast_2d(latest), axis=1)
        self._last = values[:, -1:].copy()
        return values


class Past:
    """Running totals, from which any window's mean costs one subtraction.

    Before the first tick everything counts as zero.
    """

    def __init__(self, reach: int) -> None:
        self._reach = reach
        self._totals: Floats = np.empty(0)
        self._first = self._stop = reach + 1  # the newest ticks' place

    def extend(self, values: Floats | Flags) -> "Past":
        count, kept = values.shape[-1], self._reach + 1
        if self._stop + count > self._totals.shape[-1]:
            # With room to spare, so that a live stream's short chunks copy nothing.
            moved = np.zeros((*values.shape[:-1], kept + max(count, _SPARE_TICKS)))
            if self._totals.size:
                moved[..., :kept] = self._totals[..., self._stop - kept : self._stop]
            self._totals, self._stop = moved, kept
        self._first, self._stop = self._stop, self._stop + count
        self._totals[..., self._first : self._stop] = values
        fresh = self._totals[..., self._first - 1 : self._stop]
        np.add.accumulate(fresh, axis=-1, out=fresh)
        return self

    def mean(self, length: int, ago: int = 0, rows: int | EllipsisType = ...) -> Floats:
        """For each new tick, the mean of the `length` ticks that ended `ago` ticks before it."""
        first, stop, totals = self._first - ago, self._stop - ago, self._totals[rows]
        sums: Floats = totals[..., first:stop] - totals[..., first - length : stop - length]
        return np.divide(sums, length, out=sums)

    def total(self, ago: int) -> Floats:
        """For each new tick, the sum of all up to `ago` ticks before it."""
        return self._totals[..., self._first - ago : self._stop - ago]


class Streak:
    """For how many ticks in a row each flag has been set."""

    def __init__(self) -> None:
        self._last: NDArray[np.int64] | int = 0

    def __call__(self, flags: Flags) -> NDArray[np.int64]:
        count = np.arange(1, flags.shape[-1] + 1)
        streak = count - np.maximum.accumulate(np.where(flags, -self._last, count), axis=-1)
        self._last = streak[..., -1:]
        return streak

    def resume(self, streak: NDArray[np.int64] | int) -> None:
        """Continues from this count, in place of the last tick's."""
        self._last = streak


def sustained(values: Floats, length: int) -> Floats:
    """The level that a whole recording has held for the last `length` ticks."""
    padded = np.concatenate((np.zeros((*values.shape[:-1], length - 1)), values), axis=-1)
    return sliding_window_view(padded, length, axis=-1).min(axis=-1)


def inner(flags: Flags, edge: int) -> Flags:
    """The set flags that are `edge` ticks or more from an unset one, and from either end."""
    return box(np.pad(flags, (0, edge)), 2 * edge)[edge:] > 0.9999


def box(values: Floats | Flags, length: int) -> Floats:
    """The moving mean of a whole recording."""
    return Past(length).extend(values).mean(length)


def band(values: Floats, rate_hz: float, short_s: float, long_s: float) -> Floats:
    """A band-pass: the difference of moving means over `short_s` and `long_s`."""
    short = box(values, ticks(short_s, rate_hz))
    return short - box(short, ticks(long_s, rate_hz))
