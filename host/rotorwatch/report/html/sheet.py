"""One flight's part of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rotorwatch import flight as signals
from rotorwatch.finding import Finding, State
from rotorwatch.flight import Flight
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html import story
from rotorwatch.report.html.charts import Plots
from rotorwatch.report.html.drawings import bars_of, graph_of, rotors_of
from rotorwatch.report.html.flight_charts import flight_charts
from rotorwatch.report.html.page import render
from rotorwatch.report.html.privacy import public, public_name
from rotorwatch.report.wording import news_among, twist_advice
from rotorwatch.statement import Code

MOST_FINDINGS = 60
_MOST_SENTENCES = 40
_TIMELINE_CELLS = 1500
_MARKS_APART_S = 1.0
_GAP_S = 1.0
_GROUPS = {
    "Accelerometer": signals.ACCEL,
    "Gyro": signals.GYRO,
    "Board's energies": signals.ENERGY,
    "Motor commands": signals.MOTORS + signals.PLANE_OUTPUTS,
    "Attitude": signals.ATTITUDE,
    "Attitude setpoint": signals.ATTITUDE_CMD,
    "Velocity": signals.VELOCITY,
    "ESC telemetry": signals.RPM,
    "Battery": ("battery_v",),
}
# The rules' notes on a crash, which has its own place on the page.
_CRASH_NOTES = (Code.ORDER_OF_EVENTS, Code.LIKELY_CAUSE)


@dataclass(frozen=True)
class Sheet:
    """Small and picklable: it holds nothing of the flight but what the page shows."""

    name: str
    verdict: State
    headline: str
    html: str


def sheet_of(flight: Flight, result: Result) -> Sheet:
    """`result` should come from a judgement that kept its traces."""
    info = result.info
    safe = partial(public, identity=info.aircraft)
    name = public_name(result.file, info.aircraft)
    name += f", flight {result.flight}" if result.flight > 1 else ""
    findings = _worst(news_among(result.findings))
    crashes = story.crashes(result.findings, flight.events)
    headline = safe(story.headline(result, crashes))
    charts, not_drawn = flight_charts(flight, result)
    start_s, end_s = flight.start_s, max(flight.end_s, flight.start_s + 0.1)
    notes = [str(note) for note in result.remarks if not (crashes and note.code in _CRASH_NOTES)]
    explained = {f.suspect.accused: f for f in findings if "layers" in f.details}.values()
    html = render(
        "flight.html",
        public=safe,
        name=name,
        result=result,
        headline=headline,
        reasons=story.reasons(result),
        steps=story.steps(result, crashes),
        wants_a_profile=story.wants_a_profile(result),
        standings=story.standings(result),
        is_twisted=bool(twist_advice(result.suspects)),
        dissent=story.dissent(result),
        rotors=rotors_of(info.airframe) if info.airframe and info.airframe.motors else [],
        bars=bars_of(story.rotor_vibration(result)),
        spans=_visible(result.spans),
        seconds_in=_seconds_in(result.spans),
        crashes=crashes,
        plots=Plots(charts, (start_s, end_s), marks=_marks(findings)),
        findings=[(f, graph_of(f.details) if f in explained else None) for f in findings],
        notes=notes[:_MOST_SENTENCES],
        quality=[*info.quality[:_MOST_SENTENCES], *not_drawn],
        coverage=list(_coverage(flight)),
    )
    return Sheet(name, result.verdict, headline, html)


def _worst(findings: Sequence[Finding]) -> list[Finding]:
    kept = sorted(findings, key=lambda finding: -finding.state.rank)[:MOST_FINDINGS]
    return sorted(kept, key=lambda finding: finding.time_s)


def _marks(findings: Sequence[Finding]) -> list[float]:
    """The moments at which a method first raised a state, or accused another part."""
    firsts = {(f.method, f.state, f.code, f.suspect.parts): f.time_s for f in reversed(findings)}
    marks: list[float] = []
    for time_s in sorted(firsts.values()):
        if not marks or time_s - marks[-1] > _MARKS_APART_S:
            marks.append(time_s)
    return marks


def _visible(spans: Sequence[Span]) -> list[Span]:
    """A run of spans too short to see becomes one, of its worst state, so no alarm is lost."""
    cell_s = (spans[-1].end_s - spans[0].start_s) / _TIMELINE_CELLS
    shown = [spans[0]]
    for span in spans[1:]:
        last = shown[-1]
        if last.state is span.state or span.end_s - last.start_s < cell_s:
            worst = max(last.state, span.state, key=lambda state: state.rank)
            shown[-1] = Span(last.start_s, span.end_s, worst)
        else:
            shown.append(span)
    return shown


def _seconds_in(spans: Sequence[Span]) -> dict[State, float]:
    totals = {
        state: sum(span.end_s - span.start_s for span in spans if span.state is state)
        for state in State
    }
    return {state: total for state, total in totals.items() if total > 0}


def _coverage(flight: Flight) -> Iterator[tuple[str, float | None, float]]:
    """Each kind of signal's rate (None if the log lacks it), and the share that it covers."""
    for label, names in _GROUPS.items():
        signal = next((flight.signals[name] for name in names if name in flight.signals), None)
        if signal is not None and (rate_hz := signal.rate_hz):
            steps_s = np.diff(signal.time_s)
            covered_s = steps_s[steps_s < max(_GAP_S, 3 / rate_hz)].sum()
            yield label, rate_hz, covered_s / flight.duration_s
        elif names is not signals.ENERGY:
            yield label, None, 0.0
