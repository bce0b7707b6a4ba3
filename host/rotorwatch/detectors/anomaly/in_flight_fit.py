"""With no profile, the flight's own fault-free beginning stands in for one."""

from collections.abc import Callable, Sequence

import numpy as np

from rotorwatch.detectors.anomaly.intake import SampleBuffer, Samples
from rotorwatch.detectors.anomaly.residuals import ModelFactory
from rotorwatch.detectors.signals.windows import Flags, ticks

_UNPROVEN_S = 8.0  # the newest flight may hold a fault that has yet to show


class InFlightFit:
    """It fits anew after each of `refits_s` of fault-free flight, and then no more."""

    def __init__(
        self,
        fit: Callable[[Samples], ModelFactory | None],
        refits_s: Sequence[float],
        rate_hz: float,
    ) -> None:
        self._fit, self._unproven = fit, ticks(_UNPROVEN_S, rate_hz)
        self._refits = [ticks(refit_s, rate_hz) for refit_s in refits_s]
        self._training, self._count = SampleBuffer(self._refits[-1]), 0
        self.has_learnt = False

    def until_refit(self, fault_free: Flags) -> int:
        """How many of these ticks pass before the next fit is due."""
        if not self._refits:
            return len(fault_free)
        due = np.flatnonzero(fault_free)[self._refits[0] - self._count - 1 :]
        return int(due[0]) + 1 if len(due) else len(fault_free)

    def take(self, samples: Samples, fault_free: Flags) -> ModelFactory | None:
        """The new fit, if these ticks bring one. They must not go past `until_refit`."""
        if not (self._refits and fault_free.any()):
            return None
        self._training.add(samples[np.flatnonzero(fault_free)])
        self._count += int(fault_free.sum())
        if self._count < self._refits[0]:
            return None
        design = self._fit(
            self._training.samples()[: -min(self._unproven, self._refits.pop(0) // 4)]
        )
        self.has_learnt |= design is not None
        if not self._refits:
            self.stop()
        return design

    def stop(self) -> None:
        self._refits, self._training = [], SampleBuffer(1)
