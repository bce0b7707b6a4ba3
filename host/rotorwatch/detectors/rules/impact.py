"""Tells an impact from a hard touchdown by the speed lost, since both can peak at 10 g."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.detectors.rules.samples import SQUARE
from rotorwatch.detectors.rules.tracking import Tracking
from rotorwatch.detectors.rules.trigger import Rule, Trigger, first
from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    ago,
    any_within,
    change_over,
    highest_over,
    length,
    mean_over,
    share_over,
)
from rotorwatch.detectors.signals.switches import PATH_VALID
from rotorwatch.finding import Kind, Suspect
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, Floats
from rotorwatch.statement import Code

_SHOCK_G = 3.5  # over a whole tick
_SEVERE_SHOCK_G = 15.0
_IMPACT_S = 0.15
_HARD_DESCENT_MS = 4.0  # a drop from 0.8 m
_UPWARD_MS = 5.5  # a bounce adds to the speed lost
_SIDEWAYS_MS = 5.0  # more than a touchdown that drifts in a strong wind
_GLANCING_MS = 1.5
_JOLT_RADS = 12.0
_SPARSE_HZ = 40.0


def impacts(
    tracking: Tracking, tick_range: range, *, plane: bool, accel_hz: float, out_of_control: bool
) -> Iterator[Trigger]:
    motion = tracking.motion
    if motion.has(SQUARE):
        shock_g = np.sqrt(motion[SQUARE]) / GRAVITY_MS2
        tick = first(
            _shocks_with_speed_loss(tracking, shock_g, plane, accel_hz, out_of_control), tick_range
        )
        if tick is None:
            return
        code, numbers = Code.BLOW, {"shock_g": highest_over(shock_g, 0.4)[tick]}
    else:
        tick = first(_ends_of_falls(motion), tick_range) if out_of_control else None
        if tick is None:
            return
        code, numbers = Code.FALL_ENDS, {}
    sink_ms = ago(highest_over(motion.sink_ms, 1.0), 0.05)[tick]
    descent = Code.DESCENT(sink_ms=sink_ms) if sink_ms > 1 else None
    yield Trigger(tick, Rule.IMPACT, code(**numbers, descent=descent), Suspect(kind=Kind.IMPACT))


def _shocks_with_speed_loss(
    tracking: Tracking, shock_g: Floats, plane: bool, accel_hz: float, out_of_control: bool
) -> Mask:
    motion, shock = tracking.motion, shock_g > _SHOCK_G
    if not shock.any():
        return shock
    shock &= length(motion.stack(ACCEL)) > 2 * GRAVITY_MS2  # vibration averages out in a tick
    jolted = length(change_over(motion.stack(GYRO), 0.1)) > _JOLT_RADS
    jolted &= ~(highest_over(tracking.commanded_spin_rads, 0.3) > _JOLT_RADS / 2)
    if motion.has(*GYRO):
        # It must stand out of the vibration, though not of a pull-out just before the ground.
        shaking = mean_over(np.maximum(shock_g**2 - motion.force_g**2, 0.0), 1.0)
        shock &= shock_g > 3 * np.sqrt(1 + ago(shaking, 0.2))
    else:
        # An accelerometer on a vibrating arm can swing by several g, and no gyro can check it.
        shock &= shock_g > 4 * ago(highest_over(shock_g, 4.0), 0.2)
    # Propellers push along the body's axis, and only upward; a racer's do so with 8 g.
    force = np.stack([mean_over(motion[axis], _IMPACT_S) for axis in ACCEL], axis=1)
    upward = np.maximum(-force[:, 2], 0.0)
    force[:, 2] += upward
    sideways_ms = _IMPACT_S * length(force - ago(force, 2 * _IMPACT_S))
    if accel_hz < _SPARSE_HZ:
        # One slow sample may catch a touchdown's brief peak; it cannot lose more speed than it had.
        speed_ms = np.hypot(motion.ground_speed_ms, motion.sink_ms)
        sideways_ms = np.fmin(sideways_ms, ago(highest_over(speed_ms, 0.5), _IMPACT_S))
    around = np.fmax(np.fmax(upward, ago(upward, 2 * _IMPACT_S)), GRAVITY_MS2)
    upward_ms = _IMPACT_S * (ago(upward, _IMPACT_S) - around)
    # Faster than any motor spins up. A shock may straddle two ticks.
    calm_g = np.fmax(shock_g, 1.0)
    abrupt = (shock_g > 4 * ago(calm_g, 0.05)) | (shock_g > 8 * ago(calm_g, 0.1))
    # The sensor clips in a real crash and misses most of the speed lost, so look for other signs.
    fell_ms = 1.5 * GRAVITY_MS2 * ago(mean_over(1 - motion.force_g, 1.5), 0.05)
    violent = jolted | (shock_g > _SEVERE_SHOCK_G) | (shock & abrupt & (fell_ms > _HARD_DESCENT_MS))
    glancing = (sideways_ms > _GLANCING_MS) & (any_within(violent, 0.2) | (motion.tilt_deg > 70))
    if plane:
        # A wing pulls several g either way along the body's axis, so only the rest tells.
        along = np.stack([mean_over(motion[axis], _IMPACT_S) for axis in ACCEL[:2]], axis=1)
        sideways_ms = np.minimum(sideways_ms, _IMPACT_S * length(along - ago(along, 2 * _IMPACT_S)))
        upset = any_within(violent, 0.2) | (motion.tilt_deg > 70) | out_of_control
        struck = (sideways_ms > _SIDEWAYS_MS) | ((sideways_ms > _GLANCING_MS) & upset)
        return any_within(shock, 0.3) & (struck | (out_of_control & abrupt))
    coasting = ~any_within(motion.collective > 0.6, 0.5)
    descending = ago(highest_over(motion.sink_ms, 0.3), 0.05) > _HARD_DESCENT_MS
    stopped = ((upward_ms > _UPWARD_MS) & any_within(abrupt, 0.35)) | (descending & abrupt)
    return any_within(shock, 0.3) & (
        (sideways_ms > _SIDEWAYS_MS) | glancing | (stopped & coasting) | (out_of_control & abrupt)
    )


def _ends_of_falls(motion: Motion) -> Mask:
    """With no accelerometer: the height stops falling, and not because the aircraft recovered."""
    # A tumbling barometer jumps by metres, so the fall must be long.
    down_m = mean_over(motion["down_m"], 0.3)
    drop_m = down_m - ago(down_m, 1.0)
    fell = ago(share_over(drop_m > _HARD_DESCENT_MS, 1.0), 0.7) == 1
    recovered = (motion.tilt_deg < 45) & (motion.collective > 0.2)
    # An estimate goes on falling after its barometer has stopped, and is then marked invalid.
    stopped = (drop_m < 0.5) | (change_over(motion[PATH_VALID], 0.3) < 0)
    return any_within(fell, 0.5) & stopped & ~any_within(recovered, 0.5)
