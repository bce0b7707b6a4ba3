"""SIGTERM and SIGHUP unwind a command as Ctrl-C does, so that it clears up after itself."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Stopped(BaseException):
    """Not an `Exception`, which a batch would catch as one log's error, and carry on."""


def stop_signals() -> list[signal.Signals]:
    """Those that this system has, less any that are ignored on purpose, as under `nohup`."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in known if signal.getsignal(number) is not signal.SIG_IGN]


@contextmanager
def unwinding_on_signal() -> Iterator[None]:
    """After the clean-up the signal is raised again, so that the exit status shows it."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        # `timeout` and systemd send two, and the second must not cut the clearing up short.
        if len(received) == 1:
            raise _Stopped

    may_handle = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, unwind) for number in stop_signals() if may_handle}
    # A script's `command &` starts with SIGINT ignored, and would then be deaf to `kill -INT`.
    if may_handle and signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        before[signal.SIGINT] = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
            raise SystemExit(128 + received[0])  # a container's first process outlives its signal
