"""A profile fits the flights that it came from."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.main import main
from rotorwatch.finding import State
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.statement import Code
from tests.host.monitor.spoiling import IMU, only, thinned


def stating(flight, airframe):
    return replace(flight, info=replace(flight.info, airframe=load_airframe(airframe)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        done = CliRunner().invoke(main, line.split())
        assert done.exit_code == 0, done.output
        return done.stdout

    return run_line


def test_when_told_better_than_the_layout_that_the_log_states(quad, run, tmp_path):
    write_csv(stating(quad.healthy, "quad-x-dji"), tmp_path / "healthy.csv")
    run("calibrate healthy.csv --airframe quad-x -o p.json")
    for options in ("", "--airframe quad-x"):
        told = json.loads(run(f"check healthy.csv --profile p.json --json {options}"))
        assert told["covers"] == ["balance", "thrust"]


def test_when_another_layout_is_added_by_force(quad, run, tmp_path):
    write_csv(quad.healthy, tmp_path / "first.csv")
    write_csv(stating(quad.calm, "quad-plus"), tmp_path / "second.csv")
    run("calibrate first.csv -o p.json")
    run("calibrate second.csv --add --force -o p.json")
    run("check first.csv second.csv --profile p.json")


def test_when_a_flight_of_another_controller_is_added_by_force(quad):
    first = replace(quad.healthy, info=replace(quad.healthy.info, aircraft="A"))
    second = replace(only(quad.calm, IMU), info=replace(quad.calm.info, aircraft="B"))
    profile = calibrate([first]).profile
    profile = calibrate([second], previous=profile, accept_rougher=True).profile
    assert {judge(flight, profile).verdict for flight in (first, second)} == {State.NORMAL}


def test_of_several_recordings_each_that_stays_unknown_is_told(quad):
    flights = [quad.healthy.between(-1, 3), quad.healthy, quad.calm.between(-1, 6), quad.calm]
    calibration = calibrate(flights)
    verdicts = [judge(flight, calibration.profile).verdict for flight in flights]
    assert verdicts == [State.UNKNOWN, State.NORMAL, State.UNKNOWN, State.NORMAL]
    assert sum("is unknown" in remark for remark in calibration.remarks) == 1


def test_flights_at_different_rates(quad):
    flights = [quad.healthy, thinned(quad.calm, 4)]
    profile = calibrate(flights).profile
    assert {judge(flight, profile).verdict for flight in flights} == {State.NORMAL}


def test_a_landing_that_bounces_with_the_throttle_closed_is_no_blind_end(data_dir):
    recordings = read_log(data_dir / "field/erle/7-9-2014_25.BIN")[2:4]
    profile = calibrate(recordings, accept_rougher=True).profile
    codes = {judge(flight, profile).conclusion.code for flight in recordings}
    assert Code.BLIND_AT_THE_END not in codes
