"""One continuous position from two messages that have different origins."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rotorwatch.flight import Floats, Origin
from rotorwatch.logs.geography import local_m, origin_at

LOCAL, GLOBAL = "LOCAL_POSITION_NED", "GLOBAL_POSITION_INT"
_FRESH_S = 1.0  # a velocity carries a position on for this long
_OUTAGE_S = 3.0
_HOME_STILL_M, _HOME_MOVED_M = 0.05, 0.5
_HOME_STILL_FIXES = 3


class _Fix(NamedTuple):
    time_s: float
    place_m: Floats
    velocity_ms: Floats

    def at(self, time_s: float) -> Floats:
        ahead_s = min(max(time_s - self.time_s, -_FRESH_S), _FRESH_S)
        return self.place_m + self.velocity_ms * ahead_s


class _Height:
    """From the height above home, less the steps that it takes when home is moved.

    The altitude will not do: it leaps when the GPS first gets a fix, and old firmware sends the
    GPS's own, which wanders by tens of metres.
    """

    def __init__(self, altitude_m: float, above_home_m: float) -> None:
        self._altitude_m, self._above_home_m = altitude_m, above_home_m
        self._zero_m = above_home_m
        self._still_fixes = 0

    def down_m(self, altitude_m: float, above_home_m: float) -> float:
        rise_m, shown_m = altitude_m - self._altitude_m, above_home_m - self._above_home_m
        home_step_m = abs(shown_m - rise_m)
        moved = home_step_m > _HOME_MOVED_M and abs(rise_m) < abs(shown_m)
        if moved and self._still_fixes >= _HOME_STILL_FIXES:
            self._zero_m += shown_m - rise_m
        self._still_fixes = self._still_fixes + 1 if home_step_m < _HOME_STILL_M else 0
        self._altitude_m, self._above_home_m = altitude_m, above_home_m
        return self._zero_m - above_home_m


class PositionMerger:
    """The first message used sets the origin, and the other is offset to be continuous with it."""

    def __init__(self) -> None:
        self.first_fix: Origin | None = None
        self.zero_from: str | None = None
        self._height: _Height | None = None
        self._shifts_m: dict[str, Floats] = {}
        self._last: _Fix | None = None  # that was used
        self._in_use: tuple[str, float] = ("", 0.0)  # which message, and since when

    def reset(self) -> None:
        """For when the samples so far are thrown away."""
        self._shifts_m, self._last = {}, None

    def place(
        self, kind: str, row: Sequence[float], time_s: float, *, used: bool
    ) -> Sequence[float]:
        """Position and velocity, from the row that `sources` takes of either message."""
        values = np.array(row if kind == LOCAL else self._about_first_fix(*row), np.float64)
        if not np.isfinite(values).all():
            values[:3] += self._shifts_m.get(kind, 0.0)
            return values.tolist()
        place_m, velocity_ms = values[:3], values[3:]
        if self._last is None:
            if not used:
                return values.tolist()
            self.zero_from, self._shifts_m[kind] = kind, np.zeros(3)
        elif kind != self._in_use[0] and self._must_join(kind, time_s, self._last):
            self._shifts_m[kind] = self._last.at(time_s) - place_m
        place_m = place_m + self._shifts_m[kind]
        if used:
            self._last = _Fix(time_s, place_m, velocity_ms)
            if kind != self._in_use[0]:
                self._in_use = kind, time_s
        return [*place_m, *velocity_ms]

    def _must_join(self, kind: str, time_s: float, last: _Fix) -> bool:
        if kind not in self._shifts_m:
            return True
        # A gap in the link leaves the estimator's origin as it was. Its own outage may not.
        may_have_moved = kind == GLOBAL or time_s - self._in_use[1] > _OUTAGE_S
        return may_have_moved and time_s - last.time_s <= _FRESH_S

    def _about_first_fix(self, *row: float) -> Sequence[float]:
        latitude_deg, longitude_deg, altitude_m, above_home_m, *velocity_ms = row
        self.first_fix = self.first_fix or origin_at(latitude_deg, longitude_deg, altitude_m)
        if self.first_fix is None:
            return [np.nan] * 6
        self._height = self._height or _Height(altitude_m, above_home_m)
        north_m, east_m, _ = local_m(self.first_fix, *map(np.asarray, row[:3]))
        down_m = self._height.down_m(altitude_m, above_home_m)
        if abs(altitude_m + down_m - self.first_fix.altitude_m) > _HOME_MOVED_M:
            # A formation is aligned by this, and the first altitude may date from before the fix.
            self.first_fix = replace(self.first_fix, altitude_m=altitude_m + down_m)
        return [float(north_m), float(east_m), down_m, *velocity_ms]
