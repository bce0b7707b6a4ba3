"""What the model hands on to the networks, once a second."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.signals.windows import Flags, Ticks
from rotorwatch.flight import Floats

MOMENT_S = 1.0


@dataclass(frozen=True)
class Level:
    """A multirotor's steady residual against its profile, known faults included.

    Each is (axes, ticks) or (ticks,), but for the last two, which are the profile's.
    """

    mean: Floats
    variance: Floats  # from the present gusts, manoeuvres and airflow
    weight: Floats  # from 0, where it cannot be used, to 1 in a calm
    day_variance: Floats  # of each axis: how healthy days differ
    hover_commands: Floats

    def at(self, ticks: Ticks) -> "Level":
        mean, variance, weight = (
            rows[..., ticks] for rows in (self.mean, self.variance, self.weight)
        )
        return Level(mean, variance, weight, self.day_variance, self.hover_commands)


@dataclass(frozen=True)
class Moments:
    time_s: Floats
    flying: Flags
    level: Level
    pieces: Sequence[Samples]  # from some seconds before the first of them

    @cached_property
    def samples(self) -> Samples:
        return Samples.join(self.pieces)
