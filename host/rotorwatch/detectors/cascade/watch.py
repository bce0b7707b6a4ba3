"""One vehicle's stream, cut into the windows that the network judges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.cascade.baseline import LEAD_TICKS, Baseline
from rotorwatch.detectors.cascade.features import Features, Singles, compute_features
from rotorwatch.detectors.cascade.network import Indices, Settings
from rotorwatch.detectors.cascade.rows import AZ_SQUARED, PLACE, RATE_HZ, STALE_S, Ring
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.flight import ACCEL, Floats, Signal, joined_signals

STRIDE_TICKS = 5  # a moment, when a window ends, comes four times a second
MOMENTS_HZ = RATE_HZ / STRIDE_TICKS
_ROUNDING_S = 1e-5  # the grid's ticks fall just after the round times
_MOST_WAITING = 64


class RowGrid(Grid):
    """A vehicle's rows, with a switch as one more column."""

    def __init__(self, ring: Ring, *, with_pose: bool = False, switch: str = AIRBORNE) -> None:
        super().__init__((*ring.signals(with_pose=with_pose), switch), RATE_HZ, STALE_S)

    def update(self, signals: Mapping[str, Signal], end_s: float) -> tuple[Floats, Floats]:
        if down := signals.get(ACCEL[2]):
            signals = {**signals, AZ_SQUARED: Signal(down.time_s, down.values**2)}
        return super().update(signals, end_s)


@dataclass
class Moments:
    """The windows that end within one chunk. Features are computed only if someone asks."""

    time_s: Floats
    ticks: Indices  # of each window: (moments, window), into the features; its past lies before
    rows: Floats
    watch: "Watch"

    def __len__(self) -> int:
        return len(self.time_s)

    @cached_property
    def features(self) -> Features:
        return compute_features(self.rows[None, :, :-1], self.watch.baseline, self.watch.ring)

    @cached_property
    def _inputs(self) -> Singles:
        return self.features.inputs(self.watch.settings.inputs)[0]

    def inputs(self, moment: int) -> Singles:
        first, last = self.ticks[moment, [0, -1]]
        return self._inputs[first - self.watch.settings.past : last + 1]

    @property
    def physics(self) -> Singles:
        return self.features.physics[0][self.ticks]

    @property
    def doubt(self) -> NDArray[np.int8]:
        """The gravest doubt about each window, or 0."""
        return self.features.doubts(self.watch.settings.inputs)[0][self.ticks].max(axis=1)

    @property
    def airborne(self) -> NDArray[np.bool_]:
        # A log that starts in the air has no window until its lead ticks have come too.
        begun = ~np.isnan(self.rows[self.ticks[:, 0], -1])
        return begun & (self.rows[LEAD_TICKS:, -1][self.ticks] == 1).all(axis=1)

    @property
    def places(self) -> Floats:
        return self.rows[LEAD_TICKS + self.ticks[:, -1], PLACE]


class Watch:
    def __init__(self, ring: Ring, baseline: Baseline, settings: Settings) -> None:
        self.ring, self.baseline, self.settings = ring, baseline, settings
        self._grid = RowGrid(ring, with_pose=settings.inputs == "paper")
        self._waiting: list[Mapping[str, Signal]] = []
        self._due_s = -math.inf
        kept = LEAD_TICKS + settings.past + settings.window - 1
        self._recent = np.full((kept, len(self._grid.names)), np.nan)

    def update(self, signals: Mapping[str, Signal], end_s: float) -> Moments:
        # Live chunks are short, and the grid costs by the call: gather them until a moment is due.
        self._waiting.append({name: signals[name] for name in self._grid.inputs if name in signals})
        if end_s < self._due_s and len(self._waiting) < _MOST_WAITING:
            return Moments(np.empty(0), np.empty((0, 0), np.int64), self._recent, self)
        self._due_s = math.ceil((end_s - _ROUNDING_S) * MOMENTS_HZ) / MOMENTS_HZ
        tick_s, fresh = self._grid.update(joined_signals(self._waiting), end_s)
        self._waiting = []
        rows = np.concatenate((self._recent, fresh))
        self._recent = rows[len(fresh) :].copy()
        firsts = np.flatnonzero(np.rint(tick_s * RATE_HZ) % STRIDE_TICKS == 0)
        ticks = firsts[:, None] + self.settings.past + np.arange(self.settings.window)
        return Moments(tick_s[firsts], ticks, rows, self)
