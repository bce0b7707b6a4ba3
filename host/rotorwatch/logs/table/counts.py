"""Recognises a sensor's raw counts, and mends those that a sketch printed without their sign."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats
from rotorwatch.logs.table.cells import FEW_CELLS, Column

_GARBLED_SHARE = 0.005
_WORDS = (2.0**16, 2.0**32)


def _nearly_all(holds: NDArray[np.bool_]) -> bool:
    garbled = max(_GARBLED_SHARE * len(holds), min(FEW_CELLS, len(holds) // 10))
    return bool(len(holds) and np.count_nonzero(~holds) <= garbled)


def are_whole(values: Floats) -> bool:
    """But for a few garbled cells. Zeros prove nothing."""
    return _nearly_all((values == values.round())[values != 0])


def restore_signs(axes: Sequence[Column], notes: list[str]) -> None:
    """In place, where negative counts were printed as unsigned words, so that -1 reads 65535."""
    if not all(_nearly_all(axis.values >= 0) for axis in axes):
        return
    values = np.concatenate([axis.values for axis in axes])
    word = next((word for word in _WORDS if _nearly_all(values < word)), None)
    if word is None or _nearly_all(values < word / 2) or not are_whole(values):
        return
    signed = [a.values - word * ((word / 2 <= a.values) & (a.values < word)) for a in axes]
    # Counts about a mid-scale zero would be torn apart by this, not joined.
    if _roughness(signed) > _roughness([axis.values for axis in axes]):
        return
    for axis, mended in zip(axes, signed, strict=True):
        axis.values[:] = mended
    notes.append(f"Counts from {word / 2:.0f} up were taken as negative ones, printed unsigned.")


def _roughness(axes: Sequence[Floats]) -> float:
    return sum(float(np.abs(np.diff(values)).sum()) for values in axes)
