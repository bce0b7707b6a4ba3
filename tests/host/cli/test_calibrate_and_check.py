import json
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import COMMANDS, main
from rotorwatch.logs import write_csv
from rotorwatch.monitor import check
from tools.synthetic_imu import hop, recording, stretch


def rotorwatch(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    for seed, (name, roughness) in enumerate({"a": 1, "b": 1.1, "chip": 4, "wreck": 15}.items()):
        write_csv(hop(roughness, seed=seed), folder / f"{name}.csv")
    write_csv(recording(stretch(15, 0)), folder / "parked.csv")
    assert rotorwatch(f"calibrate {folder}/a.csv -o {folder}/p.json").exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def here(originals, tmp_path, monkeypatch, no_workers):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("logs", "code"),
    [
        ("b.csv", 0),
        ("b.csv parked.csv", 3),
        ("parked.csv absent.csv", 1),
        ("absent.csv chip.csv", 4),
        ("chip.csv wreck.csv absent.csv", 5),
        ("", 2),
    ],
)
def test_the_first_exit_code_that_applies(logs, code):
    assert rotorwatch(f"check {logs} --profile p.json").exit_code == code


def test_json_is_one_line_a_flight_and_an_unreadable_file_stops_nothing():
    lines = rotorwatch("check p.json chip.csv --profile p.json --json").stdout.splitlines()
    unreadable, flight = map(json.loads, lines)
    assert unreadable.keys() == {"file", "error"}
    assert (flight["file"], flight["flight"], flight["verdict"]) == ("chip.csv", 1, "faulty")
    assert flight["suspect"] is None
    assert flight["findings"][0]["method"] == "vibration"
    judged = [span["state"] for span in flight["spans"] if span["state"] != "unknown"]
    assert judged == ["ground", "faulty", "ground"]


def test_words_give_the_verdict_what_to_do_and_a_timeline():
    printed = rotorwatch("check chip.csv --profile p.json").stdout
    assert printed.startswith("chip.csv: FAULTY")
    assert "before the next flight" in printed
    assert "vibration BAD   4.4 times the healthy level" in printed
    assert "(vibration)" not in printed
    assert "__!!!!" in printed


def test_without_a_profile_it_says_how_to_get_one():
    result = rotorwatch("check b.csv")
    assert result.exit_code == 3
    assert "rotorwatch calibrate" in result.stdout


def test_a_check_loads_no_library_that_it_does_not_use(data_dir):
    log = data_dir / "px4/battery_brownout.ulg"
    command = [sys.executable, "-X", "importtime", "-m", "rotorwatch", "check", str(log)]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "pyulog" in imports
    assert not re.findall(r"scipy\.[a-z]+\b(?<!version)|jinja2|pyarrow|PIL|pymavlink", imports)


def test_the_same_from_python():
    assert [flight.verdict for flight in check("chip.csv", profile="p.json")] == ["faulty"]


def test_a_refusal_names_the_file_and_writes_nothing(here):
    result = rotorwatch("calibrate parked.csv -o new.json")
    assert result.exit_code == 1
    assert "parked.csv" in result.stderr
    assert "never airborne" in result.stderr
    assert not (here / "new.json").exists()


def test_a_name_that_the_file_system_refuses_is_one_error():
    result = rotorwatch(f"check b.csv --profile {'p' * 300}")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)


def test_add_keeps_the_old_profile_and_objects_to_a_rough_flight(here):
    before = (here / "p.json").read_text()
    assert "much rougher" in rotorwatch("calibrate chip.csv --add -o p.json").stderr
    assert (here / "p.json").read_text() == before
    assert rotorwatch("calibrate b.csv --add -o p.json").exit_code == 0
    assert (here / "p.json.1.bak").read_text() == before
    assert json.loads((here / "p.json").read_text())["flights"] == ["a.csv", "b.csv"]


def test_labelled_flights_give_scores_and_the_cluster_plot(here):
    printed = rotorwatch("calibrate a.csv --faulty chip.csv --failure wreck.csv -o k.json").stdout
    assert all(word in printed for word in ("gz-az", "precision", "recall", "F-score"))
    assert (here / "k.clusters.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_goes_from_blue_to_yellow_to_red_and_its_next_step_works(here):
    printed = rotorwatch("demo").stdout
    assert 0 < printed.index("blue") < printed.index("yellow") < printed.index("red:")
    assert (here / "rotorwatch-demo" / "demo-report.html").is_file()
    suggestion = printed.split("Try next:\n")[1].splitlines()[0].removeprefix("  rotorwatch")
    lines = rotorwatch(f"{suggestion} --json").stdout.splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["normal", "failure"]
    assert [each["actuator"] for each in json.loads(lines[1])["suspects"]] == ["motor1", "motor3"]
    assert re.search(r"FAILURE \(motor 1, .* weak; motor 3, .* weak\)", printed)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert f"Usage: rotorwatch {name}" in rotorwatch(f"{name} --help").stdout


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rotorwatch", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "calibrate" in run.stdout
    assert "numpy" not in run.stderr


def test_an_empty_profile_name_is_wrong_usage():
    result = CliRunner().invoke(main, ["check", "b.csv", "--profile", ""])
    assert (result.exit_code, "it is empty" in result.stderr) == (2, True)


def test_of_several_flights_the_refusal_names_the_damaged_one():
    error = rotorwatch("calibrate a.csv chip.csv b.csv -o new.json").stderr
    assert "cannot calibrate on chip.csv: it is much rougher" in error
