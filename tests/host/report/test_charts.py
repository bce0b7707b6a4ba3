import base64
import io
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rotorwatch import flight as names
from rotorwatch.finding import Finding, State, Suspect
from rotorwatch.flight import Flight, Signal
from rotorwatch.monitor.conclusion import Span
from rotorwatch.report.html.charts import Chart, Curve, Lane, Plots, decimate
from rotorwatch.report.html.spectrogram import spectrogram
from rotorwatch.statement import Code
from tests.host.report.scenes import (
    alarm,
    charts_in,
    crash_at,
    floats,
    flown,
    plots_in,
    result_of,
    written,
)


@given(st.integers(2, 100_000), st.data())
def test_a_peak_and_a_dip_of_one_sample_survive(count, data):
    peak, dip = data.draw(st.lists(st.integers(0, count - 1), min_size=2, max_size=2, unique=True))
    y = np.random.default_rng(0).normal(size=count)
    y[peak], y[dip] = 50, -50
    kept = decimate(np.arange(count) / 100, y, [(0.0, 6.0)])
    assert {0, peak, dip, count - 1} <= set(kept.tolist())
    assert len(kept) < 5600
    assert kept.max() < count


def test_a_gap_breaks_the_line():
    x = np.concatenate((np.arange(0, 100, 0.01), np.arange(200, 300, 0.01)))
    plots = Plots([Chart("", "", [Lane([Curve("", x, np.sin(x))])])], (0, 300)).to_json()
    line = plots["charts"][0]["lanes"][0]["lines"][0]
    (at,) = np.flatnonzero(np.isnan(floats(line["y"])))
    assert floats(plots["clocks"][0])[at - 1] < 100 < 200 <= floats(plots["clocks"][0])[at + 1]


