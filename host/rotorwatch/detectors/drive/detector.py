"""Turns the results of the dropout, offset and temperature tests into findings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.drive.baseline import WINDOW_S, DriveBaseline
from rotorwatch.detectors.drive.dropouts import DropoutTest
from rotorwatch.detectors.drive.offsets import FAULT_SIGNATURES, Offsets, OffsetTest
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry, TelemetryResampler
from rotorwatch.detectors.signals.windows import Flags, Streak, ticks
from rotorwatch.finding import Component, Finding, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import CURRENT, ESC_TEMPERATURE, RPM, Chunk
from rotorwatch.statement import Code, Statement

NAME = "drive"

_ALARM_SIGMAS, _NOTE_SIGMAS = 5.0, 2.7  # in standard deviations
_HOLDS_S = (0.6, 3.0)  # how long the brief window, and the long one, must stay past the threshold
_NOTE_HOLD_S = 10.0
# Temperature above the other ESCs, with a profile and without, and how long it must last. One in
# still air runs 15 °C warmer.
_HOT_DEGC, _HOT_UNKNOWN_DEGC, _HOT_S = 25.0, 40.0, 5.0
_HOT_ABSOLUTE_DEGC = 70.0  # it must also be this hot in absolute terms
# A slowly reported current may dip for a second, as if its sensor had failed.
_NO_CURRENT_TICKS = ticks(3.0, RATE_HZ)
_MIN_REPORTED_OFFSET = 0.005  # relative; a smaller speed offset is left out of the message
_STOPPED, _DESYNC, _BRIEF, _LONG, _HOT = range(5)  # the tests, most severe first


class DriveDetector:
    """An alarm is latched until the aircraft has landed."""

    def __init__(
        self,
        airframe: Airframe,
        rates_hz: Mapping[str, float],
        healthy: DriveBaseline | None,
        tracer: Tracer,
    ) -> None:
        self._names, self._healthy, self._tracer = airframe.motor_names, healthy, tracer
        # What both the profile and the recording have must be judged.
        self._needs_current = bool(healthy and healthy.current) and any(map(rates_hz.get, CURRENT))
        self._has_heat_baseline = bool(healthy and healthy.heat_degc)
        self._needs_heat = self._has_heat_baseline and any(map(rates_hz.get, ESC_TEMPERATURE))
        period_s = 1 / min(rates_hz[name] for name in RPM if rates_hz.get(name))
        self._resampler = TelemetryResampler(airframe)
        self._dropouts = DropoutTest(airframe, period_s)
        self._offsets = OffsetTest(len(self._names), healthy)
        self._holds = np.array([ticks(s, RATE_HZ) for s in (*_HOLDS_S, _HOT_S, _NOTE_HOLD_S)])
        self._persistence, self._no_current = Streak(), Streak()
        self._faulty: dict[int, int] = {}  # each faulty motor's most severe test
        self._reported: tuple[State, Code | None] = (State.UNKNOWN, None)
        self._notes: dict[tuple[Code, int], Statement] = {}
        self.slowest_test_s = WINDOW_S + _HOLDS_S[-1] if healthy else None

    def update(self, chunk: Chunk) -> list[Finding]:
        if not (now := self._resampler.update(chunk)):
            return []
        dropouts = self._dropouts.update(now)
        offsets = self._offsets.update(now, dropouts.in_dropout)
        hot = offsets.excess_degc > (_HOT_DEGC if self._has_heat_baseline else _HOT_UNKNOWN_DEGC)
        exceeded = [
            *((offsets.sigmas > _ALARM_SIGMAS) & offsets.is_large),
            hot & (now.heat_degc > _HOT_ABSOLUTE_DEGC),
            offsets.sigmas[-1] > _NOTE_SIGMAS,
        ]
        persisted = self._persistence(np.array(exceeded) & now.cruising)
        *due, noteworthy = persisted == self._holds[:, None, None]
        due = np.array((dropouts.stopped, dropouts.desynced, *due))
        missing = np.isnan(now.speed_rpm + now.command) | dropouts.telemetry_failed
        missing |= self._needs_current & (self._no_current(offsets.no_current) > _NO_CURRENT_TICKS)
        missing |= self._needs_heat & np.isnan(now.heat_degc)
        is_valid = ~missing.any(axis=0)
        is_valid &= (now.speed_rpm > 0).any(axis=0) | ~now.cruising
        uneven = ((offsets.raw_sigmas > _ALARM_SIGMAS) & offsets.is_large)[-1].any(axis=0)
        # An index into `outcomes` in `_findings`.
        states = now.flying * (1 + is_valid * (2 - uneven))
        self._add_notes(now, offsets, dropouts.telemetry_failed, noteworthy)
        self._trace(now, offsets, is_valid & now.cruising)
        return list(self._findings(now, offsets, due, states))

    def notes(self) -> list[Statement]:
        return list(self._notes.values())

    def _trace(self, now: Telemetry, offsets: Offsets, judged: Flags) -> None:
        curves = {
            "speed_offset": np.abs(np.expm1(offsets.speed[-1])).max(axis=0),
            "hottest_degc": np.fmax.reduce(now.heat_degc),
        }
        for name, values in curves.items():
            self._tracer.add(f"{NAME}.{name}", now.time_s[judged], values[judged])

    def _findings(
        self, now: Telemetry, offsets: Offsets, due: Flags, states: NDArray[np.int64]
    ) -> Iterator[Finding]:
        outcomes = [(State.UNKNOWN, why) for why in (None, Code.ESC_SILENT, Code.ESCS_UNEVEN)]
        outcomes.append((State.NORMAL, None))
        changed = np.diff(states, prepend=-1) != 0
        for at in np.flatnonzero(changed | due.any(axis=(0, 1))).tolist():
            time_s = float(now.time_s[at])
            if not now.flying[at]:
                self._faulty.clear()
            for test, motor in np.argwhere(due[..., at]).tolist():
                if test < self._faulty.get(motor, len(due)):
                    self._faulty[motor] = min(test, _BRIEF) if test != _HOT else test
                    self._notes.pop((Code.ESC_DRIFTS, motor), None)
                    self._reported = (State.FAULTY, None)
                    statement, suspect = self._diagnose(test, motor, at, now, offsets)
                    suspect = replace(suspect, actuator=self._names[motor])
                    yield Finding(time_s, NAME, State.FAULTY, statement, suspect)
            if not self._faulty and (outcome := outcomes[states[at]]) != self._reported:
                self._reported = state, why = outcome
                yield Finding(time_s, NAME, state, why() if why else None)

    def _diagnose(
        self, test: int, motor: int, at: int, now: Telemetry, offsets: Offsets
    ) -> tuple[Statement, Suspect]:
        name = actuator_in_words(self._names[motor])
        weak = Suspect(kind=Kind.EFFICIENCY_LOSS, component=Component.MOTOR)
        if test == _STOPPED:
            command = float(now.command[motor, at])
            return Code.STOPPED(motor=name, command=command), replace(weak, severity=1.0)
        if test == _DESYNC:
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

    def _add_notes(
        self, now: Telemetry, offsets: Offsets, telemetry_failed: Flags, noteworthy: Flags
    ) -> None:
        for at, motor, drifts in np.argwhere(np.array((telemetry_failed, noteworthy)).T).tolist():
            code = Code.ESC_DRIFTS if drifts else Code.TELEMETRY_FAILED
            if (code, motor) not in self._notes and motor not in self._faulty:
                name = actuator_in_words(self._names[motor])
                self._notes[code, motor] = (
                    code(what=_offset_in_words(name, offsets, (-1, motor, at)))
                    if drifts
                    else code(motor=name, time_s=float(now.time_s[at]))
                )


def _offset_in_words(motor: str, offsets: Offsets, at: tuple[int, int, int]) -> Statement:
    code = FAULT_SIGNATURES[offsets.signature[at]][0]
    speed, current = math.expm1(offsets.speed[at]), math.expm1(offsets.current[at])
    if code is Code.RUNS_HEAVY:
        return code(motor=motor, share=current)
    if code is Code.SPEED_SHORT:
        return code(motor=motor, share=-speed)
    if speed < _MIN_REPORTED_OFFSET:
        return Code.DRAWS_LESS(motor=motor, share=-current)
    less = Code.ON_LESS_CURRENT(less=-current) if offsets.has_current[at] and current < 0 else None
    return code(motor=motor, share=speed, current=less)
