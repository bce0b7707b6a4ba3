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
    switch among `validity_flags` that speaks for it is 0.
    """

    def __init__(
        self,
        names: Sequence[str],
        rate_hz: float,
        stale_s: float = 0.5,
        validity_flags: Mapping[str, Sequence[str]] = VALIDITY_FLAGS,
    ) -> None:
        self.names = tuple(names)
        self.rate_hz = rate_hz
        self._vouched = {
            switch: places
            for switch, group in validity_flags.items()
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
        shared: dict[tuple[int, int], _Bins] = {}
        values = {n: each.update(fresh[n], tick_s, shared) for n, each in self._columns.items()}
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
        heard = np.concatenate([[heard_s], *{id(c): c for c in clocks}.values()])
        heard.sort(kind="stable")  # which merges sorted runs quickly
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


class _Bins:
    """Which samples of a clock fall to which tick. It serves every signal on that clock."""

    def __init__(self, waiting_s: Floats, fresh_s: Floats, tick_s: Floats) -> None:
        self._clocks = waiting_s, fresh_s  # kept alive, since their ids are this one's key
        times = np.concatenate(self._clocks) if len(waiting_s) else fresh_s
        ends = times.searchsorted(tick_s, side="right")
        self.used = int(ends[-1]) if len(ends) else 0
        self.waiting_s = times[self.used :]
        if self.used:
            starts = np.concatenate(((0,), ends[:-1]))
            filled = ends > starts
            self.starts, self.lasts = starts[filled], ends[filled] - 1
            self.counts = self.lasts + 1 - self.starts
            self.latest = filled.cumsum()  # each tick's bin, counted from 1
            self.last_s = times[self.lasts]
            # Infinite if a tick has no sample of its own.
            self.oldest_s = (tick_s - self.last_s).max() if filled.all() else math.inf


class _Column:
    def __init__(self, name: str, stale_s: float) -> None:
        self._averaged = name not in _NOT_AVERAGED
        self._stale_s = math.inf if name in _HELD else stale_s
        self._waiting = NO_SAMPLES
        self._held = math.nan
        self._held_s = -math.inf

    def update(self, fresh: Signal, tick_s: Floats, shared: dict[tuple[int, int], _Bins]) -> Floats:
        waiting = self._waiting if len(self._waiting) else NO_SAMPLES
        if self._stale_s == math.inf and waiting is NO_SAMPLES and not len(fresh):
            return np.full(len(tick_s), self._held)
        if (clock := (id(waiting.time_s), id(fresh.time_s))) not in shared:
            shared[clock] = _Bins(waiting.time_s, fresh.time_s, tick_s)
        bins, values = shared[clock], fresh.values
        if waiting is not NO_SAMPLES:
            values = np.concatenate((waiting.values, values))
        self._waiting = Signal(bins.waiting_s, values[bins.used :])
        if not bins.used:
            return np.where(tick_s - self._held_s <= self._stale_s, self._held, np.nan)
        if self._averaged:
            binned = np.add.reduceat(values[: bins.used], bins.starts) / bins.counts
        else:
            binned = values[bins.lasts]
        before, before_s = self._held, self._held_s
        self._held, self._held_s = binned[-1], bins.last_s[-1]
        if bins.oldest_s < self._stale_s:
            return binned
        held = np.concatenate(((before,), binned))[bins.latest]
        held_s = np.concatenate(((before_s,), bins.last_s))[bins.latest]
        return np.where(tick_s - held_s <= self._stale_s, held, np.nan)
