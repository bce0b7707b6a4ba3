"""A multirotor that tips over under power where it should have lifted off."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.rules.handling import MOTOR_LIMIT, Handling
from rotorwatch.detectors.rules.sign import LOST, Rule, Sign, first
from rotorwatch.detectors.signals.contact import ContactEvidence
from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    angle_deg,
    any_within,
    highest_over,
    length,
    throughout,
)
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING
from rotorwatch.flight import ACCEL, Floats
from rotorwatch.statement import Code

_ATTEMPT_S = 3.0  # from standing still to lying over
_LEAST_DRIVE, _FULL_DRIVE = 0.25, 0.6
_RIGHTING_TORQUE = 0.03
_STANDING_DEG, _LEANING_DEG, _FLIPPED_DEG = 12.0, 18.0, 55.0
_ON_AN_ARM_DEG = 22.0  # over two legs, a quad tips 45° from either arm


def flips(handling: Handling) -> Mask:
    motion = handling.motion
    attempt = (highest_over(motion.collective, 0.5) > _LEAST_DRIVE) & any_within(
        motion[AIRBORNE] == 0, 1.0
    )
    if not attempt.any():
        return attempt
    down = _down(motion)
    tilt_deg = angle_deg(down[:, 2])
    # Nothing that is held in a hand stands still, and a touchdown has not stood yet.
    stood = (
        ContactEvidence(motion).motionless & (tilt_deg < _STANDING_DEG) & (motion[AIRBORNE] == 0)
    )
    attempt &= any_within(stood, _ATTEMPT_S) & (tilt_deg > _LEANING_DEG)
    attempt &= ~(motion.tilt_deg < _STANDING_DEG)
    attempt &= ~throughout(motion[CRUISING] == 1, 0.5) & ~(handling.wanted_tilt_deg > tilt_deg / 2)
    attempt &= any_within(motion.sway_rads > 0.1, _ATTEMPT_S)  # the gyro felt it too
    righting = handling.torque[:, 1] * down[:, 0] - handling.torque[:, 0] * down[:, 1]
    fought = righting > _RIGHTING_TORQUE * length(down[:, :2])
    fought |= np.isnan(righting) & (np.ptp(motion.motors, axis=1) > 0.2)
    flipped = (tilt_deg > _FLIPPED_DEG) & any_within(throughout(fought, 0.15), 0.5)
    strained = (
        (motion.collective > _FULL_DRIVE) & (motion.motors.max(axis=1) >= MOTOR_LIMIT) & fought
    )
    return attempt & (flipped | throughout(strained & (tilt_deg > _LEANING_DEG), 0.3))


def flip(handling: Handling, flipping: Mask, among: range) -> Iterator[Sign]:
    if (tick := first(flipping, among)) is None:
        return
    motion, down = handling.motion, _down(handling.motion)
    tilt_deg = angle_deg(down[:, 2])
    # The first lean is the evidence. Once it lies over, the legs choose the way.
    upright = np.flatnonzero(~(tilt_deg[:tick] > _STANDING_DEG / 2))
    start = upright[-1] + 1 if len(upright) else 0
    lean = start + np.flatnonzero(tilt_deg[start : tick + 1] < 2 * _LEANING_DEG)
    suspect = LOST
    if len(lean) and handling.airframe:
        forward, right = down[lean, :2].mean(axis=0)
        hardest = int(motion.motors[lean].mean(axis=0).argmax())
        off_deg = (
            np.degrees(np.arctan2(right, forward)) - handling.airframe.motors[hardest].angle_deg
        )
        if abs((off_deg + 180) % 360 - 180) < _ON_AN_ARM_DEG * 4 / len(motion.motor_names):
            suspect = replace(LOST, actuator=motion.motor_names[hardest])
    yield Sign(tick, Rule.FLIP, Code.FLIPPED(tilt_deg=tilt_deg[tick]), suspect)


def _down(motion: Motion) -> Floats:
    """On the ground the accelerometer shows it better than any estimate."""
    felt = -motion.force_vector_g / motion.force_g[:, None]
    return felt if motion.has(*ACCEL) else motion.down
