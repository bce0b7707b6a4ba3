"""A lasting change from the flight's own first steady stretch, and motors that run unevenly."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.rules.seconds import Second
from rotorwatch.detectors.rules.sign import Rule, Sign
from rotorwatch.detectors.signals.steadiness import STEADY_RADS
from rotorwatch.finding import Kind, Suspect, actuator_in_words
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_BASELINE_S = 8
_LASTING_S = 5
_ROUGHER = 2.5  # healthy flights vary by up to 1.7 times, and a chipped tip gives 3 to 5
_FELT_MS2 = 2.0
_WEAKER = 0.14  # of the command, or about a fifth of the thrust
_WIND_LOAD_PER_G = 0.5  # drag acts off the centre of mass, and loads the motors on one side
_PATTERN_MATCH = 0.95
_UNEVEN = 0.15  # of the mean command
_UNEVEN_COMMAND = 0.04


@dataclass(frozen=True)
class _Alike:
    """How far from the baseline's a second may be flown and still be compared with it."""

    drive_share: float
    drag_g: float
    speed_ms: float
    spin_rads: float = 0.0  # up to which a second counts though it spins too fast to be steady

    def spins(self, second: Second) -> bool:
        return STEADY_RADS < second.spin_rads < self.spin_rads


class _Stretch:
    """Gathers the first steady seconds, then the latest ones that are flown like them."""

    def __init__(self, alike: _Alike) -> None:
        self._alike = alike
        self.baseline: list[Second] = []
        self.latest: deque[Second] = deque(maxlen=_LASTING_S)
        self._drive = self._speed_ms = math.nan
        self._drag_g = (math.nan, math.nan)

    def add(self, second: Second) -> bool:
        """Whether there is something new to compare."""
        if len(self.baseline) < _BASELINE_S:
            if not second.steady:
                return False
            self.baseline.append(second)
            self._drive = fmean(s.drive for s in self.baseline)
            self._drag_g = (
                fmean(s.drag_forward_g for s in self.baseline),
                fmean(s.drag_right_g for s in self.baseline),
            )
            self._speed_ms = fmean(s.speed_ms for s in self.baseline)
            return False
        if (
            not (second.steady or self._alike.spins(second))
            or abs(second.drive - self._drive) > self._alike.drive_share * self._drive
            or self.drag_change_g(second) > self._alike.drag_g
            or abs(second.speed_ms - self._speed_ms) > self._alike.speed_ms
        ):
            return False
        self.latest.append(second)
        return len(self.latest) == _LASTING_S

    def drag_change_g(self, second: Second) -> float:
        return math.dist((second.drag_forward_g, second.drag_right_g), self._drag_g)

    @property
    def span(self) -> dict[str, float]:
        return {"from_s": self.baseline[0].time_s - 1, "to_s": self.baseline[-1].time_s}


class Rougher:
    def __init__(self) -> None:
        self._stretch = _Stretch(_Alike(drive_share=0.2, drag_g=0.12, speed_ms=4.0))

    def add(self, second: Second) -> Iterator[Sign]:
        # With the IMU alone, motors idling on the ground can pass for flight, but do not sway.
        flying = second.drive > 0 or (second.sway_rads > 0.015 and second.shake_ms2 > 0.5)
        learnt = len(self._stretch.baseline) == _BASELINE_S
        if not ((flying or learnt) and second.shake_ms2 > 0 and self._stretch.add(second)):
            return
        before_ms2 = fmean(s.shake_ms2 for s in self._stretch.baseline)
        levels_ms2 = [s.shake_ms2 for s in self._stretch.latest]
        if min(levels_ms2) > max(_ROUGHER * before_ms2, _FELT_MS2):
            times = fmean(levels_ms2) / before_ms2
            evidence = Code.ROUGHER(times_before=times, **self._stretch.span)
            yield Sign(second.tick, Rule.ROUGHER, evidence)


class Weaker:
    """Wind and a shifted load tip the balance too, but only a weak motor has this pattern."""

    def __init__(self, names: list[str], airframe: Airframe | None) -> None:
        self._names = names
        # A hexa that has lost a motor flies on, working harder and turning about its axis.
        self._stretch = _Stretch(_Alike(drive_share=0.35, drag_g=0.5, speed_ms=10.0, spin_rads=4.0))
        self._patterns = _patterns(len(names), airframe)
        self._before: Floats | None = None

    def add(self, second: Second) -> Iterator[Sign]:
        # Commands alone cannot tell a weak motor from flight at an angle to the wind.
        if self._patterns is None or math.isnan(second.drag_right_g):
            return
        if not (second.motors.min() > 0 and self._stretch.add(second)):
            return
        if self._before is None:
            self._before = np.mean([s.motors for s in self._stretch.baseline], axis=0)
        changes = np.array([s.motors for s in self._stretch.latest]) / self._before - 1
        motor = int(changes[-1].argmax())
        leads = changes[:, motor] - (changes.sum(axis=1) - changes[:, motor]) / (len(changes.T) - 1)
        drag_g = np.array([self._stretch.drag_change_g(s) for s in self._stretch.latest])
        needed = _WEAKER + _WIND_LOAD_PER_G * np.nan_to_num(drag_g)
        if (np.minimum(leads, changes[:, motor]) < needed).any():
            return
        change = changes.mean(axis=0) - changes.mean()
        if change @ self._patterns[motor] > _PATTERN_MATCH * np.linalg.norm(change):
            name = self._names[motor]
            evidence = Code.WEAKER(motor=actuator_in_words(name), **self._stretch.span)
            yield Sign(second.tick, Rule.WEAKER, evidence, Suspect(name, kind=Kind.EFFICIENCY_LOSS))


def _patterns(count: int, airframe: Airframe | None) -> Floats | None:
    """For each motor, the unit change of commands with which a mixer makes up for its weakness."""
    if airframe and len(airframe.motors) == count:
        patterns = np.linalg.pinv(airframe.mixer()) @ airframe.mixer()
    elif count == 4:
        patterns = np.eye(count)
    else:
        return None
    patterns -= patterns.mean(axis=1, keepdims=True)
    return patterns / np.linalg.norm(patterns, axis=1, keepdims=True)


class Uneven:
    def __init__(self, names: list[str], airframe: Airframe | None) -> None:
        self._names = names
        self._airframe = airframe
        self._sums = np.zeros(len(names))
        self._seconds = 0

    def add(self, second: Second) -> None:
        if second.steady and second.drive > 0:
            self._sums += second.motors
            self._seconds += 1

    def notes(self) -> Iterator[Statement]:
        if self._seconds < _LASTING_S:
            return
        if np.ptp(self._sums) < max(_UNEVEN * self._sums.mean(), _UNEVEN_COMMAND * self._seconds):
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
