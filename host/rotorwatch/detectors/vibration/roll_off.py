"""Tells a low-pass filter from the shape of the accelerometer's spectrum.

A filter lowers every level, so a damaged aircraft behind one can shake just like a healthy one.
It also tilts the spectrum's floor, which damage does not.
"""

from collections import deque
from statistics import fmean

import numpy as np

from rotorwatch.flight import ACCEL, Chunk, aligned

# Between healthy flights and payloads it moves by up to 5 dB (tii, udesa). A second-order filter
# at 30 Hz adds 18 dB at 100 Hz, and more at any higher rate.
FILTERED_DB = 7.0

_FRAME_S = 0.5
_MIN_FRAMES, _MAX_FRAMES = 4, 16
_LOW_BAND_HZ = (10.0, 26.0)  # above the manoeuvres, and under any filter
_HIGH_BAND_FROM = 0.3  # of the sample rate


class RollOff:
    """`db` is how far the top of the spectrum has lately lain under its low band."""

    def __init__(self, rate_hz: int) -> None:
        self.db: float | None = None
        self.highest_db: float | None = None
        self._taper = np.hanning(round(_FRAME_S * rate_hz))
        frequency_hz = np.fft.rfftfreq(len(self._taper), 1 / rate_hz)
        self._low = (frequency_hz >= _LOW_BAND_HZ[0]) & (frequency_hz <= _LOW_BAND_HZ[1])
        self._high = frequency_hz >= _HIGH_BAND_FROM * rate_hz
        self._waiting = np.empty((3, 0))
        self._frames: deque[tuple[float, float]] = deque()  # measured, and not yet reached
        self._recent: deque[float] = deque(maxlen=_MAX_FRAMES)
        self._turned = False

    def measure(self, chunk: Chunk) -> None:
        time_s, fresh = aligned([chunk[axis] for axis in ACCEL])
        size, waited = len(self._taper), self._waiting.shape[1]
        samples = np.concatenate((self._waiting, fresh), axis=1)
        whole = samples.shape[1] // size * size
        self._waiting = samples[:, whole:]
        if not whole:
            return
        frames = samples[:, :whole].reshape(3, -1, size)
        spectrum = np.fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * self._taper)
        # A mean of logarithms follows the floor, and hardly the rotors' lines.
        db = 10 * np.log10(spectrum.real**2 + spectrum.imag**2 + 1e-12).mean(axis=0)
        roll_off_db = db[:, self._low].mean(axis=1) - db[:, self._high].mean(axis=1)
        ends_s = time_s[size - 1 - waited :: size]
        self._frames.extend(zip(ends_s.tolist(), roll_off_db.round(3).tolist(), strict=True))

    def reach(self, time_s: float, *, running: bool) -> None:
        """Take in the frames up to this moment in which the rotors turned.

        One such block is enough, since a strong filter makes most of them look quiet.
        """
        self._turned |= running
        while self._frames and self._frames[0][0] <= time_s:
            _, frame_db = self._frames.popleft()
            if self._turned:
                self._recent.append(frame_db)
            if len(self._recent) >= _MIN_FRAMES:
                self.db = fmean(self._recent)
                self.highest_db = (
                    self.db if self.highest_db is None else max(self.highest_db, self.db)
                )
            self._turned = False
