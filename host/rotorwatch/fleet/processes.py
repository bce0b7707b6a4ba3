"""Workers on this machine.

Each has its own pipe, whose far end nobody else holds, so either side sees the other die. The
pools of the standard library, loky and Pebble wait for ever on a worker that is killed halfway
through its answer, as may happen when memory runs out. The first two also leave their workers
behind when the parent is killed.
"""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from rotorwatch.errors import RotorwatchError
from rotorwatch.fleet.work import Failed, WorkerLost

ITEM_LIMIT_S = 3600.0
_WAKE_EVERY_S = 0.2
# A fork would copy the locks of this process's threads.
_SPAWN = multiprocessing.get_context("spawn")
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ProcessWorkers:
    def __init__(self, job: Callable[[Any], Any], count: int) -> None:
        self.count = count
        self._job = job
        self._threads = ThreadPoolExecutor(count)
        self._workers: dict[int, tuple[BaseProcess, Connection]] = {}  # by the thread it serves
        self._lock = threading.Lock()
        self._closed = False
        # A killed worker cannot remove its temporary files, so they all go into one folder.
        self._scratch: str | None = None
        with suppress(OSError):  # most logs need none
            self._scratch = tempfile.mkdtemp(prefix="rotorwatch-")

    def submit(self, item: Any) -> Callable[[], Any]:
        return partial(_result_of, self._threads.submit(self._run, item))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process, _ in self._workers.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for thread in list(self._workers):
            self._end(thread)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _run(self, item: Any) -> Any:
        thread = threading.get_ident()
        try:
            pipe = self._workers[thread][1] if thread in self._workers else self._start(thread)
            pipe.send(item)
            if pipe.poll(ITEM_LIMIT_S):
                return pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerLost(self._end(thread) if thread in self._workers else error) from None
        self._end(thread)
        return Failed(RotorwatchError(f"took more than the limit of {ITEM_LIMIT_S:g} s"))

    def _start(self, thread: int) -> Connection:
        with self._lock:
            if self._closed:
                raise WorkerLost("stopped")
            ours, theirs = _SPAWN.Pipe()
            with theirs:
                process = _SPAWN.Process(target=_serve, args=(theirs, self._scratch), daemon=True)
                process.start()
            self._workers[thread] = process, ours
        ours.send(self._job)
        return ours

    def _end(self, thread: int) -> str:
        with self._lock:
            process, pipe = self._workers.pop(thread)
            process.kill()
            process.join()
        pipe.close()
        code = process.exitcode or 0
        return f"signal {-code}" if code < 0 else f"exit code {code}"


def _result_of(future: Future[Any]) -> Any:
    """On Windows, Ctrl-C takes effect only once a wait is over."""
    while not future.done():
        wait([future], _WAKE_EVERY_S)
    return future.result()


def _serve(pipe: Connection, scratch: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    tempfile.tempdir = scratch
    # Every core has a worker already. NumPy reads these as it loads, which the job makes it do.
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    with suppress(EOFError, ConnectionError):
        job = pipe.recv()
        while True:
            pipe.send(job(pipe.recv()))
