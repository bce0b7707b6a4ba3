from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.detectors import vibration
from rotorwatch.finding import State
from rotorwatch.flight import Flight, FlightInfo, Signal
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from tools.synthetic_imu import hop, recording, stretch

ALONE = Options(methods=(vibration,))
PROFILE = calibrate([hop()], ALONE).profile
GROUND, HOVER = stretch(2, 0, seed=1), stretch(6, 1, seed=2)


def check(*stretches, profile=PROFILE, **how):
    return judge(recording(*stretches, **how), profile, ALONE)


def state_at(result, time_s):
    return next(span.state for span in result.spans if span.start_s <= time_s <= span.end_s)


def test_a_healthy_hop_is_ground_then_normal_then_ground():
    result = check(GROUND, HOVER, GROUND)
    assert result.verdict is State.NORMAL
    assert [span.state for span in result.spans] == ["unknown", "ground", "normal", "ground"]


@pytest.mark.parametrize(("roughness", "state"), [(1.6, "normal"), (5, "faulty"), (20, "failure")])
def test_the_level_sets_the_state(roughness, state):
    result = check(GROUND, HOVER, stretch(2, roughness))
    assert result.verdict == state
    assert all(8.1 < finding.time_s < 8.3 for finding in result.findings)


def test_a_small_lasting_excess_is_found_later():
    (finding,) = check(GROUND, HOVER, stretch(5, 2.4)).findings
    assert 8.5 < finding.time_s < 10


def test_an_aircraft_damaged_from_the_start_is_never_blue():
    assert State.NORMAL not in {span.state for span in check(GROUND, stretch(5, 4), GROUND).spans}


def test_damage_that_shakes_only_sideways_is_found():
    assert check(GROUND, HOVER, HOVER * (9, 9, 1, 9, 9, 1)).verdict is State.FAULTY


def test_a_ringing_touchdown_is_no_alarm():
    assert check(GROUND, HOVER, stretch(0.08, 8, 2.5), stretch(0.3, 6), GROUND).verdict == "normal"


@pytest.mark.parametrize(("roughness", "fades_s"), [(12, 0.15), (20, 0.15), (10, 0.18)])
def test_ringing_that_dies_away_is_no_alarm_even_with_no_knock(roughness, fades_s):
    ringing = stretch(1, roughness, load_g=0, seed=3)
    ringing *= np.exp(-np.linspace(0, 1 / fades_s, len(ringing)))[:, None]
    assert check(GROUND, HOVER, ringing + stretch(1, 1), GROUND).verdict is State.NORMAL


def test_damage_that_begins_with_a_strike_is_told_within_a_second():
    assert 8 < check(GROUND, HOVER, stretch(0.08, 60), stretch(3, 5)).findings[0].time_s < 8.7


def test_a_hard_turn_may_shake_with_its_load():
    assert check(GROUND, HOVER, stretch(3, 2.6, load_g=2.6), HOVER).verdict is State.NORMAL


def test_stopped_motors_in_free_fall_are_not_a_landing():
    result = check(GROUND, HOVER, stretch(3, 0, load_g=0))
    assert state_at(result, 8.3) is state_at(result, 10.9) is State.UNKNOWN
    assert "free fall" in result.reason


def test_a_long_healthy_flight_that_ends_in_free_fall_is_not_normal():
    flown, fall = np.tile(HOVER, (4, 1)), stretch(1.5, 0, load_g=0)
    assert "ends in free fall" in check(flown, fall).reason
    assert check(flown, fall, HOVER).verdict is State.NORMAL


def test_a_fall_does_not_turn_blue_as_drag_builds_up():
    result = check(GROUND, HOVER, stretch(0.8, 0, load_g=0.2), stretch(1, 0, load_g=0.6), GROUND)
    assert [span.state for span in result.spans[2:]] == ["normal", "unknown", "ground"]


def test_tumbling_at_terminal_speed_is_not_a_landing():
    assert state_at(check(GROUND, HOVER, stretch(4, 0) + np.eye(6)[3]), 11.9) is State.UNKNOWN


def test_idling_rotors_are_ground():
    assert check(GROUND, stretch(20, 0.15), HOVER).spans[1].end_s > 22


@pytest.mark.parametrize("axes", [[0, 1, 2, 3, 4, 5], [0, 1, 2], [3, 4, 5], [5], [2]])
def test_a_frozen_sensor_or_axis_is_unknown(axes):
    frozen = HOVER.copy()
    frozen[:, axes] = frozen[0, axes]
    result = check(GROUND, HOVER, frozen)
    assert state_at(result, 8.4) is result.verdict is State.UNKNOWN
    assert "frozen" in result.reason


def test_a_clipping_sensor_cannot_vouch_for_health():
    result = check(GROUND, HOVER.clip(-10.3, 10.3), info=FlightInfo(accel_range_ms2=10.3))
    assert result.verdict is State.UNKNOWN
    assert "clips" in result.reason


def test_clipping_shows_in_a_table_that_states_no_range():
    assert "clips" in check(GROUND, stretch(6, 1.9, load_g=1.15).clip(-12, 12)).reason


