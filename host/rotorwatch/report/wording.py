"""The words and signs that every view uses for a state."""

from collections.abc import Sequence

from rotorwatch.finding import Finding, State

ADVICE = {
    State.NORMAL: "Nothing to do.",
    State.FAULTY: "Fly home, and inspect the propellers and motors before the next flight.",
    State.FAILURE: "Land now, and do not fly again before an inspection.",
    State.UNKNOWN: "This is not a clean bill of health.",
}
# They differ in shape, so that a timeline reads without colour.
SIGNS = {
    State.UNKNOWN: "?",
    State.GROUND: "_",
    State.NORMAL: "=",
    State.FAULTY: "!",
    State.FAILURE: "#",
}


def news_among(findings: Sequence[Finding]) -> list[Finding]:
    """Without those that only size a fault anew: a view gives one figure, the suspect's."""
    latest: dict[str, Finding] = {}
    news = []
    for finding in findings:
        before, latest[finding.method] = latest.get(finding.method), finding
        same = before and (before.state, before.suspect.accused) == (
            finding.state,
            finding.suspect.accused,
        )
        if not (same and finding.suspect.severity is not None):
            news.append(finding)
    return news


def evidence_of(finding: Finding) -> str:
    names = finding.suspect.names()
    return f"{finding.evidence} ({names})" if names else finding.evidence


def printable(text: str) -> str:
    """Text from a log must not move the cursor or recolour a terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)
