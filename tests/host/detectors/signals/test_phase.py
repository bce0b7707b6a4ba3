import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals import SignalLayer
from rotorwatch.detectors.signals.phase import can_tell_phase
from rotorwatch.flight import ACCEL, VELOCITY
from rotorwatch.logs import read_log
from tests.host.detectors.rules.scenes import (
    IMU,
    LIFT_OFF_S,
    PATH,
    QUAD,
    SWITCHES,
    TOUCHDOWN_S,
    Scene,
)


def changes(flight, chunk_s=30.0):
    layer = SignalLayer(Setup(flight.info, flight.rates_hz))
    parts = [layer.update(chunk)["airborne"] for chunk in flight.chunks(chunk_s)]
    return [(t, bool(v)) for part in parts for t, v in zip(part.time_s, part.values, strict=True)]


def states(flight):
    return [airborne for _, airborne in changes(flight)]


def test_an_imu_alone_cannot_tell():
    flight = Scene().flight(only=IMU)
    assert not can_tell_phase(Setup(flight.info, flight.rates_hz))


@pytest.mark.parametrize(("hover", "idle"), [(0.5, 0.15), (0.16, 0.05), (0.8, 0.2)])
@pytest.mark.parametrize(
    ("only", "late_s"),
    [
        (None, 1.5),
        ((*QUAD, "down_m"), 2.0),
        ((*QUAD, *IMU), 2.0),
        (QUAD, 4.5),
        ((*PATH, *IMU, *SWITCHES), 2.5),
    ],
)
def test_one_flight_from_whatever_the_log_has(hover, idle, only, late_s):
    (start, up, down) = changes(Scene(hover, idle).flight(only=only))
    assert (start[1], up[1], down[1]) == (False, True, False)
    assert start[0] < 1
    assert LIFT_OFF_S <= up[0] < LIFT_OFF_S + 1.5
    assert TOUCHDOWN_S <= down[0] < TOUCHDOWN_S + late_s


def test_a_log_that_starts_in_the_air():
    ((time_s, airborne),) = changes(Scene().flight().between(20, 40))
    assert airborne
    assert time_s < 20.3


def test_a_run_up_that_never_lifts_is_no_flight():
    scene = Scene(hover=0.35, height_m=0.0).set(0, landed=1.0)
    assert states(scene.flight()) == states(scene.flight(without=SWITCHES)) == [False]


def test_a_tip_over_at_take_off_is_no_flight():
    assert states(Scene().tip_over(5.5).flight()) == [False]


def test_a_racer_on_its_back_with_the_motors_running_is_no_flight():
    assert True not in states(Scene().set(0, az_ms2=9.8).flight(only=(*QUAD, *IMU)))


def test_carried_upstairs_while_disarmed():
    scene = Scene().set(0, motors=0.0, armed=0.0, landed=1.0, vn_ms=1.5, gz_rads=np.sin)
    assert states(scene.flight()) == states(scene.flight(without=QUAD)) == [False]


@pytest.mark.parametrize("without", [(), ACCEL, PATH, VELOCITY, QUAD])
def test_a_fall_is_never_ground_whatever_the_autopilot_says(without):
    scene = Scene().set(30, armed=0.0, landed=1.0)
    hit_s = scene.fall(30)
    *_, up, down = changes(scene.flight(without))
    assert up[0] < 10
    assert hit_s < down[0] < hit_s + 2


def test_a_fall_at_terminal_speed_reads_one_g_and_is_not_ground():
    scene = Scene().set(30, motors=0.0, armed=0.0, landed=1.0, gx_rads=0.1).descend(30, 60, 15.0)
    assert states(scene.flight()) == [False, True]


def test_coasting_at_speed_with_the_throttle_shut():
    assert states(Scene().set(30, 32, motors=0.05, vn_ms=12.0).flight()) == [False, True, False]


def test_a_gap_in_the_log_changes_nothing():
    scene = Scene()
    scene.set(20, 40, **dict.fromkeys(scene.signals, np.nan))
    assert changes(scene.flight()) == changes(Scene().flight())


def test_a_plane_flies_from_its_climb_until_it_stops():
    scene = Scene()
    scene.info["airframe"] = load_airframe("plane")
    scene.set(0, vn_ms=lambda t: np.interp(t, (2, 6, 52, 55), (0, 15, 15, 0)), throttle=0.0)
    scene.set(2, 30, throttle=0.7)
    start, up, down = changes(scene.flight(without=(*QUAD, *SWITCHES)))
    assert (start[1], up[1], down[1]) == (False, True, False)
    assert LIFT_OFF_S < up[0] < LIFT_OFF_S + 2
    assert 54 < down[0] < 57


@pytest.mark.parametrize("chunk_s", [0.07, 1.3])
def test_chunk_size_changes_nothing(chunk_s):
    flight = Scene().flight(only=(*QUAD, "down_m", *ACCEL))
    assert changes(flight, chunk_s) == changes(flight)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("crazypad/normal_flight/E9_log01", [False, True, False, True]),
        ("alfa/2018-09-11-14-22-07_2_engine_failure.csv", [True]),
        ("px4/ekf_failure.ulg", [False, True, False]),
        ("px4/motor_failure.ulg", [True, False]),
        ("ardupilot/nan.log", [False]),
    ],
)
def test_real_logs(data_dir, name, expected):
    assert states(read_log(data_dir / name)[-1]) == expected


def test_a_long_uneven_idle_is_ground():
    scene = Scene(idle=0.15).set(1.1, 4, motor1=0.17, motor2=0.13)
    (_, (take_off_s, _), _) = changes(scene.flight(only=(*QUAD, *IMU)))
    assert take_off_s > LIFT_OFF_S - 1


def test_a_low_hover_is_flight_though_no_motors_are_logged():
    assert states(Scene(height_m=1.5).flight(only=(*PATH, *IMU))) == [False, True, False]


def test_motors_that_steer_a_climb_outweigh_a_log_that_always_says_disarmed():
    assert states(Scene().set(0, armed=0.0).flight(without=("landed",))) == [False, True, False]


@pytest.mark.parametrize("zeroed", [(), (*IMU, *PATH, *SWITCHES)])
def test_columns_that_drop_to_zeros_in_the_air_are_no_landing(zeroed):
    scene = Scene().set(30, motors=0.0, **dict.fromkeys(zeroed, 0.0))
    assert states(scene.flight().between(0, 45)) == [False, True]
