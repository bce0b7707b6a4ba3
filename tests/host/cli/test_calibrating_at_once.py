import json

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.files import locked
from rotorwatch.monitor import check


def test_two_additions_at_once_lose_neither(start, folder):
    before = {path.name for path in folder.iterdir()}
    with locked(folder / "p.json", pytest.fail):
        both = [start(f"calibrate {log} --add -o p.json") for log in ("b.csv", "c.csv")]
        assert all("Waiting" in process.stderr.readline() for process in both)
    assert [process.wait() for process in both] == [0, 0]
    learnt = json.loads((folder / "p.json").read_text())["flights"]
    assert sorted(learnt) == ["a.csv", "b.csv", "c.csv"]
    assert {path.name for path in folder.iterdir()} - before == {"p.json.1.bak", "p.json.2.bak"}


def test_what_a_killed_calibration_leaves_holds_nobody_up(start, folder):
    killed = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    assert start("calibrate b.csv -o q.json", killed).wait() == -9
    assert len(list(folder.glob(".*"))) == 2
    for scratch in folder.glob(".*.json"):
        scratch.write_text("{")
    log = (folder / "b.csv").rename(folder / "p-2.csv")
    assert [flight.verdict for flight in check(log, profile=folder)] == ["normal"]
    assert start("calibrate c.csv -o q.json").wait() == 0


def test_a_missing_folder_is_an_error_and_is_not_made(folder):
    output = folder / "absent" / "p.json"
    run = CliRunner().invoke(main, ["calibrate", str(folder / "a.csv"), "-o", str(output)])
    assert (run.exit_code, output.parent.exists()) == (1, False)
    assert f"{output}: cannot be written" in run.stderr
