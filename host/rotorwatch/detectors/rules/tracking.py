"""Tracking errors: how well the aircraft follows its setpoints and motor commands."""

from functools import cached_property

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    angle_deg,
    any_within,
    length,
    mean_over,
)
from rotorwatch.flight import GRAVITY_MS2, GYRO, RATE_CMD, Floats

# A table of raw outputs may stop short of 1: ArduPilot leaves the top 5% unused.
MOTOR_LIMIT = 0.94

_NEAR_GROUND_M = 1.5
_HARD_TORQUE = 0.08  # on a quad, a third of the range between two opposite motors


class Tracking:
    def __init__(self, motion: Motion, airframe: Airframe | None) -> None:
        self.motion = motion
        fits = airframe and airframe.motor_names == tuple(motion.motor_names)
        self.airframe = airframe if fits and motion.motor_names else None

    @cached_property
    def torque(self) -> Floats:
        """The commanded roll, pitch and yaw torque, as a share of one motor's range."""
        if self.airframe is None:
            return np.full((len(self.motion), 3), np.nan)
        return self.motion.motors @ self.airframe.mixer()[1:].T / len(self.airframe.motors)

    @cached_property
    def opposes_rotation(self) -> Mask:
        """It rolls or pitches quickly, with its motors working hard the other way."""
        rates = self.motion.stack(GYRO[:2])
        speed = length(rates)
        against = -(self.torque[:, :2] * rates).sum(axis=1) > _HARD_TORQUE * speed
        return against & (speed > 2.0)

    @cached_property
    def commanded_tilt_deg(self) -> Floats:
        return angle_deg(self.motion.commanded_down[:, 2])

    @cached_property
    def commanded_spin_rads(self) -> Floats:
        return length(self.motion.stack(RATE_CMD))

    @cached_property
    def spin_error_rads(self) -> Floats:
        return length(self.motion.stack(GYRO) - self.motion.stack(RATE_CMD))

    @cached_property
    def follows_rates(self) -> Mask:
        """In an acrobatic mode the attitude setpoint is stale, and only the rates are flown."""
        allowed_rads = 0.4 + 0.3 * mean_over(self.commanded_spin_rads, 0.5)
        return mean_over(self.spin_error_rads, 0.5) < allowed_rads

    @cached_property
    def follows_commands(self) -> Mask:
        return (mean_over(self.motion.attitude_error_deg, 1.0) < 20) | self.follows_rates

    def may_touch_ground(self, ground_m: float) -> Mask:
        """Slow, and either low or leaning on something, as in a tip-over."""
        motion = self.motion
        fast = any_within((np.abs(motion.sink_ms) > 2.5) | (motion.ground_speed_ms > 3.0), 1.0)
        low = -motion["down_m"] - ground_m < _NEAR_GROUND_M
        # Thrust acts along the body's axis, so at low speed only the ground pushes sideways.
        sideways = np.hypot(mean_over(motion["ax_ms2"], 0.2), mean_over(motion["ay_ms2"], 0.2))
        leaning = (sideways > 0.4 * GRAVITY_MS2) | (motion["az_ms2"] > 0.7 * GRAVITY_MS2)
        # With no height to go by: on its side, hardly turning and yet not falling.
        leaning |= np.isnan(motion["down_m"]) & (motion.tilt_deg > 30) & (motion.spin_rads < 0.7)
        return ~fast & (low | any_within(leaning & (np.abs(motion.force_g - 1) < 0.35), 0.3))
