import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rotorwatch.errors import RotorwatchError
from rotorwatch.logs.table import clock

EVEN_S = 50 + np.arange(4000) / 200
WITH_GAP_S = EVEN_S + 0.7 * (np.arange(4000) >= 1500)


def steadied(stamps):
    return clock.steady(np.array(stamps), [])


def test_sound_stamps_and_their_gaps_are_untouched():
    stamps = WITH_GAP_S + 0.9 * (np.arange(4000) >= 1502)
    assert_array_equal(steadied(stamps), stamps)


@given(seed=st.integers(0, 10**6), periods=st.floats(0.3, 3))
def test_jitter_is_removed_and_a_gap_is_kept(seed, periods):
    jitter_s = np.random.default_rng(seed).uniform(-1, 1, 4000) * periods / 200
    steps = np.diff(steadied(WITH_GAP_S + jitter_s))
    assert steps[1499] == pytest.approx(0.705, abs=0.04)
    assert_allclose(np.delete(steps, 1499), 0.005, rtol=0.03)


def test_whole_second_stamps_give_the_true_rate():
    assert_allclose(np.diff(steadied(np.floor(EVEN_S))), 0.005, rtol=0.03)


def test_rows_held_up_and_then_delivered_leave_no_gap():
    stamps = np.floor(EVEN_S * 50) / 50
    stamps[2000:2080] = stamps[2080]
    assert np.diff(steadied(stamps)).max() < 0.006


@pytest.mark.parametrize("row", [0, 1, 777, 3999])
@pytest.mark.parametrize("stamp", [0.0, 650391.0])
def test_a_corrupt_stamp_is_replaced_and_reported(row, stamp):
    stamps, notes = EVEN_S.copy(), []
    stamps[row] = stamp
    assert_allclose(clock.steady(stamps, notes), EVEN_S)
    assert notes[0].startswith("Corrupt time stamps")


def test_one_repeated_stamp_moves_no_other():
    stamps = EVEN_S.copy()
    stamps[900] = stamps[899]
    assert_allclose(steadied(stamps), EVEN_S)


def test_a_restart_becomes_a_gap():
    steps = np.diff(steadied(np.concatenate((EVEN_S, EVEN_S - 50))))
    assert steps[3999] == pytest.approx(clock.RESTART_GAP_S)
    assert_allclose(np.delete(steps, 3999), 0.005)


@pytest.mark.parametrize("wrap", clock.COUNTER_WRAPS)
def test_a_counter_is_carried_past_its_overflow(wrap):
    ticks = wrap - 50_000 + 1000.0 * np.arange(300)
    assert_array_equal(clock.unwrap(ticks % wrap, clock.COUNTER_WRAPS, []), ticks)


@pytest.mark.parametrize(
    ("first", "step", "unit"),
    [(3, 0.01, "s"), (1405, 10, "ms"), (1.7e12, 200, "ms"), (1.7e9, 1100, "us"), (0, 5e6, "ns")],
)
def test_the_unit_of_time_follows_from_a_usual_rate(first, step, unit):
    assert clock.likely_unit(first + step * np.arange(100.0), []) == unit


def test_a_step_that_fits_two_units_asks_for_the_option():
    with pytest.raises(RotorwatchError, match="--time-unit"):
        clock.likely_unit(250 * np.arange(100.0), [])


@given(st.lists(st.floats(-3, 30) | st.sampled_from([0.0, 1.0, 1e6, -1e6]), min_size=1))
def test_any_stamps_give_a_rising_clock_or_a_message(steps):
    stamps = np.cumsum([0, *steps]).round(3)
    try:
        time_s = steadied(stamps)
    except RotorwatchError:
        return
    assert len(time_s) == len(stamps) and (np.diff(time_s) > 0).all()
