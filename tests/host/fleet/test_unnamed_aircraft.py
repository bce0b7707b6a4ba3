"""Aircraft whose logs name none are told apart by how they fly."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.main import main
from rotorwatch.detectors.anomaly.rotor import signature
from rotorwatch.detectors.anomaly.rotor.signature import Signature
from rotorwatch.finding import State
from rotorwatch.fleet.grouping import aircraft_among
from rotorwatch.fleet.levels import FlightLevels
from rotorwatch.fleet.order import Entry
from rotorwatch.flight import MOTORS, Signal
from rotorwatch.logs import write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Scenario, Wind, draw_aircraft, simulate

QUAD = load_airframe("quad-x")


@pytest.fixture(scope="module")
def flights():
    """Two of a large quad, and then two of a small one that hovers on the same command."""
    craft = draw_aircraft(QUAD, 8, seed=5).take([0, 0, 7, 7])
    run = simulate(Scenario(craft, 18, 1, wind=Wind(3)), 50)
    return [run.flight(index) for index in range(4)]


def test_a_profile_that_does_not_describe_the_aircraft_gives_no_normal(flights):
    profile = calibrate(flights[:1]).profile
    own = flights[1]
    fourth = own.signals["motor4"]
    unused = {"motor5": Signal(fourth.time_s, 0 * fourth.values)}
    assert judge(replace(own, signals={**own.signals, **unused}), profile).verdict == "normal"
    lighter = {m: Signal(own.signals[m].time_s, own.signals[m].values / 2) for m in MOTORS[:4]}
    for other, how in (
        (flights[3], "times as quickly"),
        (replace(own, signals={**own.signals, **lighter}), "of full output"),
        (replace(own, signals={**own.signals, "motor5": fourth}), "more than the profile's 4"),
    ):
        result = judge(other, profile)
        assert result.verdict == "unknown" and how in result.reason
    assert judge(other, profile, chunk_s=2.3).spans == result.spans


def test_a_misfit_that_shows_only_at_the_end_voids_the_whole_flight(flights, monkeypatch):
    monkeypatch.setattr(signature, "_LOOKS_S", (16.8,))
    result = judge(flights[3], calibrate(flights[:1]).profile)
    assert result.verdict == "unknown"
    assert "Nothing found, but the profile does not describe" in result.reason


@pytest.mark.usefixtures("no_workers")
def test_two_aircraft_in_one_folder_each_get_a_profile_and_a_trend(flights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shed").mkdir()
    for number, flight in enumerate(flights):
        write_csv(flight, tmp_path / f"shed/log_{number}.csv")

    def rotorwatch(line):
        return CliRunner().invoke(main, line.split(), catch_exceptions=False)

    told = rotorwatch("calibrate shed -o profiles").output
    assert "used log_0.csv, log_1.csv" in told and "used log_2.csv, log_3.csv" in told
    checked = rotorwatch("check shed --profile profiles --json").stdout.splitlines()
    assert [json.loads(line)["verdict"] for line in checked] == ["normal"] * 4
    rotorwatch("trend shed --csv trend.csv")
    rows = (tmp_path / "trend.csv").read_text().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == ["shed", "shed", "shed(2)", "shed(2)"]


def test_only_a_plain_difference_or_another_frame_makes_another_aircraft():
    def flight(hover, log_inertia=-4.0, sd=0.15, airframe=QUAD):
        own = hover and Signature((hover, hover), (log_inertia,) * 2, (sd, sd))
        return Entry("", 1, State.UNKNOWN, 60, FlightLevels(signature=own), None, "none"), airframe

    loaded, unsure, crashed = flight(0.65), flight(0.5, -2.5, sd=0.8), flight(None)
    others = flight(0.25), flight(0.5, -5.5), flight(0.5, airframe=load_airframe("hexa-x"))
    groups = aircraft_among([flight(0.5), loaded, unsure, crashed, *others])
    assert groups == [[0, 1, 2, 3], [4], [5], [6]]
