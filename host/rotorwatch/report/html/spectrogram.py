"""A sensor's spectrum along the flight, as a picture."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow

from rotorwatch.detectors.orders.windows import ticks_of, usual_step_s
from rotorwatch.flight import Floats, Signal
from rotorwatch.report.html.charts import Image

SLOWEST_HZ = 40.0
RANGE_DB = 50
# Lightness rises all the way, so the picture reads in grey as well.
COLOURS = ((10, 12, 38), (62, 30, 110), (170, 52, 112), (246, 130, 70), (255, 246, 190))

_WINDOW_S = 0.4
_WINDOW_SAMPLES = (32, 256)
_MAX_COLUMNS = 2400
_BATCH = 2048
_SHADES = 63  # and one more that is transparent
_MAX_STRETCH = 0.25  # of a window's length, by lost samples or another rate
_MIN_LOST, _MAX_FILLED = 0.02, 8  # a share of the samples; steps in a row


def spectrogram(axes: Sequence[Signal]) -> Image | None:
    """Sums the axes' power. A column shows the maximum over its windows, or is transparent."""
    axes = [_gaps_filled(axis) for axis in axes]
    rate_hz = max((axis.rate_hz for axis in axes), default=0.0)
    if rate_hz < SLOWEST_HZ:
        return None
    size = int(np.clip(2 ** round(math.log2(rate_hz * _WINDOW_S)), *_WINDOW_SAMPLES))
    start_s = min(float(axis.time_s[0]) for axis in axes)
    end_s = max(float(axis.time_s[-1]) for axis in axes)
    columns = int(np.clip((end_s - start_s) * rate_hz / (size / 2), 1, _MAX_COLUMNS))
    edges_s = np.linspace(start_s, end_s, columns + 1)
    power = np.sum([_power(axis, rate_hz, size, edges_s) for axis in axes], axis=0)
    if not power.any():
        return None
    half_row_hz = rate_hz / size / 2
    return Image(_png(power), (start_s, end_s), (half_row_hz, rate_hz / 2 + half_row_hz))


def _gaps_filled(axis: Signal) -> Signal:
    """Interpolates short runs of lost samples, or every frequency would be drawn too low."""
    if len(axis) < _WINDOW_SAMPLES[0]:
        return axis
    steps_s, usual_s = np.diff(axis.time_s), usual_step_s(axis.time_s)
    if axis.rate_hz * usual_s > 1 - _MIN_LOST:
        return axis
    ticks = ticks_of(np.where(steps_s > _MAX_FILLED * usual_s, 0, steps_s), usual_s)
    places = np.append(0, ticks.cumsum())
    even = np.arange(places[-1] + 1)
    return Signal(np.interp(even, places, axis.time_s), np.interp(even, places, axis.values))


def _power(axis: Signal, rate_hz: float, size: int, edges_s: Floats) -> Floats:
    power = np.zeros((len(edges_s) - 1, size // 2))
    starts = np.arange(0, len(axis) - size + 1, size // 3)
    lengths_s = axis.time_s[starts + size - 1] - axis.time_s[starts]
    starts = starts[np.abs(lengths_s * rate_hz / (size - 1) - 1) < _MAX_STRETCH]
    for first in range(0, len(starts), _BATCH):
        batch = starts[first : first + _BATCH]
        windows = axis.values[batch[:, None] + np.arange(size)].clip(-1e6, 1e6)
        windows -= windows.mean(axis=1, keepdims=True)
        spectra = np.abs(np.fft.rfft(windows * np.hanning(size))[:, 1:]) ** 2
        column = np.searchsorted(edges_s[1:-1], axis.time_s[batch + size // 2])
        np.maximum.at(power, column, spectra)
    return power


def _png(power: Floats) -> bytes:
    seen = power.any(axis=1)
    decibels = 10 * np.log10(np.maximum(power, 1e-30))
    # The scale ignores the top 3% and the lowest frequencies, or an impact would darken the rest.
    top = np.percentile(decibels[seen, power.shape[1] // 12 :].max(axis=1), 97)
    shades = (1 + (decibels - top) / RANGE_DB).clip(0, 1) * (_SHADES - 1)
    shades[~seen] = _SHADES
    picture = Pillow.fromarray(shades.round().astype(np.uint8).T[::-1])
    places = np.linspace(0, len(COLOURS) - 1, _SHADES + 1)
    channels = [
        np.interp(places, range(len(COLOURS)), channel) for channel in np.transpose(COLOURS)
    ]
    picture.putpalette(np.transpose(channels).astype(np.uint8).tobytes())
    file = io.BytesIO()
    picture.save(file, "PNG", transparency=_SHADES)
    return file.getvalue()
