import json
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tools.bench import goal
from tools.bench.__main__ import main

MET, MISSED = goal("must: quick", 1, 0.5, True), goal("must: right", ">= 0.99", 0.25, False)
AIM = goal("aim: quicker", 0.1, 0.5, False)


@pytest.fixture
def bench(monkeypatch):
    def run(figures, *options):
        monkeypatch.setitem(sys.modules, "tools.bench.field", SimpleNamespace(run=lambda: figures))
        return CliRunner().invoke(main, ["field", *options], catch_exceptions=False)

    return run


def test_a_missed_aim_is_no_failure(bench):
    run = bench({"goals": [MET, AIM]})
    assert (run.exit_code, run.stderr) == (0, "")


@pytest.mark.parametrize(
    "figures",
    [
        {"goals": [MET, MISSED]},
        {"goals": [MET], "host": {"decoder": {"goals": [MISSED]}}},
        {"parts": [{"goals": [MET]}, {"goals": [MISSED]}]},
    ],
)
def test_a_missed_must_fails_is_named_and_hides_no_figure(bench, figures):
    as_json, as_table = bench(figures, "--json"), bench(figures)
    assert json.loads(as_json.stdout) == figures
    assert "must: quick" in as_table.stdout
    for run in (as_json, as_table):
        assert run.exit_code == 1
        assert run.stderr == "Missed must: right: measured 0.25, target >= 0.99\n"


def test_a_benchmark_with_no_must_is_an_error(bench):
    run = bench({"speed": 3, "goals": [AIM]})
    assert (run.exit_code, "speed: 3" in run.stdout) == (1, True)
    assert "has no must" in run.stderr
