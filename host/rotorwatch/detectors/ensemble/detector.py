"""From the networks' votes to findings."""

from collections.abc import Iterator, Sequence

import numpy as np

from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.anomaly.moments import Moments
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.ensemble.network import FIRST_MOTOR, NAME, Vote, Voter
from rotorwatch.detectors.signals.windows import Streak
from rotorwatch.finding import Finding, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import Chunk
from rotorwatch.statement import Code, Statement

# In nats: the winner has about 93% of the vote. Chosen on the real flights and our simulator.
MOST_ENTROPY = 0.27
_LEAST_OF_A_MEMBER = 0.5
# A majority raises no alarm, but is the networks' opinion where another method has raised one.
_MAJORITY, _GIVEN_UP = 0.6, 0.4
_HOLD = 3  # moments in a row


def is_sure(vote: Vote) -> bool:
    """Or else the networks abstain."""
    motor = int(vote.probabilities.argmax()) - 1
    is_agreed = motor < 0 or vote.by_member[:, FIRST_MOTOR + motor].min() > _LEAST_OF_A_MEMBER
    return bool(is_agreed and vote.entropy < MOST_ENTROPY)


class EnsembleDetector:
    """An alarm stands until the aircraft has landed."""

    slowest_test_s = None

    def __init__(
        self, source: ResidualDetector, voter: Voter, motors: Sequence[str], tracer: Tracer
    ) -> None:
        self._source, self._voter, self._motors, self._tracer = source, voter, motors, tracer
        self._lasting = Streak()
        self._said: tuple[Code, int] | None = None  # and of which motor

    def update(self, chunk: Chunk) -> list[Finding]:
        return [finding for moments in self._source.moments for finding in self._judge(moments)]

    def notes(self) -> list[Statement]:
        return []

    def _judge(self, moments: Moments) -> Iterator[Finding]:
        for at, time_s in enumerate(moments.time_s.tolist()):
            vote = self._voter.vote(moments, at) if moments.flying[at] else None
            chances = vote.probabilities[1:] if vote else np.zeros(len(self._motors))
            leans = chances[:, None] > _MAJORITY
            held = self._lasting(np.array((leans, leans & bool(vote and is_sure(vote))))) >= _HOLD
            code, motor = self._said or (None, 0)
            has_given_up = code is Code.NETWORKS_LEAN and vote and chances[motor] < _GIVEN_UP
            if not moments.flying[at]:
                self._voter.restart()
            if code and (has_given_up or not moments.flying[at]):
                self._said = None
                yield Finding(time_s, NAME, State.UNKNOWN)
            elif vote and code is not Code.NETWORKS_AGREE and held[1 if code else 0].any():
                new = Code.NETWORKS_AGREE if held[1].any() else Code.NETWORKS_LEAN
                self._said = new, int(chances.argmax())
                yield self._alarm(time_s, vote, *self._said)
            if vote:
                self._trace(time_s, vote)

    def _alarm(self, time_s: float, vote: Vote, code: Code, motor: int) -> Finding:
        name, probability = self._motors[motor], float(vote.probabilities[1 + motor])
        loss = None if vote.loss is None else float(vote.loss[:, motor].mean().clip(0, 1))
        details = {
            "probability": round(probability, 4),
            "entropy": round(vote.entropy, 4),
            "threshold": MOST_ENTROPY,
        }
        suspect = Suspect(name, kind=Kind.EFFICIENCY_LOSS, severity=loss)
        statement = code(motor=actuator_in_words(name))
        return Finding(time_s, NAME, State.FAULTY, statement, suspect, details)

    def _trace(self, time_s: float, vote: Vote) -> None:
        names = ("healthy", *self._motors, "entropy", "threshold")
        for name, value in zip(
            names, (*vote.probabilities, vote.entropy, MOST_ENTROPY), strict=True
        ):
            self._tracer.add(f"{NAME}.{name}", np.array([time_s]), np.array([value]))
