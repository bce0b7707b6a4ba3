"""An alarm written in the air, since a crash may eject the battery before any landing.

Erasing flash outlasts the sensor's FIFO; programming one page, at 3 ms, does not. littlefs keeps a
file this small in its folder's own block, and erases that only once sixteen changes have filled
it. So the file has a folder to itself, made anew after each use.
"""

import os

from rwboard import frames
from rwboard.boundaries import FAILURE, FAULTY
from rwboard.counters import Counters
from rwboard.storage import JOURNAL_FILE, JOURNAL_FOLDER

_ENTRIES = {state: frames.encode(frames.HISTORY, bytes((state,))) for state in (FAULTY, FAILURE)}


class AlarmJournal:
    def __init__(self, counters: Counters) -> None:
        self.alarm = 0  # or FAULTY, or FAILURE
        self._counters = counters
        self._is_open = False
        try:
            self._open()
        except OSError:
            counters.add(frames.STORAGE_ERRORS, 1)

    def _open(self) -> None:
        if JOURNAL_FOLDER not in os.listdir():
            os.mkdir(JOURNAL_FOLDER)
        self._file = open(JOURNAL_FILE, "ab")  # noqa: SIM115 (opening it in flight would allocate)
        self._is_open = True
        with open(JOURNAL_FILE, "rb") as file:
            if entries := file.read(frames.MAX_FRAME_BYTES):
                self.alarm = FAILURE if _ENTRIES[FAILURE] in entries else FAULTY

    def add(self, state: int) -> None:
        """It allocates nothing."""
        if state > self.alarm and self._is_open:
            self.alarm = state
            try:
                self._file.write(_ENTRIES[state])
                self._file.flush()
            except OSError:
                self._counters.add(frames.STORAGE_ERRORS, 1)

    def empty(self) -> None:
        """On the ground only. Raises OSError."""
        if self.alarm:
            self.alarm, self._is_open = 0, False
            self._file.close()
            os.remove(JOURNAL_FILE)
            os.rmdir(JOURNAL_FOLDER)
            self._open()
