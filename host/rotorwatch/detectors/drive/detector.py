"""From the ESCs' tests to findings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.drive.baseline import WINDOW_S, Baseline
from rotorwatch.detectors.drive.dropouts import DropoutTest
from rotorwatch.detectors.drive.offsets import EXPLANATIONS, Offsets, OffsetTest
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Reader, Telemetry
from rotorwatch.detectors.signals.windows import Difference, Flags, Hold, Streak, ticks
from rotorwatch.finding import Component, Finding, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import RPM, Chunk
from rotorwatch.statement import Code, Statement

NAME = "drive"

_THRESHOLD, _NOTEWORTHY = 5.0, 2.7  # in standard deviations
_HOLDS_S = (0.6, 3.0)  # of the brief window, and of the long one
_NOTE_HOLD_S = 10.0
# Above the other ESCs, with a profile and without. One in still air runs 15 °C warmer.
_HOT_DEGC, _HOT_UNKNOWN_DEGC, _HOT_S = 25.0, 40.0, 5.0
_HOT_ITSELF_DEGC = 70.0
_FROZEN_S, _MOVED = 3.0, 0.02
_STOPPED, _STUMBLED, _BRIEF, _LONG, _HOT = range(5)  # the tests, the gravest first


class DriveDetector:
    """An alarm stands until the aircraft has landed."""

    def __init__(
        self, airframe: Airframe, rates_hz: Mapping[str, float], healthy: Baseline | None
    ) -> None:
        self._names, self._healthy = airframe.motor_names, healthy
        period_s = 1 / min(rates_hz[name] for name in RPM if rates_hz.get(name))
        self._reader, self._dropouts = Reader(airframe), DropoutTest(airframe, period_s)
        self._offsets = OffsetTest(len(self._names), healthy)
        self._holds = np.array([ticks(s, RATE_HZ) for s in (*_HOLDS_S, _HOT_S, _NOTE_HOLD_S)])
        self._lasting, self._repeats, self._step = Streak(), Streak(), Difference()
        self._last_command, self._has_moved = Hold(), Hold()
        self._accused: dict[int, int] = {}  # each motor's gravest test
        self._said: tuple[State, Code | None] = (State.UNKNOWN, None)
        self._notes: dict[tuple[Code, int], Statement] = {}
        self.slowest_test_s = WINDOW_S + _HOLDS_S[-1] if healthy else None

    def update(self, chunk: Chunk) -> list[Finding]:
        if not (now := self._reader.update(chunk)):
            return []
        dropouts = self._dropouts.update(now)
        frozen = self._frozen(now)
        offsets = self._offsets.update(now, dropouts.silent | frozen)
        hot = offsets.excess_degc > (_HOT_DEGC if self._healthy else _HOT_UNKNOWN_DEGC)
        past = [
            *((offsets.sigmas > _THRESHOLD) & offsets.is_large),
            hot & (now.heat_degc > _HOT_ITSELF_DEGC),
            offsets.sigmas[-1] > _NOTEWORTHY,
        ]
        lasting = self._lasting(np.array(past) & now.cruising)
        *due, noteworthy = lasting == self._holds[:, None, None]
        due = np.array((dropouts.stopped, dropouts.stumbled, *due))
        heard = np.isfinite(now.speed_rpm) & ~dropouts.unanswered & ~frozen
        self._remark(now, offsets, dropouts.unanswered, noteworthy)
        return list(self._findings(now, offsets, due, heard))

    def notes(self) -> list[Statement]:
        return list(self._notes.values())

    def _frozen(self, now: Telemetry) -> Flags:
        """A speed that stays while its command moves is the last one that came."""
        stays = self._step(now.speed_rpm) == 0
        moved = np.abs(now.command - self._last_command(now.command, ~stays)) > _MOVED
        has_moved = self._has_moved(moved.astype(float), moved | ~stays) > 0
        return has_moved & (self._repeats(stays) > ticks(_FROZEN_S, RATE_HZ))

    def _findings(
        self, now: Telemetry, offsets: Offsets, due: Flags, heard: Flags
    ) -> Iterator[Finding]:
        states = now.flying * (1 + heard.all(axis=0))
        says = ((State.UNKNOWN, None), (State.UNKNOWN, Code.ESC_SILENT), (State.NORMAL, None))
        changed = np.diff(states, prepend=-1) != 0
        for at in np.flatnonzero(changed | due.any(axis=(0, 1))).tolist():
            time_s = float(now.time_s[at])
            if not now.flying[at]:
                self._accused.clear()
            for test, motor in np.argwhere(due[..., at]).tolist():
                if test < self._accused.get(motor, len(due)):
                    self._accused[motor] = min(test, _BRIEF) if test != _HOT else test
                    self._notes.pop((Code.ESC_DRIFTS, motor), None)
                    self._said = (State.FAULTY, None)
                    statement, suspect = self._account(test, motor, at, now, offsets)
                    suspect = replace(suspect, actuator=self._names[motor])
                    yield Finding(time_s, NAME, State.FAULTY, statement, suspect)
            if not self._accused and (said := says[states[at]]) != self._said:
                self._said = state, why = said
                yield Finding(time_s, NAME, state, why() if why else None)

    def _account(
        self, test: int, motor: int, at: int, now: Telemetry, offsets: Offsets
    ) -> tuple[Statement, Suspect]:
        name = actuator_in_words(self._names[motor])
        weak = Suspect(kind=Kind.EFFICIENCY_LOSS, component=Component.MOTOR)
        if test == _STOPPED:
            command = float(now.command[motor, at])
            return Code.STOPPED(motor=name, command=command), replace(weak, severity=1.0)
        if test == _STUMBLED:
            return Code.DROPPED_OUT(motor=name), replace(weak, kind=Kind.DESYNC)
        if test == _HOT:
            heat = {"heat_degc": now.heat_degc, "excess_degc": offsets.excess_degc}
            statement = Code.RUNS_HOT(
                motor=name, **{k: float(v[motor, at]) for k, v in heat.items()}
            )
            return statement, replace(weak, kind=Kind.OVERHEATING)
        statement = _offset_in_words(name, offsets, (test - _BRIEF, motor, at))
        if statement.code is Code.SPEED_SHORT:
            # Thrust goes with the square of the speed.
            return statement, replace(weak, severity=1 - (1 - statement.values["share"]) ** 2)
        if statement.code is Code.RUNS_HEAVY:
            return statement, replace(weak, kind=Kind.FRICTION)
        return statement, replace(weak, component=Component.PROPELLER)

    def _remark(
        self, now: Telemetry, offsets: Offsets, unanswered: Flags, noteworthy: Flags
    ) -> None:
        for at, motor, drifts in np.argwhere(np.array((unanswered, noteworthy)).T).tolist():
            code = Code.ESC_DRIFTS if drifts else Code.TELEMETRY_FAILED
            if (code, motor) not in self._notes and motor not in self._accused:
                name = actuator_in_words(self._names[motor])
                self._notes[code, motor] = (
                    code(what=_offset_in_words(name, offsets, (-1, motor, at)))
                    if drifts
                    else code(motor=name, time_s=float(now.time_s[at]))
                )


def _offset_in_words(motor: str, offsets: Offsets, at: tuple[int, int, int]) -> Statement:
    code = EXPLANATIONS[offsets.explanation[at]][0]
    speed, current = math.expm1(offsets.speed[at]), math.expm1(offsets.current[at])
    if code is Code.RUNS_HEAVY:
        return code(motor=motor, share=current)
    if code is Code.SPEED_SHORT:
        return code(motor=motor, share=-speed)
    less = Code.ON_LESS_CURRENT(less=-current) if offsets.has_current[at] and current < 0 else None
    return code(motor=motor, share=speed, current=less)
