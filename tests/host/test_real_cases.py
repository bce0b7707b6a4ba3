"""Cases from public reports, and real flights, through the command line."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.finding import Cause, Kind, State
from rotorwatch.flight import ATTITUDE, GYRO, Signal
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def check(log, *options):
    return json.loads(run("check", log, "--json", *options).stdout.splitlines()[-1])


@pytest.fixture
def case(data_dir, tmp_path):
    """Calibrates on a case's healthy flight, and checks its other."""

    def answer(name, *options):
        folder, profile = data_dir / "cases" / name, tmp_path / "profile.json"
        assert run("calibrate", *folder.glob("healthy.*"), "-o", profile, *options).exit_code == 0
        return check(*folder.glob("flight.*"), "--profile", profile)

    return answer


@pytest.mark.parametrize(
    ("name", "verdict", "motor", "cause"),
    [
        ("ends-in-air", "failure", None, "power"),
        ("flip-at-takeoff", "failure", "motor4", "flip at take-off"),
        ("quadplane-auto", "faulty", "motor6", None),
        ("one-garbled-cell", "normal", None, None),
        ("unsigned-counts", "normal", None, None),
        ("decimal-comma-log", "normal", None, None),
    ],
)
def test_the_right_answer(case, name, verdict, motor, cause):
    told = case(name)
    assert (told["verdict"], (told["suspect"] or {}).get("actuator")) == (verdict, motor)
    causes = {finding.get("details", {}).get("cause") for finding in told["findings"]}
    assert causes - {None} == {cause} - {None}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("autopilot-warning-dropped", "the autopilot itself warned"),
        ("clipping-hidden", "clipped about 33000 times"),
    ],
)
def test_what_the_autopilot_saw_is_told(case, name, words):
    assert any(words in note for note in case(name)["notes"])


def test_a_lost_header_is_a_damaged_log(data_dir):
    assert "damaged ArduPilot log" in check(data_dir / "cases/lost-header/flight.bin")["error"]


def test_a_quadplane_that_rolls_over_in_auto(data_dir):
    flight = read_log(data_dir / "cases/quadplane-auto/flight.bin")[-1].between(-1, 21)
    assert [event.text for event in flight.events if event.kind == "mode"][-1] == "AUTO"
    roll, rate = flight.signals[ATTITUDE[0]], flight.signals[GYRO[0]]
    rolling = {
        ATTITUDE[0]: Signal(roll.time_s, roll.values + 3 * (roll.time_s - 20).clip(0)),
        GYRO[0]: Signal(rate.time_s, rate.values + 3 * (rate.time_s > 20)),
    }
    assert judge(replace(flight, signals={**flight.signals, **rolling})).verdict is State.FAILURE


def test_a_dive_that_is_recovered_hides_no_crash(data_dir):
    result = judge(read_log(data_dir / "field/bixler/log.bin")[-1])
    (impact,) = (f for f in result.findings if f.suspect.kind is Kind.IMPACT)
    assert impact.time_s == pytest.approx(193, abs=0.5)
    assert impact.crash.cause is Cause.REVERSED_CONTROL  # as its owner suspects


def test_three_broken_propellers_are_a_baseline_only_by_force(data_dir, tmp_path):
    broken, profile = data_dir / "tii/three_broken.csv", tmp_path / "profile.json"
    refused = run("calibrate", broken, "-o", profile)
    assert refused.exit_code == 1 and "--force" in refused.output and not profile.exists()
    assert run("calibrate", broken, "--force", "-o", profile).exit_code == 0
    assert check(data_dir / "tii/healthy_a.csv", "--profile", profile)["code"] != "never_flew"


def test_an_aircraft_in_a_hand_is_no_baseline(data_dir, tmp_path):
    log = data_dir / "field/bf_ilya/btfl_001.bbl"
    refused = run("calibrate", log, "--force", "-o", tmp_path / "profile.json")
    assert refused.exit_code == 1 and "never airborne" in refused.output


def test_the_report_of_a_flip_says_what_to_check(data_dir, tmp_path):
    run("check", data_dir / "cases/flip-at-takeoff/flight.bin", "--report", tmp_path / "page.html")
    assert "its direction and its propeller. Start with motor 4." in (
        tmp_path / "page.html"
    ).read_text(encoding="utf-8")


def named(told):
    return [suspect["actuator"] for suspect in told["suspects"]]


def test_a_brief_desync_is_an_alarm_on_its_motor(case):
    told = case("brief-desync")
    assert told["verdict"] in ("faulty", "failure") and named(told) == ["motor3"]
    assert 30 < told["findings"][0]["time_s"] < 30.5


def test_a_twisted_motor_is_a_yaw_imbalance(case):
    told = case("yaw-imbalance")
    assert (told["verdict"], named(told)) == ("faulty", [None])
    assert told["suspect"]["kind"] == "yaw_imbalance"
    assert "There is a yaw imbalance" in told["reason"]


def test_a_second_motor_is_named_too(case):
    told = case("second-motor")
    assert sorted(named(told)) == ["motor1", "motor3"]
    assert told["suspect"] == told["suspects"][0]
    assert "motor 1" in told["reason"] and "motor 3" in told["reason"]
    assert "disagree" not in told["reason"]


def test_uneven_motors_are_not_excused_beside_a_suspect(data_dir):
    told = check(data_dir / "cases/second-motor/flight.bin")
    assert told["suspects"] and not any("unevenly" in note for note in told["notes"])


def test_a_sagging_pack_and_a_load_blame_no_motor(case):
    told = case("sound-motor-blamed")
    assert told["suspects"] == []
    assert not any(finding["actuator"] or finding["candidates"] for finding in told["findings"])


def test_plain_mavlink_is_as_quick_as_a_table(case, data_dir, tmp_path):
    told = case("plain-mavlink", "--airframe", "quad-x")
    first = told["findings"][0]
    assert named(told) == [first["actuator"]] == ["motor2"]
    assert 25 < first["time_s"] <= 25.2
    assert told["suspect"]["severity"] == pytest.approx(0.3, abs=0.05)
    table = tmp_path / "flight.csv"
    assert run("convert", data_dir / "cases/plain-mavlink/flight.tlog", "-o", table).exit_code == 0
    same = check(table, "--profile", tmp_path / "profile.json")["findings"][0]
    assert (same["actuator"], same["time_s"]) == (
        "motor2",
        pytest.approx(first["time_s"], abs=0.02),
    )


@pytest.mark.parametrize("profiled", [True, False])
def test_failure_follows_a_real_cut_within_half_a_second(data_dir, profiled):
    healthy = read_log(data_dir / "buaa/healthy_1026_09.csv")
    profile = calibrate(healthy).profile if profiled else None
    logs = sorted(data_dir.glob("buaa/10*.csv"))
    assert len(logs) == 11
    for log in logs:
        result = judge(read_log(log)[-1], profile)
        failure_s = next(f.time_s for f in result.findings if f.state is State.FAILURE)
        assert failure_s - result.findings[0].time_s <= 0.5, log.name
        assert [suspect.actuator for suspect in result.suspects] == ["motor1"], log.name
