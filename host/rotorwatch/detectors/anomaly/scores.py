"""How near the decision is to an alarm, ten times a second, with the flight that led there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import Model
from rotorwatch.detectors.signals.windows import Flags, Ticks
from rotorwatch.flight import Floats

SCORE_HZ = 10.0


@dataclass(frozen=True)
class Scores:
    ticks: Ticks  # of the last piece
    of_threshold: Floats  # (scales, ticks): the evidence for the best fault, where 1 is an alarm's
    lead: Floats  # its margin over the harmless causes; zero where the evidence is slight
    model: Model
    pieces: Sequence[Samples]  # from 20 s before the first of them

    @property
    def time_s(self) -> Floats:
        return self.pieces[-1].time_s[self.ticks]

    @property
    def flying(self) -> Flags:
        return self.pieces[-1].flown[self.ticks] > 0

    def until(self, at: int, most_ticks: int) -> Samples:
        stop = len(self._samples) - len(self.pieces[-1]) + int(self.ticks[at]) + 1
        return self._samples[max(stop - most_ticks, 0) : stop]

    @cached_property
    def _samples(self) -> Samples:
        return Samples.join(self.pieces)
