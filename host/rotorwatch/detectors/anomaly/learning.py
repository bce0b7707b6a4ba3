"""With no profile, the flight's own fault-free beginning stands in for one."""

from collections.abc import Callable, Sequence

import numpy as np

from rotorwatch.detectors.anomaly.intake import Recent, Samples
from rotorwatch.detectors.anomaly.residuals import Design
from rotorwatch.detectors.signals.windows import Flags, ticks

_UNPROVEN_S = 8.0  # the newest flight may hold a fault that has yet to show


class Learner:
    """It fits anew after each of `refits_s` of fault-free flight, and then no more."""

    def __init__(
        self, fit: Callable[[Samples], Design | None], refits_s: Sequence[float], rate_hz: float
    ) -> None:
        self._fit, self._unproven = fit, ticks(_UNPROVEN_S, rate_hz)
        self._refits = [ticks(refit_s, rate_hz) for refit_s in refits_s]
        self._taught, self._count = Recent(self._refits[-1]), 0
        self.has_learnt = False

    def until_refit(self, proven: Flags) -> int:
        """How many of these ticks pass before the next fit is due."""
        if not self._refits:
            return len(proven)
        due = np.flatnonzero(proven)[self._refits[0] - self._count - 1 :]
        return int(due[0]) + 1 if len(due) else len(proven)

    def take(self, samples: Samples, proven: Flags) -> Design | None:
        """The new fit, if these ticks bring one. They must not go past `until_refit`."""
        if not (self._refits and proven.any()):
            return None
        self._taught.add(samples[np.flatnonzero(proven)])
        self._count += int(proven.sum())
        if self._count < self._refits[0]:
            return None
        design = self._fit(self._taught.samples()[: -min(self._unproven, self._refits.pop(0) // 4)])
        self.has_learnt |= design is not None
        if not self._refits:
            self.stop()
        return design

    def stop(self) -> None:
        self._refits, self._taught = [], Recent(1)
