"""A report's text: the headline, its reasons, and the order of events in a crash."""

from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.finding import (
    Cause,
    Crash,
    Finding,
    Kind,
    State,
    Suspect,
    describe_all,
)
from rotorwatch.flight import Event
from rotorwatch.monitor.conclusion import decisive
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.html.markers import CRASH_LABELS
from rotorwatch.report.wording import evidence_of
from rotorwatch.statement import SHAKING, Code

WORST_FIRST = (State.FAILURE, State.FAULTY, State.UNKNOWN, State.NORMAL)
_AFTERMATH_S = 10.0
_MAX_LATER_ERRORS = 5
_MAX_CRASHES = 5
_HEADLINES: dict[Code | None, str] = {
    Code.CLIPPING: "the accelerometer clips",
    Code.NEVER_FLEW: "it never left the ground",
    Code.QUIETER_THAN_PROFILE: "far smoother than its profile",
    Code.OTHER_AIRFRAME: "it could not be judged",
    Code.ENDS_IN_A_FALL: "the recording ends in a fall",
    Code.ENDS_IN_A_TUMBLE: "the recording ends in a tumble",
}


def crashes(findings: Sequence[Finding], events: Sequence[Event]) -> list[tuple[Finding, Crash]]:
    """Each crash's first finding, and the account in its last, which is the fullest."""
    firsts = {f.crash.upset_s: f for f in reversed(findings) if f.crash}
    fullest = {f.crash.upset_s: (f.time_s, f.crash) for f in findings if f.crash}
    shown = []
    for last_s, crash in list(fullest.values())[:_MAX_CRASHES]:
        errors: dict[str, float] = {}
        for event in events:
            if event.kind == "error" and 0 < event.time_s - last_s < _AFTERMATH_S:
                errors.setdefault(event.text, event.time_s)
        later = [(t, Code.AUTOPILOT_EVENT(kind="error", text=text)) for text, t in errors.items()]
        whole = replace(crash, events=(*crash.events, *later[:_MAX_LATER_ERRORS]))
        shown.append((firsts[crash.upset_s], whole))
    return shown


def dissent(result: Result) -> list[Finding]:
    return join_suspects(result.isolations, None)[1]


def standings(result: Result) -> dict[str, str]:
    """Whether each named part is a `suspect`, or only a `candidate` in a tie."""
    candidates = {name: "candidate" for each in result.suspects for name in each.candidates}
    return candidates | {each.actuator: "suspect" for each in result.suspects if each.actuator}


def headline(result: Result, shown: Sequence[tuple[Finding, Crash]]) -> str:
    kinds = {finding.suspect.kind for finding in result.findings}
    crash_label = ", then ".join(words for kind, words in CRASH_LABELS.items() if kind in kinds)
    if result.suspects:
        named = describe_all(result.suspects)
        is_included = any(suspect.kind in CRASH_LABELS for suspect in result.suspects)
        return f"{named}; {crash_label}" if crash_label and not is_included else named
    if crash_label:
        cause = shown[0][1].cause if shown else Cause.CANNOT_TELL
        return (
            crash_label if cause is Cause.CANNOT_TELL else f"{crash_label}; likely cause: {cause}"
        )
    if result.findings:
        code = decisive(result.findings).code
        return "strong vibration" if code in SHAKING else _HEADLINES.get(code, "a propulsion fault")
    if result.verdict is State.NORMAL:
        return "it flew as on its healthy flights"
    return _HEADLINES.get(result.conclusion.code, "nothing found, but not proven healthy")


def reasons(result: Result) -> list[str]:
    """For the verdict and for the suspect, without what the page says in a place of its own."""
    if result.conclusion.code is Code.NO_PROFILE:
        return [f"Nothing found, but {result.conclusion.values['lack']}."]
    if not result.findings:
        return [result.reason]
    shown = [decisive(result.findings)]
    for suspect in result.suspects:
        if not suspect.parts & shown[0].suspect.parts:
            shown += [f for f in result.isolations if f.suspect.parts & suspect.parts][:1]
    shown = [finding for finding in shown if not finding.crash]
    shown.sort(key=lambda finding: finding.time_s)
    several = len(result.suspects) > 1
    return [f"At {f.time_s:.1f} s: {evidence_of(f) if several else f.evidence}" for f in shown]


def sort_key(result: Result) -> tuple[float, ...]:
    """A sort key: the verdict, a crash, the thrust lost, the vibration, the flagged rows."""
    numbers = [finding.statement.numbers for finding in result.findings if finding.statement]
    ratios = [each.get("times_healthy", 0.0) for each in numbers]
    ratios += [s.severity or 0.0 for s in result.suspects if s.kind is Kind.IMBALANCE]
    return (
        -WORST_FIRST.index(result.verdict),
        any(finding.crash for finding in result.findings),
        max(map(_thrust_lost, result.suspects), default=0.0),
        max(ratios, default=0.0),
        sum(row.standing.stands_out for row in result.inspection.rows),
    )


def _thrust_lost(suspect: Suspect) -> float:
    if suspect.kind in (Kind.LOCK, Kind.LOOSE, Kind.DESYNC):
        return 1.0
    is_share = suspect.kind in (Kind.EFFICIENCY_LOSS, Kind.FLUCTUATION)
    return (suspect.severity or 0.0) if is_share else 0.0
