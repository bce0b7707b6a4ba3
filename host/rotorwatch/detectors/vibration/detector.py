"""Runs the board's own decision on a stream."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.detectors.signals.windows import Flags
from rotorwatch.detectors.vibration.kernel import Ints
from rotorwatch.detectors.vibration.roll_off import FILTERED_DB, RollOff
from rotorwatch.detectors.vibration.section import Extras, read_section
from rotorwatch.detectors.vibration.sources import BlockSource, gyro_to_learn, too_slow
from rotorwatch.detectors.vibration.throttle import Throttle, ThrottleCurve
from rotorwatch.detectors.vibration.units import rms_of, times
from rotorwatch.finding import Finding, State
from rotorwatch.flight import Chunk, Floats, Signal
from rotorwatch.imu_filters import UNFILTERED, changed_filter
from rotorwatch.statement import Code, Statement
from rwboard import decision as decisions
from rwboard.block import BLOCKS_PER_S, CODES_PER_DOUBLING, MIN_RATE_HZ
from rwboard.boundaries import FAILURE, STATE_NAMES, Boundaries, weigh
from rwboard.hum import QUIET_LEVEL
from rwboard.learning import MIN_AIRBORNE_S

NAME = "vibration"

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


class Step(NamedTuple):
    """What the decision is given at one moment."""

    time_s: float
    block: list[int] | None  # None in a silence
    told_airborne: bool | None
    throttle: float
    told_rise: list[int] | None


class DecisionFeed:
    def __init__(self, setup: Setup, extras: Extras, least_rate_hz: int = MIN_RATE_HZ) -> None:
        self.source = BlockSource(setup, least_rate_hz, extras.gyro_alone)
        self._curve = extras.by_throttle
        self._throttle = Throttle(setup)
        self._told: bool | None = None

    def update(self, chunk: Chunk) -> Iterator[Step]:
        switch = chunk[AIRBORNE]
        told = [self._told, *map(bool, switch.values)]
        self._told = told[-1]
        self._throttle.update(chunk.signals, chunk.end_s)
        for time_s, blocks in self.source.update(chunk):
            latest = switch.time_s.searchsorted(time_s, side="right").tolist()
            rows = [None] if blocks is None else blocks.tolist()
            airborne, throttle = (told[index] for index in latest), self._throttle.at(time_s)
            rises = told_rises(self._curve, throttle)
            yield from map(Step, time_s.tolist(), rows, airborne, throttle.tolist(), rises)


def told_rises(curve: ThrottleCurve | None, throttle: Floats) -> Sequence[list[int] | None]:
    return curve.rise(throttle).round().astype(int).tolist() if curve else [None] * len(throttle)


class VibrationDetector:
    """With no fitting profile it still tells ground from air, as the board does.

    A slower sensor, a filter or a missing gyro only hides vibration. So an alarm counts then,
    and its absence does not.
    """

    def __init__(self, setup: Setup) -> None:
        self._misfit: Statement | None = None
        boundaries, extras = None, Extras(gyro_alone=gyro_to_learn(setup))
        if setup.section is not None:
            try:
                boundaries, extras = read_section(setup.section)
            except ValueError as error:
                self._misfit = Code.DAMAGED_SECTION(problem=str(error))
        self._steps = DecisionFeed(
            setup, extras, _ALIASED_FROM_HZ if setup.section else MIN_RATE_HZ
        )
        self._tracer, source = setup.tracer, self._steps.source
        if boundaries and not self._can_raise_alarms(boundaries, extras, setup):
            boundaries = None
        self.slowest_test_s = _SLOWEST_TEST_S if boundaries and not self._misfit else None
        if boundaries and boundaries.fits_rate(source.rate_hz):
            source.use_rate(boundaries.rate_hz)
        self.decision = decisions.Decision(boundaries)
        self.roll_off = RollOff(source.rate_hz)
        self._measures_roll_off = bool(
            self.slowest_test_s and not (source.from_board or source.gyro_alone)
        )
        self._learnt_roll_off_db = extras.roll_off_db
        self._said: tuple[State, Statement | None] = (State.UNKNOWN, None)
        self._seen = (self.decision.state, self.decision.reason, False)
        self._phases: list[tuple[float, bool]] = []
        self._phase: bool | None = None
        self._turning_blocks = 0

    def _can_raise_alarms(self, boundaries: Boundaries, extras: Extras, setup: Setup) -> bool:
        """Not if the sensor may show vibration that the profile's never did. Notes any misfit."""
        source = self._steps.source
        if extras.gyro_alone == "filtered" and source.gyro_alone == "unfiltered":
            self._misfit = Code.UNFILTERED()
            return False
        change = changed_filter(extras.filters, source.filters)
        # Samples from before the filters in the profile, and from after them now, only hide.
        only_hides = extras.filters == UNFILTERED or extras.gyro_alone != source.gyro_alone
        if change and not only_hides:
            self._misfit = Code.OTHER_FILTERS(change=change)
            return False
        if source.rate_hz < MIN_RATE_HZ:
            self._misfit = too_slow(source.rate_hz, setup)
        elif not boundaries.fits_rate(source.rate_hz):
            self._misfit = Code.OTHER_RATE(learnt_hz=boundaries.rate_hz, rate_hz=source.rate_hz)
            return source.rate_hz < boundaries.rate_hz
        elif boundaries.has_gyro and not source.has_gyro:
            self._misfit = Code.NO_GYRO()
        elif extras.gyro_alone != source.gyro_alone:
            self._misfit = Code.GYRO_FILTERED(remedy=Code.LOG_THE_RAW_GYRO())
        elif change:
            self._misfit = Code.OTHER_FILTERS(change=change)
        return True

    def update(self, chunk: Chunk) -> list[Finding]:
        decision, trace, levels = self.decision, [], []
        findings: list[Finding] = []
        self._phases = []
        if self._measures_roll_off:
            self.roll_off.measure(chunk)
        for time_s, block, told_airborne, _, told_rise in self._steps.update(chunk):
            if block is None:
                decision.sensor_lost()
            else:
                decision.step(block, told_airborne, told_rise)
                self._turning_blocks += sum(block[:3]) > 3 * QUIET_LEVEL
                if decision.past_yellow > decisions.NO_EXCESS:
                    trace.append((time_s, decision.past_yellow, decision.past_red))
            self.roll_off.reach(time_s, running=decision.running and decision.airborne)
            if (seen := (decision.state, decision.reason, self._is_filtered())) != self._seen:
                self._seen = seen
                findings += self._change(time_s)
            if block and decision.running and decision.airborne:
                is_judged = self._said[0].rank >= State.NORMAL.rank
                levels.append((time_s, is_judged, *block[:6], *decision.posture.levels))
        if trace:
            # Both are shares of their boundary: 1 is on it.
            trace_s, *excesses = np.array(trace).T
            for name, past in zip(("of_yellow", "of_red"), excesses, strict=True):
                self._tracer.add(f"{NAME}.{name}", trace_s, 2 ** (past / CODES_PER_DOUBLING))
        if levels:
            rows = np.array(levels).T
            self._trace_levels(rows[0], rows[1] == 1, *np.split(rows[2:].astype(np.int64), 2))
        return findings

    def _trace_levels(self, time_s: Floats, is_judged: Flags, measured: Ints, levels: Ints) -> None:
        gyro_alone = self._steps.source.gyro_alone
        name, axes = ("gyro_rads", range(3, 6)) if gyro_alone else ("accel_ms2", range(3))
        squares = sum(rms_of(measured[axis], axis) ** 2 for axis in axes)
        self._tracer.add(f"{NAME}.{name}", time_s, np.sqrt(squares))
        if is_judged.any():
            times_healthy = self._times_healthy(levels[:, is_judged])
            self._tracer.add(f"{NAME}.times_healthy", time_s[is_judged], times_healthy)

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
        lines = decision.boundaries.lines
        code = Code.PAST_YELLOW
        if decision.state == FAILURE:
            estimated = all(line.estimated for line in lines if line.state == FAILURE)
            code = Code.PAST_ESTIMATED_RED if estimated else Code.PAST_RED
        return code(times_healthy=float(self._times_healthy(decision.posture.levels)))

    def _times_healthy(self, levels: Any) -> Any:
        """Of a block's six levels, or of six rows of them."""
        boundaries = self.decision.boundaries
        assert boundaries is not None
        lines = [line for line in boundaries.lines if line.estimated] or boundaries.lines
        above = [weigh(x.weights, levels) - weigh(x.weights, boundaries.healthy) for x in lines]
        return times(np.max(above, axis=0))
