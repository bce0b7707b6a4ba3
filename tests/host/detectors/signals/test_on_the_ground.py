"""Turning motors, a drifting height and the autopilot's word are no flight, and no alarm."""

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import CannotCalibrate
from rotorwatch.finding import State
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, POSITION, VELOCITY
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.statement import Code
from tests.host.detectors.rules.scenes import IMU, PATH, QUAD, SWITCHES, Scene


def standing(drift_m=0.0):
    """It shakes with its motors, and its height drifts and comes back."""
    scene = Scene().set(0, **dict.fromkeys(IMU, 0.0)).set(0, az_ms2=-GRAVITY_MS2)
    scene.signals["gx_rads"] += scene.noise.normal(0, 0.01, len(scene.time_s))
    scene.set_height(drift_m * np.interp(scene.time_s, (5, 12, 50, 55), (0, 1, 1, 0)))
    return scene.shake(0, 60, 0.02).shake(5, 50, 1.5)


def rocking(scene, start_s, rate_rads):
    """On its legs or in a hand, so that gravity shows sideways."""

    def roll(t):
        return -rate_rads / 5 * np.cos(5 * t)

    scene.set(start_s, roll_rad=roll, gx_rads=lambda t: rate_rads * np.sin(5 * t))
    return scene.set(start_s, ay_ms2=lambda t: -GRAVITY_MS2 * np.sin(roll(t)))


def is_grounded(result):
    return result.conclusion.code is Code.NEVER_FLEW and not result.left_the_ground


@pytest.mark.parametrize("without", [(), ACCEL, GYRO, VELOCITY, QUAD])
@pytest.mark.parametrize(("drift_m", "landed"), [(0.0, 0.0), (0.3, 1.0), (1.0, 0.0), (-1.0, 0.0)])
def test_a_run_up(drift_m, landed, without):
    scene = rocking(standing(drift_m), 0, 0.015).set(0, landed=landed)
    assert is_grounded(scene.judge(without))


def test_a_run_up_is_no_baseline():
    with pytest.raises(CannotCalibrate, match="never airborne"):
        calibrate([standing(0.5).set(5, landed=0.0).flight()])


@pytest.mark.parametrize("without", [(), PATH, ("airspeed_ms",)])
def test_a_parked_plane_in_a_wind(without):
    scene = standing(3.0).set(0, landed=0.0, airspeed_ms=lambda t: 9 + np.sin(t), throttle=0.0)
    scene.set(10, 30, throttle=0.8, aileron=np.sin, roll_cmd_rad=np.sin, elevator=np.cos)
    scene.info["airframe"] = load_airframe("plane")
    result = judge(scene.flight((*QUAD, *without)))
    assert is_grounded(result)


@pytest.mark.parametrize("without", [(), ACCEL, GYRO, SWITCHES])
@pytest.mark.parametrize(("drive", "rate_rads"), [(0.15, 0.03), (0.3, 0.1)])
def test_armed_in_a_wind_after_landing(drive, rate_rads, without):
    scene = Scene().set(53, armed=1.0, landed=0.0, motors=drive, roll_cmd_rad=lambda t: 0.04 * t)
    scene.set(53, motor1=lambda t: np.minimum(1, drive + 0.3 * t))
    scene.set(53, motor2=lambda t: drive - 0.01 * t)
    result = rocking(scene, 53, rate_rads).judge(without)
    assert (result.findings, result.spans[-1].state) == ([], State.GROUND)


@pytest.mark.parametrize("without", [(), PATH])
def test_held_in_a_hand_with_the_motors_running(without):
    assert is_grounded(rocking(standing(0.6), 0, 1.0).judge(without))


def test_gyro_position_and_motors_alone_show_a_flight():
    result = Scene().judge(only=(*GYRO, *POSITION, *QUAD))
    (flown,) = (span for span in result.spans if span.length_s > 20)
    assert (flown.state, result.left_the_ground) == (State.UNKNOWN, True)
    assert (flown.start_s, flown.end_s) == pytest.approx((6, 53), abs=1.5)


def test_a_descent_that_the_accelerometer_does_not_feel_is_a_note():
    scene = Scene().set(30, 40, vd_ms=lambda t: 10.3 * t, down_m=lambda t: 5.15 * t**2 - 20)
    result = scene.set(30, 40, motors=lambda t: 0.98 + 0.01 * np.sin(3 * t)).judge()
    assert result.findings == []
    assert Code.PATH_DOUBTED in [note.code for note in result.remarks]


def test_a_level_aircraft_far_from_its_setpoint_has_not_lost_control():
    assert Scene().set(30, 40, roll_cmd_rad=0.9, roll_rad=0.07).judge().findings == []


@pytest.mark.parametrize("only", [None, QUAD])
def test_commands_that_never_move_are_no_pinned_motor(only):
    assert Scene().set(0, motors=0.45, motor2=1.0).judge(only=only).findings == []
