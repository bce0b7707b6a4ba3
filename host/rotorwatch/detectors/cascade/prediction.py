"""The interface that every cascade model has: a prediction at one instant."""

from dataclasses import dataclass
from typing import Protocol

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.finding import Kind
from rotorwatch.flight import Chunk, Floats

NAME = "cascade"
KINDS = (Kind.EFFICIENCY_LOSS, Kind.FLUCTUATION, Kind.LOCK)


@dataclass(frozen=True)
class Prediction:
    motors: Floats  # the probability that each is at fault; the rest is that none is
    # Given the likeliest motor, for each of KINDS:
    kinds: Floats  # the probability
    severities: Floats
    severity_sds: Floats

    @property
    def motor(self) -> int:
        return int(self.motors.argmax())


class Classifier(Protocol):
    """Builds a model's inputs, and runs it."""

    @property
    def has_harmless_class(self) -> bool:
        """Without a class for loads, tethers and hands, a model takes them for faults."""

    def take(self, chunk: Chunk) -> None:
        """Each chunk in turn, for inputs that the thrust model lacks."""

    def predict(
        self, model: RotorModel, samples: Samples, known: tuple[KnownFault, ...] = ()
    ) -> Prediction | None:
        """At the last of the samples, with the `known` faults explained. None if it cannot tell."""
