"""Asks for message rates, and steps down from each that is refused."""

import math

from rotorwatch.companion.outbox import COMPONENT, SET_MESSAGE_INTERVAL, Outbox
from rotorwatch.logs.mavlink.dialect import Message

# ArduPilot allows 80% of its loop rate, so a plane's 50 Hz loop allows 40.
_STEPS_HZ = (160.0, 100.0, 80.0, 50.0, 40.0, 20.0, 10.0, 5.0, 2.0)
_REFUSALS = (2, 3, 4)  # denied, unsupported, failed
_ANSWER_S, _MAX_TRIES = 0.5, 10


class RateRequests:
    """An answer does not say which message it is about.

    So requests go together until one is refused, and from then on one at a time.
    """

    def __init__(self, outbox: Outbox, now_s: float) -> None:
        self.refused_hz: dict[str, float] = {}  # the lowest rate that was
        self.changed_s = now_s  # when it last asked for something new
        self._outbox = outbox
        self._asked_hz: dict[str, float] = {}
        self._waiting_hz: dict[str, float] = {}
        self._last_hz: dict[str, float] = {}  # the requests that went last
        self._unanswered = self._tries = 0
        self._sent_s = -math.inf
        self._one_at_a_time = False

    def allowed_hz(self, kind: str, wanted_hz: float) -> float:
        """0 once every rate has been refused."""
        refused_hz = self.refused_hz.get(kind, math.inf)
        return next(
            (hz for hz in (wanted_hz, *_STEPS_HZ) if hz <= wanted_hz and hz < refused_hz), 0
        )

    def add(self, kind: str, wanted_hz: float) -> None:
        self._waiting_hz[kind] = wanted_hz

    def hear(self, ack: Message) -> None:
        is_ours = ack.command == SET_MESSAGE_INTERVAL and ack.target_component in (0, COMPONENT)
        if not (is_ours and self._unanswered):
            return
        self._unanswered -= 1
        if ack.result in _REFUSALS:
            if len(self._last_hz) == 1:
                self.refused_hz |= {kind: self._asked_hz[kind] for kind in self._last_hz}
            self._one_at_a_time, self._waiting_hz = True, self._last_hz | self._waiting_hz

    def tick(self, now_s: float) -> None:
        if self._unanswered and now_s < self._sent_s + _ANSWER_S:
            return
        self._tries = self._tries + 1 if self._unanswered else 1
        if self._unanswered and self._one_at_a_time and self._tries <= _MAX_TRIES:
            self._waiting_hz = self._last_hz | self._waiting_hz
        kinds = list(self._waiting_hz)[: 1 if self._one_at_a_time else None]
        taken_hz = {kind: self._waiting_hz.pop(kind) for kind in kinds}
        self._last_hz = {kind: hz for kind, hz in taken_hz.items() if self.allowed_hz(kind, hz)}
        self._unanswered, self._sent_s = len(self._last_hz), now_s
        for kind, wanted_hz in self._last_hz.items():
            rate_hz = self.allowed_hz(kind, wanted_hz)
            self._outbox.ask_rate(kind, rate_hz)
            if rate_hz != self._asked_hz.get(kind):
                self._asked_hz[kind], self.changed_s = rate_hz, now_s
