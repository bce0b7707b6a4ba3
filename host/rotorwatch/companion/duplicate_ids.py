"""Notices two vehicles that use one system id."""

from collections import deque
from collections.abc import Hashable

from rotorwatch.logs.mavlink.packets import Packet

_CLUES = 4  # within the window; a restart or a new connection gives three at most
_LASTING_S = 0.5  # packets from before and after a restart can mingle for a moment
_WINDOW_S = 3.0
_APART_MS = 1500  # more than a link delays one packet against the next
_CLOSE_MS = 60  # too short for sequence numbers to wrap
_WATCHED = ("HEARTBEAT", "ATTITUDE", "LOCAL_POSITION_NED")
_ECHOES_KEPT = 64


class DuplicateIdDetector:
    """One autopilot has one address, one clock and one count of its packets.

    The same packet coming twice, as over two radios, is no clue.
    """

    def __init__(self) -> None:
        self._clues_s: deque[float] = deque(maxlen=_CLUES)
        self._began_s = 0.0
        self._seen: deque[bytes] = deque(maxlen=_ECHOES_KEPT)
        self._last: dict[str, tuple[Hashable, int, int, bytes]] = {}

    def suspected(self, now_s: float) -> bool:
        return len(self._clues_s) == _CLUES and now_s - self._clues_s[0] < _WINDOW_S

    def certain(self, now_s: float) -> bool:
        return self.suspected(now_s) and self._clues_s[-1] - self._began_s >= _LASTING_S

    def hear(self, packet: Packet, peer: Hashable, now_s: float) -> None:
        kind, content = packet.kind, packet.content
        if kind not in _WATCHED or content in self._seen:
            return
        self._seen.append(content)
        payload = packet.payload
        # Each of the others begins with its time since boot.
        boot_ms = 0 if kind == "HEARTBEAT" else int.from_bytes(payload[:4], "little")
        before = self._last.get(kind)
        self._last[kind] = (peer, boot_ms, packet.sequence, payload)
        if before is None:
            return
        later_ms, further = boot_ms - before[1], (packet.sequence - before[2] + 128) % 256 - 128
        counted_backwards = 0 < abs(later_ms) <= _CLOSE_MS and later_ms * further < 0
        two_at_once = boot_ms > 0 and later_ms == 0 and payload != before[3]
        if (
            (peer != before[0] and kind in ("HEARTBEAT", "ATTITUDE"))
            or (kind == "ATTITUDE" and counted_backwards)
            or later_ms < -_APART_MS
            or two_at_once
        ):
            if not self.suspected(now_s):
                self._began_s = now_s
            self._clues_s.append(now_s)
