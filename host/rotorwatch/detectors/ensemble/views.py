"""The input `views`, which the ensembles of 0.1.0 take: 8 s of a quad, as each motor sees it."""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.ensemble.history import Singles
from rotorwatch.detectors.model import Shape
from rotorwatch.errors import StandsAside
from rotorwatch.flight import Floats

NAME, OUTPUTS = "views", ("features", "probabilities")
_RATE_HZ, _TICKS, _MIN_TICKS, _CHANNELS = 5, 40, 10, 13
_USUAL_COMMAND, _CLIP_LIMIT = 0.45, 8.0


def input_shapes(members: int, features: int) -> dict[str, Shape]:
    return {NAME: ("batch", 4, _TICKS, _CHANNELS), "healthy": ("batch", members, 4, features)}


def window_of(samples: Samples, end_s: float) -> Floats | None:
    """The four commands and the three rates, (7, ticks). It is NaN before the cruise began."""
    rows = np.vstack(
        (samples.values["motors"], samples.values.get("gyro", np.full((3, len(samples)), np.nan)))
    )
    ends = samples.time_s.searchsorted(end_s - np.arange(_TICKS, -1, -1) / _RATE_HZ + 1e-6)
    begun = np.flatnonzero(~samples.cruising[: ends[-1]]).max(initial=0)
    filled = (ends[:-1] > begun) & (np.diff(ends) > 0)
    if filled.sum() < _MIN_TICKS:
        return None
    window = np.full((len(rows), _TICKS), np.nan)
    sums = np.add.reduceat(rows[:, : ends[-1]], ends[:-1][filled], axis=1)
    window[:, filled] = sums / np.diff(ends)[filled]
    return window


class Quad:
    def __init__(self, airframe: Airframe) -> None:
        mixer = airframe.mixer()
        ring = np.argsort(np.arctan2(-mixer[1], mixer[2]))
        self._spin = mixer[3]
        if len(ring) != 4 or self._spin[ring[::2]].sum() ** 2 != 4:
            raise StandsAside("this model judges quadrotors only; train another")
        self._forward, self._right = (
            np.array((mixer[2], -mixer[1]))[..., None] / np.hypot(*mixer[1:3])[:, None]
        )
        # Ahead is the way that a motor's spin yaws the body.
        self._opposite, self._ahead, self._behind = (
            ring[(np.argsort(ring) + way * self._spin.astype(int)) % 4] for way in (2, 1, -1)
        )

    def views(self, window: Floats) -> Singles:
        """(motors, ticks, channels). The attitude's channels stay empty, as for a log without."""
        commands, (roll, pitch, yaw), spin = window[:4], window[4:], self._spin[:, None]
        mean = np.maximum(commands.mean(axis=0), 1e-3)
        share = commands / mean - 1
        channels = (
            10 * share,
            10 * share[self._opposite],
            7 * (share[self._ahead] - share[self._behind]),
            3 * np.log(mean / _USUAL_COMMAND),
            *(0.0,) * 3,
            2 * (roll * self._right - pitch * self._forward),
            2 * (roll * self._forward + pitch * self._right) * spin,
            2 * yaw * spin,
            0.0,
            np.isfinite(yaw),
            np.isfinite(mean),
        )
        views = np.nan_to_num(np.stack(np.broadcast_arrays(*channels), axis=-1))
        return views.clip(-_CLIP_LIMIT, _CLIP_LIMIT).astype(np.float32)
