"""A multirotor as the decision sees it: residuals, their variance, and their explanations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import (
    Detection,
    Isolation,
    KnownFault,
    LikelihoodRatios,
    Residuals,
)
from rotorwatch.detectors.anomaly.rotor.explanations import (
    LIFT,
    PITCH,
    ROLL,
    TILT,
    Explanations,
    lead,
)
from rotorwatch.detectors.anomaly.rotor.isolation import CRUISING, QUICK, MotorIsolator, record_of
from rotorwatch.detectors.anomaly.rotor.parameters import RotorParameters
from rotorwatch.detectors.anomaly.rotor.response import Response, ResponseModel
from rotorwatch.detectors.anomaly.rotor.steady import LONG, SteadyResiduals, calmness
from rotorwatch.detectors.anomaly.rotor.steps import SCALES, STEADY, SUDDEN, StepEstimator
from rotorwatch.detectors.anomaly.rotor.variance import UNSEEN, VarianceModel
from rotorwatch.detectors.anomaly.scales import Scale
from rotorwatch.detectors.anomaly.snapshots import Level
from rotorwatch.detectors.signals.windows import Flags, Past, Streak, Ticks, ticks
from rotorwatch.finding import Kind, actuator_in_words
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

# In standard deviations. What lasts needs less, since healthy excursions pass.
THRESHOLD, STEADY_THRESHOLDS, _FLICKER_THRESHOLD = 5.0, (6.0, 3.1, 3.0, 3.0), 1.7
_FLICKER_MISFIT = 1.9  # an ill-fitting model flickers too, and its errors come in bursts
_HELD = replace(SCALES[STEADY], hold_s=3.0)  # the steady window again, for a loss that is not gross
_LEVELS = [0, 0, 1, 2]  # which of the levels each steady scale judges
# A fluctuation has no mean, so the last scale tests the variance of the shortest window.
_FLICKER = Scale(0.25, 0.04)
_NO_LOAD_FLICKERS = 2.5  # twice the log of the odds
_LONGEST_BLIND_S = 5.0
_FULL_COMMAND, _MIN_SHARE, _RECOVERY_S = 0.98, 0.5, 2.0  # that share is of the mean command


class RotorModel:
    scales = (*SCALES, _HELD, LONG, replace(LONG, own=True), _FLICKER)
    slowest_test_s = _HELD.lead_s

    def __init__(
        self,
        airframe: Airframe,
        parameters: RotorParameters,
        rate_hz: float,
        command_period_s: float,
        has_accel: bool,
        known: Sequence[KnownFault] = (),
    ) -> None:
        self.airframe, self.parameters, self.known = airframe, parameters, tuple(known)
        self.rate_hz, self.command_period_s = rate_hz, command_period_s
        self._response_model = ResponseModel(airframe, parameters, rate_hz, command_period_s, known)
        self._step_estimator = StepEstimator(
            rate_hz, command_period_s, parameters.hover is not None
        )
        self._variance_model = VarianceModel(
            airframe, parameters, rate_hz, command_period_s, has_accel
        )
        self._levels = SteadyResiduals(airframe, parameters, rate_hz, has_accel)
        self._explanations = Explanations(airframe, parameters.is_own)
        self._isolator = MotorIsolator(
            airframe,
            self._explanations,
            self._variance_model.gain_variance[:, 0],
            rate_hz,
            command_period_s,
        )
        self._swing, self._blind = Past(ticks(_FLICKER.window_s, rate_hz)), Streak()
        flicker = _FLICKER_THRESHOLD + _FLICKER_MISFIT * parameters.misfit
        sudden = [max(THRESHOLD, parameters.threshold)] * SUDDEN.stop
        self.thresholds = np.array([*sudden, *STEADY_THRESHOLDS, flicker])
        self._saturated = Past(ticks(_RECOVERY_S, rate_hz))
        self._in_use = np.array([[[_can_go_on(scale, known)]] for scale in self.scales])

    def respond(self, samples: Samples, known: Sequence[KnownFault] = ()) -> Response:
        """To a stretch apart from the stream, with these faults and no others in the model."""
        timing = self.rate_hz, self.command_period_s
        return ResponseModel(self.airframe, self.parameters, *timing, known).respond(samples)

    def measure(self, samples: Samples) -> Residuals:
        response = self._response_model.respond(samples)
        flying = (samples.flown > 0) & samples.alive["motors"]
        steps = self._step_estimator.steps(samples, response, flying)
        uncertainty = self._variance_model.variance(steps)
        levels, level_variance, knows_force = self._levels.measure(
            steps, uncertainty, samples.flown > 0
        )
        mean = np.concatenate((steps.residual[SUDDEN], levels[_LEVELS]))
        variance = np.concatenate((uncertainty.whole[SUDDEN], level_variance[_LEVELS]))
        has_force = np.concatenate((steps.has_force[SUDDEN], knows_force[_LEVELS]))
        variance[:, LIFT] += self._variance_model.of_the_lift(mean[:, LIFT], has_force)
        # A healthy frame's own noise comes in bursts, so it counts twice.
        swing, swing_variance = self._flicker(mean[0], variance[0] + uncertainty.calm_noise[0])
        quick = mean[1, TILT] / np.sqrt(variance[1, TILT])
        present_variance = variance[STEADY] - np.minimum(self._levels.day_variance[:, None], 1.0)
        blind = self._blind(~steps.valid[STEADY] & flying)
        gaps = {
            Code.SIGNALS_STOPPED: ~flying,
            Code.OUTSIDE_THE_MODEL: blind > ticks(_LONGEST_BLIND_S, self.rate_hz),
        }
        if samples.values.keys().isdisjoint(("gyro", "attitude")):
            gaps[Code.SATURATED] = self._has_saturated(samples)
        return Residuals(
            np.concatenate((mean, [swing])) * self._in_use,
            np.concatenate((variance, [swing_variance])),
            gaps,
            record_of(quick, response, flying, samples.cruising),
            uncertainty.calm,
            Level(
                mean[STEADY] + self._response_model.of_known_faults(samples),
                present_variance,
                calmness(present_variance) * steps.valid[STEADY] * self._in_use[STEADY, 0],
                self._levels.day_variance,
                self._response_model.hover_commands,
            ),
        )

    def _has_saturated(self, samples: Samples) -> Flags:
        """With no motion logged, the model takes it that the controller holds a hover. Only
        commands that keep clear of their limits show that it does."""
        commands = samples.values["motors"]
        saturated = commands.max(axis=0) > _FULL_COMMAND
        saturated |= commands.min(axis=0) < _MIN_SHARE * commands.mean(axis=0)
        lately = self._saturated.extend(saturated & samples.cruising)
        return lately.mean(ticks(_RECOVERY_S, self.rate_hz)) > 1e-9

    def _flicker(self, residual: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """The amplitude of each axis that correlates with the tilt, as a fluctuation's would."""
        rows = np.array([residual, residual * residual[ROLL], residual * residual[PITCH], spread])
        mean, by_roll, by_pitch, spread = self._swing.extend(rows).mean(
            ticks(_FLICKER.window_s, self.rate_hz)
        )
        # A step is the other scales' business, so the mean counts for half.
        by_roll, by_pitch = by_roll - mean * mean[ROLL] / 2, by_pitch - mean * mean[PITCH] / 2
        swing = np.where(by_roll[ROLL] > by_pitch[PITCH], by_roll, by_pitch)
        swing /= np.sqrt(np.maximum(np.maximum(by_roll[ROLL], by_pitch[PITCH]), 1e-9))
        # Noise that does not correlate with the tilt averages out of the lift and the yaw.
        return swing * np.where(swing[LIFT] > 0, -1, 1), spread * [[0.3], [1], [1], [0.3]]

    def explain(self, scale: int, mean: Floats, variance: Floats) -> LikelihoodRatios:
        fits = self._explanations.fit(
            mean, variance, self.scales[scale].steady, own=self.scales[scale].own
        )
        if self.scales[scale] is _FLICKER:
            tilt = (mean[TILT] ** 2 / variance[TILT]).sum(axis=0)
            misfit = fits.single.min(axis=0)
            harmless = np.minimum(fits.load, fits.turn) + _NO_LOAD_FLICKERS
            return LikelihoodRatios(np.minimum(tilt, fits.healthy - misfit), harmless - misfit)
        return LikelihoodRatios(
            fits.healthy - fits.best_fault, lead(fits, self.scales[scale].steady)
        )

    def isolate(self, record: Floats, detection: Detection, age: int) -> Isolation | None:
        isolation = self._isolator.isolate(record, detection, age)
        was_upset = age > 0 and not record[CRUISING, -age:].all()
        return replace(isolation, was_upset=was_upset) if isolation else None

    def change(self, mean: Floats, variance: Floats) -> Statement | None:
        sigmas = np.abs(mean) / np.sqrt(variance)
        before = Code.EARLIER_ON() if self.parameters.is_own else Code.WHEN_HEALTHY()
        if np.hypot(*sigmas[TILT]) < max(sigmas[LIFT], 2.0):
            is_heavier = variance[LIFT] < UNSEEN and mean[LIFT] < 0 and sigmas[LIFT] > 2
            share = -mean[LIFT] / len(self.airframe.motors)
            return Code.HEAVIER(share=share, before=before) if is_heavier else None
        name = self.airframe.motor_names[
            int((mean[TILT] @ self._explanations.fault_directions[TILT]).argmax())
        ]
        motor, position = actuator_in_words(name), self.airframe.position_of(name)
        fits = self._explanations.fit(mean[:, None], variance[:, None], steady=True)
        if fits.single.min() < fits.load[0]:
            return Code.WORKS_HARDER(motor=motor.capitalize(), position=position, before=before)
        return Code.LOAD_MOVED(motor=motor, position=position)

    def is_novel(self, record: Floats, ends: Ticks) -> Flags:
        if self.parameters.novelty is None:
            return np.zeros(len(ends), bool)
        return self.parameters.novelty.is_outlier(record[QUICK], ends, self.rate_hz)


def _can_go_on(scale: Scale, known: Sequence[KnownFault]) -> bool:
    """Whether this test can look for another fault, and would not find a known one again."""
    for fault in known:
        kind = fault.suspect.kind
        is_modelled = kind is Kind.EFFICIENCY_LOSS and fault.suspect.actuator is not None
        # A twist is constant, so it drops out of a change against the last seconds.
        cancels = kind is Kind.YAW_IMBALANCE and scale in SCALES[SUDDEN]
        if fault.was_upset or not (is_modelled or cancels):
            return False
    return True
