"""Runs order tracking on a stream, block by block, and reports unbalanced propellers."""

import math
from collections.abc import Iterator, Sequence

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.orders.inputs import BATTERY, SignalBuffer, inputs_of
from rotorwatch.detectors.orders.plausibility import esc_speeds_implausible
from rotorwatch.detectors.orders.section import NAME, OrdersSection
from rotorwatch.detectors.orders.speeds import HISTORY_S, LOOK_AHEAD_S
from rotorwatch.detectors.orders.suspects import PropellerSuspects
from rotorwatch.detectors.orders.tracker import Tracker
from rotorwatch.detectors.orders.windows import BLOCK_S, cut_windows
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.errors import StandsAside
from rotorwatch.finding import Finding, State, Suspect
from rotorwatch.flight import MOTORS, Chunk
from rotorwatch.statement import Code, Statement

# Only a line near the threshold takes longer, up to a minute.
_SLOWEST_TEST_S = 3 * BLOCK_S + LOOK_AHEAD_S
_MAX_EMPTY_BLOCKS = 2  # in a row without a usable window, after which it stands aside
_LOCKING_S = 8.0  # healthy lines may be too faint to find in less
_REPORT_AGAIN_FACTOR = 1.15  # a severity that has changed by this factor is reported again


class OrdersDetector:
    """An alarm is latched until the landing, since a propeller does not repair itself."""

    slowest_test_s = _SLOWEST_TEST_S

    def __init__(self, setup: Setup, section: OrdersSection) -> None:
        self._trackers = [
            (inputs, Tracker(baseline, setup.tracer, has_battery=setup.has(BATTERY)))
            for inputs in inputs_of(setup, section.axes, section.rate_hz)
            for baseline in section.baselines
            if (baseline.law.source, len(baseline.usual_hz)) == (inputs.source, inputs.rotors)
        ]
        if not self._trackers:
            raise StandsAside("the log lacks the rotor speeds that its profile was learnt with")
        self._axis, self._laws = section.axes[0], {b.law.source: b.law for b in section.baselines}
        names = [name for inputs, _ in self._trackers for name in inputs.names]
        self._buffer, self._escs_implausible = SignalBuffer([*names, *MOTORS]), False
        self._take_off_s = math.inf  # while on the ground
        self._blocks = 0  # evaluated since take-off
        self._empty_blocks = 0
        self._is_locked = True
        self._suspects = PropellerSuspects()
        self._reported: Sequence[Suspect] = ()
        self._unknown_reason: Statement | None = None

    def update(self, chunk: Chunk) -> list[Finding]:
        self._buffer.add(chunk.signals)
        findings: list[Finding] = []
        switch = chunk[AIRBORNE]
        for time_s, is_airborne in zip(switch.time_s.tolist(), switch.values, strict=True):
            findings += self._blocks_until(time_s)
            self._take_off_s, self._blocks = time_s if is_airborne else math.inf, 0
            self._reset()
            findings.append(Finding(time_s, NAME, State.NORMAL if is_airborne else State.GROUND))
        findings += self._blocks_until(chunk.end_s)
        if self._take_off_s == math.inf:
            self._buffer.between(chunk.end_s - HISTORY_S, chunk.end_s)
        return findings

    def notes(self) -> list[Statement]:
        return []

    def _reset(self) -> None:
        self._empty_blocks, self._is_locked, self._unknown_reason = 0, True, None
        self._suspects, self._reported, self._escs_implausible = PropellerSuspects(), (), False
        for _, tracker in self._trackers:
            tracker.reset()

    def _blocks_until(self, time_s: float) -> Iterator[Finding]:
        while (end_s := self._time_after_s(self._blocks + 1)) + LOOK_AHEAD_S <= time_s:
            self._evaluate_block(self._time_after_s(self._blocks), end_s)
            self._blocks += 1
            yield from self._new_findings(end_s + LOOK_AHEAD_S)
            if self._empty_blocks >= _MAX_EMPTY_BLOCKS:  # so that a gap in the log costs nothing
                next_s = min(self._buffer.next_sample_s(self._axis, end_s - BLOCK_S), time_s)
                self._blocks = max(self._blocks, int((next_s - self._take_off_s) // BLOCK_S) - 1)

    def _time_after_s(self, blocks: int) -> float:
        return self._take_off_s + blocks * BLOCK_S

    def _evaluate_block(self, start_s: float, end_s: float) -> None:
        """Falls back on the commands while ESC speeds are missing, and latches that if they are
        implausible.
        """
        signals = self._buffer.between(start_s - HISTORY_S, end_s + LOOK_AHEAD_S)
        self._empty_blocks += 1
        for inputs, tracker in self._trackers:
            if inputs.source == "esc":
                span_s = (start_s, end_s)
                self._escs_implausible |= esc_speeds_implausible(
                    signals, inputs.rotors, span_s, self._laws
                )
                if self._escs_implausible:
                    continue
            if windows := cut_windows(signals, inputs, (start_s, end_s), tracker.length_s):
                self._empty_blocks = 0
                readings = tracker.add(windows)
                for reading in readings:
                    self._suspects.update(reading, end_s)
                if readings and readings[0].seconds >= _LOCKING_S:
                    self._is_locked = any(reading.is_locked for reading in readings)
                return

    def _new_findings(self, time_s: float) -> Iterator[Finding]:
        if suspects := self._suspects.suspects():
            fresh = [
                each
                for each in suspects
                if not any(_is_same_report(each, old) for old in self._reported)
            ]
            if not fresh and len(suspects) < len(self._reported):
                fresh = [suspects[0]]  # so that the shorter list is reported
            for suspect in fresh:
                self._reported = suspects
                tie = Code.SHARED_LINE_GREW(motors=" and ".join(suspect.names().split(" or ")))
                why = tie if suspect.candidates else Code.LINE_GREW()
                yield Finding(time_s, NAME, State.FAULTY, why, suspect, suspects=suspects)
            return
        reason = None if self._is_locked else Code.LINES_NOT_FOUND()
        if self._empty_blocks >= _MAX_EMPTY_BLOCKS:
            reason = Code.SPEEDS_UNKNOWN()
        if reason != self._unknown_reason:
            self._unknown_reason = reason
            yield Finding(time_s, NAME, State.UNKNOWN if reason else State.NORMAL, reason)


def _is_same_report(new: Suspect, old: Suspect) -> bool:
    ratio = (new.severity or 1) / (old.severity or 1)
    return (
        new.actuators == old.actuators and 1 / _REPORT_AGAIN_FACTOR < ratio < _REPORT_AGAIN_FACTOR
    )
