"""The capture file: a first line, then the board's frames with the computer's between them.

docs/frames.md describes it. As it is only frames, a file that is cut short or damaged
loses those frames and no others.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rotorwatch.board.decoder import FrameDecoder
from rotorwatch.errors import FileError, writing
from rotorwatch.files import new_recording
from rwboard import frames
from rwboard.frames import Frame

MAGIC = b"Rotorwatch capture "
VERSION = 1

CLOCK = 128  # the Unix time at which the frames after it arrived
TEXT = 129  # bytes that were no frames, such as a sketch's lines
_CLOCK = struct.Struct("<d")
_CLOCK_EVERY_S = 0.05
_SYNC_EVERY_S = 1.0
_READ_BYTES = 1 << 20


class CaptureWriter:
    """Every call reaches the operating system at once, and the disk within a second."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_empty = True
        self._clock_s = self._synced_s = 0.0
        with writing(path):
            self._file = new_recording(path)

    def write(self, found: list[Frame], text: bytes, unix_s: float) -> None:
        pieces = [frames.encode(f.kind, f.payload, f.sequence, f.boot, f.time_ms) for f in found]
        for at in range(0, len(text), frames.MAX_PAYLOAD_BYTES):
            pieces.append(frames.encode(TEXT, text[at : at + frames.MAX_PAYLOAD_BYTES]))
        if pieces and unix_s - self._clock_s >= _CLOCK_EVERY_S:
            self._clock_s = unix_s
            pieces.insert(0, frames.encode(CLOCK, _CLOCK.pack(unix_s)))
        if pieces and self.is_empty:
            self.is_empty = False
            pieces.insert(0, MAGIC + b"%d\n" % VERSION)
        with writing(self.path, "the recording stopped; what it holds so far can be read ({})"):
            self._file.write(b"".join(pieces))
            self._file.flush()
            if unix_s - self._synced_s >= _SYNC_EVERY_S:
                self._synced_s = unix_s
                os.fsync(self._file.fileno())

    def close(self) -> None:
        """A file in which nothing was recorded is removed, so that its name is free again."""
        with suppress(OSError):  # `write` has reported it
            self._file.close()
        if self.is_empty:
            self.path.unlink(missing_ok=True)


def read_frames(path: Path) -> Iterator[tuple[float, Frame]]:
    """The board's frames and the TEXT frames, each with the Unix time of its arrival."""
    with path.open("rb") as file:
        header = re.fullmatch(MAGIC + rb"(\d+)\n", file.readline(len(MAGIC) + 8))
        if header is None:
            raise FileError(path, "is not a capture, or was changed by a text editor")
        if int(header[1]) != VERSION:
            raise FileError(
                path,
                f"is a version {int(header[1])} capture, and this Rotorwatch reads version "
                f"{VERSION}; upgrade Rotorwatch",
            )
        decoder, unix_s = FrameDecoder(), None
        while data := file.read(_READ_BYTES):
            for frame in decoder.feed(data):
                if frame.kind == CLOCK and len(frame.payload) == _CLOCK.size:
                    (unix_s,) = _CLOCK.unpack(frame.payload)
                elif unix_s is not None:
                    yield unix_s, frame
