"""A telemetry log: each MAVLink packet after its arrival time, in big-endian microseconds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from rotorwatch.flight import MAX_DURATION_S, Chunk, Flight
from rotorwatch.logs.mavlink.dialect import NUMBERS, V1, V2, Message, decode
from rotorwatch.logs.mavlink.translator import (
    MAX_WAITING_ROWS,
    MESSAGES,
    Translator,
    VehicleStream,
)
from rotorwatch.logs.recording import Recording
from rotorwatch.logs.records import Buffer, mapped

_STAMP_BYTES = 8
_SIGNATURE_BYTES = 13
_SHORTEST_RECORD = 16
_RECORD = re.compile(rb"\x00[\x00-\x0f].{6}[\xfd\xfe]", re.DOTALL)
_WANTED = frozenset(NUMBERS[kind] for kind in MESSAGES)


class _Packets:
    """The wanted messages with their arrival times. The rest are stepped over undecoded."""

    def __init__(self, content: Buffer) -> None:
        self._content = content
        self.skipped_bytes = 0
        self.cut_short = False

    def __iter__(self) -> Iterator[tuple[float, Message]]:
        content, total, position = self._content, len(self._content), 0
        while position + _SHORTEST_RECORD <= total:
            start = position + _STAMP_BYTES
            head = content[start : start + 10]
            if head[0] == V2:
                end = start + 12 + head[1] + _SIGNATURE_BYTES * (head[2] & 1)
                number = int.from_bytes(head[7:], "little")
            else:
                end, number = start + 8 + head[1], head[5]
            whole = head[0] in (V1, V2) and end <= total
            if whole and number in _WANTED:
                if (message := decode(number, content[start:end])) is None:
                    whole = False
                else:
                    yield int.from_bytes(content[position:start], "big") * 1e-6, message
            elif whole and end + _STAMP_BYTES < total:
                whole = content[end + _STAMP_BYTES] in (V1, V2)
            if not whole:
                if not (following := _RECORD.search(content, position + 1)):
                    break
                end = following.start()
                self.skipped_bytes += end - position
            position = end
        self.cut_short = position < total


def read(path: Path) -> list[Flight]:
    translator = Translator()
    chunks: dict[int, list[Chunk]] = {}

    def drain(*, final: bool) -> None:
        for system, vehicle in translator.vehicles.items():
            if chunk := vehicle.drain(final=final):
                chunks.setdefault(system, []).append(chunk)

    with mapped(path) as content:
        packets = _Packets(content)
        for count, (arrival_s, message) in enumerate(_median_filtered(iter(packets)), 1):
            translator.feed(message, arrival_s)
            if count % (MAX_WAITING_ROWS // 2) == 0:
                drain(final=False)
    drain(final=True)
    senders = [system for system in sorted(chunks) if any(c.signals for c in chunks[system])]
    flights = []
    for system in senders:
        recording = _joined(chunks.pop(system))
        recording.note_damage(packets.skipped_bytes, cut_short=packets.cut_short)
        if len(senders) > 1:
            recording.quality.append(f"This is vehicle {system}, one of {len(senders)} in the log.")
        flights += _flights(recording, translator.vehicles[system])
    return flights


def _median_filtered(packets: Iterator[tuple[float, Message]]) -> Iterator[tuple[float, Message]]:
    """No checksum covers an arrival time, so each is median-filtered with its neighbours."""
    before_s = None
    for (own_s, message), (next_s, following) in pairwise(chain(packets, [(np.nan, None)])):
        if before_s is None:
            before_s = next_s if abs(next_s - own_s) > MAX_DURATION_S else own_s
        elif abs(own_s - before_s) < MAX_DURATION_S or abs(own_s - next_s) < 1:
            before_s = sorted((before_s, own_s, own_s if following is None else next_s))[1]
        yield before_s, message


def _joined(chunks: list[Chunk]) -> Recording:
    recording = Recording()
    recording.events = [event for chunk in chunks for event in chunk.events]
    stores = [dict(chunk.signals) for chunk in chunks]
    chunks.clear()  # so that each part is freed as soon as it is joined
    for name in dict.fromkeys(name for store in stores for name in store):
        parts = [store.pop(name) for store in stores if name in store]
        time_s = np.concatenate([part.time_s for part in parts])
        recording.add((name,), time_s, (np.concatenate([part.values for part in parts]),))
    return recording


def _flights(recording: Recording, vehicle: VehicleStream) -> list[Flight]:
    info = vehicle.info
    recording.utc_at_zero_s = info.utc_start.timestamp() if info.utc_start else None
    return recording.flights(replace(info, format="MAVLink telemetry log"), first_at_s=None)
