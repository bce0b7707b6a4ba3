"""Modes, the failure detector's flags, ESC faults and messages from a ULog."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pyulog import ULog

from rotorwatch.flight import Event, Floats
from rotorwatch.logs import reports
from rotorwatch.logs.recording import MAX_EVENTS
from rotorwatch.logs.ulog.actuators import esc_slots
from rotorwatch.logs.ulog.topics import Topics, TopicTable

_WARNING = ord("4")
_MASK_BITS = 16
_MODES = {
    0: "MANUAL",
    1: "ALTCTL",
    2: "POSCTL",
    3: "MISSION",
    4: "LOITER",
    5: "RTL",
    10: "ACRO",
    12: "DESCEND",
    13: "TERMINATION",
    14: "OFFBOARD",
    15: "STABILIZED",
    16: "RATTITUDE",
    17: "TAKEOFF",
    18: "LAND",
    19: "FOLLOW",
    20: "PRECLAND",
    21: "ORBIT",
    22: "VTOL_TAKEOFF",
}


def events_of(topics: Topics, log: ULog) -> Iterator[Event]:
    status = topics["vehicle_status"]
    yield from _failures(topics["failure_detector_status"], status)
    yield from _esc_faults(topics["esc_status"])
    modes = status["nav_state"]
    for row in np.flatnonzero(np.isfinite(modes) & (np.diff(modes, prepend=-1) != 0))[:MAX_EVENTS]:
        name = _MODES.get(int(modes[row]), f"mode {modes[row]:.0f}")
        yield reports.mode_change(status.time_s[row], name)
    yield from _texts(log)


def _texts(log: ULog) -> Iterator[Event]:
    """PX4 opens its own with "[module]", and logs a companion's STATUSTEXT as it came."""
    tagged = (message for group in log.logged_messages_tagged.values() for message in group)
    messages = [*log.logged_messages, *tagged]
    names_modules = any(message.message.startswith("[") for message in messages)
    for message in messages:
        time_s, text = message.timestamp * 1e-6, message.message.strip()
        if names_modules and not text.startswith("["):
            yield reports.relayed_text(time_s, text)
        else:
            yield reports.status_text(time_s, text, severe=message.log_level <= _WARNING)


def _failures(detector: TopicTable, status: TopicTable) -> Iterator[Event]:
    """Before 1.13 the flags had no topic of their own, and were bits of the vehicle's status."""
    topic = detector if any(flag in detector for flag in reports.PX4_FAILURES) else status
    motors = topic["motor_failure_mask"]
    for bit, flag in enumerate(reports.PX4_FAILURES):
        raised = (topic[flag] == 1) | _is_set(topic["failure_detector_status"], bit)
        for row in _onsets(raised):
            if not (flag == "fd_motor" and motors[row] > 0):
                yield reports.px4_failure(topic.time_s[row], flag)
    for bit in range(_MASK_BITS):
        for row in _onsets(_is_set(motors, bit)):
            yield reports.px4_failure(topic.time_s[row], "fd_motor", bit + 1)


def _esc_faults(status: TopicTable) -> Iterator[Event]:
    for stem, motor in esc_slots(status):
        for bit in range(len(reports.PX4_ESC_FAULTS)):
            for row in _onsets(_is_set(status[stem + "failures"], bit)):
                yield reports.px4_esc_fault(status.time_s[row], bit, motor)


def _is_set(mask: Floats, bit: int) -> NDArray[np.bool_]:
    return np.equal(mask // 2**bit % 2, 1)


def _onsets(raised: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(raised, prepend=0) == 1)[:MAX_EVENTS]
