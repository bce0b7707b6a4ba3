"""Runs the rules over each airborne period, and turns their triggers into findings."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.rules import control, power, take_off
from rotorwatch.detectors.rules.cause import LOOK_BACK_S, CauseClassifier
from rotorwatch.detectors.rules.change import UnevenCommands, VibrationRise
from rotorwatch.detectors.rules.crash_record import AutopilotEvents, CrashRecord
from rotorwatch.detectors.rules.impact import impacts
from rotorwatch.detectors.rules.limits import Clipping, VibrationLimit
from rotorwatch.detectors.rules.samples import MEASURES, SampleMeasures
from rotorwatch.detectors.rules.seconds import trace_seconds, whole_seconds
from rotorwatch.detectors.rules.tracking import Tracking
from rotorwatch.detectors.rules.trigger import Rule, Trigger, first
from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    MotionHistory,
    any_within,
    highest_over,
    throughout,
)
from rotorwatch.detectors.signals.steadiness import RECOVERED_S
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING, DERIVED, GYRO_ALIVE
from rotorwatch.finding import Evidence, Finding, State
from rotorwatch.flight import (
    ACCEL,
    ATTITUDE_CMD,
    GYRO,
    MOTORS,
    OWN_VIBRATION,
    POSITION,
    RATE_CMD,
    SWITCHES,
    VELOCITY,
    WORST_VIBRATION,
    Chunk,
    Event,
    Topic,
)
from rotorwatch.statement import Code, Statement

NAME = "rules"

_SIGNALS = (
    *(*MOTORS, *ACCEL, *GYRO, *RATE_CMD, *POSITION, *VELOCITY, *OWN_VIBRATION, *ATTITUDE_CMD),
    *(*SWITCHES, *DERIVED, *MEASURES, "roll_rad", "pitch_rad", "aileron", "elevator", "battery_v"),
    WORST_VIBRATION,
)
_HISTORY_S = LOOK_BACK_S + 3.0
_GRACE_S = 1.0  # an impact is only certain a moment after the flight has ended
_BOUNCING_S = 2.0  # shocks within this time are one impact
_RMS_MIN_RATE_HZ = 80.0
_MAX_CRASH_RECORDS = 3
_HIGH_UP_M = 5.0


@dataclass
class _Sortie:
    """One airborne period. An alarm is latched until it ends, since the advice is to land."""

    ground_m: float
    level_rules: list[VibrationRise | VibrationLimit | Clipping]
    from_ground: bool
    state: State = State.UNKNOWN
    raised: dict[Rule, tuple[float, Statement]] = field(default_factory=dict)
    height_m: float = np.nan  # the latest, above a take-off that was seen
    # Set from a crash's first trigger until the aircraft has recovered.
    crash_record: CrashRecord | None = None
    crash_s: float = -np.inf  # of that crash's latest trigger


class RulesDetector:
    slowest_test_s = None

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        airframe = setup.info.airframe
        self._has_multirotor_limits = setup.is_multirotor or bool(
            airframe and airframe.kind == "multirotor"
        )
        self._motor_names = [name for name in MOTORS if setup.has(name)]
        added = (*DERIVED, *(MEASURES if setup.has(*ACCEL) else ()))
        present = {**setup.rates_hz, **dict.fromkeys(added, 0.0)}
        self._history = MotionHistory(_SIGNALS, present, _HISTORY_S)
        self._measures = SampleMeasures(setup.info.accel_range_ms2)
        self._events = AutopilotEvents()
        self._modes = [(-np.inf, False)]  # from when, and whether it is aerobatic
        self._clipping, self._limit = Clipping(setup), VibrationLimit(setup)
        self._uneven = UnevenCommands(self._motor_names, airframe)
        self._sortie: _Sortie | None = None
        self._crash_records: deque[CrashRecord] = deque(maxlen=_MAX_CRASH_RECORDS)
        self._until_s = -np.inf

    def update(self, chunk: Chunk) -> list[Finding]:
        self._add_events(chunk.events)
        self._until_s = chunk.end_s
        signals = {**chunk.signals, **self._measures.update(chunk)}
        motion = self._history.update(signals, chunk.end_s)
        findings = [] if motion is None else list(self._evaluate(motion))
        for crash_record in self._crash_records:
            crash_record.add_events(chunk.events)
        return findings

    def notes(self) -> list[Statement]:
        sources: list[CrashRecord | AutopilotEvents | VibrationLimit | Clipping | UnevenCommands]
        sources = [*self._crash_records, self._events, self._clipping, self._limit]
        if Evidence.THRUST not in self._setup.covered:  # a profile knows how uneven it is
            sources.append(self._uneven)
        notes = [note for source in sources for note in source.notes()]
        if self._sortie and self._sortie.height_m > _HIGH_UP_M and not self._sortie.crash_record:
            notes.append(Code.ENDS_ALOFT(height_m=self._sortie.height_m))
        return notes

    def _add_events(self, events: Sequence[Event]) -> None:
        if not events:
            return
        self._events.add(events, self._until_s)
        topics = (Topic.RATE_MODE, Topic.STICK_MODE) if self._setup.is_plane else (Topic.RATE_MODE,)
        changes = [(e.time_s, e.topic in topics) for e in events if e.kind == "mode"]
        # The latest few, since a change may come before the tick that it holds for.
        self._modes = [(-np.inf, self._modes[-2:][0][1]), *self._modes[-1:], *changes]

    def _evaluate(self, motion: Motion) -> Iterator[Finding]:
        self._clipping.count(motion)
        tracking = Tracking(motion, self._setup.info.airframe)
        flipping = (
            take_off.flips(tracking) if self._setup.is_multirotor else np.zeros(len(motion), bool)
        )
        watched = any_within((motion[AIRBORNE] == 1) | flipping, _GRACE_S)
        start = motion.first_new
        changes = start + 1 + np.flatnonzero(watched[start + 1 :] != watched[start:-1])
        for begin, end in pairwise((start, *changes.tolist(), len(motion))):
            if watched[begin]:
                self._sortie = self._sortie or self._take_off(motion, begin)
                while begin < end:
                    begin, findings = self._run_rules(
                        self._sortie, tracking, flipping, range(begin, end)
                    )
                    yield from findings
            elif self._sortie:
                if self._sortie.state.is_alarm:
                    yield Finding(float(motion.time_s[begin]), NAME, State.UNKNOWN)
                self._sortie = None

    def _take_off(self, motion: Motion, tick: int) -> _Sortie:
        setup = self._setup
        from_ground = motion[AIRBORNE][tick - 1] == 0
        ground_m = float(-highest_over(motion["down_m"], 2.0)[tick]) if from_ground else 0.0
        sortie = _Sortie(ground_m, [self._clipping, self._limit], from_ground)
        fast_imu = setup.rates_hz.get("az_ms2", 0.0) >= _RMS_MIN_RATE_HZ
        # A plane's vibration follows its throttle, from a glide to a climb.
        if fast_imu and not setup.is_plane and Evidence.BALANCE not in setup.covered:
            sortie.level_rules.append(VibrationRise())
        return sortie

    def _run_rules(
        self, sortie: _Sortie, tracking: Tracking, flipping: Mask, tick_range: range
    ) -> tuple[int, list[Finding]]:
        """Evaluates up to the first failure or recovery, and also returns the next tick."""
        motion = tracking.motion
        flying = (motion[AIRBORNE] == 1) & (motion["wingborne"] != 1)
        triggers = list(self._impacts(sortie, tracking, tick_range))
        recovery = None
        if sortie.crash_record:
            controlled = (motion[CRUISING] == 1) & ~(motion.attitude_error_deg > 35)
            controlled &= motion[GYRO_ALIVE] != 0  # a wreck with a dead gyro looks calm
            recovered = throughout(controlled & (motion.time_s > sortie.crash_s), RECOVERED_S)
            recovery = first(recovered, tick_range)
        else:
            triggers += take_off.flip(tracking, flipping, tick_range)
            triggers += [
                s
                for part in _runs(flying, tick_range)
                for s in self._control(sortie, tracking, part)
            ]
            triggers = [s for s in triggers if s.rule is Rule.IMPACT or s.rule not in sortie.raised]
        last = min(
            [
                tick_range.stop - 1,
                *(trigger.tick for trigger in triggers),
                *filter(None, [recovery]),
            ]
        )
        triggers = [trigger for trigger in triggers if trigger.tick == last]
        if sortie.from_ground:
            sortie.height_m = -motion["down_m"][last] - sortie.ground_m
        if sortie.state is not State.FAILURE:
            triggers[:0] = self._levels(
                sortie, motion, range(tick_range.start, last + (not triggers)), flying
            )
        findings = [
            finding for trigger in triggers if (finding := self._raise(sortie, tracking, trigger))
        ]
        if last == recovery and not findings:
            sortie.crash_record = None
            for rule in (Rule.UPSET, Rule.MOTORS_CUT, Rule.NO_THRUST, Rule.IMPACT, Rule.FLIP):
                sortie.raised.pop(rule, None)
        return last + 1, findings

    def _impacts(self, sortie: _Sortie, tracking: Tracking, tick_range: range) -> Iterator[Trigger]:
        motion = tracking.motion
        may_strike = any_within(throughout(motion[AIRBORNE] == 1, 0.5), _GRACE_S)
        if Rule.IMPACT in sortie.raised:
            may_strike &= motion.time_s > sortie.raised[Rule.IMPACT][0] + _BOUNCING_S
        for part in _runs(may_strike, tick_range):
            yield from impacts(
                tracking,
                part,
                plane=self._setup.is_plane,
                accel_hz=self._setup.rates_hz.get(ACCEL[0], 0.0),
                out_of_control=sortie.crash_record is not None and Rule.IMPACT not in sortie.raised,
            )

    def _control(self, sortie: _Sortie, tracking: Tracking, tick_range: range) -> Iterator[Trigger]:
        motion = tracking.motion
        since_s, aerobatic = np.array(self._modes).T
        yield from power.collapse(motion, tick_range, self._setup.rates_hz.get("battery_v", 0.0))
        yield from control.upsets(
            tracking,
            tick_range,
            multirotor=self._has_multirotor_limits,
            aerobatic=aerobatic[since_s.searchsorted(motion.time_s, side="right") - 1] == 1,
            ground_m=sortie.ground_m,
        )
        if self._setup.is_multirotor:
            yield from control.spins(tracking, tick_range, sortie.ground_m)
            yield from control.falls(motion, tick_range)
            yield from control.saturation(tracking, tick_range, sortie.ground_m)

    def _levels(
        self, sortie: _Sortie, motion: Motion, tick_range: range, flying: Mask
    ) -> Iterator[Trigger]:
        if seconds := whole_seconds(motion, tick_range, flying & ~(motion.tilt_deg > 60)):
            trace_seconds(self._setup.tracer, seconds, self._motor_names)
        for second in seconds:
            yield from (
                trigger for level_rule in sortie.level_rules for trigger in level_rule.add(second)
            )
            if self._setup.is_multirotor:
                self._uneven.add(second)

    def _raise(self, sortie: _Sortie, tracking: Tracking, trigger: Trigger) -> Finding | None:
        # Once control is lost, only an impact is reported.
        if trigger.rule is not Rule.IMPACT and (
            sortie.crash_record or trigger.rule in sortie.raised
        ):
            return None
        time_s = float(tracking.motion.time_s[trigger.tick])
        finding = Finding(
            time_s,
            NAME,
            trigger.rule.state,
            trigger.statement,
            trigger.suspect,
            {"rule": str(trigger.rule)},
        )
        if trigger.is_crash:
            finding = self._explain(sortie, tracking, trigger, finding)
        sortie.raised[trigger.rule] = (time_s, trigger.statement)
        sortie.state = finding.state
        return finding

    def _explain(
        self, sortie: _Sortie, tracking: Tracking, trigger: Trigger, finding: Finding
    ) -> Finding:
        if sortie.crash_record is None:
            before = Tracking(tracking.motion.until(trigger.tick, LOOK_BACK_S), tracking.airframe)
            classifier = CauseClassifier(
                before, trigger, self._events.leading_up_to(finding.time_s)
            )
            weakened = not {Rule.PINNED, Rule.ROUGHER}.isdisjoint(sortie.raised)
            sortie.crash_record = CrashRecord(
                classifier.crash(weakened=weakened), list(sortie.raised.values())
            )
            self._crash_records.append(sortie.crash_record)
            finding = replace(finding, suspect=replace(trigger.suspect, actuator=classifier.motor))
        sortie.crash_s = finding.time_s
        sortie.crash_record.add_failure(finding.time_s, trigger.statement)
        sortie.crash_record.add_events(self._events.until(finding.time_s))
        crash = sortie.crash_record.crash()
        return replace(finding, crash=crash, details={**finding.details, **crash.to_json()})


def _runs(mask: Mask, tick_range: range) -> list[range]:
    """The unbroken parts of `tick_range` in which the mask is set."""
    part = mask[tick_range.start : tick_range.stop]
    if part.all():
        return [tick_range]
    edges = tick_range.start + np.flatnonzero(np.diff(part, prepend=False, append=False))
    return [range(begin, end) for begin, end in edges.reshape(-1, 2).tolist()]
