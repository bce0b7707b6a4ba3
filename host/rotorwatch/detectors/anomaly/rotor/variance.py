"""The variance of a multirotor's residuals.

Every uncertainty is a term of it. It grows by itself in a punch or a fast leg, so neither needs a
veto. Sizes are standard deviations in one motor's hover thrust, or shares of the quantity that they
multiply. They were chosen on the field benchmark's flights.
"""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.airflow import push_variance
from rotorwatch.detectors.anomaly.rotor.explanations import LIFT, TILT, TURN, YAW
from rotorwatch.detectors.anomaly.rotor.parameters import RotorParameters
from rotorwatch.detectors.anomaly.rotor.steps import SCALES, STEADY, SUDDEN, WINDOW_S, StepChanges
from rotorwatch.detectors.anomaly.scales import NoiseEstimator
from rotorwatch.detectors.signals.windows import Difference, Flags, Lag, Past, ticks
from rotorwatch.flight import Floats

UNSEEN = 1e3  # the variance of an axis that no signal shows

# The model's own errors.
_LIFT_GAIN = 0.3
_LIFT_TAIL = 0.25  # a climb or its own wash moves the lift by any amount
_CROSS_AXIS = 0.07
_TIMING_S, _UNFITTED_TIMING_S = 0.006, 0.035
_SAMPLING = 0.25
_YAW_DAMPING, _SPIN_UP = 0.2, 0.3  # for each motor and rad/s, and in seconds; until they are fitted
# The air, and what else may touch the aircraft.
_INFLOW = 0.1
_VEER = 2.4
_REBOUND, _REBOUND_REFERENCES = 0.7, 3.0
_SUPPORT, _SUPPORT_S, _GUST_SIGMAS = 0.55, 2.0, 0.8
_GRIP_G, _GRIP_SIGMAS, _GRIP_S, _GRIP = 0.1, 5.0, 6.0, 0.35
_BLOW_G, _BLOW_S, _BLOW = 0.8, 2.0, 1.0  # from one real hard landing
# Noise.
_FLOOR, _FLOOR_PER_S, _YAW_FLOOR = 0.012, 0.005, 0.02
_LIFT_FLOOR, _LIFT_FLOOR_PER_S = 0.01, 0.03  # for each motor
_UNKNOWN_NOISE = 0.1
_CALM = 0.07  # noise is learnt where all other terms together are less than this
# In the steady window: the share of a gust that it keeps, and of a manoeuvre.
_GUST, _SWING = 0.15, 0.5


@dataclass(frozen=True)
class Variance:
    whole: Floats  # (scales, axes, ticks); the steady scale's lacks the day's and the airflow's
    calm_noise: (
        Floats  # the noise estimated from this flight's calm stretches, at each sudden scale
    )
    calm: Floats  # each sudden window's weight in that estimate, 0 to 1
    passing: Floats  # (axes, ticks): what a manoeuvre or a contact adds to the steady window
    gusts: Floats  # and what is left of the noise in a long one


