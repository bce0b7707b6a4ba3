"""Diamond formations, held by leader–follower consensus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotorwatch.errors import RotorwatchError
from rotorwatch.sim.batch import Array, clamp, single

# Vehicles abreast, from the leader at the northern tip to the tail.
DIAMOND_ROWS = {5: (1, 3, 1), 15: (1, 3, 7, 3, 1), 25: (1, 3, 5, 7, 5, 3, 1)}
_LINK_SPACINGS = 1.5
_LEADER_WEIGHT = 0.4
_MAX_FOLLOWED = 3.0  # metres and m/s: nobody follows a falling neighbour down


@dataclass(frozen=True)
class Formation:
    size: int
    spacing_m: float = 10.0

    def __post_init__(self) -> None:
        if self.size not in DIAMOND_ROWS:
            raise RotorwatchError(f"a formation has 5, 15 or 25 vehicles, not {self.size}")

    @cached_property
    def offsets_m(self) -> Array:
        """North, east and down of each place from the leader's, (3, size)."""
        places = [
            (-row, column - abreast // 2, 0)
            for row, abreast in enumerate(DIAMOND_ROWS[self.size])
            for column in range(abreast)
        ]
        return single(places).T * self.spacing_m

    @cached_property
    def links(self) -> Array:
        """The communication graph: links along the grid and its diagonals."""
        apart_m = np.linalg.norm(self.offsets_m[:, :, None] - self.offsets_m[:, None], axis=0)
        return (apart_m > 0) & (apart_m < _LINK_SPACINGS * self.spacing_m)

    @cached_property
    def _weights(self) -> Array:
        weights = (1 - _LEADER_WEIGHT) * self.links / self.links.sum(axis=1, keepdims=True)
        weights[:, 0] += _LEADER_WEIGHT
        weights[0] = 0
        return single(weights.T)

    def consensus(self, strays: Array) -> Array:
        """From each vehicle's tracking error, the offset that each should aim for."""
        heard = clamp(strays, -_MAX_FOLLOWED, _MAX_FOLLOWED)
        return (heard.reshape(-1, self.size) @ self._weights).reshape(strays.shape)
