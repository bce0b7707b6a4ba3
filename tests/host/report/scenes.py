"""Flights and results for the report's tests."""

import base64
import json
import re
from dataclasses import replace

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.finding import Cause, Crash, Finding, Kind, State, Suspect
from rotorwatch.flight import FlightInfo, Signal
from rotorwatch.inspection import Inspection
from rotorwatch.inspection.advice import advice
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html import Report, flight_section_of
from rotorwatch.statement import Code
from tools.synthetic_imu import hop


def said(text):
    return Code.ASIDE(why=text)


def flown(airframe="quad-x"):
    """18 s, with a command for each motor."""
    flight, frame = hop(), load_airframe(airframe) if airframe else None
    time_s = np.arange(0, 18, 0.1)
    motors = {
        name: Signal(time_s, 0.5 + 0.1 * np.sin(time_s + index))
        for index, name in enumerate(frame.motor_names if frame else ())
    }
    return replace(flight, signals={**flight.signals, **motors}, info=FlightInfo(airframe=frame))


def result_of(flight, *findings, **fields):
    isolations = [f for f in findings if f.suspect.parts]
    suspects, _ = join_suspects(isolations, flight.info.airframe)
    verdict = max((f.state for f in findings), key=lambda state: state.rank, default=State.NORMAL)
    middle_s, end_s = flight.end_s / 2, flight.end_s
    spans = [Span(0.0, middle_s, State.NORMAL), Span(middle_s, end_s, verdict)]
    result = Result(
        verdict,
        said("Why."),
        end_s,
        flight.info,
        suspects,
        spans,
        findings,
        [],
        {},
        isolations,
        file="a.ulg",
    )
    case = CheckedFlight(flight, verdict, result.conclusion, findings, suspects, [], {}, [], (), {})
    return replace(result, **{"inspection": Inspection(advice=list(advice(case, []))), **fields})


def alarm(suspect, method="anomaly", evidence="it moved", **details):
    return Finding(9.0, method, State.FAULTY, said(evidence), suspect, details)


def crash_at(*times_s, cause=Cause.POWER):
    """Control is lost, and then it hits the ground."""
    events = tuple((time_s, said("it went on")) for time_s in times_s)
    crash = Crash(cause, Code.VOLTAGE_FIRST(), times_s[0], events)
    return [
        Finding(time_s, "rules", State.FAILURE, said(kind), Suspect(kind=kind), crash=crash)
        for time_s, kind in zip(times_s, (Kind.LOSS_OF_CONTROL, Kind.IMPACT), strict=False)
    ]


def explanation(airframe, actuator, states):
    graph = SignedGraph.of(load_airframe(airframe))
    return {
        "moved": [{"words": f"moves in {name}"} for name, sign in states.items() if sign],
        "layers": graph.layers,
        "edges": [[e.cause, e.effect, e.sign] for e in graph.edges],
        "states": {actuator: -1, **states},
        "path": [[e.cause, e.effect, e.sign] for e in graph.path(actuator, -1, states)],
    }


def written(path, *pairs):
    report = Report(path)
    for flight, result in pairs:
        report.add(flight_section_of(flight, result))
    report.write()
    return path


def plots_in(path):
    return json.loads(re.search(r'<script type="application/json">(.*?)</', path.read_text())[1])


def charts_in(path):
    """By title, as the page's script gets them."""
    html, data = path.read_text(), plots_in(path)
    titles = re.findall(r'<figure aria-label="(.*?)"', html)
    for line in (line for c in data["charts"] for lane in c["lanes"] for line in lane["lines"]):
        line["x"] = data["clocks"][line["clock"]]
    return dict(zip(titles, data["charts"], strict=True))


def floats(text):
    return np.frombuffer(base64.b64decode(text), "<f4")