def test_the_spectrogram_shows_a_tone_at_its_frequency_and_nothing_in_a_gap():
    time_s = np.concatenate((np.arange(0, 4, 0.001), np.arange(8, 12, 0.001)))
    image = spectrogram([Signal(time_s, 9.8 + np.sin(2 * np.pi * 120 * time_s))])
    picture = Image.open(io.BytesIO(image.png)).convert("RGBA").convert("LA")
    grey, opacity = np.moveaxis(np.asarray(picture), 2, 0)
    low_hz, high_hz = image.y
    row_hz = (high_hz - low_hz) / picture.height
    assert abs(high_hz - (grey[:, 5].argmax() + 0.5) * row_hz - 120) < row_hz
    assert opacity[:, 5].all()
    assert not opacity[:, picture.width // 2].any()


def test_a_slow_accelerometer_gives_a_sentence_in_place_of_a_spectrogram(tmp_path):
    time_s = np.arange(0, 20, 0.1)
    flight = Flight({"az_ms2": Signal(time_s, np.sin(time_s))})
    path = written(tmp_path / "r.html", (flight, result_of(flight)))
    assert "Spectrogram" not in charts_in(path)
    assert "No spectrogram is drawn" in path.read_text()


def test_an_hour_of_an_octo_with_everything_stays_under_5_mb_and_keeps_its_peak(tmp_path):
    random, time_s = np.random.default_rng(0), np.arange(0, 3600, 0.01)

    def noise(step=1):
        return Signal(time_s[::step], random.uniform(0.2, 0.8, len(time_s[::step])))

    logged = (*names.ACCEL, *names.MOTORS, *names.ATTITUDE, *names.ATTITUDE_CMD)
    signals = {name: noise() for name in (*logged, "down_m", "battery_v")}
    flight = replace(flown("octo-x"), signals=signals)
    curves = ["vibration.times_healthy", "vibration.of_yellow", "vibration.of_red", "anomaly.score"]
    curves += [f"orders.{motor}{hz}" for motor in names.MOTORS for hz in ("", "_hz")]
    traces = {name: noise(4) for name in (*curves, "cascade.fault_probability")}
    for name in ("healthy", *names.MOTORS[:4], "entropy", "threshold"):
        traces[f"ensemble.{name}"] = noise(100)
    traces["vibration.times_healthy"].values[54321] = 30.0
    findings = [
        Finding(7.0 * n, "rules", State.FAULTY, Code.ASIDE(why="x" * 99)) for n in range(500)
    ]
    findings += crash_at(3550.0, 3551.0)
    spans = [Span(n / 10, (n + 1) / 10, list(State)[n % 4]) for n in range(36000)]
    spans[20001] = replace(spans[20001], state=State.FAILURE)

    result = result_of(flight, *findings, traces=traces, spans=spans)
    path = written(tmp_path / "r.html", (flight, result))

    assert path.stat().st_size < 5_000_000
    charts = charts_in(path)
    assert floats(charts["Vibration"]["lanes"][0]["lines"][0]["y"]).max() == 30.0
    assert base64.b64decode(charts["Spectrogram"]["lanes"][0]["image"]["png"]).startswith(
        b"\x89PNG"
    )
    assert {"What happened", "Which propeller", "Uncertainty of those chances"} <= charts.keys()
    assert '<i class="failure" style=' in path.read_text()


def test_the_red_boundary_is_crossed_when_the_detector_says_so(tmp_path):
    flight, time_s = flown(), np.arange(0, 6.0, 2)
    traces = {
        "vibration.times_healthy": Signal(time_s, np.array([1.5, 6.0, 18.0])),
        "vibration.of_yellow": Signal(time_s, np.array([0.5, 2.0, 6.0])),
        "vibration.of_red": Signal(time_s, np.array([0.125, 0.5, 1.5])),
    }
    path = written(tmp_path / "r.html", (flight, result_of(flight, traces=traces)))
    lines = {
        ln["style"]: floats(ln["y"]) for ln in charts_in(path)["Vibration"]["lanes"][0]["lines"]
    }
    assert set(lines["faulty"]) == {3.0}
    assert lines["main"].tolist() == [1.5, 6, 18]  # in the text's unit
    assert (lines["main"] > lines["failure"]).tolist() == [False, False, True]


def test_rotor_speeds_lie_on_their_aliased_lines_though_samples_were_lost(tmp_path):
    time_s = np.flatnonzero(np.random.default_rng(0).uniform(size=7200) > 0.1) / 400
    shaking = {name: Signal(time_s, np.sin(2 * np.pi * 290 * time_s)) for name in names.ACCEL}
    flight = replace(flown(), signals={**flown().signals, **shaking})
    ticks_s = np.arange(18.0)
    traces = {"orders.motor1_hz": Signal(ticks_s, 290 + 0 * ticks_s)}
    traces["orders.motor1"] = Signal(ticks_s, 1.3 + 0 * ticks_s)
    page = written(tmp_path / "r.html", (flight, result_of(flight, traces=traces)))
    (chart,) = charts_in(page)["Spectrogram"]["lanes"]
    shades = np.array(Image.open(io.BytesIO(base64.b64decode(chart["image"]["png"]))))
    low_hz, high_hz = chart["image"]["y"]
    drawn_hz = high_hz - (shades.mean(axis=1).argmax() + 0.5) / len(shades) * (high_hz - low_hz)
    (line,) = chart["lines"]
    assert abs(drawn_hz - 110) < 3 and np.allclose(floats(line["y"]), 110, atol=1)
    assert "1.3×</text>" in page.read_text()


def test_marks_close_together_are_all_kept_and_named(tmp_path):
    flight, findings = flown(), [alarm(Suspect("motor2")), *crash_at(9.2, 9.5)]
    marks = plots_in(written(tmp_path / "r.html", (flight, result_of(flight, *findings))))["marks"]
    assert [(m["x"], m["name"]) for m in marks] == [
        (9.0, "motor 2"),
        (9.2, "control lost"),
        (9.5, "impact"),
    ]
