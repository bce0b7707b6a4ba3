"""Judges a stream block by block, and says whose propeller is out of balance."""

import math
from collections.abc import Iterator, Sequence

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.orders.culprits import Culprits
from rotorwatch.detectors.orders.inputs import BATTERY, Backlog, inputs_of
from rotorwatch.detectors.orders.plausibility import escs_mislead
from rotorwatch.detectors.orders.section import NAME, OrdersSection
from rotorwatch.detectors.orders.speeds import HISTORY_S, LOOK_AHEAD_S
from rotorwatch.detectors.orders.tracker import Tracker
from rotorwatch.detectors.orders.windows import BLOCK_S, cut
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.errors import StandsAside
from rotorwatch.finding import Finding, State, Suspect
from rotorwatch.flight import MOTORS, Chunk
from rotorwatch.statement import Code, Statement

# Only a line near the threshold takes longer, up to a minute.
_SLOWEST_TEST_S = 3 * BLOCK_S + LOOK_AHEAD_S
_BLIND_BLOCKS = 2  # without a window to judge, after which it stands aside
_LOCKING_S = 8.0  # healthy lines may be too faint to find in less
_RESIZED = 1.15  # a size that has changed by this factor is told again


class OrdersDetector:
    """A propeller does not mend in the air, so an alarm holds until the landing."""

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
        self._backlog, self._escs_mislead = Backlog([*names, *MOTORS]), False
        self._take_off_s = math.inf  # while on the ground
        self._blocks = 0  # judged since then
        self._blind_blocks = 0
        self._is_locked = True
        self._culprits = Culprits()
        self._told: Sequence[Suspect] = ()
        self._why_not: Statement | None = None

    def update(self, chunk: Chunk) -> list[Finding]:
        self._backlog.add(chunk.signals)
        findings: list[Finding] = []
        switch = chunk[AIRBORNE]
        for time_s, is_airborne in zip(switch.time_s.tolist(), switch.values, strict=True):
            findings += self._blocks_until(time_s)
            self._take_off_s, self._blocks = time_s if is_airborne else math.inf, 0
            self._start_anew()
            findings.append(Finding(time_s, NAME, State.NORMAL if is_airborne else State.GROUND))
        findings += self._blocks_until(chunk.end_s)
        if self._take_off_s == math.inf:
            self._backlog.between(chunk.end_s - HISTORY_S, chunk.end_s)
        return findings

    def notes(self) -> list[Statement]:
        return []

    def _start_anew(self) -> None:
        self._blind_blocks, self._is_locked, self._why_not = 0, True, None
        self._culprits, self._told, self._escs_mislead = Culprits(), (), False
        for _, tracker in self._trackers:
            tracker.forget()

    def _blocks_until(self, time_s: float) -> Iterator[Finding]:
        while (end_s := self._after(self._blocks + 1)) + LOOK_AHEAD_S <= time_s:
            self._judge(self._after(self._blocks), end_s)
            self._blocks += 1
            yield from self._news(end_s + LOOK_AHEAD_S)
            if self._blind_blocks >= _BLIND_BLOCKS:  # so that a gap in the log costs nothing
                next_s = min(self._backlog.next_sample_s(self._axis, end_s - BLOCK_S), time_s)
                self._blocks = max(self._blocks, int((next_s - self._take_off_s) // BLOCK_S) - 1)

    def _after(self, blocks: int) -> float:
        return self._take_off_s + blocks * BLOCK_S

    def _judge(self, start_s: float, end_s: float) -> None:
        """The commands stand in while the ESCs are silent, and for good once they mislead."""
        signals = self._backlog.between(start_s - HISTORY_S, end_s + LOOK_AHEAD_S)
        self._blind_blocks += 1
        for inputs, tracker in self._trackers:
            if inputs.source == "esc":
                span_s = (start_s, end_s)
                self._escs_mislead |= escs_mislead(signals, inputs.rotors, span_s, self._laws)
                if self._escs_mislead:
                    continue
            if windows := cut(signals, inputs, (start_s, end_s), tracker.length_s):
                self._blind_blocks = 0
                readings = tracker.add(windows)
                for reading in readings:
                    self._culprits.hear(reading, end_s)
                if readings and readings[0].seconds >= _LOCKING_S:
                    self._is_locked = any(reading.is_locked for reading in readings)
                return

    def _news(self, time_s: float) -> Iterator[Finding]:
        if suspects := self._culprits.suspects():
            fresh = [each for each in suspects if not any(_alike(each, old) for old in self._told)]
            if not fresh and len(suspects) < len(self._told):
                fresh = [suspects[0]]  # to tell of the shorter list
            for suspect in fresh:
                self._told = suspects
                tie = Code.SHARED_LINE_GREW(motors=" and ".join(suspect.names().split(" or ")))
                why = tie if suspect.candidates else Code.LINE_GREW()
                yield Finding(time_s, NAME, State.FAULTY, why, suspect, suspects=suspects)
            return
        why_not = None if self._is_locked else Code.LINES_NOT_FOUND()
        if self._blind_blocks >= _BLIND_BLOCKS:
            why_not = Code.SPEEDS_UNKNOWN()
        if why_not != self._why_not:
            self._why_not = why_not
            yield Finding(time_s, NAME, State.UNKNOWN if why_not else State.NORMAL, why_not)


def _alike(new: Suspect, old: Suspect) -> bool:
    ratio = (new.severity or 1) / (old.severity or 1)
    return new.accused == old.accused and 1 / _RESIZED < ratio < _RESIZED
