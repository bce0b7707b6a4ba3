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

# In nats: the top class then has about 93%. Chosen on the real flights and our simulator.
MAX_ENTROPY_NATS = 0.27
_MIN_MEMBER_PROBABILITY = 0.5
# A majority raises no alarm by itself, but is reported once the thrust test has. The second value
# clears it (hysteresis).
_MAJORITY, _CLEARED = 0.6, 0.4
_HOLD_MOMENTS = 3  # moments in a row


def is_confident(vote: Vote) -> bool:
    """Whether the entropy is low and every member agrees. Otherwise the ensemble abstains."""
    motor = int(vote.probabilities.argmax()) - 1
    is_agreed = motor < 0 or vote.by_member[:, FIRST_MOTOR + motor].min() > _MIN_MEMBER_PROBABILITY
    return bool(is_agreed and vote.entropy < MAX_ENTROPY_NATS)


class EnsembleDetector:
    """An alarm is latched until the aircraft has landed."""

    slowest_test_s = None

    def __init__(
        self, source: ResidualDetector, voter: Voter, motors: Sequence[str], tracer: Tracer
    ) -> None:
        self._source, self._voter, self._motors, self._tracer = source, voter, motors, tracer
        self._streak = Streak()
        self._reported: tuple[Code, int] | None = None  # and of which motor

    def update(self, chunk: Chunk) -> list[Finding]:
        return [finding for moments in self._source.moments for finding in self._decide(moments)]

    def notes(self) -> list[Statement]:
        return []

    def _decide(self, moments: Moments) -> Iterator[Finding]:
        for at, time_s in enumerate(moments.time_s.tolist()):
            vote = self._voter.vote(moments, at) if moments.flying[at] else None
            probabilities = vote.probabilities[1:] if vote else np.zeros(len(self._motors))
            has_majority = probabilities[:, None] > _MAJORITY
            held = (
                self._streak(
                    np.array((has_majority, has_majority & bool(vote and is_confident(vote))))
                )
                >= _HOLD_MOMENTS
            )
            code, motor = self._reported or (None, 0)
            is_cleared = code is Code.NETWORKS_LEAN and vote and probabilities[motor] < _CLEARED
            if not moments.flying[at]:
                self._voter.restart()
            if code and (is_cleared or not moments.flying[at]):
                self._reported = None
                yield Finding(time_s, NAME, State.UNKNOWN)
            elif vote and code is not Code.NETWORKS_AGREE and held[1 if code else 0].any():
                new = Code.NETWORKS_AGREE if held[1].any() else Code.NETWORKS_LEAN
                self._reported = new, int(probabilities.argmax())
                yield self._alarm(time_s, vote, *self._reported)
            if vote:
                self._trace(time_s, vote)

    def _alarm(self, time_s: float, vote: Vote, code: Code, motor: int) -> Finding:
        name, probability = self._motors[motor], float(vote.probabilities[1 + motor])
        loss = None if vote.loss is None else float(vote.loss[:, motor].mean().clip(0, 1))
        details = {
            "probability": round(probability, 4),
            "entropy": round(vote.entropy, 4),
            "threshold": MAX_ENTROPY_NATS,
        }
        suspect = Suspect(name, kind=Kind.EFFICIENCY_LOSS, severity=loss)
        statement = code(motor=actuator_in_words(name))
        return Finding(time_s, NAME, State.FAULTY, statement, suspect, details)

    def _trace(self, time_s: float, vote: Vote) -> None:
        names = ("healthy", *self._motors, "entropy", "threshold")
        for name, value in zip(
            names, (*vote.probabilities, vote.entropy, MAX_ENTROPY_NATS), strict=True
        ):
            self._tracer.add(f"{NAME}.{name}", np.array([time_s]), np.array([value]))
