"""The runner, with a made-up benchmark and page; and that the real pages show what is stored."""

import json
import math
import operator
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tools.bench import __main__ as runner
from tools.bench import pages, stored
from tools.bench.processes import spread
from tools.bench.tables import ALL, BLANK, NONE, Row, Table

PAGE = "Before.\n<!-- table field.only -->\nold\n<!-- end -->\nAfter.\n"


@pytest.fixture
def bench(monkeypatch, tmp_path):
    """`field` gives `bench.figures`, and counts its runs. `board` breaks."""

    def command(*arguments):
        return CliRunner().invoke(runner.main, arguments, catch_exceptions=False)

    def measure():
        command.runs += 1
        return command.figures

    def tables(figures):
        row = Row("Right", figures["right"], must=command.must, aim=ALL)
        return {"only": Table(("Case", "Measured"), row)}

    command.figures, command.must, command.runs = {"right": (3, 4)}, ">= 0.5", 0
    command.page, command.source = tmp_path / "page.md", tmp_path / "firmware" / "main.py"
    command.page.write_text(PAGE)
    command.source.parent.mkdir()
    command.source.write_text("one")
    for name, module in (
        ("field", SimpleNamespace(run=measure)),
        ("board", SimpleNamespace(run=lambda: 1 / 0)),
        ("tables.field", SimpleNamespace(tables=tables)),
    ):
        monkeypatch.setitem(sys.modules, f"tools.bench.{name}", module)
    monkeypatch.setattr(runner, "NAMES", ("field",))
    monkeypatch.setattr(runner, "spread", operator.call)
    monkeypatch.setattr(stored, "ROOT", tmp_path)
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(pages, "PAGES", [command.page])
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    return command


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_the_pages_show_the_stored_results(page):
    assert page.read_text("utf-8") == pages.rendered(page), "run `python -m tools.bench pages`"


def test_every_stored_table_is_on_a_page():
    text = "".join(page.read_text("utf-8") for page in pages.PAGES)
    names = [f"{name}.{table}" for name, own in pages.stored_tables().items() for table in own]
    assert [name for name in names if f"<!-- table {name} -->" not in text] == []


def test_trying_a_benchmark_changes_no_file_and_a_missed_aim_is_no_failure(bench):
    run = bench("field")
    assert (run.exit_code, run.stderr, "3 of 4" in run.stdout) == (0, "", True)
    assert (bench.page.read_text(), stored.load("field")) == (PAGE, None)


def test_a_missed_must_fails_is_named_and_hides_no_figure(bench):
    bench.figures = {"right": (1, 4)}
    as_json, as_table, recorded = bench("field", "--json"), bench("field"), bench("record")
    printed = json.loads(as_json.stdout)
    assert (printed["right"], [goal["met"] for goal in printed["goals"]]) == ([1, 4], [False] * 2)
    assert "| Right | **1 of 4** ✗ | ≥ 50% | all |" in bench.page.read_text("utf-8")
    for run in (as_json, as_table, recorded, bench("record")):
        assert run.exit_code == 1
        assert "missed must: Right (Case; Measured): measured 1 of 4, target ≥ 50%" in run.stderr


def test_a_benchmark_with_no_must_is_an_error(bench):
    bench.must = ""
    run = bench("field")
    assert (run.exit_code, "has no must" in run.stderr) == (1, True)


def test_recording_skips_what_is_of_the_present_source(bench):
    assert [bench(c).exit_code for c in ("stale", "record", "stale", "record")] == [1, 0, 0, 0]
    assert bench.runs == 1
    bench.source.write_text("two")
    assert "Stale: field" in bench("stale").stdout
    assert bench.page.read_text("utf-8") == pages.rendered(bench.page)
    bench("record")
    assert bench.runs == 2


def test_a_broken_benchmark_does_not_stop_the_others(bench):
    run = bench("record", "board", "field")
    assert (run.exit_code, "did not finish: board" in run.stderr) == (1, True)
    assert (stored.load("board"), stored.load("field")["figures"]) == (None, {"right": [3, 4]})


def test_the_pages_are_rewritten_with_no_run_and_keep_their_prose(bench):
    bench("pages")
    assert "Not run" in bench.page.read_text("utf-8")
    bench("record")
    bench.must = ">= 0.7"
    bench("pages")
    text = bench.page.read_text("utf-8")
    assert text.startswith("Before.\n") and text.endswith("After.\n") and "old" not in text
    assert (bench.runs, "| Right | **3 of 4** | ≥ 70% | all |" in text) == (1, True)


@pytest.mark.parametrize(
    ("cell", "must", "unit", "shown"),
    [
        (0.99, ">= 0.99", "%", "99%"),
        (0.1, "< 0.1", "s", "**0.1 s** ✗"),
        (math.inf, "<= 1", "s", "**never** ✗"),
        (None, NONE, "", "**no figure** ✗"),
        ([0, 0], NONE, "", "**0 of 0** ✗"),
        ([0, 9], NONE, "", "0 of 9"),
        (2634.2, ">= 200", "", "2634"),
        (BLANK, ALL, "", ""),
    ],
)
def test_a_cell_is_held_to_its_target(cell, must, unit, shown):
    assert Row("", cell, unit=unit, must=must).shown(cell) == shown


def test_spread_keeps_the_shape_of_its_jobs():
    jobs = {"one": partial(pow, 2, 3), "two": [partial(abs, -1), partial(range, 2)]}
    assert spread(jobs) == {"one": 8, "two": [1, range(2)]}
