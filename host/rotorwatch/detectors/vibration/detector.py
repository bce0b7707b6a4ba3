"""Runs the board's own decision on a stream."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.detectors.vibration.roll_off import FILTERED_DB, RollOff
from rotorwatch.detectors.vibration.sources import BlockSource, too_slow
from rotorwatch.detectors.vibration.units import times
from rotorwatch.finding import Finding, State
from rotorwatch.flight import Chunk, Signal
from rotorwatch.profile import Section
from rotorwatch.statement import Code, Statement
from rwboard import decision as decisions
from rwboard.block import BLOCKS_PER_S, CODES_PER_DOUBLING, MIN_RATE_HZ
from rwboard.boundaries import FAILURE, STATE_NAMES, Boundaries, from_section, weigh
from rwboard.learning import MIN_AIRBORNE_S

NAME = "vibration"
ROLL_OFF_KEY = "roll_off_db"

_SLOWEST_TEST_S = 3.0  # a single chipped tip can take this long to show (udesa)
# Fewer samples of the same sensor still hold the rotors' energy, aliased, down to about this rate.
_ALIASED_FROM_HZ = 45
_REASONS = {
    decisions.NO_PROFILE: Code.NO_SENSOR_PROFILE,
    decisions.NO_SENSOR: Code.SENSOR_STOPPED,
    decisions.FROZEN: Code.SENSOR_FROZEN,
    decisions.CLIPPING: Code.SENSOR_CLIPS,
    decisions.FALLING: Code.FREE_FALL,
    decisions.TOO_QUIET: Code.TOO_QUIET,
    decisions.REMOUNTED: Code.REMOUNTED,
}

# A block's time, its integers (None in a silence), and the autopilot's word on being airborne.
Step = tuple[float, list[int] | None, bool | None]


class Steps:
    """What the decision is given, step by step."""

    def __init__(self, setup: Setup, least_rate_hz: int = MIN_RATE_HZ) -> None:
        self.source = BlockSource(setup, least_rate_hz)
        self._told: bool | None = None

    def update(self, chunk: Chunk) -> Iterator[Step]:
        switch = chunk[AIRBORNE]
        told = [self._told, *map(bool, switch.values)]
        self._told = told[-1]
        for time_s, blocks in self.source.update(chunk):
            latest = switch.time_s.searchsorted(time_s, side="right").tolist()
            rows = [None] if blocks is None else blocks.tolist()
            yield from zip(time_s.tolist(), rows, (told[index] for index in latest), strict=True)


def roll_off_of(section: Section) -> float | None:
    """None in a profile from the board, or from release 0.1.0."""
    stored = section.get(ROLL_OFF_KEY)
    return float(stored) if isinstance(stored, int | float) else None


class VibrationDetector:
    """With no fitting profile it still tells ground from air, as the board does.

    A slower sensor, a filter or a missing gyro only hides vibration. So an alarm counts then,
    and its absence does not.
    """

    def __init__(self, setup: Setup) -> None:
        self._steps = Steps(setup, _ALIASED_FROM_HZ if setup.section else MIN_RATE_HZ)
        self._tracer, source = setup.tracer, self._steps.source
        self._misfit: Statement | None = None
        boundaries = self._boundaries(setup)
        self.slowest_test_s = _SLOWEST_TEST_S if boundaries and not self._misfit else None
        if boundaries and boundaries.fits_rate(source.rate_hz):
            source.use_rate(boundaries.rate_hz)
        self.decision = decisions.Decision(boundaries)
        self.roll_off = RollOff(source.rate_hz)
        self._measures_roll_off = self.slowest_test_s is not None and not source.from_board
        self._learnt_roll_off_db = roll_off_of(setup.section or {})
        self._said: tuple[State, Statement | None] = (State.UNKNOWN, None)
        self._seen = (self.decision.state, self.decision.reason, False)
        self._phases: list[tuple[float, bool]] = []
        self._phase: bool | None = None
        self._turning_blocks = 0

    def _boundaries(self, setup: Setup) -> Boundaries | None:
        if setup.section is None:
            return None
        source = self._steps.source
        try:
            boundaries = from_section(setup.section)
        except ValueError as error:
            self._misfit = Code.DAMAGED_SECTION(problem=str(error))
            return None
        if source.rate_hz < MIN_RATE_HZ:
            self._misfit = too_slow(source.rate_hz, setup)
        elif not boundaries.fits_rate(source.rate_hz):
            self._misfit = Code.OTHER_RATE(learnt_hz=boundaries.rate_hz, rate_hz=source.rate_hz)
            if source.rate_hz > boundaries.rate_hz:
                return None  # it may show vibration that the profile's samples never did
        elif boundaries.has_gyro and not source.has_gyro:
            self._misfit = Code.NO_GYRO()
        return boundaries

    def update(self, chunk: Chunk) -> list[Finding]:
        decision, trace = self.decision, []
        findings: list[Finding] = []
        self._phases = []
        if self._measures_roll_off:
            self.roll_off.measure(chunk)
        for time_s, block, told_airborne in self._steps.update(chunk):
            if block is None:
                decision.sensor_lost()
            else:
                decision.step(block, told_airborne)
                self._turning_blocks += sum(block[:3]) > 3 * decisions.QUIET_LEVEL
                if decision.past_yellow > decisions.NO_EXCESS:
                    trace.append((time_s, decision.past_yellow, decision.past_red))
            self.roll_off.reach(time_s, running=decision.running and decision.airborne)
            if (seen := (decision.state, decision.reason, self._is_filtered())) != self._seen:
                self._seen = seen
                findings += self._change(time_s)
        if trace:
            # Both are shares of their boundary: 1 is on it.
            trace_s, *excesses = np.array(trace).T
            for name, past in zip(("of_yellow", "of_red"), excesses, strict=True):
                self._tracer.add(f"{NAME}.{name}", trace_s, 2 ** (past / CODES_PER_DOUBLING))
        return findings

    def notes(self) -> list[Statement]:
        return []

    def airborne(self) -> Signal:
        return Signal(*np.array(self._phases, float).reshape(-1, 2).T)

    def why_grounded(self) -> Statement:
        turned = self._turning_blocks > MIN_AIRBORNE_S * BLOCKS_PER_S
        return (
            Code.QUIETER_THAN_PROFILE()
            if turned and self.decision.boundaries
            else Code.NEVER_FLEW()
        )

    def _is_filtered(self) -> bool:
        now_db, learnt_db = self.roll_off.db, self._learnt_roll_off_db
        return now_db is not None and learnt_db is not None and now_db > learnt_db + FILTERED_DB

    def _change(self, time_s: float) -> Iterator[Finding]:
        decision = self.decision
        state = State(STATE_NAMES[decision.state])
        if (state is State.GROUND or decision.airborne) and decision.airborne is not self._phase:
            self._phase = decision.airborne
            self._phases.append((time_s, decision.airborne))
        why = _REASONS[decision.reason]() if decision.reason in _REASONS else None
        if state.is_alarm:
            why = self._alarm()
        elif state is not State.GROUND and decision.reason != decisions.FALLING:
            hidden = self._misfit or (Code.FILTERED() if self._is_filtered() else None)
            state, why = (State.UNKNOWN, hidden) if hidden else (state, why)
        if state is not self._said[0] or not (state.is_alarm or why == self._said[1]):
            self._said = (state, why)
            yield Finding(time_s, NAME, state, why)

    def _alarm(self) -> Statement:
        decision = self.decision
        assert decision.boundaries is not None
        levels, healthy = decision.posture.levels, decision.boundaries.healthy
        lines = decision.boundaries.lines
        above = max(
            weigh(line.weights, levels) - weigh(line.weights, healthy)
            for line in lines
            if line.estimated
        )
        code = Code.PAST_YELLOW
        if decision.state == FAILURE:
            estimated = all(line.estimated for line in lines if line.state == FAILURE)
            code = Code.PAST_ESTIMATED_RED if estimated else Code.PAST_RED
        return code(times_healthy=times(above))
