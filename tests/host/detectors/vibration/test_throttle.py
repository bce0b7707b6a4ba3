"""Vibration is judged at like throttle."""

import numpy as np
import pytest

from rotorwatch.flight import MOTORS, Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from tools.bench.vibration.flights import VIBRATION_ALONE as ALONE
from tools.synthetic_imu import piloted, recording, stretch

HOVER = 0.45


def flown(*legs, seed=0):
    """From legs of seconds, throttle and imbalance. It shakes with the square of the throttle."""
    rows = [
        stretch(seconds, imbalance * (throttle / HOVER) ** 2, seed=seed + index)
        for index, (seconds, throttle, imbalance) in enumerate(legs)
    ]
    throttle = np.concatenate([np.full(seconds, throttle) for seconds, throttle, _ in legs])
    return piloted(recording(*rows), throttle)


HOVERED = calibrate([flown((14, HOVER, 1))], ALONE).profile
VARIED = calibrate([flown((12, HOVER, 1), (3, 0.9, 1), (3, 0.33, 1))], ALONE).profile


def verdict(profile, *legs):
    return judge(flown((5, HOVER, 1), *legs, seed=9), profile, ALONE).verdict


@pytest.mark.parametrize("profile", [HOVERED, VARIED], ids=["hovered", "varied"])
def test_a_climb_is_no_alarm_and_hides_no_chip(profile):
    assert verdict(profile, (5, 0.85, 1), (2, HOVER, 1)) == "normal"
    assert verdict(profile, (5, 0.85, 3)) == "faulty"


def test_a_climb_in_the_healthy_flight_does_not_blunt_the_hover():
    assert verdict(VARIED, (3, HOVER, 2.7)) == "faulty"


@pytest.mark.parametrize("profile", [HOVERED, VARIED], ids=["hovered", "varied"])
def test_a_chip_shows_in_a_gentle_descent(profile):
    assert verdict(profile, (5, 0.36, 1)) == "normal"
    assert verdict(profile, (5, 0.36, 3)) == "faulty"  # under twice the hover's level


def test_wash_that_shakes_a_descent_as_much_as_the_hover_is_no_alarm():
    assert verdict(VARIED, (5, 0.3, (HOVER / 0.3) ** 2)) == "normal"


def test_a_tired_battery_excuses_no_chip():
    assert verdict(HOVERED, (5, 1.1 * HOVER, 2.4 / 1.1**2)) == "faulty"


def test_a_log_with_no_commands_is_judged_as_at_the_roughest_throttle():
    flight = flown((5, HOVER, 1), (5, 0.9, 1), (2, HOVER, 1))
    bare = Flight({n: s for n, s in flight.signals.items() if n not in MOTORS})
    assert not judge(bare, VARIED, ALONE).findings


def test_an_added_flight_adds_its_throttles():
    resonant = (12, HOVER, 1), (3, 0.3, 6)
    assert verdict(HOVERED, resonant[1]) == "faulty"
    both = calibrate([flown(*resonant)], ALONE, previous=HOVERED).profile
    assert [verdict(both, leg) for leg in (resonant[1], (3, HOVER, 2.7))] == ["normal", "faulty"]


@pytest.mark.parametrize("points", [[], [{"throttle": 0.5, "rise": [0]}], [{"throttle": 7}]])
def test_a_damaged_curve_silences_the_detector(points):
    profile = VARIED.model_copy(deep=True)
    profile.sections["vibration"]["unstated"]["by_throttle"] = {"points": points}
    assert "calibrate again" in judge(flown((5, HOVER, 1)), profile, ALONE).reason


def test_chunk_size_changes_nothing():
    flight = flown((4, HOVER, 1), (2, 0.9, 1), (3, 0.36, 3))
    whole, pieced = (judge(flight, VARIED, ALONE, chunk_s=size) for size in (100, 0.073))
    assert whole.findings
    assert pieced.to_json() == whole.to_json()
