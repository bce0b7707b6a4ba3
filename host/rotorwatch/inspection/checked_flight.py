"""The input of an inspection: a checked flight, with its detectors' findings and traces."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.windows import Flags
from rotorwatch.finding import Finding, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import NO_SAMPLES, Flight, Floats, Signal
from rotorwatch.statement import Code, Statement

_STALE_S = 2.5  # a telemetry link may bring a signal once a second, and lose one


@dataclass(frozen=True)
class CheckedFlight:
    flight: Flight  # with the airframe that it was judged by
    verdict: State
    conclusion: Statement
    findings: Sequence[Finding]
    suspects: Sequence[Suspect]
    remarks: Sequence[Statement]
    traces: Mapping[str, Signal]
    airborne_s: Sequence[tuple[float, float]]
    started: Container[str]  # the methods that the log has signals for
    stood_aside: Mapping[str, str]

    @cached_property
    def setup(self) -> Setup:
        return Setup(self.flight.info, self.flight.rates_hz)

    def trace(self, name: str) -> Floats:
        return self.traces.get(name, NO_SAMPLES).values

    def alarm(self, codes: Container[Code | None]) -> Statement | None:
        """The earliest of the most severe findings with these codes, as the verdict quotes it."""
        own = [finding for finding in self.findings if finding.code in codes]
        return max(own, key=lambda finding: finding.state.rank).statement if own else None

    def remark(self, *codes: Code) -> Statement | None:
        return next((remark for remark in self.remarks if remark.code in codes), None)

    def suspects_of_kind(self, *kinds: Kind | None) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect.kind in kinds]

    @cached_property
    def upset_s(self) -> float:
        """When control was first lost. Later data shows the crash, not the aircraft's health."""
        return min((f.crash.upset_s for f in self.findings if f.crash), default=math.inf)

    def is_airborne(self, time_s: Floats) -> Flags:
        return np.ravel(self.airborne_s).searchsorted(time_s, side="right") % 2 == 1

    def each_second(self, name: str) -> Signal:
        """A signal's one-second means, so that no single outlier decides a row."""
        time_s, rows = Grid((name,), 1.0, _STALE_S).update(self.flight.signals, self.flight.end_s)
        return Signal.of(time_s, rows[:, 0])

    def in_flight(self, seconds: Signal) -> Floats:
        """The values of the seconds that were wholly airborne, up to a loss of control."""
        whole = self.is_airborne(seconds.time_s) & self.is_airborne(seconds.time_s - 1)
        return seconds.values[whole & (seconds.time_s <= self.upset_s)]

    def motor_in_words(self, motor: str) -> str:
        airframe = self.flight.info.airframe
        position = airframe.position_of(motor) if airframe else None
        return actuator_in_words(motor) + (f" ({position})" if position else "")
