"""What changed without being a fault: it is told in a note, and never alarms."""

import numpy as np

from rotorwatch.detectors.anomaly.residuals import ResidualModel, Residuals
from rotorwatch.detectors.signals.windows import Streak, ticks
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_NOTEWORTHY = 0.75  # of the threshold
_LASTING_S = 4.0
_LOOK_EVERY_S = 0.5


class ChangeNotes:
    def __init__(self, rate_hz: float) -> None:
        self._lasting, self._step = ticks(_LASTING_S, rate_hz), ticks(_LOOK_EVERY_S, rate_hz)
        self._changed, self._novel = Streak(), Streak()
        self.said: dict[Code, Statement] = {}

    def update(
        self,
        model: ResidualModel,
        residuals: Residuals,
        record: Floats,
        time_s: Floats,
        first_tick: int,
    ) -> None:
        """For the residuals' first ticks, at `time_s`. The record ends with the residuals."""
        at = np.arange(-first_tick % self._step, len(time_s), self._step)
        if not len(at):
            return
        looks = self._lasting // self._step
        scale = max(
            index for index, scale in enumerate(model.scales) if scale.steady and not scale.own
        )
        mean, variance = residuals.mean[scale][:, at], residuals.variance[scale][:, at]
        changed = (mean**2 / variance).sum(axis=0) > (_NOTEWORTHY * model.thresholds[scale]) ** 2
        for look in np.flatnonzero(self._changed(changed) == looks):
            if statement := model.change(mean[:, look], variance[:, look]):
                self.said.setdefault(statement.code, statement)
        novel = model.is_novel(record, record.shape[1] - len(residuals.judged) + at)
        for look in np.flatnonzero(self._novel(novel & residuals.judged[at]) == looks):
            since_s = float(time_s[at[look]]) - _LASTING_S
            self.said.setdefault(Code.UNEXPLAINED, Code.UNEXPLAINED(since_s=since_s))
