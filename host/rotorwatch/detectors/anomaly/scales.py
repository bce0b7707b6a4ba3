"""The windows over which residuals are averaged, and the noise that each of them has shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.signals.windows import Lag, Past, ticks
from rotorwatch.flight import Floats

_MEMORY_S, _MEMORY_WINDOWS = 6.0, 8
_TRUSTED_SHARE = 0.3  # of the memory; until then, what was known before the flight counts too
_MIN_WEIGHT = 1e-3


@dataclass(frozen=True)
class Scale:
    """A window's mean, held against the stretch just before it or else against the profile."""

    window_s: float
    hold_s: float  # evidence must last this long
    steady: bool = False  # against the profile, for what is slow or was there at take-off
    own: bool = False  # a steady one that is held against this flight's beginning instead

    @property
    def lead_s(self) -> float:
        """How long before it shows in full a fault began."""
        return 1.5 * self.window_s + self.hold_s

    @property
    def reference_s(self) -> float:
        return max(1.1 * self.window_s, 0.25)

    @property
    def gap_s(self) -> float:
        """From the reference's end until now."""
        return self.lead_s + self.window_s / 2

    @property
    def reach_s(self) -> float:
        return self.lead_s if self.steady else self.gap_s + self.reference_s + self.window_s / 2


class MovingWindows:
    """Each window has sloping ends, so that one noisy sample of a gyro counts for little."""

    def __init__(self, scales: Sequence[Scale], rate_hz: float) -> None:
        self._lengths = [
            [ticks(s, rate_hz) for s in (e.window_s / 2, e.window_s, e.reference_s, e.gap_s)]
            for e in scales
        ]
        self._raw = Past(max(slope for slope, *_ in self._lengths))
        self._sloped = [Past(reference + gap) for _, _, reference, gap in self._lengths]

    def means(self, rows: Floats) -> tuple[Floats, Floats]:
        """In the window and in its reference, each as (scales, rows, ticks)."""
        self._raw.extend(rows)
        now, before = np.empty((2, len(self._lengths), *rows.shape))
        for index, (slope, window, reference, gap) in enumerate(self._lengths):
            past = self._sloped[index].extend(self._raw.mean(slope))
            now[index], before[index] = past.mean(window), past.mean(reference, gap)
        return now, before


class NoiseEstimator:
    """The variance of each window's residuals in this flight's own recent past.

    It looks no nearer than a window reaches, so that a fault does not raise its own threshold.
    """

    def __init__(self, scales: Sequence[Scale], rate_hz: float, prior: Floats) -> None:
        """`prior` is a standard deviation for each scale and axis."""
        self._prior = prior[..., None] ** 2
        self._ages = [ticks(scale.gap_s + scale.window_s, rate_hz) for scale in scales]
        self._pasts = [Past(age + 1) for age in self._ages]
        memories_s = (max(_MEMORY_S, _MEMORY_WINDOWS * scale.window_s) for scale in scales)
        self._lags = [Lag(memory_s, rate_hz) for memory_s in memories_s]

    def variance(self, squares: Floats, weights: Floats) -> Floats:
        """Both arguments, and the result, are (scales, axes, ticks)."""
        rows = np.stack((squares * weights, weights, weights > 0), axis=1)
        for index, (past, age) in enumerate(zip(self._pasts, self._ages, strict=True)):
            rows[index] = self._lags[index](past.extend(rows[index]).mean(1, age))
        total, weight, share = np.maximum(rows, 0.0).swapaxes(0, 1)
        trust = np.minimum(share / _TRUSTED_SHARE, 1.0)
        estimate = (total + _MIN_WEIGHT * self._prior) / (weight + _MIN_WEIGHT)
        return trust * estimate + (1 - trust) * self._prior
