"""MAVLink packets on a wire: finding them in a stream of bytes, and making them."""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega

from rotorwatch.logs.mavlink.dialect import DEFINITIONS, NUMBERS, V1, V2, Message, checksum, decode

FOREIGN = "FOREIGN"  # the kind of each message that is not in our dialect
_START = re.compile(rb"[\xfd\xfe]")
_SHORTEST_BYTES = 10  # no packet of use is shorter, and no header longer
_SIGNATURE_BYTES = 13
# One more byte shifts a checksum by eight bits, and adds one of these.
_LAST_STEPS = frozenset(checksum(bytes([extra])) ^ checksum(b"") >> 8 for extra in range(256))


class Packet(NamedTuple):
    kind: str
    system: int
    component: int
    sequence: int
    content: bytes

    @property
    def payload(self) -> bytes:
        """MAVLink 2 leaves out the zeros at its end."""
        return self.content[10 if self.content[0] == V2 else 6 :][: self.content[1]]

    def decode(self) -> Message:
        return decode(NUMBERS[self.kind], self.content)


class Splitter:
    """Finds whole packets without decoding them, since a link carries much that is of no use.

    pymavlink's own parser drops as many bytes as a damaged header claims; this drops one.
    """

    def __init__(self) -> None:
        self._senders: set[bytes] = set()
        self._rest = b""

    def feed(self, data: bytes, *, whole: bool = False) -> list[Packet]:
        """With `whole`, as for a datagram, no packet goes on in the next call."""
        data, at, packets = self._rest + data, 0, []
        while at + _SHORTEST_BYTES <= len(data):
            end, packet = self._packet_at(data, at)
            if end > len(data) and not whole:
                break
            if packet:
                packets.append(packet)
            else:
                following = _START.search(data, at + 1)
                end = following.start() if following else len(data)
            at = end
        self._rest = b"" if whole else data[at:]
        return packets

    def _packet_at(self, data: bytes, at: int) -> tuple[int, Packet | None]:
        """Where a packet that starts here would end, and the packet if it is whole and sound."""
        if data[at] == V2 and data[at + 2] <= 1:
            checksum_at, sequence_at = at + 10 + data[at + 1], at + 4
            end = checksum_at + 2 + _SIGNATURE_BYTES * data[at + 2]
            number = int.from_bytes(data[at + 7 : at + 10], "little")
        elif data[at] == V1:
            checksum_at, sequence_at = at + 6 + data[at + 1], at + 2
            end, number = checksum_at + 2, data[at + 5]
        else:
            return at, None
        sender, known = data[sequence_at + 1 : sequence_at + 3], DEFINITIONS.get(number)
        if not (known or sender in self._senders):
            return at, None
        if end > len(data):
            return end, None
        stated = int.from_bytes(data[checksum_at : checksum_at + 2], "little")
        summed = data[at + 1 : checksum_at]
        if known and checksum(summed + bytes([known.crc_extra])) == stated:
            self._senders.add(sender)
        # A checksum's last input is CRC_EXTRA, which is unknown for a foreign message: accept any.
        elif known or stated ^ checksum(summed) >> 8 not in _LAST_STEPS:
            return end, None
        kind = known.kind if known else FOREIGN
        return end, Packet(kind, sender[0], sender[1], data[sequence_at], data[at:end])


@cache
def _class_and_zeros(kind: str) -> tuple[Any, dict[str, Any]]:
    made = getattr(ardupilotmega, f"MAVLink_{kind.lower()}_message")
    lengths = zip(made.ordered_fieldnames, made.array_lengths, strict=True)
    return made, {field: [0] * length if length else 0 for field, length in lengths}


class Packer:
    """Makes one component's MAVLink 2 packets, numbered in turn."""

    def __init__(self, system: int, component: int) -> None:
        self._sender = ardupilotmega.MAVLink(None, system, component)

    def pack(self, kind: str, **fields: Any) -> bytes:
        """The fields not given are zero."""
        _, extra, layout = DEFINITIONS[NUMBERS[kind]]
        if layout is not None:
            record = np.zeros((), layout)
            for name, value in fields.items():
                record[name] = value
            return self.wrap(NUMBERS[kind], extra, record.tobytes())
        made, zeros = _class_and_zeros(kind)
        packet: bytes = made(**zeros | fields).pack(self._sender)
        self._count()
        return packet

    def wrap(self, number: int, crc_extra: int, payload: bytes) -> bytes:
        sender, payload = self._sender, payload[:1] + payload[1:].rstrip(b"\0")
        head = bytes([len(payload), 0, 0, sender.seq, sender.srcSystem, sender.srcComponent])
        summed = head + number.to_bytes(3, "little") + payload
        self._count()
        return bytes([V2]) + summed + checksum(summed + bytes([crc_extra])).to_bytes(2, "little")

    def _count(self) -> None:
        self._sender.seq = (self._sender.seq + 1) % 256
