"""Isolation results: which parts each method has named in this flight, and since when."""

import math
from dataclasses import replace

from rotorwatch.detectors.signals.steadiness import RECOVERED_S
from rotorwatch.finding import Finding, Suspect


class Isolations:
    """Only findings from before an upset may name a motor, since a tumble or a wreck saturates
    healthy motors.
    """

    def __init__(self) -> None:
        self._held: list[Finding] = []
        # Parts first named during an upset. They are remembered since a method repeats its list.
        self._suppressed: set[tuple[str, frozenset[str]]] = set()
        self._upset_s = self._cruising_s = math.inf
        self._crash_s = -math.inf

    def findings(self) -> list[Finding]:
        """One for each method and part: the latest finding, with the time of the first."""
        return sorted(self._held, key=lambda finding: finding.time_s)

    def clear(self) -> None:
        self._held.clear()
        self._suppressed.clear()

    def cruising(self, time_s: float, *, is_on: bool) -> None:
        self._recover(time_s)
        self._cruising_s = time_s if is_on else math.inf

    def admit(self, finding: Finding) -> bool:
        """Records the alarm, and returns whether to report it."""
        self._recover(finding.time_s)
        if finding.crash:
            self._crash_s = finding.time_s
            self._upset_at(finding.crash.upset_s)
        method, named = finding.method, finding.suspects or (finding.suspect,)
        if finding.time_s > self._upset_s and not finding.crash:
            known = {part for held in self._held for part in held.suspect.parts}
            self._suppressed |= {(method, each.parts) for each in named if not each.parts <= known}
            if not finding.suspect.parts <= known:
                return False
        self._suppressed.discard((method, finding.suspect.parts))
        own = [held for held in self._held if held.method == method]
        fresh = [
            _isolation(finding, suspect, own)
            for suspect in named
            if suspect.parts and (method, suspect.parts) not in self._suppressed
        ]
        # A list replaces the method's last list; a single suspect only its entry for that part.
        outdated = [f for f in own if finding.suspects or f.suspect.parts & finding.suspect.parts]
        self._held = [held for held in self._held if held not in outdated] + fresh
        return True

    def _upset_at(self, upset_s: float) -> None:
        if upset_s < self._upset_s:
            self._upset_s = upset_s
            self._suppressed |= {
                (f.method, f.suspect.parts) for f in self._held if f.time_s > upset_s
            }
            self._held = [held for held in self._held if held.time_s <= upset_s]

    def _recover(self, time_s: float) -> None:
        if time_s - max(self._cruising_s, self._crash_s) >= RECOVERED_S:
            self._upset_s = math.inf


def _isolation(finding: Finding, suspect: Suspect, earlier: list[Finding]) -> Finding:
    alike = [held for held in earlier if suspect.parts <= held.suspect.parts]
    before = min(alike, key=lambda held: len(held.suspect.parts), default=finding)
    # A finding's statement is about its main suspect, not about the rest of its list.
    source = finding if suspect.parts == finding.suspect.parts else before
    return replace(source, time_s=before.time_s, suspect=suspect, suspects=())
