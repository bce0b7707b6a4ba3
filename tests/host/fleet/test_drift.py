import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.fleet.drift import find_drifts
from rotorwatch.fleet.levels import FlightLevels, Vibration, levels_of
from rotorwatch.fleet.rise import steady_rises
from tools.crazypad import recordings
from tools.symmetry import SYMMETRIES
from tools.synthetic_imu import hop

LEAST = 0.05
RAMP = np.append(np.zeros(8), np.linspace(0, 0.12, 12))


def scatter(*shape, seed=0, size=0.01):
    return np.random.default_rng(seed).normal(0, size, shape)


def flights(quantity, levels):
    return [FlightLevels(motors={quantity: row}) for row in np.asarray(levels).tolist()]


@pytest.mark.parametrize("count", [8, 12, 40, 400])
def test_a_steady_rise_is_found_at_any_pace_and_a_fall_is_not(count):
    values = np.linspace(0, 0.12, count) + scatter(count, size=0.005)
    assert steady_rises(values, LEAST)[0].size == pytest.approx(0.12, abs=0.05)
    assert not steady_rises(-values, LEAST)


def test_a_rise_stays_flagged_while_it_lasts_and_an_odd_flight_does_not_hide_it():
    values = RAMP + scatter(20)
    values[15] -= 0.2
    assert steady_rises(np.append(values, 0.12 + scatter(30)), LEAST)
    assert not steady_rises(np.append(values, scatter(3)), LEAST)


@given(st.integers(6, 60), st.floats(0, 1), st.floats(-1, 1))
def test_no_step_is_a_rise(count, place, size):
    assert not steady_rises(size * (np.arange(count) > place * count), LEAST)


def test_scatter_with_or_without_a_step_is_rarely_a_rise():
    rng = np.random.default_rng(1)
    steps = rng.choice([0, 0.05, 0.1, 0.3], (300, 1)) * (
        np.arange(24) > rng.integers(24, size=(300, 1))
    )
    assert sum(bool(steady_rises(v, LEAST)) for v in steps + scatter(300, 24, size=0.02)) <= 3


def test_a_motor_is_named_but_not_for_a_load_or_a_battery():
    usual = 0.5 * np.exp(scatter(20, 4, size=0.005))
    (drift,) = find_drifts(flights("effort", usual * np.exp(np.outer(RAMP, (0, 0, 1, 0)))))
    assert (drift.quantity, drift.motors, drift.last) == ("effort", (2,), 19)
    for pattern in ((1, 1, 1, 1), (2, 2, 3, 1)):
        assert not find_drifts(flights("effort", usual * np.exp(np.outer(RAMP, pattern))))


def test_a_warming_esc_is_found_through_the_weather_and_missing_flights():
    degc = 40 + scatter(20, 1, size=3) + scatter(20, 4, size=0.5) + np.outer(RAMP, (0, 100, 0, 0))
    history = flights("temperature", degc)
    (drift,) = find_drifts([*history[:5], FlightLevels(), *history[5:]])
    assert (drift.quantity, drift.motors, drift.last) == ("temperature", (1,), 20)


def test_a_load_that_grows_is_no_drift_though_the_motors_mean_scatters():
    def is_flagged(seed):
        loaded = np.outer(RAMP, (1.4, 0.6, 1, 1)) + scatter(20, 1, seed=seed, size=0.03)
        return bool(find_drifts(flights("effort", 0.5 * np.exp(loaded))))

    assert sum(map(is_flagged, range(20))) <= 3


def test_vibration_drifts_from_real_samples_before_its_alarm():
    history = [levels_of(hop(1 + 0.1 * n, seed=n)) for n in range(8)]
    (drift,) = find_drifts(history)
    assert drift.quantity == "vibration" and 1.3 < np.exp(drift.rise) < 2


def test_vibration_of_other_sensors_or_of_a_growing_load_is_no_drift():
    def history(rate_hz=lambda n: 200, effort=lambda n: 0.5):
        return [
            FlightLevels(
                vibration=Vibration(measure="vertical", rate_hz=rate_hz(n), level=1.1**n),
                motors={"effort": [effort(n)] * 4},
            )
            for n in range(9)
        ]

    assert find_drifts(history())
    assert not find_drifts(history(rate_hz=lambda n: 200 << n // 3))
    assert not find_drifts(history(effort=lambda n: 0.4 * 1.05**n))


def test_real_growing_cuts_name_their_motor_wherever_it_sits(data_dir):
    flown = [r for r in recordings("E8") if r.damage == "cut" and "E8_log01" in r.path.name]
    series = [r.read() for r in sorted(flown, key=lambda r: r.cut_mm)]
    mirror = SYMMETRIES[1]
    (drift,) = find_drifts([levels_of(mirror.apply(flight)) for flight in series])
    assert [f"motor{motor + 1}" for motor in drift.motors] == [mirror.motor("motor3")]


def test_one_rotors_growing_imbalance_is_a_drift_and_that_of_all_is_not():
    rising = np.linspace(0, 0.55, 14)[:, None]

    def drifts(growth):
        rows = np.exp(growth + scatter(14, 6, size=0.04)).tolist()
        return find_drifts([FlightLevels(), *(FlightLevels(imbalance=row) for row in rows)])

    (drift,) = drifts(rising * (np.arange(6) == 4))
    assert (drift.quantity, drift.motors) == ("imbalance", (4,))
    assert drift.rise == pytest.approx(0.55, abs=0.1)
    assert not drifts(rising)
