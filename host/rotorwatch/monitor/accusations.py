"""Keeps whom each method accuses in this flight, and since when."""

import math
from dataclasses import replace

from rotorwatch.detectors.signals.steadiness import RECOVERED_S
from rotorwatch.finding import Finding, Suspect


class Accusations:
    """A tumbling aircraft or a wreck drives sound motors to their limits, so only what showed
    before the upset names a motor."""

    def __init__(self) -> None:
        self._held: list[Finding] = []
        # A method that lists its suspects goes on listing those that it saw in an upset.
        self._barred: set[tuple[str, frozenset[str]]] = set()
        self._upset_s = self._cruising_s = math.inf
        self._crash_s = -math.inf

    def findings(self) -> list[Finding]:
        """One for each method and part: the latest word on it, at the time of the first."""
        return sorted(self._held, key=lambda finding: finding.time_s)

    def clear(self) -> None:
        self._held.clear()
        self._barred.clear()

    def cruising(self, time_s: float, *, is_on: bool) -> None:
        self._recover(time_s)
        self._cruising_s = time_s if is_on else math.inf

    def admit(self, finding: Finding) -> bool:
        """Whether this alarm is to be told."""
        self._recover(finding.time_s)
        if finding.crash:
            self._crash_s = finding.time_s
            self._upset_at(finding.crash.upset_s)
        method, named = finding.method, finding.suspects or (finding.suspect,)
        if finding.time_s > self._upset_s and not finding.crash:
            known = {part for held in self._held for part in held.suspect.parts}
            self._barred |= {(method, each.parts) for each in named if not each.parts <= known}
            if not finding.suspect.parts <= known:
                return False
        self._barred.discard((method, finding.suspect.parts))
        own = [held for held in self._held if held.method == method]
        fresh = [
            _accusation(finding, suspect, own)
            for suspect in named
            if suspect.parts and (method, suspect.parts) not in self._barred
        ]
        # A list replaces the method's last list; a single name only its last word on that part.
        outdated = [f for f in own if finding.suspects or f.suspect.parts & finding.suspect.parts]
        self._held = [held for held in self._held if held not in outdated] + fresh
        return True

    def _upset_at(self, upset_s: float) -> None:
        if upset_s < self._upset_s:
            self._upset_s = upset_s
            self._barred |= {(f.method, f.suspect.parts) for f in self._held if f.time_s > upset_s}
            self._held = [held for held in self._held if held.time_s <= upset_s]

    def _recover(self, time_s: float) -> None:
        if time_s - max(self._cruising_s, self._crash_s) >= RECOVERED_S:
            self._upset_s = math.inf


def _accusation(finding: Finding, suspect: Suspect, earlier: list[Finding]) -> Finding:
    alike = [held for held in earlier if suspect.parts <= held.suspect.parts]
    before = min(alike, key=lambda held: len(held.suspect.parts), default=finding)
    # A finding's evidence is of its news, and not of the rest of its list.
    source = finding if suspect.parts == finding.suspect.parts else before
    return replace(source, time_s=before.time_s, suspect=suspect, suspects=())
