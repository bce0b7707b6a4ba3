"""Moves what a link brings into a capture file."""

import math
import time
from collections import deque

from rotorwatch.board.capture_file import CaptureWriter
from rotorwatch.board.link import BoardLink
from rotorwatch.board.stream import BoardStream

TEXT_AFTER_S = 2.0  # bytes that come with no frame for this long are kept as text
RATE_WINDOW_S = 2.0
_SHOWN_TEXT_BYTES = 400


class Recorder:
    def __init__(self, link: BoardLink, writer: CaptureWriter) -> None:
        self.link = link
        self.writer = writer
        self.stream = BoardStream()
        self.text_lines = 0
        self._text_end = b""
        self._frame_s = -math.inf
        self._arrivals: deque[tuple[float, int]] = deque()
        self._started_s = time.monotonic()
        self._started_unix_s = time.time()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._started_s

    @property
    def bytes_per_s(self) -> float:
        return sum(size for _, size in self._arrivals) / min(RATE_WINDOW_S, self.elapsed_s + 1e-3)

    @property
    def last_line(self) -> str:
        """Of a source that sends text. It is untrusted."""
        return self._text_end.rpartition(b"\n")[0].rpartition(b"\n")[2].decode(errors="replace")

    @property
    def is_text(self) -> bool:
        # The tail of the frame in which a recording began may hold a line feed too.
        return self.text_lines > 0 and not {"\0", "\ufffd"} & set(self.last_line)

    def step(self) -> None:
        data = self.link.read()
        now_s = self.elapsed_s
        found = self.stream.feed(data, now_s)
        if found:
            self._frame_s, self.text_lines = now_s, 0
            self.stream.discard_signals()
        text = data if now_s - self._frame_s > TEXT_AFTER_S else b""
        self.text_lines += text.count(b"\n")  # first, as Ctrl-C may come during the write
        # The steady clock, so that a correction of the computer's time leaves no step.
        self.writer.write(found, text, self._started_unix_s + now_s)
        self._text_end = (self._text_end + text)[-_SHOWN_TEXT_BYTES:]
        self._arrivals.append((now_s, len(data)))
        while self._arrivals[0][0] < now_s - RATE_WINDOW_S:
            self._arrivals.popleft()
