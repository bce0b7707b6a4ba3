"""Collects a reader's signals on the log's own clock, and splits them into flights."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from rotorwatch.flight import (
    MAX_DURATION_S,
    MOTORS,
    SWITCHES,
    Event,
    Flight,
    FlightInfo,
    Floats,
    Signal,
)
from rotorwatch.logs.plausible import largest_value
from rotorwatch.logs.vehicle.outputs import esc_signals

MAX_FLIGHTS = 1000
MAX_EVENTS = 10_000
LOST_HEADER = (
    "its beginning, which says how to read the rest, is missing or unreadable; "
    "copy it from the aircraft again"
)
_OUTLIER_GAP_S = 30.0  # a few samples this far from all the others have a wrong time stamp
_OUTLIER_SAMPLES = 3
_MISTIMED_S = 0.1
SAME_FLIGHT_S = 1.0  # arming again this soon is a rescue in the air, not a new flight
LEAD_IN_S = 5.0  # of the rest between two flights, this much goes to the later one
_BETWEEN_RECORDINGS_S = 1.0
_EMPTY_CELL_V = 2.0
_UTC_RANGE_S = (1.2e9, 4.1e9)  # 2008 to 2099: outside it, the clock was never set


class Recording:
    """One run of an autopilot's clock. Of several sources for a signal, the first added wins."""

    def __init__(self) -> None:
        self.signals: dict[str, Signal] = {}
        self.events: list[Event] = []
        self.quality: list[str] = []
        self.utc_at_zero_s: float | None = None  # the Unix time at which the log's clock read 0
        self._impossible = 0
        self._mistimed = False

    def add(self, names: Sequence[str], time_s: ArrayLike, columns: Iterable[ArrayLike]) -> None:
        times = np.asarray(time_s, np.float64)
        if not len(times) or all(name in self.signals for name in names):
            return
        valid = valid_times(times)
        rows = slice(None) if valid.all() else valid
        # Repeated stamps are common, and not worth a note.
        self._mistimed |= bool((~valid[1:] & (np.abs(np.diff(times)) > _MISTIMED_S)).any())
        times = self._shared(times[rows])
        for name, column in zip(names, columns, strict=False):
            if name in self.signals:
                continue
            values = np.asarray(column, np.float64)[rows]
            impossible = np.abs(values) > largest_value(name)
            if impossible.any():
                self._impossible += int(impossible.sum())
                values = np.where(impossible, np.nan, values)
            if len(signal := Signal.of(times, values)):
                self.signals[name] = signal

    def _shared(self, times: Floats) -> Floats:
        """Reuses the last signal's time array if it is equal, to save memory."""
        last = next(reversed(self.signals.values()), None)
        return last.time_s if last and np.array_equal(last.time_s, times) else times

    def add_named(self, time_s: ArrayLike, columns: Mapping[str, ArrayLike]) -> None:
        self.add(list(columns), time_s, columns.values())

    def validated(self, time_s: ArrayLike, columns: Mapping[str, ArrayLike]) -> dict[str, Signal]:
        """The signals that `add_named` would add, for a reader that processes them further."""
        apart = Recording()
        apart.add_named(time_s, columns)
        self._impossible += apart._impossible
        self._mistimed |= apart._mistimed
        return apart.signals

    def add_measured(self, names: Sequence[str], time_s: Floats, columns: Iterable[Floats]) -> None:
        """For fields that the autopilot fills with zeros when there is no such sensor."""
        pairs = zip(names, columns, strict=True)
        self.add_named(time_s, {name: x for name, x in pairs if (np.abs(x) > 0).any()})

    def add_escs(self, escs: Mapping[int, tuple[Floats, Sequence[Floats]]]) -> None:
        """Each motor's times, and its speed, current and temperature as far as they are logged.

        A speed of zero throughout is kept if other motors report speeds, since it may be a dead
        motor.
        """
        turns = any((np.abs(speed) > 0).any() for _, (speed, *_) in escs.values())
        for motor, (time_s, columns) in escs.items():
            names = esc_signals(motor)[: len(columns)]
            if turns and MOTORS[motor - 1] in self.signals:
                self.add(names[:1], time_s, columns[:1])
            self.add_measured(names, time_s, columns)

    def add_battery(self, time_s: Floats, volts: Floats) -> None:
        self.add(("battery_v",), time_s, (battery_v(volts),))

    def note_damage(self, skipped_bytes: int, *, cut_short: bool) -> None:
        if skipped_bytes:
            self.quality.append(f"Skipped {skipped_bytes} damaged bytes.")
        if cut_short:
            self.quality.append("The log is cut short: it ends in the middle of a record.")

    def flights(
        self, info: FlightInfo, *, start_s: float | None = None, first_at_s: float | None = 0.0
    ) -> list[Flight]:
        """One flight for each arming.

        What precedes `start_s`, by default the first sample, is left out, and that moment
        becomes the time `first_at_s`; with None, times stay as they are.
        """
        span = _span_s([s for name, s in self.signals.items() if name not in SWITCHES])
        if span is None:
            return []
        first_s, last_s = span
        if start_s is not None and first_s < start_s < last_s:
            first_s = start_s
        quality = [*info.quality, *self.quality]
        if self._mistimed:
            quality.append("Left out samples whose time stamps are damaged or out of order.")
        if self._impossible:
            quality.append(f"Left out {self._impossible} impossible values.")
        if len(self.events) > MAX_EVENTS:
            quality.append(f"Only the first {MAX_EVENTS} of the autopilot's messages are kept.")
        events = [
            replace(event, time_s=min(max(event.time_s, first_s), last_s))
            for event in self.events[:MAX_EVENTS]
            if not math.isnan(event.time_s)
        ]
        zero_s = 0.0 if first_at_s is None else first_s - first_at_s
        utc_start = None if self.utc_at_zero_s is None else utc(self.utc_at_zero_s + zero_s)
        info = replace(info, utc_start=utc_start, quality=tuple(dict.fromkeys(quality)))
        whole = Flight(self.signals, info, sorted(events, key=lambda event: event.time_s))
        cuts = [first_s, *_cuts_s(self.signals.get("armed"), first_s, last_s)]
        ends = [*np.nextafter(cuts[1:], -np.inf), last_s]
        return [_part(whole, cut, end, zero_s) for cut, end in zip(cuts, ends, strict=True)]


