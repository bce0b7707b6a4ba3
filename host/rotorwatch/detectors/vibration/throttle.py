"""How vibration follows the throttle, so that it can be judged at like throttle."""

import math
from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.grid import SILENCE_S, Grid
from rotorwatch.detectors.signals.motion import RATE_HZ, highest_over, ticks
from rotorwatch.flight import MOTORS, Floats, Signal
from rotorwatch.statement import Code, Statement
from rwboard.block import CODES_PER_DOUBLING

CLOSED = 0.05  # a plane's propeller may be at rest under this command

_SPIN_DOWN_S = 0.4  # a large propeller takes this long to follow a cut in its command
_STALE_S = 0.8 * SILENCE_S  # a telemetry link may bring the commands only once a second
_IDLE_SPEED = 0.1  # of full speed, at no command
_BANDS_PER_OCTAVE = 4  # of the rotors' speed
_MIN_BAND_S = 1.0
# A tired battery takes this much more command for the same speed, so it excuses nothing.
_SAG_OCTAVES = math.log2(1.12)
# Wash and airflow shake an aircraft however slowly its rotors turn. So the level is expected to
# fall by 1.5 times at most, and by 1.25 times at most below the throttles that were flown.
_LOWEST_RISE = -75
_UNFLOWN_FALL = 41


class Throttle:
    """The command that the rotors' speed follows, from 0 to 1. NaN is not known."""

    def __init__(self, setup: Setup) -> None:
        self._motors = sum(map(setup.has, MOTORS))
        names = list(filter(setup.has, (*MOTORS, "throttle")))
        self._grid = Grid(names, RATE_HZ, _STALE_S) if names else None
        self._recent = np.full(ticks(_SPIN_DOWN_S), np.nan)
        self._time_s, self._values = np.array([-np.inf]), np.array([np.nan])

    def update(self, signals: Mapping[str, Signal], end_s: float) -> None:
        if self._grid is None:
            return
        tick_s, rows = self._grid.update(signals, end_s)
        if self._motors:  # beside which a VTOL has the throttle of its cruise motor
            lift = rows[:, : self._motors].mean(axis=1, keepdims=True)
            rows = np.hstack((lift, rows[:, self._motors :]))
        kept = len(self._recent)
        commands = np.append(self._recent, np.fmax.reduce(rows, axis=1).clip(0, 1))
        self._recent = commands[-kept:]
        self._time_s = np.append(self._time_s[-1], tick_s)
        self._values = np.append(self._values[-1], highest_over(commands, _SPIN_DOWN_S)[kept:])

    def at(self, time_s: Floats) -> Floats:
        """For moments within the last update."""
        return self._values[self._time_s.searchsorted(time_s, side="right") - 1]


class Point(BaseModel):
    throttle: Annotated[float, Field(ge=0, le=1)]
    rise: list[Annotated[int, Field(ge=-4096, le=4096)]]


class ThrottleCurve(BaseModel):
    """How far each healthy level lies above its usual one, in the codes of `rwboard.block`."""

    points: Annotated[list[Point], Field(min_length=1)]

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len({len(point.rise) for point in self.points}) > 1:
            raise ValueError("the throttle curve's points differ in length")
        self.points.sort(key=lambda point: point.throttle)
        return self

    @classmethod
    def learn(cls, throttle: Floats, levels: Floats, rate_hz: float) -> Self | None:
        """From a flight's rows of levels. None if the throttle was hardly ever known or open."""
        powered, least = throttle > CLOSED, _MIN_BAND_S * rate_hz
        if powered.sum() < least:
            return None
        usual, bands = np.median(levels[powered], axis=0), _band(throttle)
        points = [
            Point(
                throttle=round(float(np.median(throttle[among])), 3),
                rise=(np.median(levels[among], axis=0) - usual).round().astype(int).tolist(),
            )
            for band in np.unique(bands[np.isfinite(bands)])
            if (among := bands == band).sum() >= least
        ]
        return cls(points=points) if points else None

    @property
    def width(self) -> int:
        return len(self.points[0].rise)

    def span(self) -> Statement:
        lowest, highest = self.points[0].throttle, self.points[-1].throttle
        if len(self.points) == 1:
            return Code.AT_THROTTLE(throttle=lowest)
        return Code.OVER_THROTTLES(lowest=lowest, highest=highest)

    def rise(self, throttle: Floats) -> Floats:
        """A row for each throttle. One that is not known is taken for the roughest flown."""
        flown = _octaves(np.array([point.throttle for point in self.points]))
        rises, now = np.array([point.rise for point in self.points]), _octaves(throttle)
        within = np.column_stack([np.interp(now, flown, column) for column in rises.T])
        # Imbalance shakes with the square of the speed. Going down, only half of that is assumed.
        above = 2 * CODES_PER_DOUBLING * np.maximum(now - flown[-1] - _SAG_OCTAVES, 0)
        below = np.clip(CODES_PER_DOUBLING * (flown[0] - now), 0, _UNFLOWN_FALL)
        expected = np.maximum(within + (above - below)[:, None], _LOWEST_RISE)
        return np.where(np.isnan(now)[:, None], rises.max(axis=0).clip(0), expected)


def joined(one: ThrottleCurve | None, other: ThrottleCurve | None) -> ThrottleCurve | None:
    """The higher of the two in each band. A flight with no curve was as rough at any throttle."""
    bands: dict[float, Point] = {}
    for point in (point for curve in (one, other) if curve for point in curve.points):
        band = float(_band(np.array(point.throttle)))
        known = bands.get(band, point)
        rise = np.maximum(known.rise, point.rise).clip(None if one and other else 0, 4096)
        bands[band] = Point(throttle=known.throttle, rise=rise.tolist())
    return ThrottleCurve(points=list(bands.values())) if bands else None


def _octaves(throttle: Floats) -> Floats:
    return np.log2(_IDLE_SPEED + (1 - _IDLE_SPEED) * throttle)


def _band(throttle: Floats) -> Floats:
    return np.ceil(_BANDS_PER_OCTAVE * _octaves(throttle))
