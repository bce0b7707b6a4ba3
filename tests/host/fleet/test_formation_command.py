import json
import re
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def formation(tmp_path_factory, rotorwatch):
    folder = tmp_path_factory.mktemp("formation")
    fault = "--fault motor2 --severity 0.3 --at 6 --faulty-vehicle 2"
    for line in (
        f"simulate -o {folder}/healthy.csv --in-air --duration 30 --rate 50",
        f"simulate -o {folder}/f.csv --in-air --duration 12 --rate 50 --formation 5 {fault}",
        f"calibrate {folder}/healthy.csv -o {folder}/p.json",
    ):
        assert rotorwatch(line).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def copied(formation, tmp_path, monkeypatch):
    shutil.copytree(formation, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(rotorwatch):
    def checked(line):
        result = rotorwatch(f"check --formation --profile p.json --json {line}")
        return result, [json.loads(line) for line in result.stdout.splitlines()]

    return checked


def neighbour_notes(line):
    return [note for note in line["notes"] if note.startswith("Its neighbour")]


def test_neighbours_see_the_fault_and_keep_their_own_verdicts(check):
    result, lines = check("'f-*'")
    assert [line["verdict"] for line in lines] == ["normal", "faulty", *["normal"] * 3]
    assert (lines[1]["suspect"]["actuator"], result.exit_code) == ("motor2", 4)
    (note,) = neighbour_notes(lines[0])
    assert "f-02.csv" in note and "motor 2" in note


def test_a_neighbours_fault_is_on_the_first_screen(rotorwatch):
    assert (
        "Its neighbour" in rotorwatch("check --formation --profile p.json f-01.csv f-02.csv").stdout
    )


def test_without_gps_it_is_refused_until_offsets_are_given(check):
    log = Path("f-02.csv")
    log.write_text(re.sub(r"# utc_start.*\n", "", log.read_text()))
    refused, lines = check("f-01.csv f-02.csv")
    assert (refused.exit_code, lines) == (1, [])
    assert "f-02.csv: has no GPS time" in refused.stderr
    _, lines = check("f-01.csv ./f-02.csv --offset f-02.csv=2,0,0,0")
    seen_s = float(re.search(r"from ([\d.]+) s", neighbour_notes(lines[0])[0])[1])
    assert 8 < seen_s < 10


def test_an_unreadable_log_costs_only_itself(check):
    Path("f-03.csv").write_bytes(b"")
    _, lines = check("f-01.csv f-03.csv f-02.csv")
    assert [line.get("verdict") for line in lines] == ["normal", None, "faulty"]
    assert neighbour_notes(lines[0])


@pytest.mark.parametrize(
    "line", ["--offset f-01.csv=0,0,0,0", "--formation --offset 3", "--formation --jobs 2"]
)
def test_wrong_usage(rotorwatch, line):
    assert rotorwatch(f"check f-01.csv f-02.csv {line}").exit_code == 2
