"""The readers on real logs: against the reference libraries, and against physics."""

from itertools import permutations

import numpy as np
import pytest

from rotorwatch.flight import GYRO, MOTORS, RPM
from rotorwatch.logs import read_log
from tools.bench.logs.readers import COMPARED, MIN_AGREEING, write_tlog
from tools.bench.logs.references import REFERENCES, agreement


def sampled(flight, names, time_s):
    signals = (flight.signals[name] for name in names)
    return np.array([np.interp(time_s, signal.time_s, signal.values) for signal in signals])


def shares(path):
    parse, signals = REFERENCES[path.suffix.lower()]
    return dict(agreement(read_log(path), signals(parse(path))))


@pytest.mark.parametrize("name", COMPARED)
def test_agrees_with_the_reference_library(data_dir, name):
    found = shares(data_dir / name)
    assert len(found) >= 10
    assert min(found.values()) >= MIN_AGREEING, found


def test_a_tlog_agrees_with_pymavlink(data_dir, tmp_path):
    assert min(shares(write_tlog(tmp_path)).values()) == 1


@pytest.mark.parametrize(
    "name", ["px4/ekf_failure.ulg", "ardupilot/log171.bin", "betaflight/LOG00037.BFL"]
)
def test_the_motors_turn_the_aircraft_as_its_airframe_says(data_dir, name):
    """A wrong motor order, spin or axis would break this, whatever the reference does."""
    (flight,) = read_log(data_dir / name)
    airframe = flight.info.airframe
    time_s = flight.signals["motor1"].between(3, 0.83 * flight.end_s).time_s
    motors = sampled(flight, airframe.motor_names, time_s)
    gained = sampled(flight, GYRO, time_s + 0.05) - sampled(flight, GYRO, time_s)

    def fit(order):
        torques = airframe.mixer()[1:] @ motors[list(order)]
        return np.corrcoef(torques, gained).diagonal(3)

    assert (fit(range(4)) > 0.1).all()
    assert max(permutations(range(4)), key=lambda order: fit(order).sum()) == (0, 1, 2, 3)


@pytest.mark.parametrize(
    ("name", "airframe", "durations_s"),
    [
        ("px4/sample_log_small.ulg", "quad-x", [6.5]),
        ("ardupilot/octo_4_3.BIN", "octo-quad-x", [78]),
        ("ardupilot/mechanical_fail.log", "quad-x", [110]),
        ("ardupilot/nan.log", "quad-x", [9.3, 18.2]),
        ("ardupilot/underpowered.log", "quad-x", [52, 381]),
        ("ardupilot/robert_lefebvre_octo_PM.log", "octo-x", [166.6]),
    ],
)
def test_finds_the_flights_and_their_airframe(data_dir, name, airframe, durations_s):
    flights = read_log(data_dir / name)
    assert [flight.duration_s for flight in flights] == pytest.approx(durations_s, abs=0.5)
    assert {flight.info.airframe.name for flight in flights} == {airframe}
    assert flights[0].start_s == 0


def test_a_px4_crash_keeps_its_story(data_dir):
    (flight,) = read_log(data_dir / "px4/ekf_failure.ulg")
    landed = flight.signals["landed"].between(10, 70)
    assert landed.time_s[landed.values == 1][0] == pytest.approx(67.2, abs=0.05)
    assert any(e.kind == "error" and "roll" in e.text for e in flight.events)
    assert flight.info.aircraft == "00050000000000000000615bb0a12b3c19d7"
    assert f"{flight.info.utc_start:%F %R}" == "2025-02-10 13:56"  # as the log's own name says
    # Its ESCs are wired out of order.
    time_s = flight.signals["rpm1"].between(5, 60).time_s
    spreads = [x - x.mean(axis=0) for x in (sampled(flight, n[:4], time_s) for n in (RPM, MOTORS))]
    assert np.corrcoef(*spreads)[:4, 4:].argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_can_motors_on_a_second_output_and_kelvins(data_dir):
    (flight,) = read_log(data_dir / "px4/motor_failure.ulg")
    assert np.median(flight.signals["motor2"].values) == pytest.approx(4482 / 8191, abs=0.01)
    assert np.median(flight.signals["esc1_degc"].values) == pytest.approx(22, abs=2)


def test_an_ardupilot_crash_keeps_its_story(data_dir):
    (flight,) = read_log(data_dir / "ardupilot/log171.bin")
    accel = flight.signals["ax_ms2"]
    assert accel.time_s[accel.values.argmin()] == pytest.approx(227.7, abs=0.05)
    assert np.median(flight.signals["motor2"].between(231, 240).values) > 0.99
    assert [e.text for e in flight.events if e.kind == "mode"] == ["LOITER", "ACRO"]
    assert np.abs(flight.signals["gx_cmd_rads"].values).max() < 12  # logged in centidegrees


def test_rows_without_stamps_are_timed_by_the_gps(data_dir):
    (flight,) = read_log(data_dir / "ardupilot/mechanical_fail.log")
    roll = flight.signals["roll_rad"]
    assert roll.time_s[np.abs(roll.values) > 1][0] == pytest.approx(91.5, abs=1)
    assert not flight.has("ax_ms2")


def test_a_crazyflie_s_world_acceleration_is_not_taken_for_an_imu(data_dir):
    (flight,) = read_log(data_dir / "crazypad/normal_flight/E8_log00")
    assert not {"ax_ms2", "az_ms2", "pitch_rad", "armed"} & flight.signals.keys()
    assert flight.info.quality == ()
