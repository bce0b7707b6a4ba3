"""One flight judged against one profile, with the ensemble and without."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from unittest.mock import patch

from rotorwatch.detectors import anomaly, ensemble
from rotorwatch.detectors.ensemble import network
from rotorwatch.finding import Finding
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile
from tools.bench import Figures

BOTH = Options(methods=(anomaly, ensemble))


def profile_of(healthy: Sequence[Flight]) -> Profile:
    return calibrate(healthy, BOTH, accept_rougher=True).profile


@dataclass(frozen=True)
class Trial:
    flight: Flight
    profile: Profile
    damaged: tuple[str, ...] = ()  # motors
    after_s: float = 0.0  # alarms count from here

    @cached_property
    def findings(self) -> list[Finding]:
        findings = judge(self.flight, self.profile, BOTH).findings
        return [finding for finding in findings if finding.time_s >= self.after_s]

    def outcome(self, *methods: str) -> str | None:
        """Whether these methods named damaged motors alone, if they found anything."""
        found = [finding for finding in self.findings if finding.method in methods]
        named = {motor for finding in found for motor in finding.suspect.actuators}
        return ("named" if named and named <= {*self.damaged} else "wrong") if found else None


def score_case(trials: Sequence[Trial]) -> Figures:
    row: Figures = {}
    names = {"ensemble": (ensemble.NAME,), "without it": (anomaly.NAME,)}
    for who, methods in {**names, "with it": (anomaly.NAME, ensemble.NAME)}.items():
        outcomes = [trial.outcome(*methods) for trial in trials]
        row |= {f"{who}: {o}": (outcomes.count(o), len(trials)) for o in ("named", "wrong")}
    return row


def by_one_member(member: int, trials: Sequence[Trial]) -> list[str | None]:
    """The ensemble's outcomes, had it this member alone."""
    whole = network.Vote

    def one(by_member, loss):  # type: ignore[no-untyped-def]
        return whole(by_member[[member]], loss[[member]])

    with patch.object(network, "Vote", one):
        return [replace(trial).outcome(ensemble.NAME) for trial in trials]
