"""A lasting change from the flight's own first steady stretch, and motors that run unevenly."""

import math
from collections import deque
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.rules.seconds import Second
from rotorwatch.detectors.rules.trigger import Rule, Trigger
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_BASELINE_S = 8
_LASTING_S = 5
_RISE_FACTOR = 2.5  # healthy flights vary by up to 1.7 times, and a chipped tip gives 3 to 5
_MIN_RMS_MS2 = 2.0
# How far a second's operating point may lie from the baseline's, to be compared with it.
_ALIKE_COLLECTIVE_SHARE, _ALIKE_DRAG_G, _ALIKE_SPEED_MS = 0.2, 0.12, 4.0
_UNEVEN_SHARE = 0.15  # of the mean command
_UNEVEN_COMMAND = 0.04


class _BaselineAndLatest:
    """The first steady seconds, and the latest ones at the same operating point."""

    def __init__(self) -> None:
        self.baseline: list[Second] = []
        self.latest: deque[Second] = deque(maxlen=_LASTING_S)
        self._collective = self._speed_ms = math.nan
        self._drag_g = (math.nan, math.nan)

    def add(self, second: Second) -> bool:
        """Whether there is something new to compare."""
        if len(self.baseline) < _BASELINE_S:
            if not second.steady:
                return False
            self.baseline.append(second)
            self._collective = fmean(s.collective for s in self.baseline)
            self._drag_g = (
                fmean(s.drag_forward_g for s in self.baseline),
                fmean(s.drag_right_g for s in self.baseline),
            )
            self._speed_ms = fmean(s.speed_ms for s in self.baseline)
            return False
        if (
            not second.steady
            or abs(second.collective - self._collective)
            > _ALIKE_COLLECTIVE_SHARE * self._collective
            or math.dist((second.drag_forward_g, second.drag_right_g), self._drag_g) > _ALIKE_DRAG_G
            or abs(second.speed_ms - self._speed_ms) > _ALIKE_SPEED_MS
        ):
            return False
        self.latest.append(second)
        return len(self.latest) == _LASTING_S

    @property
    def span(self) -> dict[str, float]:
        return {"from_s": self.baseline[0].time_s - 1, "to_s": self.baseline[-1].time_s}


class VibrationRise:
    def __init__(self) -> None:
        self._compared = _BaselineAndLatest()

    def add(self, second: Second) -> Iterator[Trigger]:
        # With the IMU alone, motors idling on the ground can pass for flight, but do not sway.
        flying = second.collective > 0 or (second.sway_rads > 0.015 and second.shake_ms2 > 0.5)
        learnt = len(self._compared.baseline) == _BASELINE_S
        if not ((flying or learnt) and second.shake_ms2 > 0 and self._compared.add(second)):
            return
        before_ms2 = fmean(s.shake_ms2 for s in self._compared.baseline)
        levels_ms2 = [s.shake_ms2 for s in self._compared.latest]
        if min(levels_ms2) > max(_RISE_FACTOR * before_ms2, _MIN_RMS_MS2):
            times = fmean(levels_ms2) / before_ms2
            evidence = Code.ROUGHER(times_before=times, **self._compared.span)
            yield Trigger(second.tick, Rule.ROUGHER, evidence)


def are_uneven(commands: Floats) -> bool:
    return bool(np.ptp(commands) >= max(_UNEVEN_SHARE * commands.mean(), _UNEVEN_COMMAND))


class UnevenCommands:
    def __init__(self, names: list[str], airframe: Airframe | None) -> None:
        self._names = names
        self._airframe = airframe
        self._sums = np.zeros(len(names))
        self._seconds = 0

    def add(self, second: Second) -> None:
        if second.steady and second.collective > 0:
            self._sums += second.motors
            self._seconds += 1

    def notes(self) -> Iterator[Statement]:
        if self._seconds < _LASTING_S or not are_uneven(self._sums / self._seconds):
            return
        low, high = np.argsort(self._sums)[[0, -1]]
        lowest, highest = self._sums[[low, high]] / self._seconds
        yield Code.UNEVEN(
            high=self._describe(high), highest=highest, low=self._describe(low), lowest=lowest
        )

    def _describe(self, motor: int) -> str:
        name = self._names[motor]
        position = self._airframe.position_of(name) if self._airframe else None
        return actuator_in_words(name) + (f" ({position})" if position else "")