class VarianceModel:
    def __init__(
        self,
        airframe: Airframe,
        parameters: RotorParameters,
        rate_hz: float,
        command_period_s: float,
        has_accel: bool,
    ) -> None:
        self._rate_hz, self._period_s, self._has_accel = rate_hz, command_period_s, has_accel
        self._motors = motors = len(airframe.motors)
        tilt_sd, yaw_sd = parameters.dynamics.gain_sd
        self.gain_variance = np.array([[_LIFT_GAIN], [tilt_sd], [tilt_sd], [yaw_sd]]) ** 2
        self._timing_s = _TIMING_S + _UNFITTED_TIMING_S * tilt_sd + command_period_s / 4
        self._pushed = push_variance(parameters, has_accel)
        tilt = _FLOOR + _FLOOR_PER_S * WINDOW_S
        lift = motors * (_LIFT_FLOOR + _LIFT_FLOOR_PER_S * np.minimum(WINDOW_S, 1.5))
        self._floor = np.hstack((lift, tilt, tilt, tilt + _YAW_FLOOR)) ** 2
        unknown = np.tile(_UNKNOWN_NOISE * np.array([motors / 2, 1, 1, 1]), (SUDDEN.stop, 1))
        noise = np.array(parameters.noise or 0.0)
        self._noise = NoiseEstimator(SCALES[SUDDEN], rate_hz, np.where(noise > 0, noise, unknown))
        self._misfit = np.ones_like(self._floor)
        self._misfit[:2, TILT] = parameters.misfit**2
        self._floor *= self._misfit
        self._slope, self._earlier = Difference(), Past(ticks(0.5, rate_hz))
        self._settled = [Lag(_REBOUND_REFERENCES * s.reference_s, rate_hz) for s in SCALES[SUDDEN]]
        self._support, self._grips = Lag(_SUPPORT_S, rate_hz), Past(ticks(_GRIP_S, rate_hz))
        self._blows = Past(ticks(_BLOW_S, rate_hz))

    def variance(self, steps: StepChanges) -> Variance:
        slope = self._slope(steps.asked_level) * self._rate_hz
        uncertainty = self._of_the_model(steps, slope) * self._misfit + self._of_the_surroundings(
            steps
        )
        uncertainty = np.where(steps.valid[:, None], uncertainty, 1.0)
        calm = steps.valid[SUDDEN, None] * (_CALM**2 / (_CALM**2 + uncertainty[SUDDEN])) ** 2
        calm_noise = self._noise.variance(steps.residual[SUDDEN] ** 2, calm)
        self._cap_after_onset(uncertainty, calm_noise, steps)
        noise = np.concatenate((calm_noise, _GUST**2 * calm_noise[-2:-1])) + self._floor
        uncertainty[STEADY] += (_SWING * SCALES[STEADY].window_s * slope[STEADY]) ** 2
        uncertainty += self._of_contact(steps, noise[:, LIFT] + uncertainty[:, LIFT])
        gusts = _GUST**2 * calm_noise[-1] + self._floor[STEADY]
        return Variance(noise + uncertainty, calm_noise, calm, uncertainty[STEADY], gusts)

    def of_the_lift(self, lift: Floats, has_force: Flags) -> Floats:
        return UNSEEN * ~(has_force & self._has_accel) + (_LIFT_TAIL * lift) ** 2

    def _of_the_model(self, steps: StepChanges, slope: Floats) -> Floats:
        asked, moved, yaw_rate = steps.asked, steps.moved, steps.yaw_rate_rads
        # An error in control effectiveness shows only in motion that follows the commands, and
        # a fault's motion opposes them.
        uncertainty = self.gain_variance * np.maximum(moved * asked, 0.0)
        uncertainty += (self._timing_s * slope) ** 2 + _SAMPLING**2 * steps.unsampled
        steering = asked[:, TURN] ** 2
        uncertainty[:, TURN] += _CROSS_AXIS**2 * (steering.sum(axis=1, keepdims=True) - steering)
        uncertainty[:, TURN] += (_SAMPLING * self._period_s / WINDOW_S * moved[:, TURN]) ** 2
        uncertainty[:, TURN] += steps.missed
        # Damping only ever opposes a rate.
        damping = self._motors * _YAW_DAMPING * yaw_rate * (yaw_rate * steps.residual[:, YAW] < 0)
        uncertainty[:, YAW] += self.gain_variance[YAW] * (
            damping**2 + (_SPIN_UP * steps.spin_up) ** 2
        )
        return uncertainty

    def _of_the_surroundings(self, steps: StepChanges) -> Floats:
        usual = steps.usual
        # A punch changes the air through the rotors, and a hard one more than in proportion.
        punch = steps.asked[:, :1] * (1 + 2 * np.abs(steps.asked[:, :1]) / self._motors)
        uncertainty = (_INFLOW * punch * np.array([[1.0], [0.5], [0.5], [1.0]])) ** 2
        uncertainty[SUDDEN, TURN] += self._pushed @ steps.airflow_g[SUDDEN] ** 2
        # A load's torque grows with the lift, and the air's does not.
        uncertainty[:, TURN] += (usual[:, TURN] * steps.moved[:, :1] / self._motors) ** 2
        # The wind's torque turns with the heading.
        turned_rad = np.minimum(np.abs(steps.yaw_rate_level_rads) * WINDOW_S[:, 0], 0.75)
        veer = (_VEER * turned_rad) ** 2 * (usual[:, TILT] ** 2).sum(axis=1)
        uncertainty[SUDDEN, TILT] += veer[SUDDEN, None]
        # A reference that sat on an excursion makes the way back look like a step.
        settled = [lag(each) for lag, each in zip(self._settled, usual, strict=False)]
        uncertainty[SUDDEN] += (_REBOUND * (usual[SUDDEN] - settled)) ** 2 * self._misfit[SUDDEN]
        return uncertainty

    def _of_contact(self, steps: StepChanges, lift_variance: Floats) -> Floats:
        """Lift that no motor explains means contact with the ground or a hand, which can give any
        torque too."""
        surplus = steps.residual[:, LIFT] - np.linalg.norm(steps.residual[:, TILT], axis=1)
        surplus[STEADY] = 0.0
        gust = np.sqrt(lift_variance)
        # A hand's grip shows for a moment. Then the autopilot winds up against it.
        gripped = (surplus > np.maximum(_GRIP_SIGMAS * gust, _GRIP_G * self._motors))[1:3].any(
            axis=0
        )
        # Before the longest window is valid, the noise estimate does not know today's gusts.
        gripped &= self._has_accel & steps.valid[SUDDEN][-1]
        surplus = np.maximum(surplus - _GUST_SIGMAS * gust, 0.0) ** 2
        held = self._grips.extend(gripped).mean(ticks(_GRIP_S, self._rate_hz)) > 1e-6
        # No rotor pushes sideways, and no air does so this quickly.
        struck = np.linalg.norm(steps.airflow_g[0], axis=0) > _BLOW_G
        in_contact = (
            self._blows.extend(struck & self._has_accel).mean(ticks(_BLOW_S, self._rate_hz)) > 1e-6
        )
        return (
            _SUPPORT**2 * np.maximum(surplus, self._support(surplus))[:, None] * self._misfit
            + _GRIP**2 * held
            + _BLOW**2 * in_contact
        )

    def _cap_after_onset(self, uncertainty: Floats, noise: Floats, steps: StepChanges) -> None:
        """The controller's reaction to a fault must not inflate that fault's variance. No error of
        gain or timing makes an aircraft turn against its commands, so there the variance is
        capped at its earlier value."""
        moved, asked, left = (each[:2, TURN] for each in (steps.moved, steps.asked, steps.residual))
        turning, pushing = (np.linalg.norm(each[:, :2], axis=1) for each in (moved, asked))
        opposed = -(moved * asked)[:, :2].sum(axis=1) / np.maximum(turning, 3 * pushing + 1e-9)
        against = (opposed > 0.15 * turning)[:, None] & (moved * left > 0)
        length = ticks(0.2, self._rate_hz)
        earlier = self._earlier.extend(uncertainty[:2, TURN]).mean(length, length)
        most = (earlier + noise[:2, TURN]) * np.maximum(left**2 / (moved**2 + 1e-12), 1)
        np.minimum(uncertainty[:2, TURN], most, out=uncertainty[:2, TURN], where=against)
