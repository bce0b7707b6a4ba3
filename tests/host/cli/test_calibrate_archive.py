import json
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.flight import FlightInfo
from rotorwatch.logs import write_csv
from rotorwatch.profile import load_profile
from tools.synthetic_imu import hop, recording, stretch


def rotorwatch(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def verdicts(line):
    flights = map(json.loads, rotorwatch(f"check {line} --json").stdout.splitlines())
    return {each["file"]: each.get("verdict") for each in flights}


@pytest.fixture(autouse=True)
def archive(hops, tmp_path, monkeypatch, no_workers):
    monkeypatch.chdir(tmp_path)
    (alpha := tmp_path / "club/alpha").mkdir(parents=True)
    for name in ("a", "b", "wreck"):
        shutil.copy(hops / f"{name}.csv", alpha)
    return alpha


def test_an_archive_is_sorted_and_each_flight_accounted_for(archive):
    write_csv(recording(stretch(5, 0)), archive / "parked.csv")
    write_csv(hop(duration_s=5), archive / "short.csv")
    shutil.copy(archive / "a.csv", archive / "copy.csv")
    (archive / "torn.bin").write_bytes(b"\0\1\2")
    write_csv(replace(hop(4), info=FlightInfo(aircraft="../Kite")), archive / "kite.csv")
    result = rotorwatch("calibrate club -o profiles --jobs 1")
    assert result.exit_code == 0
    for told in (
        "used a.csv, b.csv",
        "copy.csv: it is a copy",
        "short.csv: it flew for only",
        "wreck.csv: it shakes 1",
        "Never left the ground: club/alpha/parked.csv",
        "Left out club/alpha/torn.bin",
        "Wrote profiles/Kite.json",
        "No other flight bears this one out",
    ):
        assert told in result.output
    found = verdicts("club --profile profiles")
    assert [found[f"club/alpha/{name}.csv"] for name in ("a", "b", "kite", "wreck")] == [
        *["normal"] * 3,
        "failure",
    ]


def test_again_it_renews_an_aircraft_s_own_profile_and_no_other(hops, tmp_path):
    (shelf := tmp_path / "profiles").mkdir()
    other = load_profile(hops / "p.json").model_copy(update={"identities": ["x"], "places": ["y"]})
    (shelf / "alpha.json").write_text(other.model_dump_json())
    for _ in range(2):
        assert rotorwatch("calibrate club -o profiles").exit_code == 0
    assert sorted(path.name for path in shelf.iterdir()) == ["alpha(2).json", "alpha.json"]
    assert load_profile(shelf / "alpha.json") == other


def test_a_profile_of_the_user_s_own_choice_stays(hops, tmp_path):
    (shelf := tmp_path / "profiles").mkdir()
    own = load_profile(hops / "p.json").model_copy(update={"aircraft": "alpha"})
    (shelf / "mine.json").write_text(own.model_dump_json())
    result = rotorwatch("calibrate club -o profiles")
    assert (result.exit_code, "Kept profiles/mine.json" in result.stdout) == (0, True)
    assert [load_profile(path) for path in shelf.iterdir()] == [own]


def test_a_name_makes_one_aircraft_of_several_folders(archive):
    (beach := archive.with_name("beach")).mkdir()
    shutil.move(archive / "wreck.csv", beach)
    assert "1 of 1 aircraft" in rotorwatch("calibrate club -o profiles --name kite").output
    assert verdicts("club/beach --profile profiles") == {"club/beach/wreck.csv": "failure"}


def test_with_no_healthy_flight_nothing_is_written(archive, tmp_path):
    (bench := archive.with_name("bench")).mkdir()
    write_csv(recording(stretch(5, 0)), bench / "parked.csv")
    result = rotorwatch("calibrate club/bench -o profiles")
    assert (result.exit_code, "no flight in club/bench" in result.stderr) == (1, True)
    assert not (tmp_path / "profiles").exists()


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ("-o p.json", 2, "-o takes a folder"),
        ("-o club/alpha/a.csv", 2, "-o takes a folder"),
        ("-o profiles --force", 2, "chosen for you"),
        ("-o profiles --flight 1", 2, "chosen for you"),
        ("-o no/such", 1, "its folder does not exist"),
    ],
)
def test_wrong_usage_is_told_before_any_work(options, code, cause):
    result = rotorwatch(f"calibrate club {options}")
    assert (result.exit_code, cause in result.stderr) == (code, True)


def test_it_says_so_where_vibration_had_no_part_in_the_choice(data_dir, tmp_path):
    (tmp_path / "hops").mkdir()
    shutil.copy(data_dir / "crazypad/normal_flight/E8_log02", tmp_path / "hops")
    assert "no level of vibration" in rotorwatch("calibrate hops -o profiles").stdout
    assert "no level of vibration" not in rotorwatch("calibrate club -o profiles").stdout


def test_the_octo_s_cut_propellers_are_flagged_with_no_flight_picked(data_dir, tmp_path):
    octo = shutil.copytree(data_dir / "field/agh_octo", tmp_path / "octo")
    octo.chmod(0o755)
    shutil.copy(data_dir / "ardupilot/octo_4_3.BIN", octo)
    assert rotorwatch("calibrate octo -o profiles").exit_code == 0
    assert verdicts("octo --profile profiles") == {
        "octo/00000001.BIN": "normal",
        "octo/00000002.BIN": "normal",
        "octo/00000007.BIN": "faulty",
        "octo/00000009.BIN": "unknown",
        "octo/00000014.BIN": "normal",
        "octo/octo_4_3.BIN": "faulty",
    }
