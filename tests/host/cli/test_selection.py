import json

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.cli.selection import cut
from rotorwatch.flight import Event, Flight, Signal
from rotorwatch.logs import write_csv
from tools.board_stream import board_frames, hover_counts, write_capture
from tools.synthetic_imu import recording, stretch


def rotorwatch(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """A day's capture: parked from 0 s, healthy from 100 s and rough from 200 s."""
    folder = tmp_path_factory.mktemp("logs")
    runs = [
        (100 * n, board_frames(hover_counts(20, 250, roughness, n), 250, boot=n + 1, raw=False))
        for n, roughness in enumerate((0.02, 1, 5))
    ]
    write_capture(folder / "day.rwc", *runs)
    write_csv(recording(stretch(2, 0), stretch(20, 1), stretch(10, 6)), folder / "breaks.csv")
    return folder


@pytest.fixture(autouse=True)
def here(logs, monkeypatch):
    monkeypatch.chdir(logs)


def verdicts(log, profile):
    lines = rotorwatch(f"check {log} --json --profile {profile}").stdout.splitlines()
    return [(flight["flight"], flight["verdict"]) for flight in map(json.loads, lines)]


@pytest.mark.parametrize("options", ["--flight 1", "--from 90 --to 150", "--flight 1 --from 102"])
def test_it_learns_from_the_flight_that_check_gives_that_number_or_time(options, tmp_path):
    run = rotorwatch(f"calibrate day.rwc {options} -o {tmp_path}/p.json")
    assert "Using day.rwc, flight 1, from 10" in run.stdout, run.output
    assert verdicts("day.rwc", tmp_path / "p.json") == [(1, "normal"), (2, "faulty")]


def test_a_refusal_names_the_flight_and_the_way_round_it(tmp_path):
    run = rotorwatch(f"calibrate day.rwc -o {tmp_path}/p.json")
    assert run.exit_code == 1
    assert all(words in run.stderr for words in ("day.rwc, flight 2", "--flight", "--from", "--to"))


def test_damage_late_in_a_flight_can_be_cut_off(tmp_path):
    assert rotorwatch(f"calibrate breaks.csv -o {tmp_path}/p.json").exit_code == 1
    assert rotorwatch(f"calibrate breaks.csv --to 21 -o {tmp_path}/p.json").exit_code == 0
    assert verdicts("breaks.csv", tmp_path / "p.json") == [(1, "faulty")]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--flight 0", 2, "--flight"),
        ("--from nan", 2, "not a finite number"),
        ("--to inf", 2, "not a finite number"),
        ("--from -1", 2, "--from"),
        ("--from 9 --to 9", 2, "--from 9 is not before --to 9"),
        ("--from 9 --to 0", 2, "--from 9 is not before --to 0"),
        ("breaks.csv --flight 1", 2, "one log"),
        ("--flight 3", 1, "day.rwc: has no flight 3; `check` counts 2"),
        ("--from 500", 1, "day.rwc: --from 500 leaves nothing; it runs from 0.0 to 2"),
        ("--from 50 --to 60", 1, "--from 50 --to 60 leaves nothing"),
        ("--flight 2 --to 15", 1, "leaves nothing; flight 2 runs from 200.0"),
    ],
)
def test_a_selection_that_makes_no_sense_is_one_error(options, code, words, tmp_path):
    run = rotorwatch(f"calibrate day.rwc {options} -o {tmp_path}/p.json")
    assert run.exit_code == code
    assert words in run.stderr
    assert not list(tmp_path.iterdir())


def test_a_cut_keeps_its_times_and_starts_with_the_switches_and_the_mode():
    signals = {
        "motor1": Signal.of(np.arange(30), np.arange(30) / 30),
        "armed": Signal.of([0, 2, 25], [0, 1, 0]),
        "landed": Signal.of([0, 4, 18], [1, 0, 1]),
        "wingborne": Signal.of([12], [1]),
    }
    events = [Event(1, "mode", "A"), Event(5, "mode", "B"), Event(6, "error", "old")]
    events += [Event(15, "mode", "C"), Event(21, "error", "late")]
    part = cut(Flight(signals, events=events), 9.5, 20)
    assert (part.start_s, part.end_s) == (10, 20)
    switches = {
        name: list(zip(part.signals[name].time_s, part.signals[name].values, strict=True))
        for name in ("armed", "landed", "wingborne")
    }
    assert switches == {"armed": [(10, 1)], "landed": [(10, 0), (18, 1)], "wingborne": [(12, 1)]}
    assert part.events == [Event(10, "mode", "B"), Event(15, "mode", "C")]