def battery_v(volts: Floats) -> Floats:
    """NaN for what an input with no battery on it reads."""
    return np.where(volts > _EMPTY_CELL_V, volts, np.nan)


def lasts_as_long(time_s: Floats, other_s: Floats) -> bool:
    """Whether one source covers about as much of the flight as another."""
    own, other = (np.ptp(np.quantile(t, (0.01, 0.99))) if len(t) else 0 for t in (time_s, other_s))
    return bool(own >= 0.9 * other)


def next_start_s(earlier: Sequence[Flight]) -> float:
    """Where a recording on a restarted clock goes, after those before it in the file."""
    return earlier[-1].end_s + _BETWEEN_RECORDINGS_S if earlier else 0.0


def utc(unix_s: float) -> datetime | None:
    earliest_s, latest_s = _UTC_RANGE_S
    return datetime.fromtimestamp(unix_s, UTC) if earliest_s < unix_s < latest_s else None


def valid_times(time_s: Floats) -> NDArray[np.bool_]:
    """Which samples to keep so that time increases, without one outlier hiding all later ones."""
    if (time_s[1:] > time_s[:-1]).all():
        return np.isfinite(time_s)
    times = np.where(np.isfinite(time_s), time_s, -np.inf)
    # The last stamps have no followers, so pad with the latest plausible one among them.
    ending = np.sort(times[-8:])
    end_s = ending[ending <= ending[len(ending) // 2] + _OUTLIER_GAP_S][-1]
    followers = sliding_window_view(np.append(times[1:], np.full(8, end_s)), 8)
    later = sum((column >= times).astype(np.int8) for column in followers.T)
    times = np.where(np.asarray(later) >= 5, times, -np.inf)
    return times > np.append(-np.inf, np.maximum.accumulate(times)[:-1])


def _span_s(signals: Sequence[Signal]) -> tuple[float, float] | None:
    """From the first to the last sample, leaving out mistimed outliers."""
    stretches = []
    for times in {id(signal.time_s): signal.time_s for signal in signals}.values():
        edges = [0, *(np.flatnonzero(np.diff(times) > _OUTLIER_GAP_S) + 1), len(times)]
        stretches += [(b - a, float(times[a]), float(times[b - 1])) for a, b in pairwise(edges)]
    if not stretches:
        return None
    longest = max(stretches)
    solid = [
        (first_s, last_s)
        for count, first_s, last_s in stretches
        if count > _OUTLIER_SAMPLES and abs(first_s - longest[1]) <= MAX_DURATION_S
    ] or [longest[1:]]
    return min(first for first, _ in solid), max(last for _, last in solid)


def _cuts_s(armed: Signal | None, first_s: float, last_s: float) -> list[float]:
    """Where each flight but the first begins."""
    if armed is None:
        return []
    steps = np.diff(armed.values, prepend=0.0)
    rests = zip(armed.time_s[steps < 0], armed.time_s[steps > 0][1:], strict=False)
    cuts = [
        float(max((off_s + on_s) / 2, on_s - LEAD_IN_S))
        for off_s, on_s in rests
        if on_s - off_s > SAME_FLIGHT_S and first_s < off_s and on_s < last_s
    ]
    return cuts[: MAX_FLIGHTS - 1]


def _part(whole: Flight, first_s: float, last_s: float, zero_s: float) -> Flight:
    part = whole.between(np.nextafter(first_s, -np.inf), last_s)
    shifted: dict[int, Floats] = {}  # so that signals which shared their times still do
    signals = {}
    for name, signal in whole.signals.items():
        if name in SWITCHES:
            signals[name] = _switch(signal, first_s, last_s, zero_s)
        elif name in part.signals:
            if id(signal.time_s) not in shifted:
                shifted[id(signal.time_s)] = part.signals[name].time_s - zero_s
            signals[name] = Signal.of(shifted[id(signal.time_s)], part.signals[name].values)
    events = [replace(event, time_s=event.time_s - zero_s) for event in part.events]
    return Flight(signals, whole.info, events)


def _switch(switch: Signal, first_s: float, last_s: float, zero_s: float) -> Signal:
    """A switch holds, so its last sample before the flight counts as its first within it."""
    first, last = np.searchsorted(switch.time_s, (first_s, last_s), side="right")
    rows = slice(max(0, first - 1), last)
    return Signal.of(np.maximum(switch.time_s[rows], first_s) - zero_s, switch.values[rows])
