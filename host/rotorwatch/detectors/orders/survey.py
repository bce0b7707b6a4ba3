"""With no profile: notes a rotor whose first order is far stronger than any other's."""

import math
from collections.abc import Mapping

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.orders.inputs import SignalBuffer, TrackingInputs, inputs_of
from rotorwatch.detectors.orders.lines import axis_levels, demodulate, power_of, unmix
from rotorwatch.detectors.orders.search import COARSE_WINDOW_S, MIN_SEARCH_S, coarse_laws
from rotorwatch.detectors.orders.speeds import HISTORY_S
from rotorwatch.detectors.orders.traces import STRONGEST_OVER_NEXT
from rotorwatch.detectors.orders.windows import cut_windows
from rotorwatch.detectors.signals.switches import CRUISING
from rotorwatch.finding import Finding, actuator_in_words
from rotorwatch.flight import MOTORS, Chunk, Signal
from rotorwatch.statement import Code, Statement

_SURVEYED_S = 30.0  # from the first take-off
_MAX_WINDOWS = 80
_SCALES = 1 + 0.01 * np.arange(-5, 6)  # the coarse search may have put the wrong rotor on a line
_NOTE_RATIO = 2.2  # times the next amplitude; healthy uavfd flights reach 1.7
_RIVAL_SHARE = 0.85  # of the best fit; a scale that names another rotor must fit worse


class RotorSurvey:
    """Healthy propellers differ too, so this gives a note and never an alarm."""

    slowest_test_s = None

    def __init__(self, setup: Setup) -> None:
        self._sources, self._tracer = inputs_of(setup), setup.tracer
        self._buffer = SignalBuffer([name for inputs in self._sources for name in inputs.names])
        self._start_s = math.inf
        self._end_s = -math.inf
        self._notes: list[Statement] | None = None

    def update(self, chunk: Chunk) -> list[Finding]:
        if self._end_s < self._start_s + _SURVEYED_S:
            self._buffer.add(chunk.signals)
            cruising = chunk[CRUISING]
            self._start_s = cruising.time_s[cruising.values == 1].min(initial=self._start_s)
            self._end_s, self._notes = min(chunk.end_s, self._start_s + _SURVEYED_S), None
            if self._start_s == math.inf:
                self._buffer.between(chunk.end_s - HISTORY_S, chunk.end_s)
        return []

    def notes(self) -> list[Statement]:
        if self._end_s - self._start_s < MIN_SEARCH_S:
            return []
        if self._notes is None:
            signals = self._buffer.between(self._start_s - HISTORY_S, self._end_s)
            surveys = (self._survey(signals, inputs) for inputs in self._sources)
            self._notes = next((notes for notes in surveys if notes is not None), [])
        return self._notes

    def _survey(
        self, signals: Mapping[str, Signal], inputs: TrackingInputs
    ) -> list[Statement] | None:
        """None if the lines do not show."""
        windows = cut_windows(signals, inputs, (self._start_s, self._end_s), COARSE_WINDOW_S)
        if not windows or windows.seconds < MIN_SEARCH_S:
            return None
        windows = windows.thinned(_MAX_WINDOWS)
        if not (laws := coarse_laws(inputs.source, windows)):
            return None
        turns = windows.turns(laws[0])
        sums = demodulate(windows, turns, axis_levels(windows, turns), _SCALES)
        lines = unmix(sums.leakage[..., : inputs.rotors], sums.measured)
        fits, powers = (lines * sums.measured).sum(axis=(1, 2, 3)), power_of(lines)
        best, worst = fits.argmax(), powers.argmax(axis=1)
        *_, runner_up, top = np.sort(powers[best])
        ratio = math.sqrt(max(top, 0) / max(runner_up, sums.floor / sums.seconds, 1e-9))
        self._tracer.add(STRONGEST_OVER_NEXT, np.array([self._end_s]), np.array([ratio]))
        if ratio < _NOTE_RATIO or (fits[worst != worst[best]] > _RIVAL_SHARE * fits[best]).any():
            return []
        motor = actuator_in_words(MOTORS[worst[best]])
        return [Code.LINE_STANDS_OUT(times_others=ratio, motor=motor)]
