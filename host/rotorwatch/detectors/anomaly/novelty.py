"""Whether a window is unlike all of the healthy flight: HBOS over window features, and SPOT."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from rotorwatch.detectors.anomaly import spot
from rotorwatch.detectors.anomaly.features import window_features
from rotorwatch.detectors.anomaly.hbos import BINS, Hbos, fit_edges
from rotorwatch.detectors.signals.windows import Flags, Ticks, ticks
from rotorwatch.flight import Floats

# Those of greatest information gain on simulated faults; the benchmark ranks them anew.
KEPT_FEATURES = ("rms", "peak", "peak_to_peak")
_WINDOW_S, _DRIFT_S = 0.3, 1.0
_RISK = 5e-3
_MAX_WINDOWS = 1000


class Stored(BaseModel):
    """A part of the profile's section."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def feature_rows(
    residuals: Floats, ends: NDArray[np.intp], rate_hz: float, names: Sequence[str] = KEPT_FEATURES
) -> Floats:
    """A row for each window that ends at one of `ends`, with the drift before it taken out."""
    window, drift = max(ticks(_WINDOW_S, rate_hz), 5), ticks(_DRIFT_S, rate_hz)
    stretches = residuals[:, np.maximum(ends[:, None] + np.arange(1 - window - drift, 1), 0)]
    windows = stretches[..., drift:] - stretches[..., :drift].mean(axis=-1, keepdims=True)
    return window_features(windows, names).transpose(1, 0, 2).reshape(len(ends), -1)


class Novelty(Stored):
    edges: list[Annotated[list[float], Field(min_length=BINS + 1, max_length=BINS + 1)]]
    threshold: float

    def covers(self, signals: int) -> bool:
        return len(self.edges) == signals * len(KEPT_FEATURES)

    @classmethod
    def fit(cls, residuals: Floats, ends: NDArray[np.intp], rate_hz: float) -> Self:
        features = feature_rows(residuals, ends[:: len(ends) // _MAX_WINDOWS + 1], rate_hz)
        edges = fit_edges(features).round(6)
        threshold = spot.threshold(Hbos(edges).score(features), _RISK)
        return cls(edges=edges.tolist(), threshold=round(threshold, 3))

    @cached_property
    def _hbos(self) -> Hbos:
        return Hbos(self.edges)

    def is_outlier(self, residuals: Floats, ends: Ticks, rate_hz: float) -> Flags:
        """Whether each window is an outlier."""
        return self._hbos.score(feature_rows(residuals, ends, rate_hz)) > self.threshold
