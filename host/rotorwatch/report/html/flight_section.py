"""One flight's part of a report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rotorwatch import flight as signals
from rotorwatch.detectors.orders.traces import reported_ratios
from rotorwatch.finding import Finding, Kind, State
from rotorwatch.flight import Flight
from rotorwatch.inspection import Standing
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html import narrative
from rotorwatch.report.html.charts import Plots
from rotorwatch.report.html.drawings import bars_of, graph_of, rotors_of
from rotorwatch.report.html.flight_charts import flight_charts
from rotorwatch.report.html.markers import close_ups_of, marks_of
from rotorwatch.report.html.page import render
from rotorwatch.report.html.privacy import public
from rotorwatch.report.wording import distinct_findings
from rotorwatch.statement import Code

MAX_FINDINGS = 60
PLOTS = "<!-- plots -->"
_NO_ROOM = (
    '<section class="card" id="@plots"><h2>Plots</h2><p>Worse flights took the room for plots. '
    "Check this file alone to see its own.</p></section>"
)
_MAX_SENTENCES = 40
_TIMELINE_CELLS = 1500
_ROW_ORDER = {Standing.BAD: -2, Standing.WATCH: -1}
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
class FlightSection:
    """Small and picklable: it holds nothing of the flight but what the page shows."""

    file: str
    flight: int
    identity: str | None  # to be hidden in the file's name
    start: datetime | None
    verdict: State
    headline: str
    sort_key: tuple[float, ...]
    html: str
    plots: str  # their place in `html` is PLOTS
    lost_plots: bool = False  # for want of room

    def as_page(self, page_id: str) -> str:
        """Escaped text holds no quote or tag, so a log's text cannot forge a placeholder."""
        html = self.html.replace(PLOTS, _NO_ROOM if self.lost_plots else self.plots)
        if self.lost_plots:
            html = re.sub(r'href="#@at-\d+"', 'href="#@plots"', html)
        return html.replace('id="@', f'id="{page_id}-').replace('href="#@', f'href="#{page_id}-')


def flight_section_of(flight: Flight, result: Result) -> FlightSection:
    """`result` must have been made with its traces kept."""
    info = result.info

    def safe(text: str) -> str:
        return public(text, info.aircraft)

    findings = _worst(distinct_findings(result.findings))
    crashes = narrative.crashes(result.findings, flight.events)
    headline = safe(narrative.headline(result, crashes))
    charts, not_drawn = flight_charts(flight, result)
    start_s, end_s = flight.start_s, max(flight.end_s, flight.start_s + 0.1)
    close_ups = close_ups_of(findings, crashes, charts)
    plots = Plots(charts, (start_s, end_s), marks_of(findings), list(close_ups.values()))
    crash_notes = {str(note) for note in result.remarks if crashes and note.code in _CRASH_NOTES}
    notes = [note for note in result.inspection.notes if note not in crash_notes]
    explained = {f.suspect.actuators: f for f in findings if "layers" in f.details}.values()
    timeline = {"plots": plots, "spans": _visible(result.spans)}
    html = render(
        "flight.html",
        **timeline,
        public=safe,
        result=result,
        headline=headline,
        reasons=narrative.reasons(result),
        rows=sorted(result.inspection.rows, key=lambda row: _ROW_ORDER.get(row.standing, 0)),
        standings=narrative.standings(result),
        is_twisted=any(suspect.kind is Kind.YAW_IMBALANCE for suspect in result.suspects),
        dissent=narrative.dissent(result),
        rotors=rotors_of(info.airframe) if info.airframe and info.airframe.motors else [],
        bars=bars_of(reported_ratios(result.traces, result.findings)),
        seconds_in=_seconds_in(result.spans),
        crashes=crashes,
        linked=list(close_ups),
        plots_place=PLOTS,
        findings=[(f, graph_of(f.details) if f in explained else None) for f in findings],
        notes=notes[:_MAX_SENTENCES],
        quality=[*info.quality[:_MAX_SENTENCES], *not_drawn],
        coverage=list(_coverage(flight)),
    )
    return FlightSection(
        file=result.file,
        flight=result.flight,
        identity=info.aircraft,
        start=result.start_utc,
        verdict=result.verdict,
        headline=headline,
        sort_key=narrative.sort_key(result),
        html=html,
        plots=render("flight_plots.html", **timeline),
    )


def _worst(findings: Sequence[Finding]) -> list[Finding]:
    kept = sorted(findings, key=lambda finding: -finding.state.rank)[:MAX_FINDINGS]
    return sorted(kept, key=lambda finding: finding.time_s)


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
