from pathlib import Path

import pytest

from rotorwatch.detectors import anomaly
from rotorwatch.finding import State
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from tools.bench.anomaly.real import alfa_results
from tools.bench.field.pairs import healthy_pairs
from tools.crazypad import label, recordings
from tools.symmetry import SYMMETRIES

ALONE = Options(methods=(anomaly,))


@pytest.mark.parametrize(
    ("folder", "damage", "motors", "cut_mm"),
    [
        ("normal_flight", "none", (), 0),
        ("cut_propeller_M3_2mm_1.5mm_43.5mm", "cut", ("motor3",), 3.5),
        ("cut_M2_1мм_0.5мм_45.5мм_M1_0.5мм_46.5мм", "cut", ("motor1", "motor2"), 2),
        ("add_weight_W1_near_M3_M4", "weight", ("motor3", "motor4"), 0),
    ],
)
def test_crazypad_labels(folder, damage, motors, cut_mm):
    recording = label(Path(folder) / "E8_log00")
    assert (recording.damage, recording.motors, recording.cut_mm) == (damage, motors, cut_mm)


@pytest.mark.parametrize("symmetry", SYMMETRIES, ids=lambda symmetry: symmetry.name)
def test_crazyflie_cuts_are_placed_and_healthy_flights_left_out_are_normal(data_dir, symmetry):
    e8 = recordings("E8")
    healthy = [symmetry.apply(r.read()) for r in e8 if r.damage == "none"]
    for flight in healthy:
        profile = calibrate([other for other in healthy if other is not flight], ALONE).profile
        assert judge(flight, profile, ALONE).verdict is State.NORMAL
    profile = calibrate(healthy, ALONE).profile
    cut = [symmetry.apply(r.read()) for r in e8 if r.cut_mm >= 3.5]
    named = [judge(flight, profile, ALONE).suspect.actuator for flight in cut]
    assert named == [symmetry.motor("motor3")] * 15


def test_a_hard_landing_that_skids_names_no_motor(data_dir):
    (flight,) = read_log(data_dir / "field/erle/aux_baroexterno_bmp085.BIN")
    assert not judge(flight, None, ALONE).findings


def test_a_log_that_begins_in_a_run_up_keeps_its_profile(data_dir):
    calibration, flight, _ = next(healthy_pairs("cascade"))
    commands = flight.signals["motor1"]
    assert commands.values[: int(5 * commands.rate_hz)].max() < 0.4 < commands.values.mean()
    result = judge(flight, calibrate([calibration], ALONE, accept_rougher=True).profile, ALONE)
    assert not result.findings
    assert State.NORMAL in {span.state for span in result.spans if span.start_s > 30}


def test_most_alfa_sequences_are_right(data_dir):
    judged = alfa_results(folds=2)
    assert sum(sequence.is_right(result) for sequence, result in judged) >= 0.6 * len(judged)
    assert {r.suspect.actuator for s, r in judged if s.fault == "rudder"} == {"rudder"}


@pytest.mark.parametrize(
    "name",
    [
        "ardupilot/log171.bin",
        "px4/ekf_failure.ulg",
        "px4/motor_failure.ulg",
        "px4/battery_brownout.ulg",
    ],
)
def test_no_motor_is_accused_where_none_is_at_fault(data_dir, name):
    flight = max(read_log(data_dir / name), key=lambda flight: flight.duration_s)
    result = judge(flight, None, ALONE, keep_traces=True)
    assert len(result.traces["anomaly.score"]) > 100
    assert not result.findings
    first_half = flight.between(-1, (flight.start_s + flight.end_s) / 2)
    assert not judge(flight, calibrate([first_half], ALONE).profile, ALONE).findings
