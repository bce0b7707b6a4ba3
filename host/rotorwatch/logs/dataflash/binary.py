"""Finds the messages of a binary DataFlash log.

pymavlink makes an object of each message, and gives up on some damage; this only notes where
each one lies, and NumPy then picks out whole columns.
"""

import struct
from collections.abc import Callable, Iterator

import numpy as np

from rotorwatch.flight import Floats
from rotorwatch.logs.dataflash.messages import TEXT_CODES, WANTED, Messages, MessageTable
from rotorwatch.logs.records import Buffer, gather

MARK = b"\xa3\x95"
_FORMAT_ID = 0x80
_FORMAT = struct.Struct("<3xBB4s16s64s")
_DTYPES = {
    code: np.dtype(dtype)
    for codes, dtype in {
        "b": "i1",
        "BM": "u1",
        "hc": "<i2",
        "HC": "<u2",
        "ieL": "<i4",
        "IE": "<u4",
        "q": "<i8",
        "Q": "<u8",
        "g": "<f2",
        "f": "<f4",
        "d": "<f8",
        "n": "S4",
        "N": "S16",
        "Z": "S64",
        "a": "(32,)<i2",
    }.items()
    for code in codes
}
_SCALES = {**dict.fromkeys("cCeE", 0.01), "L": 1e-7}


class _BinaryTable(MessageTable):
    def __init__(self, content: Buffer, codes: str, names: list[str]) -> None:
        super().__init__(codes, names)
        self._content = content
        starts = np.cumsum([3, *(_DTYPES[code].itemsize for code in codes)])
        self._starts = dict(zip(names, starts, strict=False))

    def _raw(self, name: str) -> np.ndarray:
        return gather(self._content, self.order + self._starts[name], _DTYPES[self.codes[name]])

    def _numbers(self, name: str) -> Floats:
        return np.multiply(self._raw(name), _SCALES.get(self.codes[name], 1.0), dtype=np.float64)

    def _texts(self, name: str) -> list[str]:
        if self.codes[name] not in TEXT_CODES:
            return [str(value) for value in self._raw(name)]
        return [_text(value) for value in self._raw(name)]


def scan(content: Buffer) -> Iterator[Messages]:
    position = skipped = max(0, content.find(MARK, 0))
    while position < len(content):
        messages, skipped = Messages(skipped_bytes=skipped), 0
        position = _scan_run(content, position, messages)
        yield messages


def _scan_run(content: Buffer, position: int, messages: Messages) -> int:
    """Fill `messages`, up to the end or to where another log starts, and return that place."""
    total = len(content)
    lengths = [0] * 256
    lengths[_FORMAT_ID] = _FORMAT.size
    keepers: list[Callable[[int], None] | None] = [None] * 256
    last_mark = content.rfind(MARK)
    last_start = min(last_mark, total - 3)
    while position <= last_start:
        kind = content[position + 2]
        end = position + lengths[kind]
        # A message is accepted only if a mark follows it. The last has at most padding after it.
        if position < end and (content[end : end + 2] == MARK or last_mark == position):
            if end > total:
                break
            if keep := keepers[kind]:
                keep(position)
            elif kind == _FORMAT_ID:
                if content[position + 3] == _FORMAT_ID and messages.has_samples:
                    return position
                _define(content, position, messages, lengths, keepers)
            position = end
        elif position < last_mark:
            end = content.find(MARK, position + 1)
            messages.skipped_bytes += end - position
            position = end
        else:
            break
    messages.cut_short = bool(content[position : position + 256].strip(b"\x00\xff"))
    return total


def _define(
    content: Buffer,
    position: int,
    messages: Messages,
    lengths: list[int],
    keepers: list[Callable[[int], None] | None],
) -> None:
    kind, length, *texts = _FORMAT.unpack_from(content, position)
    name, codes, fields = map(_text, texts)
    if lengths[kind] or length < 3:
        return
    lengths[kind] = length
    sizes = [_DTYPES[code].itemsize if code in _DTYPES else 256 for code in codes]
    if name in WANTED and name not in messages.tables and 3 + sum(sizes) == length:
        table = messages.tables[name] = _BinaryTable(content, codes, fields.split(","))
        keepers[kind] = table.places.append


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
