"""How well and how fast the host decodes a damaged stream."""

import time

import numpy as np

from rotorwatch.board.stream import BoardStream
from rwboard import frames
from tools.bench import Figures, count_of
from tools.board_stream import board_frames, hover_counts

DURATION_S = 600
RATE_HZ = 1000
DAMAGED_SHARE = 0.01
READ_BYTES = 256


def damage(sent: list[bytes], share: float, seed: int) -> tuple[bytes, list[bytes]]:
    """Corrupt or drop that share of the bytes. Returns what arrives, and the frames left intact."""
    random = np.random.default_rng(seed)
    stream = np.frombuffer(b"".join(sent), np.uint8).copy()
    hit = random.random(len(stream)) < share
    stream[hit] ^= random.integers(1, 256, hit.sum(), np.uint8)
    dropped = hit & (random.random(len(stream)) < 0.5)
    spoilt = np.add.reduceat(hit, np.cumsum([0, *map(len, sent[:-1])]))
    intact = [frame for frame, hits in zip(sent, spoilt, strict=True) if not hits]
    return stream[~dropped].tobytes(), intact


def _decode(data: bytes) -> tuple[set[bytes], float]:
    """The frames accepted, and the CPU seconds from bytes to signals."""
    stream, accepted = BoardStream(), []
    start_s = time.process_time()
    for at in range(0, len(data), READ_BYTES):
        accepted += stream.feed(data[at : at + READ_BYTES], 0.0)
    stream.take_signals()
    cpu_s = time.process_time() - start_s
    return {
        frames.encode(f.kind, f.payload, f.sequence, f.boot, f.time_ms) for f in accepted
    }, cpu_s


def run() -> Figures:
    sent = list(board_frames(hover_counts(DURATION_S, RATE_HZ), RATE_HZ))
    damaged, intact = damage(sent, DAMAGED_SHARE, seed=2)
    accepted, damaged_s = _decode(damaged)
    _, clean_s = _decode(b"".join(sent))
    return {
        "wrong": len(accepted - set(sent)),
        "intact_accepted": count_of(frame in accepted for frame in intact),
        "times_real_time": DURATION_S / max(damaged_s, clean_s),
    }
