import json
import re
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.flight import ACCEL, MOTORS, OWN_VIBRATION, Event, Flight, FlightInfo, Signal, Topic
from rotorwatch.inspection import Standing, Subject
from rotorwatch.logs import read_log
from rotorwatch.logs.table import ulog2csv
from rotorwatch.monitor import check
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import judge_file
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import ProfileShelf, save_profile
from tools.synthetic_imu import hop, piloted, recording, stretch


def rows_of(result):
    return {row.subject: row for row in result.inspection.rows}


def lacks_of(result):
    return {subject: each for each in result.inspection.unchecked for subject in each.subjects}


def with_signals(flight, **signals):
    return replace(flight, signals={**flight.signals, **signals})


def hovering(quad, *shares):
    """The calm hover, with each motor's command at that share of the mean."""
    flight = quad.calm
    mean = np.mean([flight.signals[name].values for name in MOTORS[:4]], axis=0)
    time_s = flight.signals["motor1"].time_s
    motors = {name: Signal(time_s, mean * k) for name, k in zip(MOTORS, shares, strict=False)}
    return rows_of(judge(with_signals(flight, **motors)))


def test_each_subject_has_a_row_or_says_what_it_lacks(quad):
    result = judge(quad.healthy, quad.profile)
    assert sorted([*rows_of(result), *lacks_of(result)]) == sorted(Subject)
    assert not any(row.standing.stands_out for row in result.inspection.rows)
    assert result.inspection.advice == ["Nothing to do."]
    assert rows_of(result)[Subject.MOTOR_BALANCE].numbers["most_extra_thrust"] < 0.03
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["inspection"][0]["numbers"]


def test_a_small_change_of_balance_is_sized_against_the_profile(quad):
    own = quad.calm.signals["motor3"]
    flight = with_signals(quad.calm, motor3=Signal(own.time_s, 1.02 * own.values))
    sizes = [
        rows_of(judge(each, quad.profile))[Subject.MOTOR_BALANCE].numbers["most_extra_thrust"]
        for each in (quad.calm, flight)
    ]
    assert sizes[0] < 0.02
    assert 0.005 < sizes[1] - sizes[0] < 0.04


def test_a_weak_motor_is_one_bad_row_with_the_suspect_s_own_figure(quad):
    result = judge(quad.weak, quad.profile)
    (bad,) = (row for row in result.inspection.rows if row.standing.stands_out)
    assert (bad.subject, bad.standing) == (Subject.MOTOR_BALANCE, Standing.BAD)
    assert bad.text.startswith(result.suspect.describe())


def test_a_finished_flight_is_not_told_to_land_and_hears_no_algorithm_s_name(quad):
    for flight in (quad.weak, quad.dead_motor):
        fields = judge(flight, quad.profile).to_json()
        told = json.dumps([fields[key] for key in ("reason", "inspection", "unchecked", "advice")])
        assert "Start with motor 3" in told
        assert not re.search("land now|fly home|anomaly|cascade|ensemble|rules", told, re.I)


@pytest.mark.parametrize(
    ("shares", "watched"),
    [
        ((1, 1, 1.02, 0.98), set()),
        ((0.85, 0.85, 1.15, 1.15), {Subject.YAW_TRIM}),
        ((1.15, 0.85, 1.15, 0.85), {Subject.MOTOR_BALANCE}),
        ((0.92, 1.02, 1.08, 0.98), {Subject.MOTOR_BALANCE}),
    ],
)
def test_uneven_motors_are_put_down_to_tilt_or_to_yaw(quad, shares, watched):
    rows = hovering(quad, *shares)
    both = (Subject.YAW_TRIM, Subject.MOTOR_BALANCE)
    assert {subject for subject in both if rows[subject].standing.stands_out} == watched
    trim = rows[Subject.YAW_TRIM].numbers
    assert trim["clockwise"] / trim["anticlockwise"] == pytest.approx(
        sum(shares[2:]) / sum(shares[:2])
    )


@pytest.mark.parametrize(("throttle", "standing"), [(0.5, Standing.OK), (0.85, Standing.WATCH)])
def test_the_thrust_margin(throttle, standing):
    flight = piloted(recording(stretch(15, 1)), np.full(9, throttle))
    row = rows_of(judge(flight))[Subject.THRUST_MARGIN]
    assert (row.standing, row.numbers["usual"]) == (standing, pytest.approx(throttle, abs=0.01))


@pytest.mark.parametrize(("sag", "standing"), [(0.06, Standing.OK), (0.2, Standing.WATCH)])
def test_the_battery_s_sag_is_not_moved_by_one_bad_reading(quad, sag, standing):
    time_s = np.arange(0, 30, 0.02)
    volts = 16.8 * (1 - sag * (time_s > 4.5))
    volts[900] = 0.0
    row = rows_of(judge(with_signals(quad.calm, battery_v=Signal(time_s, volts))))[Subject.BATTERY]
    assert (row.standing, row.numbers["sag"]) == (standing, pytest.approx(sag, abs=0.005))
    assert row.numbers["lowest_v"] > 16.8 * (0.97 - sag)


