import json
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.finding import Kind, State
from rotorwatch.flight import ACCEL, ATTITUDE, ATTITUDE_CMD, RATE_CMD, Signal
from rotorwatch.monitor.verdict import judge
from tests.host.detectors.rules.scenes import (
    IMU,
    QUAD,
    RULES,
    SETPOINTS,
    TOUCHDOWN_S,
    Scene,
    fired,
)


def dead_motor():
    scene = Scene()
    hit_s = scene.fall(30, motors=0.3)
    scene.set(30, hit_s, roll_rad=lambda t: -5 * t, gx_rads=-5.0, gx_cmd_rads=3.0, motor3=1.0)
    return scene.set(hit_s, motor2=1.0, roll_rad=np.pi, az_ms2=9.8).blow(hit_s, 8, "ax_ms2")


def flip(start_s=30.0):
    scene = Scene().set(start_s, start_s + 0.63, roll_rad=lambda t: 10 * t, gx_rads=10.0)
    return scene.set(start_s, start_s + 0.2, motor2=1.0, motor3=1.0)


def test_an_ordinary_flight_is_unknown_and_never_normal():
    result = Scene().judge()
    assert (result.verdict, result.findings, result.notes) == (State.UNKNOWN, [], [])
    assert "no profile" in result.reason
    assert "rotorwatch calibrate" in " ".join(result.inspection.advice)


@pytest.mark.parametrize("without", [(), RATE_CMD, ATTITUDE, SETPOINTS])
def test_a_dead_motor_is_named_within_a_second_and_not_the_one_pinned_in_the_wreck(without):
    result = dead_motor().judge(without)
    lost, impact = result.findings
    assert (lost.suspect.kind, impact.suspect.kind) == (Kind.LOSS_OF_CONTROL, Kind.IMPACT)
    assert 30 < lost.time_s < 31
    assert (result.suspect.actuator, result.suspect.position) == ("motor3", "front left")
    assert impact.details["cause"] == "propulsion"
    assert not impact.suspect.actuators


def test_a_landing_declared_in_the_air_is_the_estimators_fault():
    scene = Scene().set(30, 30.2, landed=1.0).report(31.5, "error", "Failsafe\x1b[2J on")
    scene.report(35, "error", "Accel timeout").fall(30, motors=0.05)
    result = scene.judge()
    assert fired(result) == ["motors_cut", "impact"]
    assert result.suspect is None
    details = json.loads(json.dumps(result.findings[-1].details))
    assert details["cause"] == "estimator"
    assert [error["text"] for error in details["autopilot_errors"]] == ["Failsafe [2J on"]
    order = ["declared a landing", "motors cut", "Failsafe", "impact", "Accel timeout"]
    places = [result.notes[0].index(words) for words in order]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("motors", "then", "cause"),
    [
        (0.0, {"armed": 0.0}, "commanded"),
        (1.0, {}, "power"),
        (0.0, {"battery_v": 6.0}, "power"),
        (0.0, {}, "cannot tell"),
    ],
)
def test_the_cause_of_a_fall(motors, then, cause):
    scene = Scene().set(30, **then)
    scene.fall(30, motors)
    result = scene.judge()
    assert result.verdict is State.FAILURE
    assert [finding.details["cause"] for finding in result.findings] == [cause, cause]
    assert f"likely cause: {cause}" in result.reason
    assert result.suspect is None


@pytest.mark.parametrize(("reported_s", "cause"), [(27, "estimator"), (30.6, "cannot tell")])
def test_only_an_error_that_came_first_is_a_cause(reported_s, cause):
    scene = Scene().set(30, 31, roll_rad=lambda t: 1.2 * t, gx_rads=1.2).set(31, 35, roll_rad=1.2)
    (finding,) = scene.report(reported_s, "error", "EKF variance").judge(RATE_CMD).findings
    assert finding.details["cause"] == cause


def test_an_attitude_that_the_gyro_did_not_feel_is_the_estimators_trouble():
    result = Scene().set(30, 33, roll_rad=1.3, motor1=1.0).judge(RATE_CMD)
    assert (result.findings, result.suspect) == ([], None)
    assert "estimate of attitude disagreed" in result.notes[-1]


def test_a_yaw_spin_is_judged_by_what_the_motors_do_about_it():
    fought = Scene().set(30, 34, gz_rads=6.0, motor1=0.2, motor2=0.2, motor3=0.8, motor4=0.8)
    wanted = Scene().set(30, 34, gz_rads=6.0, motor1=0.6, motor2=0.6, motor3=0.4, motor4=0.4)
    assert fired(fought.judge(SETPOINTS)) == ["upset"]
    assert fired(wanted.judge(SETPOINTS)) == []
    assert fired(wanted.judge(RATE_CMD)) == ["upset"]
    assert (
        fired(wanted.set(30, 34, yaw_cmd_rad=lambda t: 6 * t % (2 * np.pi)).judge(RATE_CMD)) == []
    )


def test_commanded_flips_are_no_failure():
    by_attitude = flip().set(29.9, 30.53, roll_cmd_rad=lambda t: 10 * t)
    by_rate = flip().set(29.97, 30.6, gx_cmd_rads=10.0)
    assert fired(by_attitude.judge(RATE_CMD)) == []
    assert fired(by_rate.judge()) == fired(by_rate.judge(ATTITUDE_CMD)) == []
    assert fired(flip().report(20, "mode", "ACRO").judge(RATE_CMD)) == []
    assert fired(flip().judge(SETPOINTS)) == []
    assert fired(flip().report(20, "mode", "LOITER").judge(RATE_CMD)) == ["upset"]


