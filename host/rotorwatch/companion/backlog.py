"""Writes from a thread of its own, so that a stalled terminal, pipe or card holds up no alarm."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

MAX_WAITING = 10_000


class Backlog:
    """Runs jobs in order. Past `MAX_WAITING` the oldest are dropped, and counted."""

    def __init__(self) -> None:
        self.dropped = 0
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return self._jobs.qsize()

    def add(self, job: Callable[[], object]) -> None:
        """Raises, once, what an earlier job raised."""
        if len(self) >= MAX_WAITING:
            with suppress(Empty):
                self._jobs.get_nowait()
                self.dropped += 1
        self._jobs.put(job)
        self._raise()

    def close(self) -> None:
        """Waits for what is left."""
        self._jobs.put(None)
        self._thread.join()
        self._raise()

    def _raise(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def _work(self) -> None:
        try:
            while job := self._jobs.get():
                job()
        except BaseException as error:  # rich exits on a broken pipe
            self._error = error
