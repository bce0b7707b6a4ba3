"""What the board tells its links, and when."""

from array import array

from micropython import const

from rwboard import frames
from rwboard.block import BLOCKS_PER_S
from rwboard.link import EverySample, Link, new_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BATCH_BLOCKS = const(6)  # with a frame for each block, 9600 baud would not do
_NOTICE_SHARE = const(12)  # a notice takes no more than a twelfth of a link
_NOTICE_BLOCKS = const(75)  # nor comes more often than this


class RepeatedPayload:
    """A payload that seldom changes, and is repeated for a host that joins late."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.size = 0  # there is nothing to tell
        self.frame = bytearray()

    def set(self, payload: bytes) -> None:
        self.frame, view = new_frame(len(payload))
        view[:] = payload
        self.size = len(payload)


class Outlet:
    """A link, and what it carries beside blocks and hellos."""

    def __init__(self, link: Link, notices: list[RepeatedPayload], raw: EverySample | None) -> None:
        self.link = link
        self.raw = raw
        self.blocks_to_hello = 0
        self._notices = notices
        self._next_notice = 0
        self.blocks_to_notice = 0

    def send_notice(self, time_ms: int) -> None:
        """The next one, or if the link is busy, none for now."""
        if not self.link.is_idle():
            return
        notice = self._notices[self._next_notice]
        if notice.size:
            self.link.send(notice.kind, notice.frame, notice.size, time_ms)
        self._next_notice = (self._next_notice + 1) % len(self._notices)
        self.blocks_to_notice = max(
            0 if self._next_notice else _NOTICE_BLOCKS,
            notice.size * _NOTICE_SHARE * BLOCKS_PER_S // self.link.port.bytes_per_s,
        )


class Stream:
    def __init__(self, outlets: list[Outlet], rate_hz: int, block_samples: int) -> None:
        self._outlets = outlets
        self._rate_hz = rate_hz
        self._block_samples = block_samples
        self._hello_frame, self._hello = new_frame(frames.HELLO_BYTES)
        self._batch_frame, self._batch = new_frame(
            frames.BLOCKS_HEAD_BYTES + _BATCH_BLOCKS * frames.RECORD_BYTES
        )
        self._batched = 0
        self._first_sample = 0
        self._next_sample = 0

    def add_block(
        self, block: array, state: int, reason: int, pattern: int, first_sample: int, time_ms: int
    ) -> None:
        if self._batched and first_sample != self._next_sample:
            self._send_batch(pattern, time_ms)
        if not self._batched:
            self._first_sample = first_sample
        self._next_sample = (first_sample + self._block_samples) & frames.COUNT_MASK
        at = frames.BLOCKS_HEAD_BYTES + self._batched * frames.RECORD_BYTES
        frames.put_record(self._batch, at, block, state, reason)
        self._batched += 1
        if self._batched == _BATCH_BLOCKS:
            self._send_batch(pattern, time_ms)

    def _send_batch(self, pattern: int, time_ms: int) -> None:
        frames.put_blocks_head(
            self._batch, self._first_sample, self._rate_hz, self._block_samples, pattern
        )
        size = frames.BLOCKS_HEAD_BYTES + self._batched * frames.RECORD_BYTES
        self._batched = 0
        for outlet in self._outlets:
            if outlet.link.port.is_open:
                outlet.link.send(frames.BLOCKS, self._batch_frame, size, time_ms)

    def tick(
        self,
        put_hello: "Callable[[memoryview], None]",
        samples: bytearray | None,
        first_sample: int,
        time_ms: int,
    ) -> None:
        """Once a block: hellos, notices and raw samples, in that order of need."""
        for outlet in self._outlets:
            link = outlet.link
            if not link.port.is_open:
                outlet.blocks_to_hello = outlet.blocks_to_notice = 0
                continue
            outlet.blocks_to_hello -= 1
            if outlet.blocks_to_hello <= 0:
                outlet.blocks_to_hello = BLOCKS_PER_S
                put_hello(self._hello)
                link.send(frames.HELLO, self._hello_frame, frames.HELLO_BYTES, time_ms)
            if outlet.blocks_to_notice:
                outlet.blocks_to_notice -= 1
            else:
                outlet.send_notice(time_ms)
            if samples is not None and outlet.raw:
                outlet.raw.offer(samples, first_sample, time_ms)
