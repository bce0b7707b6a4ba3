"""Filters a ULog's messages before pyulog decodes them.

Given damaged bytes, pyulog may loop for ever, or stop early with no error. So it is given only
whole messages, and only those of the wanted topics, which also saves time and memory.
"""

import io
import re
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from rotorwatch.logs.records import Buffer

_MAGIC = b"ULog\x01\x12\x35"
_FILE_HEADER_BYTES = 16
_HEADER = struct.Struct("<HBH")  # size, type, and in a data message the subscription's id
_DATA, _SUBSCRIBE, _FORMAT = b"DAF"
_MAX_MESSAGE_BYTES = 8192
# The sizes that each type of message can have.
_SIZES = {
    **dict.fromkeys(b"BFIMPQ", range(2, 65536)),
    **dict.fromkeys(b"LC", range(11, _MAX_MESSAGE_BYTES)),
    _DATA: range(10, _MAX_MESSAGE_BYTES),
    _SUBSCRIBE: range(4, 256),
    ord("R"): range(2, 3),
    ord("O"): range(2, 3),
    ord("S"): range(8, 9),
}
_DEFINITIONS = frozenset(b"FIP")
_REPORTS = frozenset(b"LCO")
_CANDIDATE = re.compile(rb"(?=.[\x00-\x1f][DAFIPLS])", re.DOTALL)
_FIELD = re.compile(rb"(\w+)(?:\[(\d{1,5})\])? \w+")
_BASIC_TYPE = re.compile(rb"u?int(8|16|32|64)_t|float|double|bool|char")
_CONFIRMATIONS = 3
_NOT_VALIDATED = (0, False)


@dataclass
class FilteredLog:
    stream: io.BytesIO
    skipped_bytes: int = 0
    cut_short: bool = False
    hard_fault: bool = False


def filter_messages(content: Buffer, topics: Collection[str]) -> FilteredLog:
    filtered = FilteredLog(io.BytesIO())
    filtered.stream.write(_MAGIC + content[len(_MAGIC) : _FILE_HEADER_BYTES])
    with memoryview(content) as view:
        for start, end in _kept_runs(content, topics, filtered):
            filtered.stream.write(view[start:end])
    filtered.stream.seek(0)
    return filtered


def _kept_runs(
    content: Buffer, topics: Collection[str], filtered: FilteredLog
) -> Iterator[tuple[int, int]]:
    formats: dict[bytes, bytes] = {}
    wanted: set[int] = set()
    # For each data header that has been validated: its message's length, and whether to keep it.
    validated: dict[bytes, tuple[int, bool]] = {}
    in_data, total, header_bytes = False, len(content), _HEADER.size
    run_start = position = _FILE_HEADER_BYTES
    while position + header_bytes <= total:
        header = content[position : position + header_bytes]
        length, keep = validated.get(header, _NOT_VALIDATED)
        end = position + length
        if end > total:
            break
        if not length and not _starts_message_chain(content, position, 2):
            end = _next_message(content, position + 1)
            if end == total:
                break
            filtered.skipped_bytes += end - position
        elif not length:
            size, kind, subscription = _HEADER.unpack(header)
            end = position + 3 + size
            body = content[position + 3 : end]
            keep = kind in _REPORTS if in_data else kind in _DEFINITIONS
            if kind == _DATA:
                keep = subscription in wanted
                validated[header] = 3 + size, keep
            elif kind == _FORMAT:
                name, _, formats[name] = body.partition(b":")
            elif kind == _SUBSCRIBE:
                in_data, name = True, body[3:]
                keep = name.decode("latin-1") in topics and _is_valid_format(name, formats)
                (wanted.add if keep else wanted.discard)(int.from_bytes(body[1:3], "little"))
                validated.clear()
            filtered.hard_fault |= kind == ord("M") and b"hardfault_plain" in body[:64]
        if not keep:
            if run_start < position:
                yield run_start, position
            run_start = end
        position = end
    yield run_start, position
    filtered.cut_short = position != total


def _starts_message_chain(content: Buffer, position: int, count: int) -> bool:
    """Whether a whole message starts here, and plausible ones follow it up to `count`."""
    for index in range(count):
        if position + _HEADER.size > len(content):
            return index > 0
        size, kind, _ = _HEADER.unpack_from(content, position)
        position += 3 + size
        if size not in _SIZES.get(kind, ()) or (index == 0 and position > len(content)):
            return False
    return True


def _next_message(content: Buffer, position: int) -> int:
    starts = (match.start() for match in _CANDIDATE.finditer(content, position))
    return next(
        (at for at in starts if _starts_message_chain(content, at, _CONFIRMATIONS)), len(content)
    )


def _is_valid_format(name: bytes, formats: dict[bytes, bytes]) -> bool:
    """Whether a topic's format is whole, has a time stamp and could fit in a message."""
    has_time = b"uint64_t timestamp;" in formats.get(name, b"")
    return has_time and _field_count(name, formats, depth=2) < _MAX_MESSAGE_BYTES


def _field_count(name: bytes, formats: dict[bytes, bytes], depth: int) -> int:
    if _BASIC_TYPE.fullmatch(name):
        return 1
    fields = [_FIELD.fullmatch(field) for field in formats.get(name, b"?").split(b";") if field]
    count = 0
    for field in fields:
        if field is None or depth == 0 or count >= _MAX_MESSAGE_BYTES:
            return _MAX_MESSAGE_BYTES
        count += max(1, int(field[2] or 1)) * _field_count(field[1], formats, depth - 1)
    return max(1, count)
