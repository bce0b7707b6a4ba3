"""Arithmetic on a batch: single precision, with the vehicle as the last axis."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_POOL_SIZE = 1 << 18
# The odd powers' coefficients from -1 to 1, highest first.
_ARCTAN = chebyshev.cheb2poly(chebyshev.chebinterpolate(np.arctan, 15))[::-2].tolist()
CYCLES = ((0, 1, 2), (1, 2, 0), (2, 0, 1))


def single(values: ArrayLike) -> Array:
    return np.array(values, np.float32, order="C")


def zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)


def clamp(values: Array, low: Array | float, high: Array | float) -> Array:
    """`clip` is faster for scalar bounds, and `minimum` with `maximum` for arrays."""
    if isinstance(low, float) and isinstance(high, float):
        return values.clip(low, high)
    return np.minimum(np.maximum(values, low), high)


def fast_arctan2(y: Array, x: Array) -> Array:
    """`np.arctan2` to 2 µrad, five times quicker on processors without AVX-512."""
    rise, run = np.abs(y), np.abs(x)
    run += 1e-30
    off_diagonal = run - rise
    off_diagonal /= np.add(run, rise, out=run)
    squared = off_diagonal * off_diagonal
    series = _ARCTAN[0] * squared
    for coefficient in _ARCTAN[1:-1]:
        series += coefficient
        series *= squared
    series += _ARCTAN[-1]
    series *= off_diagonal
    series += math.pi / 4  # now the angle from the y axis
    return _signed_as(math.pi / 2 - _signed_as(series, x), y)


def _signed_as(sizes: Array, signs: Array) -> Array:
    """`np.copysign` in place, for positive sizes; NumPy's own is not vectorised."""
    bits = sizes.view(np.uint32)
    bits ^= signs.view(np.uint32) & 0x8000_0000
    return sizes


def wrap(angle_rad: Array) -> Array:
    return angle_rad - math.tau * np.rint(angle_rad * (1 / math.tau))


def dot(left: Array, right: Array) -> Array:
    return np.einsum("in,in->n", left, right)


def squared_length(vectors: Array) -> Array:
    return dot(vectors, vectors)


def limit_length(vectors: Array, limit: Array | float) -> Array:
    """Keep each vector's direction, and its length within the limit."""
    return vectors * np.minimum(limit / np.sqrt(squared_length(vectors) + 1e-12), 1.0)


def cross(left: Array, right: Array) -> Array:
    result = np.empty_like(left)
    for i, j, k in CYCLES:
        np.subtract(left[j] * right[k], left[k] * right[j], out=result[i])
    return result


class NoisePool:
    """Standard normal samples, cut from a fixed pool at a random place.

    Drawing fresh ones would cost as much as all of the physics. Each vehicle still sees
    independent samples from one step to the next.
    """

    def __init__(self, rng: np.random.Generator, most_at_once: int) -> None:
        pool = rng.standard_normal(_POOL_SIZE + most_at_once, np.float32)
        # A slow filter would magnify the pool's small mean into a bias.
        self._pool = pool - pool.mean()
        self._pool.flags.writeable = False
        self._rng = rng
        self._places: list[int] = []

    def __call__(self, rows: int, columns: int) -> Array:
        if not self._places:
            self._places = self._rng.integers(_POOL_SIZE, size=1024).tolist()
        first = self._places.pop()
        return self._pool[first : first + rows * columns].reshape(rows, columns)
