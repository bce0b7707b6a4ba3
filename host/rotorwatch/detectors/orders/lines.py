"""Order tracking: the IMU demodulated at each rotor's angle, and the leakage between rotors.

A spectral line is described by its complex covariance over the IMU's axes. The trace is its power,
and the rest is its signature: the direction in which it moves the sensor. The real and imaginary
parts are held as two flat rows, since a line that aliasing mirrors leaks with the imaginary part
negated. For each part, measured covariances = `leakage @` the true ones.
"""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.orders.windows import ImuWindows
from rotorwatch.flight import Floats

# The noise floor is probed this many cycles per window below the slowest rotor and above the
# fastest. A low order statistic of the ten probes is unlikely to hold another line.
_PROBE_TURNS = np.array((3.0, 4.5, 6.0, 7.5, 9.0))
_PROBE_RANK, _RANK_SHARE = 3, 0.479  # the fourth of ten exponential variables, over their mean
_MIN_PROBE_GAIN = 0.01  # in power; keeps the correction finite
_UNIT_SCALE = np.ones(1)
_MIN_AXIS_SHARE = 0.2
_RIDGE = 0.01  # regularises the unmixing of rotors whose speeds never separate


@dataclass(frozen=True)
class LineSums:
    """Sums over some windows, for each trial scale of the speeds. They add across blocks."""

    measured: Floats  # (scales, 2, rows, axes²), less the noise
    leakage: Floats  # (scales, 2, rows, lines)
    log_levels: Floats  # (scales, rows), of the raw amplitude, times `seconds`
    floor: Floats  # the noise's power, times `seconds`
    turns: Floats  # (rotors,), at a scale of 1
    seconds: Floats

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def __sub__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) - getattr(other, f.name) for f in fields(self)))

    @property
    def speeds_hz(self) -> Floats:
        return self.turns / self.seconds


def power_of(covariances: Floats) -> Floats:
    """From (..., 2, lines, axes²) to (..., lines)."""
    return covariances[..., 0, :, :: math.isqrt(covariances.shape[-1]) + 1].sum(axis=-1)


def mean_speeds_hz(windows: ImuWindows, turns: Floats) -> Floats:
    """(windows, rotors)."""
    return turns[..., -1] / (windows.time_s[:, -1:] - windows.time_s[:, :1])


