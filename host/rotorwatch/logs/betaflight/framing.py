"""Finds a recording's frames, which have a letter in front but neither length nor checksum.

Every byte that could begin a frame is decoded as one, all at once. The true frames are those that
follow on from each other.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.logs.betaflight.encodings import Cursors, Ints
from rotorwatch.logs.betaflight.header import FieldLayout

_BLOCK_BYTES = 128 * 1024  # keeps the arrays small
_MAX_VALUES_A_BYTE = 3  # a log has about one; more is a damaged header, and would fill the memory
_EVENT = "E"
# An event holds one number, but for these.
_ADJUSTMENT, _RESUMED, _MODE_CHANGED = 13, 14, 30
_FLOAT_FLAG, _FLOAT_BYTES = 0x80, 4


@dataclass(frozen=True)
class Packed:
    """The frames of one kind: where each begins, and its fields less their prediction."""

    places: Ints
    fields: dict[str, NDArray[np.int32]]


def find_frames(
    body: bytes, layouts: Mapping[str, FieldLayout], wanted: re.Pattern[str]
) -> dict[str, Packed]:
    """After damage it goes on at the next key frame."""
    data = np.frombuffer(body, np.uint8)
    is_letter = np.zeros(256, bool)
    is_letter[[ord(kind) for kind in (*layouts, _EVENT)]] = True
    parts: dict[str, list[Packed]] = {kind: [] for kind in layouts}
    place = 0
    while 0 <= place < len(body):
        start, block = place, data[place : place + _BLOCK_BYTES]
        lengths, tried = np.zeros(len(block), np.int64), {}
        for kind in (*layouts, _EVENT):
            if not len(places := start + np.flatnonzero(block == ord(kind))):
                continue
            cursors = Cursors(data, places + 1)
            if layout := layouts.get(kind):
                named = zip(layout.names, cursors.fields(layout.encodings), strict=True)
                fields = {name: own for name, own in named if wanted.fullmatch(name)}
                tried[kind] = places, fields
            else:
                _pass_over_event(cursors)
            ends = cursors.places
            leads_on = (ends < len(data)) & is_letter[data.take(ends, mode="clip")]
            is_whole = cursors.is_sound & (leads_on | (ends == len(data)))
            lengths[places - start] = (ends - places) * is_whole
        is_true, place = _follow(body, start, lengths.tolist())
        counts = (is_true[places - start].sum() * len(own) for places, own in tried.values())
        if sum(counts) > _MAX_VALUES_A_BYTE * _BLOCK_BYTES:
            return {}
        for kind, (places, fields) in tried.items():
            kept = is_true[places - start]
            columns = {name: own[kept].astype(np.int32) for name, own in fields.items()}
            parts[kind].append(Packed(places[kept], columns))
    return {kind: _joined(own) for kind, own in parts.items() if own}


def _pass_over_event(cursors: Cursors) -> None:
    event = cursors.byte()
    is_adjustment = event == _ADJUSTMENT
    is_float = is_adjustment & (cursors.byte() >= _FLOAT_FLAG)
    cursors.places += is_adjustment - 1 + _FLOAT_BYTES * is_float
    cursors.unsigned(1 - is_float)
    cursors.unsigned(np.isin(event, (_RESUMED, _MODE_CHANGED)).astype(np.int64))


def _follow(body: bytes, start: int, lengths: list[int]) -> tuple[NDArray[np.bool_], int]:
    """Which of a block's bytes begin a true frame, and where the next block begins, or -1."""
    taken, place, end = [], start, start + len(lengths)
    while start <= place < end:
        if length := lengths[place - start]:
            taken.append(place - start)
            place += length
        else:
            place = body.find(b"I", place + 1)
    is_true = np.zeros(len(lengths), bool)
    is_true[taken] = True
    return is_true, place


def _joined(parts: list[Packed]) -> Packed:
    fields = {name: np.concatenate([p.fields[name] for p in parts]) for name in parts[0].fields}
    return Packed(np.concatenate([part.places for part in parts]), fields)