def test_a_racers_dive_and_punch_is_no_failure():
    scene = Scene(hover=0.2, idle=0.05).set(30, 31.5, motors=0.06, az_ms2=-1.0)
    scene.set(30, 31.5, vd_ms=lambda t: 9 * t).set(31.5, 31.7, motors=1.0, az_ms2=-80.0)
    assert fired(scene.judge()) == []


@pytest.mark.parametrize("without", [(), ACCEL, ("down_m",)])
def test_a_tip_over_is_a_failure_at_take_off_and_none_at_touchdown(without):
    assert fired(Scene().tip_over(TOUCHDOWN_S).judge(without)) == []
    (finding,) = Scene().tip_over(5.5).judge(without).findings
    assert (finding.details["rule"], finding.details["cause"]) == ("flip", "flip at take-off")
    assert not finding.suspect.actuators  # it went over two legs


@pytest.mark.parametrize("only", [None, IMU, ACCEL])
@pytest.mark.parametrize(
    ("speed_ms", "axis", "expected"),
    [
        (3.0, "az_ms2", []),
        (8.0, "az_ms2", ["impact"]),
        (4.0, "ax_ms2", []),
        (7.0, "ax_ms2", ["impact"]),
    ],
)
def test_a_hard_touchdown_or_an_impact(only, speed_ms, axis, expected):
    assert fired(Scene().blow(TOUCHDOWN_S, speed_ms, axis).judge(only=only)) == expected


def test_a_knock_on_the_ground_is_no_impact():
    assert fired(Scene().blow(2, 8, "ax_ms2").blow(58, 8, "ax_ms2").judge()) == []


def test_a_pinned_motor_is_named_and_the_alarm_ends_with_the_flight():
    result = Scene().set(30, 40, motor2=1.0).judge(only=QUAD)
    assert fired(result) == ["pinned"]
    assert (result.verdict, result.suspect.actuator) == (State.FAILURE, "motor2")
    assert result.spans[-1].state is State.GROUND


@pytest.mark.parametrize(
    ("end_s", "motors"),
    [(31, {"motor2": 1.0}), (36, {"motors": 1.0}), (33, {"motor1": 1.0, "motor2": 1.0})],
)
def test_a_gust_a_full_throttle_or_a_yaw_pins_no_motor(end_s, motors):
    assert fired(Scene().set(30, end_s, **motors).judge()) == []


def test_sinking_at_full_power():
    (finding,) = Scene().set(30, 36, motors=1.0).descend(30, 36, 3.0).judge().findings
    assert (finding.details["rule"], finding.details["cause"]) == ("sinking", "power")


def test_a_log_that_ends_in_the_air_is_a_note():
    result = judge(Scene().flight().between(-1, 30), None, RULES)
    assert result.verdict is State.UNKNOWN
    assert "ends in the air, 20 m up" in result.notes[0]


def test_a_vtol_on_its_wing_is_not_judged_as_a_multirotor():
    assert fired(Scene().set(25, 40, wingborne=1.0).set(30, 38, motor2=1.0).judge()) == []


@pytest.mark.parametrize("chunk_s", [0.11, 2.7])
def test_chunk_size_changes_nothing(chunk_s):
    scene = dead_motor().shake(23, 30, 6.0)
    for time_s in (12, 29, 34):
        scene.report(time_s, "error", f"at {time_s}")
    flight = scene.flight().between(10, 38)
    whole, cut = judge(flight, None, RULES), judge(flight, None, RULES, chunk_s=chunk_s)
    assert fired(whole) == ["rougher", "upset", "impact"]
    assert (cut.findings, cut.spans, cut.notes) == (whole.findings, whole.spans, whole.notes)


@pytest.mark.parametrize(("drift_ms", "expected"), [(3.0, []), (9.0, ["impact"])])
def test_one_slow_sample_of_a_peak_costs_no_more_speed_than_there_was(drift_ms, expected):
    scene = Scene().set(TOUCHDOWN_S - 3, TOUCHDOWN_S, vn_ms=drift_ms)
    flight = scene.blow(TOUCHDOWN_S - 0.01, 3, "ax_ms2", lasts_s=0.03).flight()
    every = round(flight.rates_hz["ax_ms2"] / 10)
    thinned = {n: Signal(s.time_s[::every], s.values[::every]) for n, s in flight.signals.items()}
    assert fired(judge(replace(flight, signals=thinned), None, RULES)) == expected


def spinning_up(**commands):
    """Low over the ground and with no setpoints, as the real cuts were logged."""
    scene = Scene(height_m=1.0).set(30, 31, gz_rads=lambda t: -6 * t, **commands)
    return scene.judge(without=SETPOINTS)


def test_a_yaw_that_runs_away_from_a_lifted_corner_needs_no_long_wait():
    (finding,) = spinning_up(motor1=0.8, motor2=0.4).findings
    assert (finding.details["rule"], finding.suspect.actuator) == ("upset", "motor1")
    assert finding.time_s < 30.5


def test_a_pirouette_is_no_spin_up():
    assert fired(spinning_up(motor3=0.9, motor4=0.5, motor1=0.3, motor2=0.3)) == []
