import csv
from dataclasses import replace
from pathlib import Path

import pytest

from rotorwatch.flight import Signal
from rotorwatch.logs import read_log, write_csv

pytestmark = pytest.mark.usefixtures("here", "no_workers")


def test_wear_is_flagged_against_the_profile_despite_a_bad_log(rotorwatch):
    Path("logs/alpha/log_1.csv").unlink()
    Path("logs/alpha/cut.bin").write_bytes(b"\xa3\x95")
    Path("logs/work.csv").write_text("date,aircraft,note\n2 June 2025,bravo,new propellers\n")
    result = rotorwatch("trend logs --profile profiles --marks logs/work.csv --csv t.csv")
    assert result.exit_code == 4
    assert "alpha: DRIFTING" in result.stdout and "bravo: TOO FEW FLIGHTS" in result.stdout
    assert "The effort of motor 3 (front left) rose steadily" in result.stdout
    assert "── new propellers" in result.stdout and "baseline The profile" in result.stdout
    assert result.stderr.count("Error:") == 1 and "cut.bin" in result.stderr
    rows = list(csv.DictReader(Path("t.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["file"] for row in rows[:12]] == [f"logs/alpha/log_{n}.csv" for n in range(2, 14)]
    assert [row["verdict"] for row in rows[:4]] == ["normal"] * 4
    latest, baseline = rows[11], rows[12]
    for column in ("effort3_lead_pct", "speed3_lead_pct", "current3_lead_pct"):
        assert float(latest[column]) > 3 and float(baseline[column]) == 0


def test_a_jump_in_the_fourth_flight_gives_exit_code_4(rotorwatch):
    (flight,) = read_log(Path("logs/bravo/log_3.csv"))
    motor = flight.signals["motor3"]
    weak = {**flight.signals, "motor3": Signal(motor.time_s, 1.33 * motor.values)}
    write_csv(replace(flight, signals=weak), Path("logs/bravo/log_4.csv"))
    result = rotorwatch("trend logs/bravo --csv t.csv -j 1")
    assert result.exit_code == 4 and "bravo: JUMPED" in result.stdout
    assert "The effort of motor 3 (front left) jumped in flight 4, by" in result.stdout
    *_, latest = csv.DictReader(Path("t.csv").read_text(encoding="utf-8-sig").splitlines())
    assert "effort3" in latest["jump"] and not latest["drift"]


def test_too_few_flights_are_no_all_clear(rotorwatch):
    assert rotorwatch("trend logs/bravo/log_1.csv").exit_code == 3


def test_a_bad_mark_or_output_stops_it_before_any_log_is_read(rotorwatch):
    result = rotorwatch("trend logs --mark '01/02/2025=new propellers'")
    assert result.exit_code == 2 and "2025-01-02 or 2025-02-01" in result.stderr
    for option in ("--csv", "--report"):
        result = rotorwatch(f"trend logs {option} logs/bravo/log_1.csv")
        assert (result.exit_code, result.stdout) == (1, "") and "already exists" in result.stderr
