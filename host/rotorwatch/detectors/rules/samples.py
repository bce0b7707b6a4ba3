"""Measures that need the accelerometer's every sample, made before they are averaged to ticks."""

import numpy as np

from rotorwatch.flight import ACCEL, Chunk, Floats, Signal, aligned

SQUARE = "accel_square"
STEP = "accel_step"  # from one sample to the next, which PX4 takes as its measure of vibration
CLIPPED = "accel_clipped"
MEASURES = (SQUARE, STEP, CLIPPED)

_FULL_SCALE_SHARE = 0.98


class SampleMeasures:
    def __init__(self, range_ms2: float | None) -> None:
        self._clips_at_ms2 = _FULL_SCALE_SHARE * (range_ms2 or np.inf)
        self._previous: Floats | None = None

    def update(self, chunk: Chunk) -> dict[str, Signal]:
        time_s, accel = aligned([chunk[axis] for axis in ACCEL])
        if not len(time_s):
            return {}
        step = np.diff(accel, prepend=accel[:, :1] if self._previous is None else self._previous)
        self._previous = accel[:, -1:].copy()
        clipped = np.abs(accel).max(axis=0) >= self._clips_at_ms2
        return {
            SQUARE: Signal(time_s, np.einsum("ij,ij->j", accel, accel)),
            STEP: Signal(time_s, np.sqrt(np.einsum("ij,ij->j", step, step))),
            CLIPPED: Signal(time_s, clipped.astype(np.float64)),
        }
