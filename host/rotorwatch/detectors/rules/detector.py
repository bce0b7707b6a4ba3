"""Runs the rules over each stay in the air, and turns their signs into findings."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.rules import control, power, take_off
from rotorwatch.detectors.rules.account import Account, Journal
from rotorwatch.detectors.rules.cause import LOOK_BACK_S, LeadUp
from rotorwatch.detectors.rules.change import Rougher, Uneven
from rotorwatch.detectors.rules.handling import Handling
from rotorwatch.detectors.rules.impact import impacts
from rotorwatch.detectors.rules.limits import Clipping, VibrationLimit
from rotorwatch.detectors.rules.samples import MEASURES, SampleMeasures
from rotorwatch.detectors.rules.seconds import trace_seconds, whole_seconds
from rotorwatch.detectors.rules.sign import Rule, Sign, first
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
_BOUNCING_S = 2.0  # blows within this time are one impact
_SHAKE_MIN_RATE_HZ = 80.0
_MAX_ACCOUNTS = 3
_HIGH_UP_M = 5.0


@dataclass
class _Stay:
    """One stay in the air. An alarm holds until it is over, since the advice is to end it."""

    ground_m: float
    watchers: list[Rougher | VibrationLimit | Clipping]
    from_ground: bool
    state: State = State.UNKNOWN
    raised: dict[Rule, tuple[float, Statement]] = field(default_factory=dict)
    height_m: float = np.nan  # the latest, above a take-off that was seen
    # From a crash's first sign until the aircraft proves to fly on.
    account: Account | None = None
    crash_s: float = -np.inf  # of that crash's latest sign


class Rules:
    slowest_test_s = None

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        airframe = setup.info.airframe
        self._nimble = setup.is_multirotor or bool(airframe and airframe.kind == "multirotor")
        self._motor_names = [name for name in MOTORS if setup.has(name)]
        added = (*DERIVED, *(MEASURES if setup.has(*ACCEL) else ()))
        present = {**setup.rates_hz, **dict.fromkeys(added, 0.0)}
        self._history = MotionHistory(_SIGNALS, present, _HISTORY_S)
        self._measures = SampleMeasures(setup.info.accel_range_ms2)
        self._journal = Journal()
        self._modes = [(-np.inf, False)]  # from when, and whether it is aerobatic
        self._clipping, self._limit = Clipping(setup), VibrationLimit(setup)
        self._uneven = Uneven(self._motor_names, airframe)
        self._stay: _Stay | None = None
        self._accounts: deque[Account] = deque(maxlen=_MAX_ACCOUNTS)
        self._until_s = -np.inf

    def update(self, chunk: Chunk) -> list[Finding]:
        self._hear(chunk.events)
        self._until_s = chunk.end_s
        signals = {**chunk.signals, **self._measures.update(chunk)}
        motion = self._history.update(signals, chunk.end_s)
        findings = [] if motion is None else list(self._judge(motion))
        for account in self._accounts:
            account.heard(chunk.events)
        return findings

    def notes(self) -> list[Statement]:
        sources: list[Account | Journal | VibrationLimit | Clipping | Uneven]
        sources = [*self._accounts, self._journal, self._clipping, self._limit]
        if Evidence.THRUST not in self._setup.covered:  # a profile knows how uneven it is
            sources.append(self._uneven)
        notes = [note for source in sources for note in source.notes()]
        if self._stay and self._stay.height_m > _HIGH_UP_M and not self._stay.account:
            notes.append(Code.ENDS_ALOFT(height_m=self._stay.height_m))
        return notes

    def _hear(self, events: Sequence[Event]) -> None:
        if not events:
            return
        self._journal.add(events, self._until_s)
        topics = (Topic.RATE_MODE, Topic.STICK_MODE) if self._setup.is_plane else (Topic.RATE_MODE,)
        changes = [(e.time_s, e.topic in topics) for e in events if e.kind == "mode"]
        # The latest few, since a change may come before the tick that it holds for.
        self._modes = [(-np.inf, self._modes[-2:][0][1]), *self._modes[-1:], *changes]

    def _judge(self, motion: Motion) -> Iterator[Finding]:
        self._clipping.count(motion)
        handling = Handling(motion, self._setup.info.airframe)
        flipping = (
            take_off.flips(handling) if self._setup.is_multirotor else np.zeros(len(motion), bool)
        )
        watched = any_within((motion[AIRBORNE] == 1) | flipping, _GRACE_S)
        start = motion.first_new
        changes = start + 1 + np.flatnonzero(watched[start + 1 :] != watched[start:-1])
        for begin, end in pairwise((start, *changes.tolist(), len(motion))):
            if watched[begin]:
                self._stay = self._stay or self._take_off(motion, begin)
                while begin < end:
                    begin, findings = self._watch(self._stay, handling, flipping, range(begin, end))
                    yield from findings
            elif self._stay:
                if self._stay.state.is_alarm:
                    yield Finding(float(motion.time_s[begin]), NAME, State.UNKNOWN)
                self._stay = None

    def _take_off(self, motion: Motion, tick: int) -> _Stay:
        setup = self._setup
        from_ground = motion[AIRBORNE][tick - 1] == 0
        ground_m = float(-highest_over(motion["down_m"], 2.0)[tick]) if from_ground else 0.0
        stay = _Stay(ground_m, [self._clipping, self._limit], from_ground)
        fast_imu = setup.rates_hz.get("az_ms2", 0.0) >= _SHAKE_MIN_RATE_HZ
        # A plane's vibration follows its throttle, from a glide to a climb.
        if fast_imu and not setup.is_plane and Evidence.BALANCE not in setup.covered:
            stay.watchers.append(Rougher())
        return stay

    def _watch(
        self, stay: _Stay, handling: Handling, flipping: Mask, among: range
    ) -> tuple[int, list[Finding]]:
        """Goes up to the first failure or recovery, and returns the tick after it too."""
        motion = handling.motion
        flying = (motion[AIRBORNE] == 1) & (motion["wingborne"] != 1)
        signs = list(self._impacts(stay, handling, among))
        recovery = None
        if stay.account:
            in_hand = (motion[CRUISING] == 1) & ~(motion.attitude_error_deg > 35)
            in_hand &= motion[GYRO_ALIVE] != 0  # a wreck with a dead gyro looks calm
            recovered = throughout(in_hand & (motion.time_s > stay.crash_s), RECOVERED_S)
            recovery = first(recovered, among)
        else:
            signs += take_off.flip(handling, flipping, among)
            signs += [
                s for part in _runs(flying, among) for s in self._control(stay, handling, part)
            ]
            signs = [s for s in signs if s.rule is Rule.IMPACT or s.rule not in stay.raised]
        last = min([among.stop - 1, *(sign.tick for sign in signs), *filter(None, [recovery])])
        signs = [sign for sign in signs if sign.tick == last]
        if stay.from_ground:
            stay.height_m = -motion["down_m"][last] - stay.ground_m
        if stay.state is not State.FAILURE:
            signs[:0] = self._lasting(stay, motion, range(among.start, last + (not signs)), flying)
        findings = [finding for sign in signs if (finding := self._raise(stay, handling, sign))]
        if last == recovery and not findings:
            stay.account = None
            for rule in (Rule.UPSET, Rule.MOTORS_CUT, Rule.NO_THRUST, Rule.IMPACT, Rule.FLIP):
                stay.raised.pop(rule, None)
        return last + 1, findings

    def _impacts(self, stay: _Stay, handling: Handling, among: range) -> Iterator[Sign]:
        motion = handling.motion
        may_strike = any_within(throughout(motion[AIRBORNE] == 1, 0.5), _GRACE_S)
        if Rule.IMPACT in stay.raised:
            may_strike &= motion.time_s > stay.raised[Rule.IMPACT][0] + _BOUNCING_S
        for part in _runs(may_strike, among):
            yield from impacts(
                handling,
                part,
                plane=self._setup.is_plane,
                accel_hz=self._setup.rates_hz.get(ACCEL[0], 0.0),
                out_of_control=stay.account is not None and Rule.IMPACT not in stay.raised,
            )

    def _control(self, stay: _Stay, handling: Handling, among: range) -> Iterator[Sign]:
        motion = handling.motion
        since_s, aerobatic = np.array(self._modes).T
        yield from power.collapse(motion, among, self._setup.rates_hz.get("battery_v", 0.0))
        yield from control.upsets(
            handling,
            among,
            multirotor=self._nimble,
            aerobatic=aerobatic[since_s.searchsorted(motion.time_s, side="right") - 1] == 1,
            ground_m=stay.ground_m,
        )
        if self._setup.is_multirotor:
            yield from control.spins(handling, among, stay.ground_m)
            yield from control.falls(motion, among)
            yield from control.exhaustion(handling, among, stay.ground_m)

    def _lasting(self, stay: _Stay, motion: Motion, among: range, flying: Mask) -> Iterator[Sign]:
        if seconds := whole_seconds(motion, among, flying & ~(motion.tilt_deg > 60)):
            trace_seconds(self._setup.tracer, seconds, self._motor_names)
        for second in seconds:
            yield from (sign for watcher in stay.watchers for sign in watcher.add(second))
            if self._setup.is_multirotor:
                self._uneven.add(second)

    def _raise(self, stay: _Stay, handling: Handling, sign: Sign) -> Finding | None:
        # Once control is lost only an impact is news.
        if sign.rule is not Rule.IMPACT and (stay.account or sign.rule in stay.raised):
            return None
        time_s = float(handling.motion.time_s[sign.tick])
        finding = Finding(
            time_s, NAME, sign.rule.state, sign.statement, sign.suspect, {"rule": str(sign.rule)}
        )
        if sign.is_crash:
            finding = self._explain(stay, handling, sign, finding)
        stay.raised[sign.rule] = (time_s, sign.statement)
        stay.state = finding.state
        return finding

    def _explain(self, stay: _Stay, handling: Handling, sign: Sign, finding: Finding) -> Finding:
        if stay.account is None:
            before = Handling(handling.motion.until(sign.tick, LOOK_BACK_S), handling.airframe)
            lead_up = LeadUp(before, sign, self._journal.leading_up_to(finding.time_s))
            weakened = not {Rule.PINNED, Rule.ROUGHER}.isdisjoint(stay.raised)
            stay.account = Account(lead_up.crash(weakened=weakened), list(stay.raised.values()))
            self._accounts.append(stay.account)
            finding = replace(finding, suspect=replace(sign.suspect, actuator=lead_up.motor))
        stay.crash_s = finding.time_s
        stay.account.saw(finding.time_s, sign.statement)
        stay.account.heard(self._journal.until(finding.time_s))
        crash = stay.account.crash()
        return replace(finding, crash=crash, details={**finding.details, **crash.to_json()})


def _runs(mask: Mask, among: range) -> list[range]:
    """The unbroken parts of `among` in which the mask is set."""
    part = mask[among.start : among.stop]
    if part.all():
        return [among]
    edges = among.start + np.flatnonzero(np.diff(part, prepend=False, append=False))
    return [range(begin, end) for begin, end in edges.reshape(-1, 2).tolist()]
