"""What the model of a multirotor, or of a plane, gives the decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rotorwatch.detectors.anomaly.graph import States
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.moments import Level
from rotorwatch.detectors.anomaly.scales import Scale
from rotorwatch.detectors.signals.windows import Flags, Ticks
from rotorwatch.finding import Suspect
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement


@dataclass(frozen=True)
class Residuals:
    """The response less what the commands should have given, as (scales, axes, ticks)."""

    mean: Floats  # zero where a window cannot be used
    variance: Floats
    gaps: Mapping[Code, Flags]  # the ticks that cannot be judged, by reason; the first one counts
    record: Floats  # (rows, ticks), for `isolate` and `is_novel`
    calm: Floats | None = None  # each sudden window's weight in the noise estimate, 0 to 1
    level: Level | None = None

    @property
    def judged(self) -> Flags:
        """Whether finding nothing means anything."""
        return ~np.any(list(self.gaps.values()), axis=0)


@dataclass(frozen=True)
class Support:
    """How far the best fault beats other explanations, as twice the log likelihood ratio."""

    over_healthy: Floats
    over_harmless: Floats


@dataclass(frozen=True)
class Detection:
    scale: Scale
    mean: Floats  # of each axis, as it was raised
    variance: Floats


@dataclass(frozen=True)
class Isolation:
    suspects: tuple[Suspect, ...]
    states: States  # which way each response moved
    directions: dict[str, int] = field(default_factory=dict)  # -1 gives less than commanded
    caveat: Statement | None = None
    was_upset: bool = False


class Model(Protocol):
    """A residual generator and its hypotheses. It filters a stream, so it has state."""

    @property
    def scales(self) -> Sequence[Scale]: ...

    @property
    def thresholds(self) -> Floats:
        """For each scale, in standard deviations."""

    @property
    def slowest_test_s(self) -> float:
        """How long after take-off a clear fault that was there all along would have shown."""

    def measure(self, samples: Samples) -> Residuals: ...

    def explain(self, scale: int, mean: Floats, variance: Floats) -> Support:
        """For residuals in the shape (axes, ticks)."""

    def isolate(self, record: Floats, detection: Detection, age: int) -> Isolation | None:
        """`record` ends `age` ticks after the detection. None if it shows nothing to go by."""

    def change(self, mean: Floats, variance: Floats) -> Statement | None:
        """What to tell of a residual that lasts, but is no fault."""

    def is_novel(self, record: Floats, ends: Ticks) -> Flags:
        """Whether the window before each of these ticks are unlike all healthy flight."""


@dataclass(frozen=True)
class KnownFault:
    """A fault that has been sized, and is part of the model from its onset on."""

    suspect: Suspect
    onset_s: float  # infinite if it has passed
    was_upset: bool


# Makes a model that knows of these faults.
Design = Callable[[Sequence[KnownFault]], Model]
