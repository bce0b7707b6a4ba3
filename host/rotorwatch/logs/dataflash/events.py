"""Arming, landing, modes, errors and messages from a DataFlash log."""

import numpy as np

from rotorwatch.flight import Floats
from rotorwatch.logs import reports
from rotorwatch.logs.dataflash.clock import Clock
from rotorwatch.logs.dataflash.messages import ARMED_EVENT, Messages
from rotorwatch.logs.recording import MAX_EVENTS, Recording
from rotorwatch.logs.vehicle.ardupilot import mode_name

_DISARMED, _LANDED, _NOT_LANDED = 11, 18, 28
_EVENTS = {
    19: "GPS lost",
    21: "Flip started",
    22: "Flip ended",
    51: "Parachute released",
    54: "Motor emergency stop",
    60: "EKF altitude reset",
    62: "EKF yaw reset",
}


def add_switches(recording: Recording, messages: Messages, clock: Clock) -> None:
    events, arming, status = messages["EV"], messages["ARM"], messages["STAT"]
    ids, time_s = events["Id"], clock.of(events)
    rows = np.isin(ids, (ARMED_EVENT, _DISARMED))
    changes_s = np.concatenate((time_s[rows], clock.of(arming)))
    states = np.concatenate((ids[rows] == ARMED_EVENT, arming["ArmState"] > 0))
    in_order = np.argsort(np.concatenate((events.order[rows], arming.order)))
    recording.add(("armed",), clock.of(status), (status["Armed"],))
    _add_changes(recording, "armed", changes_s[in_order], states[in_order])
    if _NOT_LANDED in ids:  # Copter 3.0 logged landings but not take-offs
        rows = np.isin(ids, (_LANDED, _NOT_LANDED))
        _add_changes(recording, "landed", time_s[rows], ids[rows] == _LANDED)
    recording.add(("landed",), clock.of(status), (1 - status["isFlying"],))


def _add_changes(recording: Recording, name: str, time_s: Floats, states: np.ndarray) -> None:
    """Assumes that a switch had the opposite state before its first change."""
    if len(states):
        before_s = min((s.time_s[0] for s in recording.signals.values()), default=np.inf)
        if before_s < time_s[0]:
            time_s, states = np.append(before_s, time_s), np.append(~states[0], states)
        recording.add((name,), time_s, (states,))


def add_events(recording: Recording, messages: Messages, clock: Clock, kind: str) -> None:
    modes = messages["MODE"]
    names = [
        mode_name(kind, int(m)) if m.isdecimal() and len(m) < 4 else m.upper()
        for m in modes.texts("Mode")
    ]
    for time_s, name, before in zip(clock.of(modes), names, ["", *names], strict=False):
        if name != before:
            recording.events.append(reports.mode_change(time_s, name))
    errors = messages["ERR"]
    recording.events += map(
        reports.ardupilot_error, clock.of(errors), errors["Subsys"], errors["ECode"]
    )
    events, texts = messages["EV"], messages["MSG"]
    for time_s, number in zip(clock.of(events), events["Id"], strict=True):
        if number in _EVENTS:
            recording.events.append(reports.status_text(time_s, _EVENTS[number], severe=False))
    recording.events += map(
        reports.status_text, clock.of(texts), texts.texts("Message")[: MAX_EVENTS + 1]
    )
