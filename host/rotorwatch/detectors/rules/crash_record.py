"""A crash's sequence of events, from the rules' triggers and the autopilot's messages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.finding import Crash
from rotorwatch.flight import Event, Topic
from rotorwatch.statement import Code, Statement

_LEAD_UP_S = 15.0
_AFTERMATH_S = 10.0
_MAX_EVENTS = 200
_MAX_LISTED = 12
_MAX_TEXT_CHARS = 120


class AutopilotEvents:
    """The autopilot's recent errors and messages, and its changes of mode."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._warnings: dict[object, Event] = {}

    def add(self, events: Sequence[Event], first_new_s: float) -> None:
        kept = [event for event in self._events if event.time_s > first_new_s - _LEAD_UP_S]
        fresh = list(map(_printable, events))
        self._events = [*kept[-_MAX_EVENTS:], *fresh]
        for event in fresh:
            if event.topic is Topic.PROPULSION and len(self._warnings) < _MAX_LISTED:
                # A warning that repeats with another figure is the same warning.
                wording = "".join(filter(str.isalpha, event.text))
                self._warnings.setdefault((wording, event.actuator), event)

    def until(self, time_s: float) -> list[Event]:
        return [event for event in self._events if event.time_s <= time_s]

    def leading_up_to(self, time_s: float) -> list[Event]:
        return [event for event in self.until(time_s) if time_s - event.time_s < _LEAD_UP_S]

    def notes(self) -> Iterator[Statement]:
        for event in self._warnings.values():
            yield Code.AUTOPILOT_WARNED(time_s=event.time_s, text=event.text)


def _printable(event: Event) -> Event:
    text = "".join(c if c.isprintable() else " " for c in event.text[:_MAX_TEXT_CHARS]).strip()
    return replace(event, text=text)


class CrashRecord:
    """The events of one crash, from the first failure on."""

    def __init__(self, cause: Crash, earlier: Sequence[tuple[float, Statement]]) -> None:
        self._cause = cause
        self._failures_s: list[float] = []
        self._seen = [*earlier, *cause.events]
        self._reported: dict[tuple[str, str], float] = {}

    def add_failure(self, time_s: float, what: Statement) -> None:
        if len(self._failures_s) < _MAX_LISTED:
            self._failures_s.append(time_s)
            self._seen.append((time_s, what))

    def add_events(self, events: Sequence[Event]) -> None:
        for event in events:
            near = any(-_LEAD_UP_S < event.time_s - s < _AFTERMATH_S for s in self._failures_s)
            if near and event.kind != "message" and len(self._reported) < _MAX_LISTED:
                self._reported.setdefault((event.kind, _printable(event).text), event.time_s)

    def crash(self) -> Crash:
        reports = self._reported.items()
        reported = [(t, Code.AUTOPILOT_EVENT(kind=kind, text=text)) for (kind, text), t in reports]
        return replace(
            self._cause,
            events=tuple(sorted([*self._seen, *reported], key=lambda event: event[0])),
            autopilot_errors=tuple((t, text) for (kind, text), t in reports if kind == "error"),
        )

    def notes(self) -> Iterator[Statement]:
        crash = self.crash()
        order = "; ".join(f"{time_s:.1f} s {what}" for time_s, what in crash.events)
        yield Code.ORDER_OF_EVENTS(events=order)
        yield Code.LIKELY_CAUSE(cause=crash.cause, because=crash.because)
