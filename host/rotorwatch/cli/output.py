"""Standard output and error that cannot fail, so that no command stops halfway for their sake."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

# Lost output counts as a file that could not be written, which only these exit codes outrank.
_WORSE_CODES = (2, 4, 5)


class _GuardedStream(io.RawIOBase):
    """Passes bytes on until that fails. Then it keeps the error, and drops what follows."""

    def __init__(self, stream: TextIO) -> None:
        self.error: OSError | None = None
        self._stream = stream

    @property
    def is_pipe_closed(self) -> bool:
        """Whether the reader has left, as `head` does. Windows calls that an invalid argument."""
        on_windows = os.name == "nt" and self.error is not None and self.error.errno == errno.EINVAL
        return on_windows or isinstance(self.error, ConnectionError)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        rest = bytes(data)
        try:
            while rest and self.error is None:
                rest = rest[self._stream.buffer.write(rest) :]
                self._stream.buffer.flush()
        except OSError as error:
            self.error = error
            # Python flushes the stream once more as it exits, and would complain.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
        return len(data)


def _guarded(stream: TextIO, errors: str) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):  # such as None, if it was closed from the start
        return stream
    stream.flush()
    raw: Any = _GuardedStream(stream)
    return io.TextIOWrapper(raw, stream.encoding, errors, line_buffering=True)


def _guarded_streams() -> list[_GuardedStream]:
    buffers = (getattr(stream, "buffer", None) for stream in (sys.stdout, sys.stderr))
    return [buffer for buffer in buffers if isinstance(buffer, _GuardedStream)]


def reader_has_left() -> bool:
    """Writes never fail here, so a command that runs for ever must ask, or `| head` would hang."""
    return any(stream.is_pipe_closed for stream in _guarded_streams())


@contextmanager
def guarded_output() -> Iterator[None]:
    """A closed pipe changes nothing. Any other write error is reported, and fails the command."""
    before = sys.stdout, sys.stderr
    # A terminal that lacks a sign such as ± must not cost the user an alarm.
    guarded = _guarded(sys.stdout, "replace"), _guarded(sys.stderr, "backslashreplace")
    sys.stdout, sys.stderr = guarded
    try:
        yield
    except SystemExit as ending:
        for stream in filter(None, guarded):
            stream.flush()
        if lost := [s.error for s in _guarded_streams() if s.error and not s.is_pipe_closed]:
            print(f"Error: the output cannot be written: {lost[0].strerror}", file=sys.stderr)
            if ending.code not in _WORSE_CODES:
                raise SystemExit(1) from None
        raise
    finally:
        sys.stdout, sys.stderr = before
