"""A flight's signals on one clock and in groups, with how stale each is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING
from rotorwatch.detectors.signals.windows import Difference, Flags, Hold, Lag, Streak
from rotorwatch.flight import Chunk, Flight, Floats, Signal

RATES_HZ = (100.0, 50.0, 20.0, 10.0)  # of the ticks
SLOWEST_HZ = 3.5
Rate = Annotated[float, Field(ge=RATES_HZ[-1], le=RATES_HZ[0])]
_RATE_TOLERANCE = 0.9
STALE_S = 0.6
_PACE_S = 0.3
_ROUNDING = 0.005  # five of the steps in which MAVLink sends rates and commands
_MOST_PIECES = 50
_ABSURD = 1e4  # in every unit that is read here

# Signals that one sensor gives together, such as {"gyro": ("gx_rads", ...)}.
Groups = Mapping[str, Sequence[str]]


def working_rate(rate_hz: float) -> float:
    return next((rate for rate in RATES_HZ if rate_hz >= _RATE_TOLERANCE * rate), RATES_HZ[-1])


@dataclass(frozen=True)
class Samples:
    """Ticks of each group. A value that is not `alive` is the last good one, or zero."""

    time_s: Floats
    flown: NDArray[np.int64]  # ticks since take-off; 0 on the ground
    cruising: Flags
    values: Mapping[str, Floats]  # (signals, ticks)
    alive: Mapping[str, Flags]  # it arrives, and it is not frozen
    held: Mapping[str, NDArray[np.int64]]  # ticks for which it has repeated a stale value

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, span: slice | NDArray[np.intp]) -> "Samples":
        def cut(part: Mapping[str, NDArray]) -> dict[str, NDArray]:
            return {name: rows[..., span] for name, rows in part.items()}

        parts = cut(self.values), cut(self.alive), cut(self.held)
        return Samples(self.time_s[span], self.flown[span], self.cruising[span], *parts)

    @classmethod
    def join(cls, pieces: Sequence["Samples"]) -> "Samples":
        def joined(parts: Sequence[Mapping[str, NDArray]]) -> dict[str, NDArray]:
            return {name: np.concatenate([p[name] for p in parts], axis=-1) for name in parts[0]}

        return cls(
            np.concatenate([piece.time_s for piece in pieces]),
            np.concatenate([piece.flown for piece in pieces]),
            np.concatenate([piece.cruising for piece in pieces]),
            joined([piece.values for piece in pieces]),
            joined([piece.alive for piece in pieces]),
            joined([piece.held for piece in pieces]),
        )


class Recent:
    """The last ticks of a stream."""

    def __init__(self, most: int) -> None:
        self._most, self._pieces = most, list[Samples]()

    def add(self, samples: Samples) -> None:
        self._pieces.append(samples)
        if len(self._pieces) > _MOST_PIECES or len(samples) > self._most:
            self._pieces = [self.samples()]

    def samples(self) -> Samples:
        return Samples.join(self._pieces)[-self._most :]

    def pieces(self) -> tuple[Samples, ...]:
        return tuple(self._pieces)


class Intake:
    def __init__(self, groups: Groups, rate_hz: float, stale_s: float = STALE_S) -> None:
        self.groups, self.rate_hz = groups, rate_hz
        names = [name for group in groups.values() for name in group]
        self._starts = np.cumsum([0, *map(len, groups.values())])[:-1]
        self._rows = {
            key: slice(start, start + len(groups[key]))
            for key, start in zip(groups, self._starts, strict=True)
        }
        self._grid = Grid([*names, CRUISING, AIRBORNE, "wingborne"], rate_hz, stale_s)
        self._gyro = list(groups).index("gyro") if "gyro" in groups else None
        self._last_good = Hold()
        self._change, self._pace, self._streak = Difference(), Lag(_PACE_S, rate_hz), Streak()
        self._last_pace, self._repeats = Hold(), Streak()

    def update(self, chunk: Chunk) -> Samples | None:
        time_s, rows = self._grid.update(chunk.signals, chunk.end_s)
        if not len(time_s):
            return None
        values = np.ascontiguousarray(rows.T[:-3])
        good = np.abs(values) < _ABSURD
        values = self._last_good(values, good)
        steps = np.abs(self._change(values))
        still, stale = steps == 0, self._stale(steps)
        same = np.logical_and.reduceat(still, self._starts)
        held = same & np.logical_or.reduceat(stale, self._starts)
        if self._gyro is not None:
            # One dead axis would make every manoeuvre look unanswered.
            held[self._gyro] = stale[self._rows["gyro"]][:2].any(axis=0)
        flown = (rows[:, -2] == 1) & (rows[:, -1] != 1)
        streaks = self._streak(np.concatenate((held, [flown])))
        return Samples(
            time_s,
            streaks[-1],
            rows[:, -3] == 1,
            {key: values[span] for key, span in self._rows.items()},
            dict(zip(self._rows, np.logical_and.reduceat(good, self._starts), strict=True)),
            dict(zip(self._rows, streaks, strict=False)),
        )

    def _stale(self, steps: Floats) -> Flags:
        """A repeated value is stale only if its recent slew rate would have moved it by now."""
        pace = self._last_pace(self._pace(steps), steps != 0)
        return self._repeats(steps == 0) * pace > _ROUNDING


def read_whole(
    flight: Flight, groups: Groups, rate_hz: float, thinned: bool = False, stale_s: float = STALE_S
) -> Samples:
    """`thinned` drops samples as a slower link would, where a grid would average them."""
    signals = dict(flight.signals)
    for name in (name for group in groups.values() for name in group if thinned):
        time_s, values = signals[name].time_s, signals[name].values
        tick = np.ceil(time_s * rate_hz - 1e-4)
        last = np.append(tick[1:] != tick[:-1], True)
        signals[name] = Signal(time_s[last], values[last])
    samples = Intake(groups, rate_hz, stale_s).update(Chunk(flight.end_s + 1 / rate_hz, signals))
    assert samples is not None
    return samples
