"""Cuts a stream into the windows that the ensemble judges: up to 8 s, one each second.

Windows have the shape (windows, TICKS, columns). A short one starts with rows of NaN, and a
signal that the log lacks is NaN throughout.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.steadiness import TUMBLING_RADS, UPRIGHT_DEG
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.flight import ATTITUDE, GYRO, MOTORS, Chunk, Flight, Floats

RATE_HZ = 5
SECONDS = 8
LEAST_SECONDS = 2
TICKS = SECONDS * RATE_HZ
SIGNALS = (*MOTORS[:4], *ATTITUDE, *GYRO)
COMMANDS, ANGLES, RATES = slice(0, 4), slice(4, 7), slice(7, 10)

_SETTLING_TICKS = 2  # after take-off, a gap or a flip
_STALE_S = 0.6
_IDLE_COMMAND = 0.06
_COMMAND_RANGE = (-0.1, 1.5)

Flags = NDArray[np.bool_]


def in_plain_flight(rows: Floats) -> Flags:
    """Whether the rows are in the range that the networks were trained on."""
    commands = rows[..., COMMANDS]
    low, high = _COMMAND_RANGE
    return (
        ((commands >= low) & (commands <= high)).all(axis=-1)
        & (commands.mean(axis=-1) > _IDLE_COMMAND)
        & ~(np.abs(rows[..., ANGLES][..., :2]) > np.radians(UPRIGHT_DEG)).any(axis=-1)
        & ~(np.abs(rows[..., RATES]) > TUMBLING_RADS).any(axis=-1)
    )


def filled(windows: Floats) -> Flags:
    return ~np.isnan(windows[..., 0])


def alive(windows: Floats, columns: slice) -> Flags:
    """Whether these signals last through each window, and have not frozen by its end."""
    values = windows[..., columns]
    whole = (np.isfinite(values).all(axis=-1) == filled(windows)).all(axis=-1)
    latest = values[:, -LEAST_SECONDS * RATE_HZ :]
    return whole & (latest != latest[:, -1:]).any(axis=(1, 2))


@dataclass(frozen=True)
class Cuts:
    time_s: Floats  # of each window's end
    windows: Floats
    breaks: Sequence[tuple[float, bool]] = ()  # when plain flight ended, and if it is airborne


NO_CUTS = Cuts(np.empty(0), np.empty((0, TICKS, len(SIGNALS))))


class Cutter:
    """A window never spans a landing, a gap in the commands or a flip."""

    def __init__(self) -> None:
        self._grid = Grid((*SIGNALS, AIRBORNE, "wingborne"), RATE_HZ, _STALE_S)
        self._past = np.full((TICKS, len(SIGNALS)), np.nan)
        self._run = 0  # ticks of plain flight in a row
        self._phase = (False, False)  # plain, airborne

    def update(self, chunk: Chunk) -> Cuts:
        time_s, fresh = self._grid.update(chunk.signals, chunk.end_s)
        if not len(time_s):
            return NO_CUTS
        airborne = fresh[:, -2] == 1
        plain = airborne & (fresh[:, -1] != 1) & in_plain_flight(fresh[:, :-2])
        rows = np.concatenate((self._past, fresh[:, :-2]))
        self._past = rows[-TICKS:]
        ends, lengths, breaks = [], [], []
        for tick, phase in enumerate(zip(plain.tolist(), airborne.tolist(), strict=True)):
            if phase != self._phase and not phase[0]:
                breaks.append((float(time_s[tick]), phase[1]))
            self._phase = phase
            self._run = self._run + 1 if phase[0] else 0
            length = self._run - _SETTLING_TICKS
            if length >= LEAST_SECONDS * RATE_HZ and length % RATE_HZ == 0:
                ends.append(tick)
                lengths.append(length)
        if not ends:
            return Cuts(NO_CUTS.time_s, NO_CUTS.windows, breaks)
        windows = rows[np.array(ends)[:, None] + np.arange(1, TICKS + 1)]
        return Cuts(time_s[ends], shortened(windows, np.array(lengths)), breaks)


def shortened(windows: Floats, ticks: NDArray[np.int64]) -> Floats:
    """Only the last `ticks` of each window."""
    return np.where((np.arange(TICKS) < TICKS - ticks[..., None])[..., None], np.nan, windows)


def windows_of(flight: Flight, most: int) -> Floats:
    """A flight's windows with live commands, thinned evenly to at most `most`."""
    cutter, kept, every, seen = Cutter(), [NO_CUTS.windows], 1, 0
    for chunk in flight.chunks():
        windows = cutter.update(chunk).windows
        windows = windows[alive(windows, COMMANDS)]
        kept.append(windows[-seen % every :: every])
        seen += len(windows)
        while sum(map(len, kept)) > most:
            kept, every = [np.concatenate(kept)[::2]], 2 * every
    return np.concatenate(kept)
