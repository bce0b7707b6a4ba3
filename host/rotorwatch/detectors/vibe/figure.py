"""Resamples the autopilot's vibration figure and the throttle onto one clock."""

from typing import Literal, NamedTuple

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.grid import SILENCE_S, Grid
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.detectors.vibration.throttle import Throttle
from rotorwatch.flight import OWN_VIBRATION, Chunk, Floats
from rwboard.block import CODES_PER_DOUBLING

Owner = Literal["ardupilot", "px4"]

RATE_HZ = 5.0
MIN_RATE_HZ = 0.45  # every 2 s, with jitter
# A parked aircraft reads under this, as does a figure that the autopilot does not compute.
FLOOR_MS2 = 0.1

_SIGNALS: dict[Owner, tuple[str, ...]] = {"ardupilot": OWN_VIBRATION[:3], "px4": OWN_VIBRATION[3:4]}
_STALE_S = 0.8 * SILENCE_S  # a telemetry link may bring it once a second, and lose one


class FigureTicks(NamedTuple):
    time_s: Floats
    airborne: Floats
    throttle: Floats
    # A row a tick: overall, and from ArduPilot also in the rotors' plane. NaN is not known.
    levels_ms2: Floats


def owner_of(setup: Setup) -> Owner | None:
    """None if the recording has no figure, or has it too seldom to follow."""
    for owner, names in _SIGNALS.items():
        if all(setup.rates_hz.get(name, 0.0) >= MIN_RATE_HZ for name in names):
            return owner
    return None


def log_codes(level_ms2: Floats) -> Floats:
    """On the board's logarithmic scale, which the throttle curve uses."""
    return CODES_PER_DOUBLING * np.log2(np.maximum(level_ms2, FLOOR_MS2))


class FigureResampler:
    def __init__(self, setup: Setup, owner: Owner) -> None:
        self._grid = Grid((AIRBORNE, *_SIGNALS[owner]), RATE_HZ, _STALE_S)
        self._throttle = Throttle(setup)
        self._rotor_plane = [1, 2] if setup.is_plane else [0, 1]

    def update(self, chunk: Chunk) -> FigureTicks:
        time_s, rows = self._grid.update(chunk.signals, chunk.end_s)
        self._throttle.update(chunk.signals, chunk.end_s)
        squares = rows[:, 1:] ** 2
        # An axis that reads zero while another vibrates is dead.
        squares[(squares == 0) & (squares.max(axis=1, keepdims=True) > FLOOR_MS2**2)] = np.nan
        levels = [squares.sum(axis=1)]
        if squares.shape[1] == 3:
            levels.append(squares[:, self._rotor_plane].sum(axis=1))
        return FigureTicks(time_s, rows[:, 0], self._throttle.at(time_s), np.sqrt(levels).T)