def demodulate(
    windows: ImuWindows,
    turns: Floats,
    axis_units: Floats,
    scales: Floats = _UNIT_SCALE,
    *,
    harmonics: bool = False,
) -> LineSums:
    """The lines are each rotor's first order, then each one's second order (blade pass).

    Only the first orders are measured (the rows), unless `harmonics` is set.
    """
    count, rotors, samples = turns.shape
    rows, values = rotors * (1 + harmonics), (windows.values / axis_units).astype(np.float32)
    angles = (2 * np.pi * turns).astype(np.float32)
    waves = _waves(angles[:, None] * scales.astype(np.float32)[:, None, None])
    tapered = waves[:, :, :, :rows] * windows.taper[:, None, None, None]
    tapered = tapered.reshape(count, len(scales), 2 * rows, samples)
    # Down-weight energetic windows, or one jolt would outweigh seconds of calm flight.
    energies = np.einsum("ws,wsa->w", windows.taper, values * values) + 1e-12
    weights = 1 / np.maximum(energies, np.sort(energies)[count // 2])
    weights *= windows.seconds / weights.sum()
    speeds_hz = mean_speeds_hz(windows, turns)
    passed = windows.gain(np.hstack([speeds_hz, 2 * speeds_hz])[:, None] * scales[:, None]) ** 2
    row_weights = (weights[:, None, None] * passed[..., :rows]).astype(np.float32)

    overlaps = tapered @ waves.reshape(count, len(scales), -1, samples).swapaxes(2, 3)
    overlaps = overlaps.reshape(count, len(scales), 2, rows, 2, -1)
    (cc, cs), (sc, ss) = overlaps.transpose(2, 4, 0, 1, 3, 5)
    parts = np.stack([(cc * cc + ss * ss + cs * cs + sc * sc) / 2, cc * ss - cs * sc], axis=2)
    parts *= row_weights[:, :, None, :, None] * passed[:, :, None, None].astype(np.float32)

    phasors = (tapered.reshape(count, -1, samples) @ values).reshape(
        count, len(scales), 2, rows, -1
    )
    log_levels = (
        np.log((phasors * phasors).sum(axis=2) + 1e-12).sum(axis=0, dtype=float).mean(axis=-1)
    )
    phasors = (phasors * np.sqrt(row_weights)[:, :, None, :, None]).transpose(1, 3, 0, 2, 4)
    phasors = phasors.reshape(len(scales), rows, count, -1)
    axes = len(axis_units)
    products = (phasors.swapaxes(2, 3) @ phasors).reshape(len(scales), rows, 2, axes, 2, axes)
    (cc, cs), (sc, ss) = products.transpose(2, 4, 0, 1, 3, 5)
    measured = np.stack([cc + ss, cs - sc], axis=1).reshape(len(scales), 2, rows, -1).astype(float)
    noises = [_noise(windows, values, order * turns) for order in range(1, 2 + harmonics)]
    measured[:, 0, :, :: axes + 1] -= np.einsum(
        "wsr,rwa->sra", row_weights * passed[..., :rows], np.repeat(noises, rotors, axis=0)
    )
    return LineSums(
        measured=measured,
        leakage=parts.sum(axis=0, dtype=float),
        log_levels=log_levels * windows.hop_s / 2,
        floor=np.asarray(weights @ noises[0].sum(axis=1)),
        turns=weights @ speeds_hz,
        seconds=np.asarray(windows.seconds),
    )


def axis_levels(windows: ImuWindows, turns: Floats) -> Floats:
    """Each axis's divisor: its median amplitude at the rotor speeds, more if mostly noise."""
    phasors = np.exp(-2j * np.pi * turns) @ (windows.values * windows.taper[..., None])
    power = np.median((np.abs(phasors) ** 2).mean(axis=1), axis=0) + 1e-12
    lines_share = 1 - np.median(_noise(windows, windows.values, turns), axis=0) / power
    return np.sqrt(power) / np.maximum(lines_share, _MIN_AXIS_SHARE)


def _waves(angles: NDArray[np.float32]) -> NDArray[np.float32]:
    """From (..., rotors, samples) to the cosines and sines, (..., 2, lines, samples)."""
    *outer, rotors, samples = angles.shape
    waves = np.empty((*outer, 2, 2 * rotors, samples), np.float32)
    cos = np.cos(angles, out=waves[..., 0, :rotors, :])
    sin = np.sin(angles, out=waves[..., 1, :rotors, :])
    twice = np.add(cos, cos, out=waves[..., 0, rotors:, :])
    np.multiply(twice, sin, out=waves[..., 1, rotors:, :])
    twice *= cos
    twice -= 1
    return waves


def _noise(windows: ImuWindows, values: NDArray[np.float32], turns: Floats) -> Floats:
    """The noise floor's power on each axis, (windows, axes)."""
    whole, mean = turns[..., -1], turns.mean(axis=1, keepdims=True)
    probes = np.hstack(
        [whole.min(axis=1)[:, None] - _PROBE_TURNS, whole.max(axis=1)[:, None] + _PROBE_TURNS]
    )
    angles = (2 * np.pi * probes[..., None] / mean[..., -1:] * mean).astype(np.float32)
    tapered = values * windows.taper[..., None]
    power = (np.cos(angles) @ tapered) ** 2 + (np.sin(angles) @ tapered) ** 2
    # At a slow sample rate many probes alias into the high-pass filter's stop band, and read low.
    probes_hz = probes / (windows.time_s[:, -1:] - windows.time_s[:, :1])
    power /= np.maximum(windows.gain(probes_hz) ** 2, _MIN_PROBE_GAIN)[..., None]
    return np.sort(power, axis=1)[:, _PROBE_RANK] / _RANK_SHARE


def unmix(leakage: Floats, measured: Floats) -> Floats:
    """The lines' own covariances, by least squares. `leakage` is square."""
    count = leakage.shape[-1]
    own = np.trace(leakage[..., :1, :, :], axis1=-2, axis2=-1)[..., None, None] / count
    return np.linalg.solve(leakage + (_RIDGE * own + 1e-12) * np.eye(count), measured)


def principal_component(covariances: Floats) -> Floats:
    """The rank-one part of each covariance: one rotor's line has rank one, and a mix does not."""
    axes = math.isqrt(covariances.shape[-1])
    powers, vectors = np.linalg.eigh((covariances[0] + 1j * covariances[1]).reshape(-1, axes, axes))
    vector = vectors[..., -1] * np.sqrt(powers[:, -1:].clip(0))
    strongest = (vector[:, :, None] * vector[:, None].conj()).reshape(len(vector), -1)
    return np.stack([strongest.real, strongest.imag])