def test_a_gyro_may_be_stamped_apart_from_the_accelerometer():
    signals = recording(GROUND, HOVER, HOVER * (1, 1, 1, 8, 8, 8)).signals
    apart = {n: Signal(s.time_s + 0.001 * (n[0] == "g"), s.values) for n, s in signals.items()}
    whole, pieced = (judge(Flight(apart), PROFILE, ALONE, chunk_s=size) for size in (100, 0.1003))
    assert [state_at(whole, time_s) for time_s in (7.9, 8.9)] == ["normal", "faulty"]
    assert pieced.to_json() == whole.to_json()


def test_the_first_moment_on_the_ground_is_no_time_in_the_air():
    assert check(GROUND, HOVER[:1200], GROUND).verdict is State.NORMAL
    assert "too little time in the air" in check(HOVER[:400]).reason


def test_a_sensor_mounted_aslant_keeps_the_axis_that_it_was_calibrated_on():
    def aslant(degrees):
        rows = stretch(14, 1, load_g=0) * (1, 1, 1, 8, 1, 1)
        rows[:, [0, 2]] -= 9.8 * np.array(
            (np.sin(np.radians(degrees)), np.cos(np.radians(degrees)))
        )
        return rows

    profile = calibrate([recording(aslant(43))], ALONE).profile
    assert check(aslant(47), profile=profile).verdict is State.NORMAL


def test_a_normal_verdict_owns_up_to_what_it_could_not_judge():
    result = check(GROUND, HOVER, HOVER, HOVER, np.tile(HOVER[-1], (800, 1)), HOVER)
    assert result.verdict is State.NORMAL
    assert "2 s could not be judged (vibration: the sensor is frozen" in result.reason


def test_the_reason_leaves_out_methods_that_were_never_calibrated():
    result = judge(recording(GROUND, HOVER, axes=3), PROFILE)
    assert len(result.stood_aside) > 1
    assert result.reason.endswith(f"(vibration: {result.stood_aside['vibration']}).")


def test_a_gap_is_unknown_and_a_stray_nan_is_nothing():
    holed = np.concatenate((GROUND, HOVER, HOVER))
    holed[::97, 4] = np.nan
    holed[3000:4000] = np.nan
    result = check(holed)
    assert [state_at(result, time_s) for time_s in (7, 8.2, 12)] == ["normal", "unknown", "normal"]


def test_a_gap_on_the_ground_is_no_unjudged_flight():
    assert check(GROUND, GROUND * np.nan, GROUND, HOVER, GROUND).verdict is State.NORMAL


def test_the_sensor_may_be_remounted():
    turned = np.concatenate((GROUND, HOVER, stretch(1, 5)))[:, [2, 0, 1, 5, 3, 4]]
    result = check(turned)
    assert [state_at(result, time_s) for time_s in (7.9, 8.9)] == ["normal", "faulty"]


def test_a_profile_of_another_rate_or_with_a_gyro_does_not_fit():
    flight = hop()
    slower = Flight({name: Signal(s.time_s * 2, s.values) for name, s in flight.signals.items()})
    assert "learnt at 400 Hz" in judge(slower, PROFILE, ALONE).reason
    assert "gyro" in check(GROUND, HOVER, axes=3).reason


def test_a_slow_log_names_the_setting_that_mends_it():
    slow = {name: Signal(s.time_s[::16], s.values[::16]) for name, s in hop().signals.items()}
    result = judge(Flight(slow, FlightInfo(autopilot="px4")), PROFILE, ALONE)
    assert "SDLOG_PROFILE" in result.reason
    telemetry = judge(Flight(slow, FlightInfo(autopilot="px4", system_id=1)), PROFILE, ALONE)
    assert "SDLOG_PROFILE" not in telemetry.reason and "the board" in telemetry.reason


@pytest.mark.parametrize("damage", [{"version": 3}, {"lines": []}, {"healthy": 3}, {"lines": [1]}])
def test_a_damaged_section_silences_the_detector(damage):
    profile = PROFILE.model_copy(deep=True)
    profile.sections["vibration"]["unstated"].update(damage)
    result = check(GROUND, HOVER, profile=profile)
    assert result.verdict is State.UNKNOWN
    assert "calibrate again" in result.reason


def test_the_boards_profile_does_not_judge_the_autopilots_sensor():
    profile = calibrate([replace(hop(), info=FlightInfo(source="board"))], ALONE).profile
    result = check(GROUND, HOVER, profile=profile, info=FlightInfo(source="autopilot"))
    assert result.verdict is State.UNKNOWN


@given(st.floats(0.02, 5))
def test_chunk_size_changes_nothing(chunk_s):
    rows = np.concatenate((GROUND[:300], HOVER[:800], stretch(1, 5), GROUND))
    rows[500:760] = np.nan
    flight = recording(rows)
    whole, pieced = (judge(flight, PROFILE, chunk_s=size) for size in (100, chunk_s))
    assert whole.findings
    assert pieced.to_json() == whole.to_json()
