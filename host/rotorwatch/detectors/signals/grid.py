"""Brings signals of any rate onto one fixed rate, causally."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rotorwatch.detectors.signals.switches import DERIVED, VALIDITY_FLAGS
from rotorwatch.flight import ATTITUDE, ATTITUDE_CMD, NO_SAMPLES, SWITCHES, Floats, Signal

# Ticks pause this long after the last sample, so that a gap in the log costs nothing.
SILENCE_S = 3.0

# Ticks fall just after the round times, so that rounding never moves a sample to the next one.
_TICK_SLACK_S = 1e-7
_HELD = frozenset((*SWITCHES, *DERIVED))
# The mean of a switch is no state, and that of an angle is wrong where it wraps.
_NOT_AVERAGED = frozenset((*_HELD, *ATTITUDE, *ATTITUDE_CMD))


class Grid:
    """At each tick, the mean of the samples since the tick before, or else the last value.

    A signal reads NaN before it starts, once it has been silent for `stale_s`, and while the
    switch among `vouchers` that speaks for it is 0.
    """

    def __init__(
        self,
        names: Sequence[str],
        rate_hz: float,
        stale_s: float = 0.5,
        vouchers: Mapping[str, Sequence[str]] = VALIDITY_FLAGS,
    ) -> None:
        self.names = tuple(names)
        self.rate_hz = rate_hz
        self._vouched = {
            switch: places
            for switch, group in vouchers.items()
            if (places := [place for place, name in enumerate(names) if name in group])
        }
        self._columns = {name: _Column(name, stale_s) for name in (*names, *self._vouched)}
        self.inputs = tuple(self._columns)
        self._next_tick = 0
        self._heard_s = -math.inf

    def update(self, signals: Mapping[str, Signal], end_s: float) -> tuple[Floats, Floats]:
        """The new ticks' times, and a row of values for each. Ticks start with the first sample."""
        fresh = {name: signals.get(name, NO_SAMPLES) for name in self._columns}
        tick_s = self._tick_times([each.time_s for each in fresh.values() if len(each)], end_s)
        values = {name: each.update(fresh[name], tick_s) for name, each in self._columns.items()}
        rows = np.empty((len(tick_s), len(self.names)))
        for place, name in enumerate(self.names):
            rows[:, place] = values[name]
        for switch, places in self._vouched.items():
            if (doubted := values[switch] == 0).any():
                rows[np.ix_(doubted, places)] = np.nan
        return tick_s, rows

    def _tick_times(self, clocks: Sequence[Floats], end_s: float) -> Floats:
        heard_s = self._heard_s
        self._heard_s = max([heard_s, *(float(clock[-1]) for clock in clocks)])
        if end_s - heard_s <= SILENCE_S:
            return self._take(end_s)
        heard = np.unique(np.concatenate([[heard_s], *{id(c): c for c in clocks}.values()]))
        pauses = np.flatnonzero(np.diff(heard) > SILENCE_S)
        runs = [np.empty(0)]
        for first, last in zip((0, *(pauses + 1)), (*pauses, len(heard) - 1), strict=True):
            if first:
                self._next_tick = self._ticks_until(np.nextafter(heard[first], -np.inf))
            if heard[last] > -math.inf:
                runs.append(self._take(min(end_s, heard[last] + SILENCE_S)))
        return np.concatenate(runs)

    def _take(self, until_s: float) -> Floats:
        first = self._next_tick
        self._next_tick = max(first, self._ticks_until(until_s))
        return np.arange(first, self._next_tick) / self.rate_hz + _TICK_SLACK_S

    def _ticks_until(self, time_s: float) -> int:
        """The number of the first tick later than `time_s`."""
        tick = math.floor(time_s * self.rate_hz) - 1
        while tick / self.rate_hz + _TICK_SLACK_S <= time_s:
            tick += 1
        return tick


class _Column:
    def __init__(self, name: str, stale_s: float) -> None:
        self._averaged = name not in _NOT_AVERAGED
        self._stale_s = math.inf if name in _HELD else stale_s
        self._waiting = NO_SAMPLES
        self._held = math.nan
        self._held_s = -math.inf

    def update(self, fresh: Signal, tick_s: Floats) -> Floats:
        times, values = fresh.time_s, fresh.values
        if self._stale_s == math.inf and not (len(times) or len(self._waiting)):
            return np.full(len(tick_s), self._held)
        if len(self._waiting):
            times = np.concatenate((self._waiting.time_s, times))
            values = np.concatenate((self._waiting.values, values))
        ends = times.searchsorted(tick_s, side="right")
        used = int(ends[-1]) if len(ends) else 0
        self._waiting = Signal(times[used:], values[used:])
        if not used:
            return np.where(tick_s - self._held_s <= self._stale_s, self._held, np.nan)
        starts = np.concatenate(((0,), ends[:-1]))
        filled = ends > starts
        starts, ends = starts[filled], ends[filled]
        if self._averaged:
            binned = np.add.reduceat(values[:used], starts) / (ends - starts)
        else:
            binned = values[ends - 1]
        latest = filled.cumsum()
        held = np.concatenate(((self._held,), binned))[latest]
        held_s = np.concatenate(((self._held_s,), times[ends - 1]))[latest]
        self._held, self._held_s = held[-1], held_s[-1]
        return np.where(tick_s - held_s <= self._stale_s, held, np.nan)
