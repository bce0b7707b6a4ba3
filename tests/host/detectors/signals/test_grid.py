import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.flight import Flight, Signal


def sampled(flight, chunk_s=100.0):
    grid = Grid(list(flight.signals), 10)
    parts = [grid.update(chunk.signals, chunk.end_s) for chunk in flight.chunks(chunk_s)]
    return np.column_stack([np.concatenate(part) for part in zip(*parts, strict=True)])


def test_fast_signals_are_averaged_slow_ones_held_and_silent_ones_missing():
    fast_s = np.arange(1, 202) / 100
    rows = sampled(
        Flight(
            {
                "ax_ms2": Signal.of(fast_s, fast_s),
                "yaw_rad": Signal.of(fast_s, fast_s),
                "motor1": Signal.of([0.25], [0.7]),
                "armed": Signal.of([0.25], [1]),
            }
        )
    )
    np.testing.assert_allclose(rows[0], (0.1, 0.055, 0.1, np.nan, np.nan), atol=1e-6)
    np.testing.assert_allclose(rows[6], (0.7, 0.655, 0.7, 0.7, 1), atol=1e-6)
    np.testing.assert_allclose(rows[-1], (2.0, 1.955, 2.0, np.nan, 1), atol=1e-6)


@given(st.integers(0, 1000), st.floats(0.01, 2))
def test_chunk_size_changes_nothing(seed, chunk_s):
    random = np.random.default_rng(seed)
    flight = Flight(
        {
            name: Signal.of(np.sort(random.uniform(0, 4, count)).round(2), random.random(count))
            for name, count in (("ax_ms2", 300), ("motor1", 8), ("armed", 3))
        }
    )
    np.testing.assert_array_equal(sampled(flight, chunk_s), sampled(flight))


@given(st.integers(0, 1000), st.floats(0.01, 2), st.sampled_from([8, 300]))
def test_sharing_a_clock_changes_nothing(seed, chunk_s, count):
    random = np.random.default_rng(seed)
    time_s = np.unique(random.uniform(0, 4, count).round(2))
    rows = {name: random.random(len(time_s)) for name in ("ax_ms2", "ay_ms2", "yaw_rad", "armed")}
    shared = Flight({name: Signal(time_s, values) for name, values in rows.items()})
    apart = Flight({name: Signal(time_s.copy(), values) for name, values in rows.items()})
    np.testing.assert_array_equal(sampled(shared, chunk_s), sampled(apart))
