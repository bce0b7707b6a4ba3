"""Places one vehicle's messages on a timeline that never runs backwards."""

from dataclasses import dataclass

_UNIX_FROM_S = 1e9  # a stamp may count from boot or from 1970
_WRAP_S = 2**32 * 1e-6
_BEHIND_S = 3.0
_AHEAD_S = 5.0
_JUMP_STAMPS = 3  # this many outliers in a row, spanning this long, are a clock jump
_JUMP_SPAN_S = 0.2


@dataclass
class _Outliers:
    first_s: float
    last_s: float
    count: int = 1


class VehicleClock:
    """The autopilot's own stamps give the time, so the link's jitter does not reach the signals.

    Arrival times only set where the timeline starts, and bridge a restart or a missing stamp.
    """

    def __init__(self, start_s: float) -> None:
        self.newest_s = start_s
        self.restarts = 0
        self._newest_arrival_s = start_s
        self._offsets_s: dict[bool, float] = {}  # by whether the stamp is Unix time
        self._outliers: _Outliers | None = None

    def now_s(self, arrival_s: float) -> float:
        return self.newest_s + max(0.0, arrival_s - self._newest_arrival_s)

    def place(self, stamp_s: float, arrival_s: float) -> float | None:
        """The time of a stamped message, or None if its stamp fits nothing around it."""
        now_s, is_unix = self.now_s(arrival_s), stamp_s > _UNIX_FROM_S
        time_s = stamp_s + self._offsets_s.setdefault(is_unix, now_s - stamp_s)
        if not self._fits(time_s, now_s):
            if not self._has_jumped(stamp_s):
                return None
            self.restarts += time_s < now_s and not is_unix
            self._offsets_s[is_unix] = now_s - stamp_s
            time_s = now_s
        self._outliers = None
        if time_s > self.newest_s:
            self.newest_s, self._newest_arrival_s = time_s, arrival_s
        return time_s

    def place_wrapping(self, stamp_s: float, arrival_s: float) -> float:
        """For 32 bits of microseconds, which wrap every 71 minutes and so cannot set the clock."""
        now_s = self.now_s(arrival_s)
        for offset_s in self._offsets_s.values():
            time_s = stamp_s + offset_s
            time_s += round((now_s - time_s) / _WRAP_S) * _WRAP_S
            if self._fits(time_s, now_s):
                return time_s
        return now_s

    def _fits(self, time_s: float, now_s: float) -> bool:
        return self.newest_s - _BEHIND_S <= time_s <= now_s + _AHEAD_S

    def _has_jumped(self, stamp_s: float) -> bool:
        outliers = self._outliers
        if outliers is None or abs(stamp_s - outliers.last_s) > _BEHIND_S:
            self._outliers = _Outliers(stamp_s, stamp_s)
            return False
        outliers.last_s, outliers.count = stamp_s, outliers.count + 1
        return outliers.count >= _JUMP_STAMPS and stamp_s - outliers.first_s >= _JUMP_SPAN_S
