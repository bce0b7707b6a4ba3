"""The events that a flight's plots mark, and the close-ups that its times link to."""

from collections.abc import Sequence

from rotorwatch.finding import Crash, Finding, Kind
from rotorwatch.report.html.charts import Chart, CloseUp, Marker
from rotorwatch.report.html.flight_charts import Title
from rotorwatch.statement import FROM_THE_ESCS, SHAKING, Code

_BEFORE_S, _AFTER_S = 5.0, 3.0
_LEAD_UP_S = 8.0  # earlier events of a crash are left out of its close-up
CRASH_LABELS: dict[Kind | None, str] = {Kind.LOSS_OF_CONTROL: "control lost", Kind.IMPACT: "impact"}


def marks_of(findings: Sequence[Finding]) -> list[Marker]:
    """One wherever a method first raised a state, or named another part."""
    firsts = {(f.method, f.state, f.code, _name(f)): f for f in reversed(findings)}
    return list(dict.fromkeys(Marker(f.time_s, _name(f)) for f in reversed(firsts.values())))


def _name(finding: Finding) -> str:
    if finding.code in SHAKING:
        return "vibration"
    return CRASH_LABELS.get(finding.suspect.kind) or finding.suspect.names() or finding.state


def close_ups_of(
    findings: Sequence[Finding], crashes: Sequence[tuple[Finding, Crash]], charts: Sequence[Chart]
) -> dict[float, CloseUp]:
    """Keyed by the time that links to each. Crashes come first, with their nearby events."""
    titles = [chart.title for chart in charts]
    close_ups: dict[float, CloseUp] = {}

    def add(time_s: float, first_s: float, last_s: float, *wanted: str) -> None:
        if title := next((title for title in (*wanted, *titles) if title in titles), None):
            close_ups.setdefault(time_s, CloseUp(time_s, first_s, last_s, title))

    for first, crash in crashes:
        times_s = [first.time_s, *(time_s for time_s, _ in crash.events)]
        for time_s in times_s:
            near_s = [each for each in times_s if -_LEAD_UP_S < each - time_s < _AFTER_S]
            add(time_s, min(near_s) - _AFTER_S, max(near_s) + _AFTER_S, Title.CRASH)
    for f in findings:
        add(f.time_s, f.time_s - _BEFORE_S, f.time_s + _AFTER_S, *_relevant_charts(f))
    return close_ups


def _relevant_charts(finding: Finding) -> tuple[str, ...]:
    """The charts that show what it found, the best first."""
    if finding.crash:
        return (Title.CRASH,)
    if finding.code in SHAKING or finding.code is Code.CLIPPING:
        return Title.VIBRATION, Title.SPECTROGRAM
    if finding.suspect.kind is Kind.IMBALANCE:
        return Title.ROTORS, Title.SPECTROGRAM
    if finding.code in FROM_THE_ESCS:
        return Title.SPEEDS, Title.COMMANDS
    return Title.COMMANDS, Title.SURFACES
