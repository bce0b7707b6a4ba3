import csv
import io
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rotorwatch import flight as core
from rotorwatch.airframe import Airframe, Motor, load_airframe
from rotorwatch.flight import Event, Flight, FlightInfo, Origin, Signal, Topic
from rotorwatch.logs.csv_format import FORMAT, SIGNALS
from rotorwatch.logs.csv_writer import write_csv

START = datetime(2025, 6, 30, 14, 5, 0, 250_000, UTC)
MOTOR = {"motor1": Signal.of([0, 0.1, 0.2], [0.4, 0.5, 0.6])}
ROWS = "time_s,motor1\n0,0.4\n0.1,0.5\n"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "flight.csv"

    def content_of(flight):
        write_csv(flight, path, replace=True)
        return path.read_bytes().decode()

    return content_of


def test_every_signal_of_a_flight_has_a_column():
    groups = [group for name, group in vars(core).items() if name.isupper()]
    assert {name for group in groups if type(group) is tuple for name in group} <= set(SIGNALS)


def test_every_signal_comes_back_at_its_own_times(written, opened):
    random = np.random.default_rng(3)
    signals = {
        name: Signal.of(np.append(0, random.exponential(0.1, 3 + n).cumsum()), random.random(4 + n))
        for n, name in enumerate(SIGNALS)
    }
    # Options for some other file in the same command leave ours alone.
    flight = opened(written(Flight(signals)), accel_unit="g", time_unit="ms", columns=("t", "ax"))
    assert flight.signals.keys() == signals.keys()
    for name, signal in signals.items():
        assert_array_equal(flight.signals[name].time_s, signal.time_s)
        assert_allclose(flight.signals[name].values, signal.values, rtol=1e-15)
    assert flight.info == FlightInfo(FORMAT)


@pytest.mark.parametrize(
    "airframe",
    [
        load_airframe("hexa-x"),
        Airframe(name="a boat", kind="other"),
        Airframe(name="quad-x", motors=[Motor(angle_deg=-80.5 * n, spin="cw") for n in range(4)]),
    ],
    ids=lambda airframe: airframe.name,
)
def test_what_is_known_of_a_flight_comes_back(written, opened, airframe):
    origin = Origin(-34.5, -58.25, 12.0)
    info = FlightInfo(
        format=FORMAT,
        source="board",
        autopilot="px4",
        aircraft="0012",
        system_id=7,
        airframe=airframe,
        utc_start=START,
        origin=origin,
        accel_range_ms2=156.9,
        gyro_range_rads=34.9,
        block_sample_rate_hz=1000,
        quality=("Mended.",),
    )
    events = [Event(0.05, "mode", "Position"), Event(0.15, "error", "")]
    flight = opened(written(Flight(MOTOR, info, events)))
    assert (flight.info, flight.events) == (info, events)


@given(st.text() | st.text('=+-@,;\t\r\n" %2Ca'))
def test_an_autopilots_text_comes_back_and_starts_no_cell(written, opened, text):
    events = [Event(0.1, "message", f"<{text}>")]
    content = written(Flight(MOTOR, events=events))
    assert opened(content).events == events
    for separator in ",;\t":
        rows = list(csv.reader(io.StringIO(content, newline=""), delimiter=separator))
        assert [len(row) for row in rows[:2]] == [1, 1]
        assert rows[2][0].startswith("time_s")


def test_a_later_flight_of_a_log_starts_at_zero_and_keeps_its_utc(written, opened):
    signals = {"motor1": replace(MOTOR["motor1"], time_s=np.array([100, 100.5, 101]))}
    later = Flight(signals, FlightInfo(utc_start=START), [Event(100.5, "mode", "Land")])
    flight = opened(written(later))
    assert (flight.start_s, flight.events[0].time_s) == (0, 0.5)
    assert flight.info.utc_start == START + timedelta(seconds=100)


def test_a_typed_file_with_signals_taking_turns(opened):
    flight = opened(
        "# Airframe: Quad-X,,\n# UTC start: 2025-06-30 16:05:00.25+02:00\n# flown by me\n"
        "time_s,roll_deg,motor1\n0,90,\n0,,0.5\n0.013,45,\n0.5,,0.6\n"
    )
    assert_allclose(flight.signals["roll_rad"].values, [math.pi / 2, math.pi / 4])
    assert_array_equal(flight.signals["motor1"].time_s, [0, 0.5])
    assert (flight.info.airframe.name, flight.info.utc_start) == ("quad-x", START)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# version: 2\n" + ROWS, "update Rotorwatch"),
        ("# airframe: frames/mine.toml\n" + ROWS, "--airframe"),
        ("# utc_start: 01/02/2025\n" + ROWS, "2025-06-30T14:05:00Z"),
        ("# accel_range_ms2: nan\n" + ROWS, "above zero"),
        ("# origin: 1 2\n" + ROWS, "latitude"),
        ("time_s,motor1\n0,1400\n0.1,1500\n", "full output must be 1"),
        ("time_s,motor1\n0,0.4\n999999,0.5\n", "past the limit"),
    ],
)
def test_a_mistake_is_named(refusal, content, cause):
    assert cause in refusal(content)


def test_topics_and_actuators_come_back(written, opened):
    events = [
        Event(0.05, "error", "Code 17", Topic.PROPULSION, "motor3"),
        Event(0.1, "mode", "7", Topic.RATE_MODE),
        Event(0.15, "error", "Battery door open"),
    ]
    assert opened(written(Flight(MOTOR, events=events))).events == events


def test_events_stored_without_topics_get_them_from_their_texts(opened):
    lines = ("0 mode ACRO", "0.1 error Potential Thrust Loss (2)", "0.1 error Glitch cleared")
    top = "".join(f"# event: {line}\n" for line in lines)
    flight = opened(f"# version: 1\n{top}time_s,motor1\n0,0.5\n0.1,0.6\n")
    assert [(e.kind, e.topic, e.actuator) for e in flight.events] == [
        ("mode", Topic.RATE_MODE, None),
        ("error", Topic.PROPULSION, "motor2"),
        ("message", None, None),
    ]
