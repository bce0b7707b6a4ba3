"""One source's stream through the monitor, cut into flights as `check` cuts its recording."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.detectors.vibe.figure import MIN_RATE_HZ
from rotorwatch.finding import Finding, State
from rotorwatch.flight import (
    MOTORS,
    OWN_VIBRATION,
    PLANE_OUTPUTS,
    Chunk,
    Event,
    Flight,
    FlightInfo,
    Signal,
    joined_signals,
)
from rotorwatch.logs.recording import LEAD_IN_S, SAME_FLIGHT_S
from rotorwatch.monitor.stream import Monitor, Options, Status
from rotorwatch.profile import Profile

REST_S = 2.0  # a shorter stay on the ground is a bounce, not the end of a flight
_FIRST_LOOK_S = 1.5  # of samples, to measure their rates
_PIECE_S = 2.0
_KEPT_S = 10.0
_REVIEW_S = 2.0
_RATE_WINDOW_S = 4.0
_PACEMAKERS = ("motor1", "throttle", "az_ms2", "gx_rads", "roll_rad", "airspeed_ms", "rpm1")
# Starting again costs nothing on the ground. In the air the detectors lose what they have seen.
_GROUND_RATE_RATIO, _AIR_RATE_RATIO = 1.15, 1.6


@dataclass(frozen=True)
class MonitorContext:
    """What a monitor needs beside its samples."""

    info: FlightInfo
    profile: Profile | None

    @property
    def essentials(self) -> tuple[object, ...]:
        info = self.info
        return info.airframe, info.aircraft, info.block_sample_rate_hz, id(self.profile)


class LiveMonitor:
    """A log's signals and rates are known beforehand; a link's are not.

    So the last seconds are kept, and a new monitor goes through them whenever a flight begins, a
    signal appears, a rate changes or the aircraft becomes better known.
    """

    def __init__(self, options: Options) -> None:
        self.monitor: Monitor | None = None
        self.status = Status(0.0, State.UNKNOWN)
        self.end_s = -math.inf
        self.flight = 0  # rises with each new one
        self._options = options
        self._kept: deque[Chunk] = deque()
        self._begins_s = -math.inf  # of this flight
        self._mode: list[Event] = []  # the last that is no longer kept
        self._context: MonitorContext | None = None
        self._rates_hz: dict[str, float] = {}
        self._first_s = self._reviewed_s = self._alarm_s = -math.inf
        self._armed = False
        self._disarmed_s = self._landed_s = math.inf

    @property
    def has_commands(self) -> bool:
        return not self._rates_hz.keys().isdisjoint((*MOTORS, *PLANE_OUTPUTS))

    def recent(self, names: Iterable[str]) -> dict[str, Signal]:
        """The last seconds of those among `names` that have come."""
        chunks = [chunk for chunk in self._kept if chunk.end_s > self.end_s - _RATE_WINDOW_S]
        return joined_signals({name: chunk[name] for name in names} for chunk in chunks)

    def forget(self) -> None:
        """What has come so far cannot be trusted."""
        self.monitor, self.status = None, Status(self.end_s, State.UNKNOWN)
        self._kept.clear()

    def update(self, chunk: Chunk, context: MonitorContext) -> Iterator[Finding | Status]:
        """`status` and `flight` keep step with what is yielded."""
        for piece in self._pieces(chunk):
            for item in self._judge(piece, context):
                if isinstance(item, Status):
                    self._note(item)
                yield item

    def _pieces(self, chunk: Chunk) -> Iterable[Chunk]:
        if chunk.end_s - self.end_s <= _PIECE_S or not chunk.signals:
            return [chunk]
        return Flight(chunk.signals, events=chunk.events).chunks(_PIECE_S)

    def _judge(self, chunk: Chunk, context: MonitorContext) -> list[Finding | Status]:
        told_s, self.end_s = self.end_s, chunk.end_s
        self._keep(chunk)
        news = self.monitor.update(chunk) if self.monitor else []
        if self._has_rearmed(chunk["armed"]):
            self.flight += 1
        elif self.monitor and not self._is_outdated(self.monitor, context):
            return news
        elif self.monitor is None:
            told_s = -math.inf
        return news + self._start(context, told_s if not news else news[-1].time_s)

    def _keep(self, chunk: Chunk) -> None:
        if not self._kept:
            self._first_s = chunk.end_s
        self._kept.append(Chunk(chunk.end_s, chunk.signals, chunk.events))
        while self._kept[0].end_s < chunk.end_s - _KEPT_S:
            modes = [event for event in self._kept.popleft().events if event.kind == "mode"]
            self._mode = modes[-1:] or self._mode

    def _has_rearmed(self, armed: Signal) -> bool:
        rearmed = False
        for time_s, value in zip(armed.time_s.tolist(), armed.values.tolist(), strict=True):
            if value and not self._armed and time_s - self._disarmed_s > SAME_FLIGHT_S:
                self._begins_s = max((self._disarmed_s + time_s) / 2, time_s - LEAD_IN_S)
                rearmed = True
            elif self._armed and not value:
                self._disarmed_s = time_s
            self._armed = bool(value)
        return rearmed

    def _is_outdated(self, monitor: Monitor, context: MonitorContext) -> bool:
        if self.end_s < self._reviewed_s + _REVIEW_S or self._context is None:
            return False
        self._reviewed_s, status = self.end_s, monitor.status
        if status.state.is_alarm or status.suspect or self.end_s < self._alarm_s + 2 * _KEPT_S:
            return False  # a new monitor would forget the alarm, or raise it twice
        if context.essentials != self._context.essentials:
            return True
        if any(chunk.signals.keys() - self._rates_hz.keys() for chunk in self._kept):
            return True
        # The autopilot's vibration figure trickles until it has been asked for.
        figures_hz = self._present_rates_hz(OWN_VIBRATION)
        if any(self._rates_hz[name] < MIN_RATE_HZ <= hz for name, hz in figures_hz.items()):
            return True
        has_much_to_lose = status.airborne and self._kept[0].end_s > self._first_s + _REVIEW_S
        ratio = _AIR_RATE_RATIO if has_much_to_lose else _GROUND_RATE_RATIO
        return any(
            not rate_hz / ratio <= self._rates_hz[name] <= rate_hz * ratio
            for name, rate_hz in self._present_rates_hz(_PACEMAKERS).items()
        )

    def _present_rates_hz(self, names: Iterable[str]) -> dict[str, float]:
        """Of those among `names` that have come all through the last seconds."""
        return {
            name: signal.rate_hz
            for name, signal in self.recent(names).items()
            if len(signal) > 1 and np.ptp(signal.time_s) > _RATE_WINDOW_S * 0.75
        }

    def _start(self, context: MonitorContext, told_s: float) -> list[Finding | Status]:
        """A new monitor's news from after `told_s`, and any alarm from before."""
        events = [event for chunk in self._kept for event in chunk.events]
        kept = Flight(joined_signals(chunk.signals for chunk in self._kept), events=events)
        if not any(
            np.ptp(s.time_s) >= _FIRST_LOOK_S for n, s in kept.signals.items() if n != "armed"
        ):
            self.monitor = None
            return []
        self._rates_hz = self._rates_hz | kept.rates_hz | self._present_rates_hz(kept.signals)
        self._context, self._reviewed_s = context, self.end_s
        self.monitor = Monitor(
            context.info,
            dict(self._rates_hz),
            context.profile,
            self._options,
            forget_after_s=REST_S,
        )
        modes = [
            *self._mode,
            *(e for e in events if e.kind == "mode" and e.time_s < self._begins_s),
        ]
        kept = kept.between(math.nextafter(self._begins_s, -math.inf), math.inf)
        mode = [replace(event, time_s=kept.start_s) for event in modes[-1:]]
        news = self.monitor.update(Chunk(self.end_s, kept.signals, [*mode, *kept.events]))
        fresh = [item for item in news if item.time_s > told_s or item.state.is_alarm]
        return [*fresh, replace(self.monitor.status, time_s=self.end_s)]

    def _note(self, status: Status) -> None:
        if self.status.state.is_alarm:
            self._alarm_s = status.time_s
        if status.airborne:
            self.flight += status.time_s - self._landed_s >= REST_S
            self._landed_s = math.inf
        elif status.airborne is False:
            self._landed_s = min(self._landed_s, status.time_s)
        self.status = status
