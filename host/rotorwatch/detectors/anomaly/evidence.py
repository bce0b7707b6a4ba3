"""What the multirotor's and the plane's examiners give the detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rotorwatch.detectors.anomaly.graph import States
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.windows import Flags, ticks
from rotorwatch.finding import Suspect
from rotorwatch.flight import Floats
from rotorwatch.statement import Statement

_BRIEF_S = 0.45


@dataclass(frozen=True)
class Test:
    """Holds the residuals' mean over a window against a baseline. Lengths are in ticks.

    It alarms once `hits` of the last `span` ticks are past the threshold. One jolt or bad sample
    stays in the window for fewer ticks than that.
    """

    window: int
    hits: int
    span: int
    drift: int = 0  # the length of a moving baseline (DSPOT's); 0 holds against the profile
    gap: int = 0  # from that baseline's end to now

    @classmethod
    def at(
        cls, rate_hz: float, window_s: float, hold_s: float, drift_s: float = 0, gap_s: float = 0
    ) -> "Test":
        window = ticks(window_s, rate_hz)
        if not drift_s:
            return cls(window, ticks(hold_s, rate_hz), ticks(hold_s, rate_hz))
        hits = max(ticks(hold_s, rate_hz), window + 2)
        gap = max(ticks(gap_s, rate_hz), hits + window)
        return cls(window, hits, 2 * hits, ticks(drift_s, rate_hz), gap)

    def is_brief(self, rate_hz: float) -> bool:
        """Whether it alarms on so little that the outlier score must bear it out."""
        return self.drift > 0 and self.hits < _BRIEF_S * rate_hz

    @property
    def lead(self) -> int:
        """How long before its alarm a fault may have begun."""
        return max(self.gap, self.span) + self.window

    @property
    def reach(self) -> int:
        return max(self.window, self.gap + self.drift)


@dataclass(frozen=True)
class Evidence:
    scores: Floats  # (tests, ticks); 1 is the threshold
    judged: Flags
    record: Floats  # (rows, ticks) for `diagnose`; the residuals come first


@dataclass(frozen=True)
class Diagnosis:
    suspect: Suspect
    states: States
    directions: dict[str, int]  # of each accused actuator: -1 gives less than commanded
    caveat: Statement | None = None


class Examiner(Protocol):
    tests: Sequence[Test]
    slowest_test_s: float
    blind_reason: Statement  # why a tick in the air is not judged

    def examine(self, samples: Samples) -> Evidence: ...

    def is_novel(self, record: Floats) -> bool:
        """Whether the record's last moment is unlike all of the healthy flight."""

    def diagnose(self, record: Floats, test: Test, age: int) -> Diagnosis | None:
        """`record` ends `age` ticks after the alarm. None if it shows nothing to go by."""

    def notes(self) -> list[Statement]: ...
