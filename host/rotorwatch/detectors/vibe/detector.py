"""Compares the autopilot's vibration figure with the baseline, tick by tick."""

import math

import numpy as np

from rotorwatch.detectors.base import Setup, parse_section
from rotorwatch.detectors.vibe.figure import FLOOR_MS2, RATE_HZ, FigureResampler, owner_of
from rotorwatch.detectors.vibe.section import MIN_YELLOW_MS2, VibeBaseline, throttle_gains
from rotorwatch.detectors.vibration.units import times
from rotorwatch.errors import StandsAside
from rotorwatch.finding import Evidence, Finding, State
from rotorwatch.flight import Chunk
from rotorwatch.statement import Code, Statement
from rwboard.learning import YELLOW_TO_RED

NAME = "vibe"

# How long a level must persist: longer than a touchdown, a descent through the wash, or the hold of
# one outlier.
PERSISTENCE_S = 3.0

_PERSISTENCE_TICKS = round(PERSISTENCE_S * RATE_HZ)
_SATURATION = math.log(1.25)  # the log ratio at which a tick's contribution saturates
_FROZEN_TICKS = 2 * _PERSISTENCE_TICKS  # a live figure never repeats to the last digit for so long
_RED_OVER_YELLOW = times(YELLOW_TO_RED)


class _Cusum:
    """A bounded CUSUM of the log ratio to a boundary, with hysteresis: it clears only at zero."""

    def __init__(self) -> None:
        self.is_raised = False
        self.ticks = 0.0

    def add(self, boundary_ratio: float) -> None:
        step = max(-1.0, min(math.log(boundary_ratio) / _SATURATION, 1.0))
        self.ticks = max(0.0, min(self.ticks + step, 2 * _PERSISTENCE_TICKS))
        self.is_raised = self.ticks > 0 if self.is_raised else self.ticks >= _PERSISTENCE_TICKS


class VibeDetector:
    """Where raw samples are judged too, it can raise an alarm but is not needed for `normal`."""

    def __init__(self, setup: Setup) -> None:
        if (owner := owner_of(setup)) is None:
            raise StandsAside(str(Code.NO_OWN_FIGURE()))
        if setup.section is None:
            raise StandsAside(str(Code.NO_SENSOR_PROFILE()))
        self._baseline = parse_section(VibeBaseline, setup.section)
        if owner != self._baseline.owner:
            raise StandsAside(str(Code.OTHER_FIGURE()))
        self.slowest_test_s = None if Evidence.BALANCE in setup.covered else PERSISTENCE_S
        self._figure, self._tracer = FigureResampler(setup, owner), setup.tracer
        self._yellow, self._red = _Cusum(), _Cusum()
        self._reported: tuple[State, Code | None] = (State.UNKNOWN, None)
        self._last_ms2, self._repeats, self._quiet_ticks = math.nan, 0, 0
        self._was_below_yellow = False  # it was under the boundary at some time in this flight

    def update(self, chunk: Chunk) -> list[Finding]:
        baseline, ticks = self._baseline, self._figure.update(chunk)
        gain = throttle_gains(baseline.by_throttle, ticks.throttle)
        shares = ticks.levels_ms2 / np.maximum(gain * baseline.yellow_ms2, MIN_YELLOW_MS2)
        of_yellow = shares.max(axis=1)
        times_healthy = ticks.levels_ms2 / (gain * baseline.usual_ms2)
        findings = []
        columns = (ticks.time_s, ticks.airborne == 1, ticks.levels_ms2[:, 0], of_yellow)
        for tick, (time_s, *now) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            if (current := self._step(*now)) == self._reported:
                continue
            self._reported = state, code = current
            why = code() if code else None
            if state.is_alarm:
                worst = shares[tick].argmax()
                why = Code.OWN_FIGURE(
                    level_ms2=ticks.levels_ms2[tick, worst],
                    times_healthy=times_healthy[tick, worst],
                    red=Code.VERY_STRONG() if state is State.FAILURE else None,
                )
            findings.append(Finding(time_s, NAME, state, why))
        if (airborne := (ticks.airborne == 1) & (of_yellow > 0)).any():
            for name, boundary in (("of_yellow", 1.0), ("of_red", _RED_OVER_YELLOW)):
                self._tracer.add(
                    f"{NAME}.{name}", ticks.time_s[airborne], of_yellow[airborne] / boundary
                )
            roughest = times_healthy[airborne].max(axis=1)
            self._tracer.add(f"{NAME}.times_healthy", ticks.time_s[airborne], roughest)
        return findings

    def notes(self) -> list[Statement]:
        return []

    def _step(
        self, airborne: bool, level_ms2: float, of_yellow: float
    ) -> tuple[State, Code | None]:
        if not airborne:
            self._yellow, self._red, self._was_below_yellow = _Cusum(), _Cusum(), False
            self._repeats = self._quiet_ticks = 0
            return State.UNKNOWN, None
        if math.isnan(level_ms2):
            return State.UNKNOWN, Code.SENSOR_STOPPED
        self._repeats = self._repeats + 1 if math.isclose(level_ms2, self._last_ms2) else 0
        self._quiet_ticks = self._quiet_ticks + 1 if level_ms2 < FLOOR_MS2 else 0
        self._last_ms2 = level_ms2
        if not self._quiet_ticks:
            self._yellow.add(of_yellow)
            self._red.add(of_yellow / _RED_OVER_YELLOW)
            self._was_below_yellow |= of_yellow <= 1
        if self._yellow.is_raised:
            return State.FAILURE if self._red.is_raised else State.FAULTY, None
        if self._repeats >= _FROZEN_TICKS:
            return State.UNKNOWN, Code.SENSOR_FROZEN
        if self._quiet_ticks >= _PERSISTENCE_TICKS:
            return State.UNKNOWN, Code.TOO_QUIET
        return State.NORMAL if self._was_below_yellow else State.UNKNOWN, None
