"""Joins the detectors' accusations into one suspect."""

import math
from collections.abc import Iterable
from dataclasses import replace

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.signals.steadiness import RECOVERED_S
from rotorwatch.finding import Finding, Kind, Suspect
from rotorwatch.statement import Code

# These accuse whichever motor is asked for the most.
_BY_COMMAND_ALONE = frozenset(Code) - {
    Code.SUDDEN_RESIDUAL,
    Code.STEADY_RESIDUAL,
    Code.NETWORK_RESIDUAL,
}


class Accusations:
    """Each method's latest. A tumbling aircraft or a wreck drives sound motors to their limits,
    so only what showed before the upset names a motor."""

    def __init__(self) -> None:
        self._latest: dict[str, Finding] = {}
        self._since_s: dict[str, float] = {}  # when each method first accused that part
        self._upset_s = self._cruising_s = math.inf
        self._crash_s = -math.inf

    def findings(self) -> list[Finding]:
        return list(self._latest.values())

    def clear(self) -> None:
        self._latest.clear()

    def cruising(self, time_s: float, *, is_on: bool) -> None:
        self._recover(time_s)
        self._cruising_s = time_s if is_on else math.inf

    def admit(self, finding: Finding) -> bool:
        """Whether this alarm is to be told."""
        self._recover(finding.time_s)
        if finding.crash:
            self._crash_s, self._upset_s = finding.time_s, min(self._upset_s, finding.crash.upset_s)
            self._latest = {
                m: f for m, f in self._latest.items() if self._since_s[m] <= self._upset_s
            }
        method, accused = finding.method, {*finding.suspect.accused}
        if not accused:
            return True
        known = {name for each in self._latest.values() for name in each.suspect.accused}
        if finding.time_s > self._upset_s and not finding.crash and not accused <= known:
            return False
        if method not in self._latest or not accused <= {*self._latest[method].suspect.accused}:
            self._since_s[method] = min(finding.time_s, self._upset_s)
        self._latest[method] = finding
        return True

    def _recover(self, time_s: float) -> None:
        if time_s - max(self._cruising_s, self._crash_s) >= RECOVERED_S:
            self._upset_s = math.inf


def join_suspects(
    accusations: Iterable[Finding], airframe: Airframe | None
) -> tuple[Suspect | None, list[Finding]]:
    """The suspect, and the accusations that disagree about it, if any do."""
    findings = list(accusations)
    if not findings:
        return None, []
    stuck = {name for f in findings if f.suspect.kind is Kind.LOCK for name in f.suspect.accused}
    if stuck:
        # A motor that is stuck high drives a sound one to its limit.
        findings = [
            f for f in findings if f.code not in _BY_COMMAND_ALONE or stuck & {*f.suspect.accused}
        ]
    accused = [set(finding.suspect.accused) for finding in findings]
    agreed = sorted(set.intersection(*accused))
    if not agreed:
        return Suspect(candidates=tuple(sorted(set.union(*accused)))), findings
    best = max(findings, key=_how_well_sized).suspect
    if len(agreed) > 1:
        return replace(best, actuator=None, position=None, candidates=tuple(agreed)), []
    position = airframe.position_of(agreed[0]) if airframe else None
    return replace(best, actuator=agreed[0], position=position, candidates=()), []


def _how_well_sized(finding: Finding) -> tuple[bool, ...]:
    suspect = finding.suspect
    return (
        suspect.severity is not None,
        suspect.kind is not None,
        finding.code is Code.NETWORK_RESIDUAL,  # trained on sizes, which the others only infer
        finding.code not in _BY_COMMAND_ALONE,
        finding.crash is None,
    )
