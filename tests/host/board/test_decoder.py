from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.board.decoder import FrameDecoder
from rwboard import frames
from tools.bench.board.decoding import damage
from tools.board_stream import board_frames, hover_counts

SENT = list(board_frames(hover_counts(2, 100), 100))


def decoded(data, cuts=()):
    decoder, edges = FrameDecoder(), [0, *sorted(cuts), len(data)]
    return [frame for a, b in pairwise(edges) for frame in decoder.feed(data[a:b])]


@given(st.integers(0, 1000), st.sampled_from((0.001, 0.01, 0.05)), st.lists(st.integers(0, 5000)))
def test_every_intact_frame_and_no_wrong_one_however_the_bytes_arrive(seed, share, cuts):
    data, intact = damage(SENT, share, seed)
    found = decoded(data, cuts)
    assert set(map(frames.decode, intact)) <= set(found) <= set(map(frames.decode, SENT))
    assert found == decoded(data)
    assert [f.sequence for f in found] == sorted({f.sequence for f in found})


@given(st.lists(st.binary(max_size=30) | st.just(SENT[0][:14]) | st.just(frames.SYNC), max_size=8))
def test_a_frame_is_found_after_any_rubbish(rubbish):
    assert decoded(b"".join(rubbish) + SENT[1]) == [frames.decode(SENT[1])]


def test_byte_by_byte():
    data = b"".join(SENT[:8])
    assert decoded(data, range(len(data))) == list(map(frames.decode, SENT[:8]))


def test_a_damaged_length_does_not_hold_up_the_frames_behind_it():
    cut_short = frames.encode(frames.SAMPLES, bytes(1000))[:40]
    assert FrameDecoder().feed(cut_short + SENT[0]) == [frames.decode(SENT[0])]


def test_a_frame_that_borrows_its_lost_last_byte_does_not_spoil_the_next():
    made = (frames.encode(frames.SAMPLES, b"", sequence) for sequence in range(10_000))
    borrower = next(frame for frame in made if frame[-1] == frames.SYNC[0])
    data = borrower[:-1] + SENT[0]
    for cuts in ((), range(len(data))):
        assert decoded(data, cuts)[-1] == frames.decode(SENT[0])


def test_endless_rubbish_is_not_kept():
    decoder = FrameDecoder()
    for _ in range(50):
        decoder.feed(frames.encode(frames.SAMPLES, bytes(1000))[:14] * 20)
    assert len(decoder._kept) <= frames.MAX_FRAME_BYTES
