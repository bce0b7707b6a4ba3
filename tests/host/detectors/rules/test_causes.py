"""Each cause of a crash, beside a near miss that must not get it."""

import numpy as np
import pytest

from rotorwatch.finding import Cause, State
from rotorwatch.flight import ATTITUDE, GYRO, RATE_CMD
from rotorwatch.monitor.verdict import judge
from rotorwatch.statement import Code
from tests.host.detectors.rules.scenes import RULES, SETPOINTS, Scene
from tests.host.monitor.spoiling import dead, thinned


def cause_of(scene, without=()):
    return scene.judge(without).findings[0].crash.cause


def rolling_over():
    scene = Scene()
    hit_s = scene.fall(30, motors=0.4)
    return scene.set(30, hit_s, roll_rad=lambda t: 5 * t, gx_rads=5.0)


def swinging(frequency_hz, growth_per_s=0.6, commanded=False):
    """For 5 s, up to about 8 rad/s, and then it rolls over."""

    def roll(t):
        size = np.exp(growth_per_s * (t - 5)) / max(1, frequency_hz / 1.5)
        return (size if growth_per_s else size / 3) * np.sin(2 * np.pi * frequency_hz * t)

    def rate(t):
        return np.gradient(roll(t), t)

    scene = rolling_over().set(25, 30, roll_rad=roll, gx_rads=rate)
    return scene.set(25, 30, roll_cmd_rad=roll, gx_cmd_rads=rate) if commanded else scene


@pytest.mark.parametrize("without", [(), SETPOINTS, GYRO, ATTITUDE])
@pytest.mark.parametrize("frequency_hz", [2, 6])
def test_a_growing_oscillation(frequency_hz, without):
    crash = swinging(frequency_hz).judge(without).findings[0].crash
    assert crash.cause is Cause.OSCILLATION
    assert crash.because.numbers["frequency_hz"] == pytest.approx(frequency_hz, rel=0.15)


@pytest.mark.parametrize("without", [(), ATTITUDE])
def test_swings_that_are_steady_or_commanded_are_no_cause(without):
    assert cause_of(swinging(2, growth_per_s=0), without) is Cause.CANNOT_TELL
    assert cause_of(swinging(1, commanded=True), without) is Cause.CANNOT_TELL


def running_away(answers):
    """It rolls right ever faster, with the right-hand motors up to stop it."""

    def push(t):
        return 0.02 * np.exp(3 * t)

    gain = push if answers else lambda t: 0.25 * np.exp(-2 * t)
    scene = Scene().set(30, 31.1, roll_rad=lambda t: 4 * push(t), gx_rads=lambda t: 12 * push(t))
    right, left = (lambda t: 0.5 + 0.7 * gain(t)), (lambda t: 0.5 - 0.7 * gain(t))
    return scene.set(30, 31.1, motor1=right, motor4=right, motor2=left, motor3=left)


def test_a_reversed_control_is_one_that_the_aircraft_answers_the_wrong_way():
    assert cause_of(running_away(answers=True)) is Cause.REVERSED_CONTROL
    assert cause_of(running_away(answers=False)) is not Cause.REVERSED_CONTROL


@pytest.mark.parametrize(
    ("changed_s", "cause"),
    [(28.5, Cause.MODE_CHANGE), (22, Cause.CANNOT_TELL), (30.45, Cause.CANNOT_TELL)],
    ids=["just before", "long before", "the pilot's answer"],
)
def test_a_change_of_mode(changed_s, cause):
    assert cause_of(rolling_over().report(changed_s, "mode", "LOITER")) is cause


def test_a_failed_motor_outranks_a_change_of_mode():
    scene = rolling_over().set(30, 32, motor1=1.0).report(28.5, "mode", "LOITER")
    assert cause_of(scene) is Cause.PROPULSION


def test_a_flip_at_take_off_needs_power_and_no_flight_before_it():
    assert cause_of(Scene().tip_over(5.5)) is Cause.FLIP_AT_TAKE_OFF
    blown_over = Scene().tip_over(5.5).set(1.1, motors=0.1)
    assert blown_over.judge().findings == []
    aloft = Scene().set(9, 10, roll_rad=lambda t: 3 * t, gx_rads=3.0)
    assert cause_of(aloft, RATE_CMD) is not Cause.FLIP_AT_TAKE_OFF


@pytest.mark.parametrize("every", [1, 20, 200], ids=["200 Hz", "10 Hz", "1 Hz"])
@pytest.mark.parametrize("falling_s", [0.1, 3])
def test_a_log_that_ends_in_a_collapsing_pack(falling_s, every):
    scene = Scene().set(30.5, battery_v=lambda t: np.interp(t, (0, falling_s), (16, 6.4)))
    flight = thinned(scene.flight(), every, ["battery_v"]).between(-1, 31.5 + falling_s)
    result = judge(flight, None, RULES)
    assert (result.verdict, result.suspect) == (State.FAILURE, None)
    assert (result.findings[0].code, result.findings[0].crash.cause) == (
        Code.PACK_COLLAPSED,
        Cause.POWER,
    )


@pytest.mark.parametrize("every", [20, 100, 200], ids=["10 Hz", "2 Hz", "1 Hz"])
def test_a_sag_or_one_reading_that_drops_out_is_no_collapse(every):
    scene = Scene().set(20, 25, battery_v=12.5).set(29.99, 30.01, battery_v=0.0)
    assert judge(thinned(scene.flight(), every, ["battery_v"]), None, RULES).findings == []


def test_a_wreck_whose_gyro_died_has_not_recovered():
    scene = Scene()
    hit_s = scene.fall(30, motors=0.4)
    scene.set(hit_s, motors=lambda t: 0.5 + 0.01 * np.sin(3 * t), motor1=1.0)
    result = judge(dead(scene.flight(), GYRO, "freezes", hit_s), None, RULES)
    assert (result.verdict, result.suspect) == (State.FAILURE, None)
