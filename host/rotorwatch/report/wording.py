"""The words and signs that every view uses for a state."""

from collections.abc import Sequence

from rotorwatch.finding import Finding, Kind, State

# They differ in shape, so that a timeline reads without colour.
SIGNS = {
    State.UNKNOWN: "?",
    State.GROUND: "_",
    State.NORMAL: "=",
    State.FAULTY: "!",
    State.FAILURE: "#",
}


def distinct_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Drops findings that only update a fault's size, so that each suspect has one figure."""
    latest: dict[tuple[str, frozenset[str]], State] = {}
    news = []
    for finding in findings:
        about = (finding.method, finding.suspect.parts)
        if latest.get(about) is not finding.state or finding.suspect.severity is None:
            news.append(finding)
        latest[about] = finding.state
    return news


def evidence_of(finding: Finding) -> str:
    is_twist = finding.suspect.kind is Kind.YAW_IMBALANCE
    names = finding.suspect.names() or ("yaw imbalance" if is_twist else "")
    return f"{finding.evidence} ({names})" if names else finding.evidence


def printable(text: str) -> str:
    """Text from a log must not move the cursor or recolour a terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)
