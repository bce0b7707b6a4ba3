"""What tells one multirotor from another of its layout: its hover command and its inertia."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import Intake, Samples
from rotorwatch.detectors.anomaly.residuals import ModelFactory
from rotorwatch.detectors.anomaly.rotor import Multirotor, fit
from rotorwatch.detectors.anomaly.rotor.parameters import Pair, RotorParameters
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.signals.windows import ticks
from rotorwatch.finding import Finding, State
from rotorwatch.flight import MOTORS, Chunk, Floats
from rotorwatch.statement import Code, Statement

# One real quad's hover command spans 1.3 times over its batteries and loads. A simulated one's
# fitted inertia grows 2.6 times with a quarter of its weight hung far out on an arm.
_OTHER_HOVER, _OTHER_INERTIA, _SIGMAS = math.log(1.5), math.log(3.0), 3.0
_USUAL_COMMANDS = (0.15, 0.85)  # quantiles, which a racer's punches and dives spread widely
_MIN_S = 4.0
_RUNNING = 0.2  # of full output, which is above any idle
_MANOEUVRED_SD = 0.5  # of the log inertia; a flight that never turned leaves its prior of 0.8
_LOOKS_S, _WINDOW_S = (8, 24, 40), 16.0  # of cruising


@dataclass(frozen=True)
class Signature:
    hover: tuple[float, float] | None  # the lowest and highest usual command
    log_inertia: Pair  # over the motors' torque: in tilt, and in yaw
    log_inertia_sd: Pair

    @classmethod
    def of_profile(cls, parameters: RotorParameters) -> Self:
        hover, dynamics = parameters.hover, parameters.dynamics
        roll, pitch, yaw = np.log(np.maximum(dynamics.inertia, 1e-9)).tolist()
        # A hover too still to fit the tilt fits the autopilot's own yaw gain, and is sure of it.
        sd = dynamics.gain_sd[0], max(dynamics.gain_sd)
        return cls((hover, hover) if hover else None, ((roll + pitch) / 2, yaw), sd)

    @classmethod
    def of_samples(cls, aircraft: Multirotor, stretches: Sequence[Samples]) -> Self | None:
        masks = [(each, fit.cruising(each, aircraft.rate_hz)) for each in stretches]
        flown = [(each, mask) for each, mask in masks if mask.sum() >= _MIN_S * aircraft.rate_hz]
        if not flown:
            return None
        commands = np.hstack([each.values["motors"].mean(axis=0)[mask] for each, mask in flown])
        low, high = np.quantile(commands, _USUAL_COMMANDS).clip(1e-3).tolist()
        fitted = cls.of_profile(aircraft.fit([each for each, _ in flown]))
        return replace(fitted, hover=(low, high))

    def without_response(self) -> Self:
        """A motor that fails in flight moves the aircraft unasked, which spoils that fit."""
        return replace(self, log_inertia_sd=(math.inf, math.inf))

    def distance(self, other: Self) -> float:
        """Past 1, they are plainly not one aircraft."""
        return max(self._hover_distance(other), *self._inertia_distances(other).tolist())

    def misfit(self, profile: Self) -> Statement | None:
        if self.hover and profile.hover and self._hover_distance(profile) > 1:
            how = Code.OTHER_HOVER(hover=sum(self.hover) / 2, learnt=profile.hover[0])
        elif (distances := self._inertia_distances(profile)).max() > 1:
            axis = int(distances.argmax())
            times = math.exp(profile.log_inertia[axis] - self.log_inertia[axis])
            how = Code.OTHER_RESPONSE(turn=("tilt", "yaw")[axis], times=times)
        else:
            return None
        return Code.OTHER_AIRCRAFT(how=how)

    def _hover_distance(self, other: Self) -> float:
        if not (self.hover and other.hover):
            return 0.0
        apart = max(self.hover[0] / other.hover[1], other.hover[0] / self.hover[1], 1.0)
        return math.log(apart) / _OTHER_HOVER

    def _inertia_distances(self, other: Self) -> Floats:
        error_bar = _SIGMAS * np.hypot(self.log_inertia_sd, other.log_inertia_sd)
        apart = np.abs(np.subtract(self.log_inertia, other.log_inertia))
        return apart / np.maximum(_OTHER_INERTIA, error_bar)


class ProfiledDetector(ResidualDetector):
    """Gives up a profile that the flight shows to be another aircraft's.

    That one's trims can hide a weak motor, and its response makes a manoeuvre look like a fault.
    Nothing is then `normal`. If it has manoeuvred, a fit to the flight so far watches on. If not,
    only a dead motor is looked for, and a later look may take the profile up again.
    """

    def __init__(
        self,
        intake: Intake,
        aircraft: Multirotor,
        parameters: RotorParameters,
        graph: SignedGraph,
        tracer: Tracer,
    ) -> None:
        self._profiled = aircraft.design(parameters)
        super().__init__(intake, self._profiled, graph, tracer)
        self._aircraft, self._signature = aircraft, Signature.of_profile(parameters)
        self._looks = [ticks(look_s, intake.rate_hz) for look_s in _LOOKS_S]
        self._stretches: list[Samples] = []
        self._cruised = 0
        self._misfit: Statement | None = None
        self._motors = len(intake.groups["motors"])
        self._other_motor_s = math.inf  # since when one that the airframe lacks has run

    def update(self, chunk: Chunk) -> list[Finding]:
        # That it is logged is not enough: a table may have spare columns of zeros.
        for command in (chunk[name] for name in MOTORS[self._motors :]):
            running_s = command.time_s[command.values > _RUNNING]
            self._other_motor_s = running_s.min(initial=self._other_motor_s)
        return super().update(chunk)

    def _take(self, samples: Samples, findings: list[Finding]) -> None:
        while self._looks and not self._has_alarmed:  # a fault changes the fit too
            cruising = np.flatnonzero(samples.cruising & samples.alive["motors"])
            if self._cruised + len(cruising) < self._looks[0]:
                self._cruised += len(cruising)
                break
            stop = cruising[self._looks[0] - self._cruised - 1] + 1
            super()._take(samples[:stop], findings)
            samples, self._cruised = samples[stop:], self._looks.pop(0)
            if not self._has_alarmed:
                self._compare()
        super()._take(samples, findings)

    def _compare(self) -> None:
        aircraft = self._aircraft
        self._stretches.append(self._recent.samples()[-ticks(_WINDOW_S, aircraft.rate_hz) :])
        own = Signature.of_samples(aircraft, self._stretches)
        self._misfit = own.misfit(self._signature) if own else None
        if self._other_motor_s < self._stretches[-1].time_s[-1]:
            self._misfit = Code.OTHER_AIRCRAFT(how=Code.MORE_MOTORS(motors=self._motors))
        design: ModelFactory | None = self._profiled if not self._misfit else None
        if self._misfit and own and own.log_inertia_sd[0] < _MANOEUVRED_SD:
            self._looks, design = [], aircraft.learn(Samples.join(self._stretches))
        elif self._misfit:
            # This may be a run-up that the log began in, which no flight should be held against.
            self._stretches = self._stretches[-1:]
            self._looks = self._looks or [self._cruised + ticks(_WINDOW_S, aircraft.rate_hz)]
        if self._misfit or not self.has_profile:
            self._last_state, self.has_profile = (State.UNKNOWN, None), not self._misfit
            self._switch_to(design or aircraft.from_priors())

    def _report_state(self, time_s: float, state: State, why: Code | None) -> list[Finding]:
        findings = super()._report_state(time_s, state, why)
        if self._misfit and state is State.NORMAL:
            return [replace(f, state=State.UNKNOWN, statement=self._misfit) for f in findings]
        return findings