@pytest.mark.parametrize("volts", [0.0, 0.3, 12.6])
def test_a_voltage_that_never_moves_is_no_battery(quad, volts):
    stuck = Signal(np.arange(30.0), np.full(30, volts))
    assert Subject.BATTERY in lacks_of(judge(with_signals(quad.calm, battery_v=stuck)))


def test_a_frozen_signal_is_never_ok(quad):
    names = (*ACCEL, *MOTORS[:4], "vibe_x_ms2", "vibe_y_ms2", "vibe_z_ms2")
    time_s = quad.calm.signals["motor1"].time_s
    frozen = {name: Signal(time_s, np.full(len(time_s), 0.5)) for name in names}
    lacks = lacks_of(judge(with_signals(quad.calm, **frozen), quad.profile))
    assert "frozen" in lacks[Subject.VIBRATION].why
    assert "froze" in lacks[Subject.MOTOR_BALANCE].why


@pytest.mark.parametrize("stops", [True, False])
@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        (MOTORS[:4], {Subject.MOTOR_BALANCE, Subject.YAW_TRIM, Subject.THRUST_MARGIN}),
        (OWN_VIBRATION, {Subject.VIBRATION, Subject.CLIPPING}),
    ],
)
def test_a_signal_that_is_lost_halfway_is_not_ok(data_dir, names, subjects, stops):
    flight = read_log(data_dir / "sitl/quad_healthy.BIN")[-1].between(-1, 40)
    lost = {}
    for name in filter(flight.has, names):
        whole = flight.signals[name]
        kept = whole.between(-1, 28)
        held = np.pad(kept.values, (0, len(whole) - len(kept)), "edge")
        lost[name] = kept if stops else Signal(whole.time_s, held)
    rows = rows_of(judge(with_signals(flight, **lost)))
    assert {subject for subject, row in rows.items() if "blind_s" in row.numbers} == subjects
    for subject in subjects:
        assert rows[subject].standing is Standing.MEASURED
        assert 8 <= rows[subject].numbers["blind_s"] <= 13


def test_a_voltage_that_stops_after_take_off_is_not_ok(quad):
    time_s = np.arange(0, 12, 0.1)
    volts = Signal(time_s, 16.8 - 0.5 * (time_s > 4.5))
    row = rows_of(judge(with_signals(quad.calm, battery_v=volts)))[Subject.BATTERY]
    assert (row.standing, "missing or frozen" in row.text) == (Standing.MEASURED, True)


def test_a_count_of_clips_beside_a_dead_vibration_figure_shows_nothing(data_dir):
    (result,) = check(data_dir / "field/erle/test_BMP180_i2c.BIN")
    assert Subject.CLIPPING in lacks_of(result)


def test_a_racer_s_crash_has_rows_that_bear_out_their_standing(data_dir):
    rows = rows_of(check(data_dir / "field/bf_hailey/btfl_005.bbl")[0])
    assert rows[Subject.WARNINGS].standing is Standing.MEASURED
    assert rows[Subject.THRUST_MARGIN].standing is Standing.BAD
    assert ", but then " in rows[Subject.THRUST_MARGIN].text


def test_the_vibration_row_has_the_figure_of_the_worst_alarm():
    flight = recording(stretch(2, 0), stretch(6, 1), stretch(4, 4), stretch(4, 20))
    result = judge(flight, calibrate([hop()]).profile)
    yellow, red = (finding.statement.values["times_healthy"] for finding in result.findings[:2])
    assert rows_of(result)[Subject.VIBRATION].numbers["times_healthy"] == red > 2 * yellow


def test_a_hard_landing_gives_no_motor_an_impossible_size(data_dir):
    (result,) = check(data_dir / "field/erle/aux_baroexterno_bmp085.BIN")
    assert "unsteady by" not in json.dumps(result.to_json())


def test_a_slower_sensor_than_the_profile_s_is_not_held_against_it():
    profile, flight = calibrate([hop()]).profile, hop(seed=1)
    assert rows_of(judge(flight, profile))[Subject.VIBRATION].standing is Standing.OK
    thinned = {name: Signal(s.time_s[::4], s.values[::4]) for name, s in flight.signals.items()}
    assert rows_of(judge(Flight(thinned), profile))[Subject.VIBRATION].standing is Standing.MEASURED


