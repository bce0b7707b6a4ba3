"""The worst alarm since the button last cleared it, and the levels around its start."""

import os
from array import array

from micropython import const

from rwboard import frames, storage, watchdog
from rwboard.boundaries import FAILURE, FAULTY
from rwboard.counters import Counters
from rwboard.fast import copy
from rwboard.journal import AlarmJournal
from rwboard.retained import STARTING_RADIO, Retained
from rwboard.stream import RepeatedPayload

_MOMENTS = const(40)  # twenty seconds
_MOMENT_BLOCKS = const(12)
_MOMENTS_AFTER_ALARM = const(16)


class AlarmLog:
    """In flight only the journal touches the flash."""

    def __init__(self, counters: Counters) -> None:
        self.alarm = 0  # or FAULTY, or FAILURE
        self._has_new_alarm = False  # that the alarm's file does not hold yet
        self.notice = RepeatedPayload(frames.HISTORY)
        self._counters = counters
        # The latest moments always go into one ring; the other keeps those of the alarm.
        self._ring = bytearray(_MOMENTS * frames.MOMENT_BYTES)
        self._kept = bytearray(len(self._ring))
        self._moments = self._kept_moments = 0
        self._blocks = 0
        self._moments_left = 0
        self.flight_alarm = 0  # the same, of the flight going on
        self._retained = Retained()
        try:
            payload = storage.read_payload(storage.ALARM_FILE, frames.HISTORY)
        except ValueError:
            # The file exists only after an alarm. Which one is lost, but not that there was one.
            counters.add(frames.STORAGE_ERRORS, 1)
            payload = bytes((FAULTY,))
        if payload:
            self.alarm = FAILURE if payload[0] == FAILURE else FAULTY
            self.notice.set(payload)
        self._journal = AlarmJournal(counters)
        # Not `flight_alarm`: a failure pin that rose at power-up could fire a parachute indoors.
        self.must_store = self._journal.alarm != 0
        if self._journal.alarm > self.alarm:
            self.alarm, self._has_new_alarm = self._journal.alarm, True
            self.notice.set(bytes((self.alarm,)))
        before_restart = self._retained.read() & ~STARTING_RADIO
        if before_restart in (FAULTY, FAILURE):
            self._raise(before_restart)

    def _raise(self, state: int) -> None:
        self._retained.write(state)
        if state > self.alarm:
            self.alarm = state
            self._journal.add(state)
        self.flight_alarm = state
        self.must_store = self._has_new_alarm = True

    def add(self, block: array, state: int, reason: int, time_ms: int) -> None:
        self._blocks += 1
        if state >= FAULTY and state >= self.alarm and state > self.flight_alarm:
            self._raise(state)
            self._moments_left = _MOMENTS_AFTER_ALARM
        elif self._blocks < _MOMENT_BLOCKS:
            return
        self._blocks = 0
        at = self._moments % _MOMENTS * frames.MOMENT_BYTES
        frames.put_moment(self._ring, at, time_ms, block, state, reason)
        self._moments += 1
        if self._moments_left:
            self._moments_left -= 1
            copy(self._kept, 0, self._ring, 0, len(self._ring))
            self._kept_moments = self._moments

    def clear(self) -> None:
        self.must_store = self.must_store or self.alarm != 0
        self.alarm = self.flight_alarm = self._moments_left = 0
        self._retained.write(0)
        self.notice.set(b"")

    def store(self) -> None:
        """On the ground only."""
        self.must_store = False
        self.flight_alarm = self._moments_left = 0
        watchdog.be_patient()
        try:
            if not self.alarm:
                if storage.ALARM_FILE in os.listdir():
                    os.remove(storage.ALARM_FILE)
            elif self._has_new_alarm:
                payload = bytes((self.alarm,)) + self._kept_in_order()
                self.notice.set(payload)
                storage.replace(storage.ALARM_FILE, frames.encode(frames.HISTORY, payload))
            self._has_new_alarm = False
            self._journal.empty()
        except OSError:
            self._counters.add(frames.STORAGE_ERRORS, 1)
        self._retained.write(0)
        watchdog.arm()

    def _kept_in_order(self) -> bytes:
        kept = bytes(self._kept)
        end = self._kept_moments % _MOMENTS * frames.MOMENT_BYTES
        return (kept[end:] if self._kept_moments >= _MOMENTS else b"") + kept[:end]
