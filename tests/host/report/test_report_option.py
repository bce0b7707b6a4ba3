import json
import re
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.cli.main import main
from rotorwatch.finding import Suspect
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.verdict import judge
from rotorwatch.report.html import Report, flight_section_of
from rotorwatch.report.html.flight_section import PLOTS
from rotorwatch.report.html.report import MAX_LISTED, MAX_PLOT_BYTES
from tests.host.report.scenes import alarm, charts_in, crash_at, floats, flown, result_of, written
from tools.synthetic_imu import hop


def check(*words):
    return CliRunner().invoke(main, ["check", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def log(tmp_path):
    write_csv(hop(duration_s=3), tmp_path / "hop.csv")
    return tmp_path / "hop.csv"


def test_it_leaves_json_and_the_exit_code_alone_and_replaces_its_own_page(log, tmp_path):
    page = tmp_path / "r.html"
    assert check(log, "--report", page).exit_code == 3
    assert "not read" not in page.read_text()
    run = check(log, tmp_path / "absent.ulg", "--json", "--report", page)
    assert run.exit_code == 1
    assert len([json.loads(line) for line in run.stdout.splitlines()]) == 2
    html = page.read_text()
    assert all(words in html for words in ("hop.csv", "absent.ulg", "not read"))
    assert tmp_path.name not in html
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hop.csv", "r.html"]


@pytest.mark.parametrize("target", ["hop.csv", "mine.html", ".", "absent/r.html"])
def test_it_refuses_any_other_target_before_it_checks(log, tmp_path, target):
    (tmp_path / "mine.html").write_text("<!DOCTYPE html>\n<title>Rotorwatch</title>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = check(log, "--report", tmp_path / target)
    assert run.exit_code != 0
    assert run.stdout == ""
    assert str(tmp_path / target) in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("details", "told"),
    [({}, "Probability 97.0%."), ({"entropy": 0.1, "threshold": 0.27}, "97.0%; uncertainty 0.10")],
)
def test_a_probability_is_shown_with_or_without_an_uncertainty(details, told):
    flight, finding = flown(), alarm(Suspect("motor1"), probability=0.97, **details)
    assert told in flight_section_of(flight, result_of(flight, finding)).html


def test_past_the_limits_the_worst_flight_is_still_first_and_has_its_plots(tmp_path):
    flight, report = flown(), Report(tmp_path / "r.html")
    good = replace(
        flight_section_of(flight, result_of(flight)), html=f"A PAGE{PLOTS}", plots="." * 10**6
    )
    bad = flight_section_of(flight, result_of(flight, *crash_at(9.0)))
    for number in range(MAX_LISTED + 5):
        report.add(replace(good, file=f"good{number}"))
    report.add(bad)
    report.write()
    html = (tmp_path / "r.html").read_text()
    assert html.count("A PAGE") == MAX_LISTED - 1
    assert html.index("Motor commands") < html.index("A PAGE") < html.index("took the room")
    assert "6 more flights are only counted" in html
    assert len(html) < MAX_PLOT_BYTES + 1000 * MAX_LISTED


def test_a_real_crash_is_told_in_order_without_its_place_or_serial_number(data_dir, tmp_path):
    (flight,) = read_log(data_dir / "px4" / "ekf_failure.ulg")
    origin = flight.info.origin
    place = f"{origin.latitude_deg:.6f} {origin.longitude_deg:.6f}"
    events = [replace(e, text=f"{place} {flight.info.aircraft} {e.text}") for e in flight.events]
    flight = replace(flight, events=events)
    path = written(tmp_path / "r.html", (flight, judge(flight, keep_traces=True)))

    html = path.read_text()
    story = html[html.index("<h2>Order of events") : html.index("<h2>Plots")]
    told = ("declared a landing", "Control lost", "Failsafe", "Impact")
    places = [story.index(words) for words in told]
    assert places == sorted(places)
    assert "Likely cause: estimator" in html[: html.index("<h2>Inspection")]
    for secret in (*place.split(), flight.info.aircraft):
        assert secret.lstrip("-")[:7] not in html
    shown = re.sub(
        r'(?s)<(script|style|section class="card evidence").*?</(script|style|section)>', "", html
    )
    assert not re.search(
        r"(?i)\b(anomaly|cascade|ensemble|orders|vibe|rules|methods?|land now)\b", shown
    )
    charts = charts_in(path)
    assert {"Vibration", "Spectrogram", "Motor commands"} <= charts.keys()
    assert floats(charts["Motor balance"]["lanes"][0]["lines"][0]["x"]).max() < 69.1 < flight.end_s
