"""Tells the ground station: a heartbeat, named values, and words on a change."""

import math

from rotorwatch.checkup import Check
from rotorwatch.companion.news import Outage, StateChange
from rotorwatch.companion.outbox import MAX_TEXT_BYTES, Outbox
from rotorwatch.finding import Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import MOTORS
from rotorwatch.statement import SHAKING, Code

# QGroundControl speaks a text from NOTICE up, and from ERROR up it also covers the map with it.
CRITICAL, ERROR, WARNING, NOTICE, INFO = 2, 3, 4, 5, 6
_PERIOD_S = 1.0
_CALM_S = 2.0  # what is not urgent must last this long, so that the pilot is not chattered at
_NEW_SEVERITY = 0.05
_ANYTHING = "propulsion fault"
_CODE_WORDS = {
    **dict.fromkeys(SHAKING, "strong vibration"),
    Code.CLIPPING: "accelerometer clipping, vibration",
}
_KIND_WORDS = {
    Kind.EFFICIENCY_LOSS: "weak",
    Kind.FLUCTUATION: "unsteady",
    Kind.LOCK: "stuck",
    Kind.LOOSE: "loose",
    Kind.LOSS_OF_CONTROL: "control lost",
    Kind.IMPACT: "impact",
    Kind.YAW_IMBALANCE: "yaw imbalance, twisted motor or arm",
    Kind.DESYNC: "dropped out",
    Kind.FRICTION: "runs heavy",
    Kind.OVERHEATING: "ESC hot",
    Kind.IMBALANCE: "out of balance",
}


def status_texts(change: StateChange) -> list[tuple[int, str]]:
    """Each is a severity and its words, at most 50 bytes of ASCII: so one for each suspect."""
    return list(dict.fromkeys(_text(change, each) for each in change.suspects or (None,)))


def _text(change: StateChange, suspect: Suspect | None) -> tuple[int, str]:
    if change.state is State.FAILURE:
        return CRITICAL, _fitting("Land now: ", change, suspect)
    if change.state is State.FAULTY:
        text = _fitting("", change, suspect)
        return ERROR, text[:1].upper() + text[1:]
    if change.outage is Outage.DUPLICATE_ID:
        return WARNING, f"Duplicate system id: two vehicles use id {change.vehicle}"
    if change.state is State.UNKNOWN:
        return INFO, f"Rotorwatch: unknown, {change.outage or change.lack}"
    if change.state is State.GROUND and (suspect or change.to_inspect):
        return NOTICE, _fitting("Inspect: ", change, suspect)
    return INFO, f"Rotorwatch: {change.state}"


def _fitting(opening: str, change: StateChange, suspect: Suspect | None) -> str:
    alarm = change.cause or change.to_inspect
    cause = alarm.finding if alarm else None
    suspect = suspect or (cause.suspect if cause else Suspect())
    fault = _KIND_WORDS[suspect.kind] if suspect.kind else "faulty"
    if suspect.severity is not None and suspect.kind in (Kind.EFFICIENCY_LOSS, Kind.FLUCTUATION):
        fault += f" {suspect.severity:.0%}"
    if not suspect.actuators:
        by_code = _CODE_WORDS.get(cause.code) if cause and cause.code else None
        return opening + (fault if suspect.kind else by_code or _ANYTHING)
    names = " or ".join(map(actuator_in_words, suspect.actuators)).replace("or motor ", "or ")
    text = opening + " ".join(filter(None, (names, suspect.position, fault)))
    return text if len(text) <= MAX_TEXT_BYTES and text.isascii() else opening + _ANYTHING


def _gist(change: StateChange) -> tuple[object, ...]:
    suspects = change.suspects if change.state.is_alarm else ()
    faults = {(each.parts, each.kind) for each in suspects}
    return change.state, change.outage, change.warming_up, faults


def _is_better_known(new: StateChange, old: StateChange) -> bool:
    kinds = {each.parts: each.kind for each in old.suspects}
    if kinds.keys() != {each.parts for each in new.suspects}:
        return True
    return any(each.kind and not kinds[each.parts] for each in new.suspects)


def _is_regraded(new: StateChange, old: StateChange) -> bool:
    sizes = {each.parts: each.severity or 0.0 for each in old.suspects}
    moves = (abs((each.severity or 0.0) - sizes.get(each.parts, 0.0)) for each in new.suspects)
    return max(moves, default=0.0) >= _NEW_SEVERITY


def _motor_number(suspect: Suspect) -> int:
    return MOTORS.index(suspect.actuator) + 1 if suspect.actuator in MOTORS else 0


class Announcer:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._latest = self._said = StateChange(None, 0.0, State.UNKNOWN, outage=Outage.STARTING)
        self._changed_s = self._lack_changed_s = self._beat_s = -math.inf
        self._said_lacks: set[str] = set()  # each once a spell, since causes can take turns

    def hear(self, change: StateChange, now_s: float) -> None:
        said, before, self._latest = self._said, self._latest, change
        if _gist(change) != _gist(before):
            self._changed_s = now_s
        if change.lack != before.lack:
            self._lack_changed_s = now_s
        better_known = _is_better_known(change, said)
        new_alarm = change.state.is_alarm and (change.state.rank > said.state.rank or better_known)
        is_outage = change.outage in (Outage.STALE, Outage.DUPLICATE_ID)
        if new_alarm or (is_outage and change.outage is not said.outage):
            self._say(now_s)
        self._send_values()

    def warn_of_set_up(self, failed: Check) -> None:
        self._outbox.text(NOTICE, f"Rotorwatch set-up fault: {failed.name}")

    def tick(self, now_s: float) -> None:
        latest, said = self._latest, self._said
        regraded = latest.state.is_alarm and _is_regraded(latest, said)
        new_lack = latest.lack not in self._said_lacks and now_s >= self._lack_changed_s + _CALM_S
        is_news = _gist(latest) != _gist(said) or regraded or new_lack
        if is_news and not latest.warming_up and now_s >= self._changed_s + _CALM_S:
            self._say(now_s)
        if now_s >= self._beat_s + _PERIOD_S:
            self._beat_s = max(self._beat_s + _PERIOD_S, now_s - _PERIOD_S / 10)
            self._outbox.heartbeat()
            self._send_values()

    def _say(self, now_s: float) -> None:
        said = status_texts(self._said)
        for words in status_texts(self._latest):
            if words not in said:
                self._outbox.text(*words)
        if _gist(self._latest) != _gist(self._said):
            self._said_lacks.clear()
        self._said_lacks.add(self._latest.lack)
        self._said, self._changed_s = self._latest, now_s

    def _send_values(self) -> None:
        latest = self._latest
        worst, numbers = latest.suspect or Suspect(), {*map(_motor_number, latest.suspects)}
        values = {
            "RW_STATE": latest.state.rank,
            "RW_MOTOR": _motor_number(worst),
            "RW_SEV": worst.severity or 0.0,
            "RW_MOTORS": sum(1 << (number - 1) for number in numbers if number),
        }
        for name, value in values.items():
            self._outbox.named_value(name, value, latest.time_s)
