"""A multirotor that tips over under power where it should have lifted off."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.rules.tracking import MOTOR_LIMIT, Tracking
from rotorwatch.detectors.rules.trigger import CONTROL_LOST, Rule, Trigger, first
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
_MIN_COLLECTIVE, _FULL_COLLECTIVE = 0.25, 0.6
_RIGHTING_TORQUE = 0.03
_STANDING_DEG, _LEANING_DEG, _FLIPPED_DEG = 12.0, 18.0, 55.0
_ON_AN_ARM_DEG = 22.0  # over two legs, a quad tips 45° from either arm


def flips(tracking: Tracking) -> Mask:
    motion = tracking.motion
    attempt = (highest_over(motion.collective, 0.5) > _MIN_COLLECTIVE) & any_within(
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
    attempt &= ~throughout(motion[CRUISING] == 1, 0.5) & ~(
        tracking.commanded_tilt_deg > tilt_deg / 2
    )
    attempt &= any_within(motion.sway_rads > 0.1, _ATTEMPT_S)  # the gyro confirms it
    righting = tracking.torque[:, 1] * down[:, 0] - tracking.torque[:, 0] * down[:, 1]
    opposed = righting > _RIGHTING_TORQUE * length(down[:, :2])
    opposed |= np.isnan(righting) & (np.ptp(motion.motors, axis=1) > 0.2)
    flipped = (tilt_deg > _FLIPPED_DEG) & any_within(throughout(opposed, 0.15), 0.5)
    saturated = (
        (motion.collective > _FULL_COLLECTIVE)
        & (motion.motors.max(axis=1) >= MOTOR_LIMIT)
        & opposed
    )
    return attempt & (flipped | throughout(saturated & (tilt_deg > _LEANING_DEG), 0.3))


def flip(tracking: Tracking, flipping: Mask, tick_range: range) -> Iterator[Trigger]:
    if (tick := first(flipping, tick_range)) is None:
        return
    motion, down = tracking.motion, _down(tracking.motion)
    tilt_deg = angle_deg(down[:, 2])
    # The first lean is the evidence. Later the legs decide which way it falls.
    upright = np.flatnonzero(~(tilt_deg[:tick] > _STANDING_DEG / 2))
    start = upright[-1] + 1 if len(upright) else 0
    lean = start + np.flatnonzero(tilt_deg[start : tick + 1] < 2 * _LEANING_DEG)
    suspect = CONTROL_LOST
    if len(lean) and tracking.airframe:
        forward, right = down[lean, :2].mean(axis=0)
        hardest = int(motion.motors[lean].mean(axis=0).argmax())
        off_deg = (
            np.degrees(np.arctan2(right, forward)) - tracking.airframe.motors[hardest].angle_deg
        )
        if abs((off_deg + 180) % 360 - 180) < _ON_AN_ARM_DEG * 4 / len(motion.motor_names):
            suspect = replace(CONTROL_LOST, actuator=motion.motor_names[hardest])
    yield Trigger(tick, Rule.FLIP, Code.FLIPPED(tilt_deg=tilt_deg[tick]), suspect)


def _down(motion: Motion) -> Floats:
    """The down direction. On the ground the accelerometer gives it better than the estimate."""
    measured = -motion.force_vector_g / motion.force_g[:, None]
    return measured if motion.has(*ACCEL) else motion.down
