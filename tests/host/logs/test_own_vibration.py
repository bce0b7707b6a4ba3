import numpy as np
import pytest

from rotorwatch.logs import read_log
from rotorwatch.logs.own_vibration import ClipCounter, add_own_vibration
from rotorwatch.logs.recording import Recording

COUNTS = {
    "one blow on both": ([0, 10, 10, 10], [0, 0, 8, 8], [0, 10, 10, 10]),
    "one after the other": ([0, 90, 90, 90], [0, 0, 0, 7], [0, 90, 90, 97]),
    "behind an old count": ([500, 500, 500], [0, 0, 30], [500, 500, 530]),
    "a reset": ([40, 50, 0, 6], [0, 0, 0, 0], [40, 50, 50, 56]),
    "a wrap": ([2**32 - 3, 4], [0, 0], [2**32 - 3, 2**32 + 4]),
}


@pytest.mark.parametrize("case", COUNTS)
@pytest.mark.parametrize("pieces", [1, 2])
def test_counters_are_joined_whatever_the_chunks(case, pieces):
    *imus, expected = COUNTS[case]
    counter, parts = ClipCounter(), np.array_split(np.array(imus, float).T, pieces)
    assert np.concatenate([counter.totals(part) for part in parts]).tolist() == expected


def test_a_damaged_reading_makes_no_clips_and_a_silent_imu_no_vibration():
    recording = Recording()
    first = {"clip_count": [9, 9, 0, 9, 9, 70_000, 9, 9], "vibe_z_ms2": [5] * 8}
    add_own_vibration(
        recording, [(np.arange(8.0), first), (np.arange(2.0), {"vibe_z_ms2": [5, 70]})]
    )
    assert set(recording.signals["clip_count"].values) == {9}
    assert recording.signals["worst_vibration_ms2"].values[[0, 1, -1]].tolist() == [5, 70, 5]


def test_a_burst_of_clipping_is_all_there(data_dir):
    (flight,) = read_log(data_dir / "cases/clipping-hidden/flight.ulg")
    assert np.ptp(flight.signals["clip_count"].values) == 33_000
    assert flight.signals["px4_vibration_ms2"].values.max() == 34
