"""What a link carries, after listening to it for a moment."""

import re
import struct
import time
from dataclasses import dataclass, field

from rotorwatch.board.link import BoardLink
from rotorwatch.board.serial_link import UNREADABLE
from rotorwatch.board.status import BoardStatus, count_since
from rotorwatch.board.stream import BoardStream
from rwboard import frames

LISTEN_MS = 2000  # of the board's own time
_TEXT_LINE = re.compile(rb"\d:\d\d [a-z][ -~]+\r\n")
_WHOLE_SHARE = 0.9


def _is_readable(frame: frames.Frame) -> bool:
    try:
        BoardStatus().add(frame, 0.0)
    except (struct.error, ValueError, IndexError):
        return False
    return True


@dataclass
class Heard:
    stream: BoardStream = field(default_factory=BoardStream)
    found: list[frames.Frame] = field(default_factory=list)
    data: bytes = b""
    has_noise: bool = False  # bytes came, at least

    @property
    def status(self) -> BoardStatus:
        return self.stream.status

    @property
    def span_ms(self) -> int:
        return count_since(self.found[0].time_ms, self.found[-1].time_ms) if self.found else 0

    @property
    def is_text(self) -> bool:
        return not self.found and bool(_TEXT_LINE.search(self.data))

    @property
    def is_understood(self) -> bool:
        return self.is_text or bool(self.status.hello and self.status.blocks)

    def add(self, data: bytes) -> "Heard":
        self.data += data
        self.has_noise |= bool(data)
        self.found += filter(_is_readable, self.stream.feed(data, 0.0))
        return self

    def payloads(self, kind: int) -> list[bytes]:
        return [frame.payload for frame in self.found if frame.kind == kind]

    def contents(self) -> str:
        if self.is_text:
            return "lines of text"
        status = self.status
        parts = ["states and energies"]
        if status.hello and status.raw_samples:
            whole = status.raw_samples >= _WHOLE_SHARE * status.hello.rate_hz * self.span_ms / 1000
            parts.append("every raw sample" if whole else "raw samples in bursts")
        parts += ["the profile"] if status.boundaries else []
        parts += ["a stored alarm"] if status.history else []
        size = sum(frames.HEADER_BYTES + len(f.payload) + frames.CRC_BYTES for f in self.found)
        return f"{size / max(self.span_ms, 1):.1f} kB/s: {', '.join(parts)}"


def listen(link: BoardLink, patience_s: float, duration_ms: int = LISTEN_MS) -> Heard:
    """It gives up sooner where more bytes have come than any frame has, and they hold none."""
    heard = Heard()
    until_s = time.monotonic() + patience_s
    while time.monotonic() < until_s:
        heard.add(link.read())
        heard.has_noise |= link.problem == UNREADABLE
        is_enough = heard.is_text or heard.span_ms >= duration_ms or heard.status.restarts
        if heard.is_understood and is_enough:
            break
        if not heard.found and len(heard.data) > frames.MAX_FRAME_BYTES:
            break
    return heard
