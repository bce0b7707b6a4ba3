"""Evidence from the raw sensors of ground contact, or of free flight."""

from functools import cached_property

import numpy as np

from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    ago,
    change_over,
    length,
    mean_over,
    range_over,
    throughout,
    ticks,
)
from rotorwatch.flight import GRAVITY_MS2, Floats

# On its legs an aircraft sways by under 0.02 rad/s with the motors running, and in real air by
# more than 0.03 (the field logs). A simulated calm is as still as the ground.
_MOTIONLESS_RADS, _SWAYING_RADS = 0.025, 0.035
# On the ground, integrator windup drives the motors apart. In flight the lowest has this share of
# the mean.
_BALANCED_SHARE = 0.7
_BIAS_RADS = 0.3  # of a gyro that was never calibrated
_TILT_S = 0.4
_MIN_TILT_G = 0.04


class ContactEvidence:
    """Each mask is evidence where it is set, and says nothing where it is not."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion

    @cached_property
    def motionless(self) -> Mask:
        motion = self._motion
        return (motion.sway_rads < _MOTIONLESS_RADS) & (length(motion.rates_rads) < _BIAS_RADS)

    @cached_property
    def swaying(self) -> Mask:
        return self._motion.sway_rads > _SWAYING_RADS

    @cached_property
    def balanced(self) -> Mask:
        motion = self._motion
        return motion.motors.min(axis=1) > _BALANCED_SHARE * motion.collective

    @cached_property
    def free(self) -> Mask:
        """It tilts, and the force stays along its thrust."""
        size_g, share, error = self._gravity_in_tilt
        return (size_g > _MIN_TILT_G) & (np.abs(share) + error < 0.6)

    @cached_property
    def held(self) -> Mask:
        """It tilts, and gravity shows sideways at once, as only a leg or a hand can make it."""
        size_g, share, error = self._gravity_in_tilt
        return (size_g > _MIN_TILT_G / 2) & (share - error > 0.5)

    @cached_property
    def _gravity_in_tilt(self) -> tuple[Floats, Floats, Floats]:
        """Regresses the measured lateral force on what the last second's tilting would give at
        rest.

        Returns the latter's RMS, the slope and its error. Second differences remove bias and drag.
        """
        motion = self._motion
        force = motion.force_vector_g
        turn = change_over(mean_over(motion.rates_rads, _TILT_S) * _TILT_S, _TILT_S)
        expected = np.cross(force, turn)[:, :2]
        measured = change_over(change_over(force[:, :2], _TILT_S), _TILT_S)
        products = np.stack([expected * expected, expected * measured, measured * measured], 1).sum(
            axis=2
        )
        power, cross_power, measured_power = mean_over(products, 1.0).T + 1e-12
        share = cross_power / power
        return np.sqrt(power), share, np.sqrt(np.abs(measured_power / power - share**2)) / 2

    @cached_property
    def lifted_ms(self) -> Floats:
        """The speed that the accelerometer shows it has just gained upward, beyond its noise."""
        force_g = -self._motion.force_vector_g[:, 2]
        noise_g = mean_over(np.abs(change_over(self._motion["az_ms2"], 0.05)), 1.0) / GRAVITY_MS2
        gained_g = mean_over(force_g, 0.6) - ago(mean_over(force_g, 1.0), 1.0)
        beyond_g = np.minimum(gained_g, mean_over(self._motion.force_g, 0.6) - 0.9)
        return (beyond_g - 2 * noise_g / np.sqrt(ticks(0.6))) * GRAVITY_MS2 * 0.6

    @cached_property
    def unresponsive(self) -> Mask:
        """It stays motionless although the commands or setpoints call for motion."""
        motion = self._motion
        commanded = (motion.attitude_error_deg > 8) | (motion.motors.max(axis=1) > 0.94)
        commanded |= range_over(motion.motors, 1.5).max(axis=1) > 0.1
        still = throughout(self.motionless, 1.5) & (range_over(motion.force_g, 1.5) < 0.15)
        return still & commanded