def test_the_gravest_warning_in_the_air_comes_first(quad):
    events = [
        Event(1.0, "error", "PreArm: no compass"),
        *(Event(10.0 + n, "error", f"Radio failsafe {n}") for n in range(3)),
        Event(20.0, "error", "Battery is low", Topic.POWER),
    ]
    row = rows_of(judge(replace(quad.calm, events=events)))[Subject.WARNINGS]
    assert row.text == '"Battery is low" at 20.0 s, "Radio failsafe 0" at 10.0 s, and 2 more'
    assert row.standing is Standing.WATCH


def test_the_board_is_not_told_to_change_an_autopilot_s_setting():
    result = judge(replace(hop(), info=FlightInfo(source="board")))
    assert rows_of(result)[Subject.VIBRATION].numbers["rms_ms2"] == pytest.approx(1.75, rel=0.1)
    assert lacks_of(result)[Subject.MOTOR_BALANCE].remedy == "check the autopilot's log too"


def test_one_topic_of_a_px4_log_is_sent_to_the_whole_log():
    result = judge(replace(hop(), info=ulog2csv.INFO))
    assert "a whole .ulg" in lacks_of(result)[Subject.MOTOR_BALANCE].remedy


def test_a_dead_motor_sends_you_to_its_esc_and_a_weak_one_to_its_propeller(quad):
    weak, dead = (judge(f, quad.profile).inspection.advice[1] for f in (quad.weak, quad.dead_motor))
    assert "chipped" in weak and "ESC" not in weak
    assert "chipped" not in dead and "ESC" in dead


def test_an_alarm_says_when_the_given_profile_was_not_used(quad, tmp_path):
    flight = replace(quad.dead_motor, info=replace(quad.dead_motor.info, aircraft="two"))

    def notes(path):
        ((_, result),) = judge_file("log", [flight], ProfileShelf(path))
        assert result.verdict.is_alarm
        return [note for note in result.inspection.notes if "without a profile" in note]

    other = quad.profile.model_copy(update={"aircraft": "one", "identities": ["one"]})
    save_profile(other, tmp_path / "one.json")
    assert 'the profile is of "one"' in notes(tmp_path / "one.json")[0]
    assert "none in the folder" in notes(tmp_path)[0]
    assert not notes(None)


def test_with_no_profile_a_change_is_held_against_the_flights_own_start(data_dir):
    notes = [note for each in check(data_dir / "px4/ekf_failure.ulg") for note in each.notes]
    assert any("more command than earlier in this flight" in note for note in notes)
    assert not any("when healthy" in note for note in notes)


def sends_to_calibrate(result):
    return next((s for s in result.inspection.advice if "rotorwatch calibrate" in s), None)


def test_only_a_flight_that_calibrate_takes_is_sent_there(quad):
    assert sends_to_calibrate(judge(hop()))
    bare = Flight({name: s for name, s in quad.calm.signals.items() if name.endswith("_m")})
    for flight in (hop(duration_s=6), recording(stretch(15, 0)), bare, quad.dead_motor):
        assert not sends_to_calibrate(judge(flight))


def test_one_of_a_log_s_flights_is_sent_there_by_its_number():
    judged = judge_file("log", [recording(stretch(5, 0)), hop(), hop()], ProfileShelf(None))
    assert "LOG --flight 2 -o" in sends_to_calibrate(judged[1][1])


def test_a_racer_whose_one_propeller_wanders_still_gets_a_profile(data_dir):
    flight = read_log(data_dir / "field/bf_rowan/btfl_002.bbl")[-1]
    calibration = calibrate([flight])
    assert "motor 3 has no one level" in calibration.not_learnt()["each propeller"]
    assert {"vibration", "anomaly"} <= calibration.profile.sections.keys()


def test_vibration_at_its_limit_is_on_the_first_screen(data_dir):
    (result,) = check(data_dir / "px4/battery_brownout.ulg")
    row = result.inspection.rows[0]
    assert row.standing is Standing.WATCH
    assert (row.numbers["usual_ms2"], row.numbers["limit_ms2"]) == (pytest.approx(9.8, 0.02), 9.81)
    assert not any("Vibration" in note for note in result.inspection.notes)


def test_a_log_without_commands_names_the_setting(data_dir):
    (result,) = check(data_dir / "ardupilot/octo_4_3.BIN")
    assert "bit 10 (RC output) of LOG_BITMASK" in lacks_of(result)[Subject.THRUST_MARGIN].remedy
    assert len(result.inspection.rows) >= 3


def test_a_crash_s_own_figures_are_not_the_aircraft_s(data_dir):
    (result,) = check(data_dir / "px4/ekf_failure.ulg")
    rows = rows_of(result)
    assert rows[Subject.THRUST_MARGIN].numbers["at_limit_s"] == 0
    assert rows[Subject.ESCS].standing is Standing.OK
    assert rows[Subject.CLIPPING].standing is Standing.BAD
