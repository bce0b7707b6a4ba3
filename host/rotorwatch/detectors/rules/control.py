"""Rules on loss of control: an upset, a spin, a fall, and saturated motors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.rules.tracking import MOTOR_LIMIT, Tracking
from rotorwatch.detectors.rules.trigger import CONTROL_LOST, Rule, Trigger, first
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
    throughout,
)
from rotorwatch.detectors.signals.switches import ATTITUDE_VALID, COMMANDS_ALIVE
from rotorwatch.finding import Kind, Suspect, actuator_in_words
from rotorwatch.flight import GRAVITY_MS2, Floats
from rotorwatch.statement import Code


@dataclass(frozen=True)
class _Tolerance:
    """Limits, and their durations, on tilt beyond any recent setpoint and on attitude error."""

    overshoot_deg: float
    overshoot_s: float
    off_deg: float
    off_s: float


_MULTIROTOR = _Tolerance(35.0, 0.25, 35.0, 2.0)
_PLANE = _Tolerance(50.0, 1.0, 60.0, 3.0)

_TUMBLING_RADS = 4.0
_MIN_TILT_DEG = 25.0  # a level aircraft far from its setpoint is held, or the setpoint is stale
# A real quad with one motor's signal halved: 0.07 to 0.09 of torque, and 4 to 6 rad/s².
_LOPSIDED_TORQUE, _SPIN_UP_RADS2 = 0.05, 3.0
_SPIN_UP_S = 0.3  # longer than the motors' lag, and than a knock lasts
_FALL_S = 0.7  # 2.4 m, which is more than pilots drop an aircraft on purpose
_PINNED_S = 2.0  # no turn or gust needs all of one motor for this long
_PINNED_LEAD = 0.25


def upsets(
    tracking: Tracking, tick_range: range, *, multirotor: bool, aerobatic: Mask, ground_m: float
) -> Iterator[Trigger]:
    """A tilt that nobody commanded. `aerobatic` marks the modes that hold no attitude."""
    motion, limit = tracking.motion, _MULTIROTOR if multirotor else _PLANE
    error_deg = motion.attitude_error_deg
    off_setpoint = (error_deg > limit.off_deg) & (motion.tilt_deg > _MIN_TILT_DEG)
    tumbling = (motion.spin_rads > _TUMBLING_RADS) | (motion.tilt_deg > 60)
    if first(off_setpoint | tumbling, tick_range) is None:
        return
    free = throughout(~tracking.may_touch_ground(ground_m), 0.1)
    overshoot_deg = motion.tilt_deg - highest_over(tracking.commanded_tilt_deg, 1.5)
    wrong_way = (error_deg > 2 * limit.off_deg) & (overshoot_deg > limit.overshoot_deg / 2)
    overshot = off_setpoint & (overshoot_deg > limit.overshoot_deg)
    tilted = throughout(overshot | wrong_way, limit.overshoot_s) | throughout(
        off_setpoint, limit.off_s
    )
    if multirotor:
        tilted |= throughout(overshot & (overshoot_deg > 2 * limit.overshoot_deg), 0.1)
    tilted &= ~tracking.follows_rates & ~aerobatic
    if (tick := first(tilted & free, tick_range)) is not None:
        lost = Code.TILTED(tilt_deg=motion.tilt_deg[tick], error_deg=error_deg[tick])
        yield Trigger(tick, Rule.UPSET, lost, CONTROL_LOST)
    # With no attitude to hold: a flip drives a pair of motors, and only for a moment.
    unexplained = np.isnan(error_deg) & ~tracking.follows_rates
    if motion.motor_names and multirotor and unexplained.any():
        fighting = np.any([throughout(motor, 0.6) for motor in _pinned_alone(motion).T], axis=0)
        if (tick := first(unexplained & tumbling & fighting & free, tick_range)) is not None:
            yield Trigger(tick, Rule.UPSET, Code.TUMBLING(), CONTROL_LOST)


def spins(tracking: Tracking, tick_range: range, ground_m: float) -> Iterator[Trigger]:
    """A multirotor that turns against its setpoints, or against what its motors do."""
    motion = tracking.motion
    if first(motion.spin_rads > _TUMBLING_RADS / 2, tick_range) is None:
        return
    uncommanded_rads = np.minimum(motion.spin_rads, tracking.spin_error_rads)
    spinning = throughout(uncommanded_rads > _TUMBLING_RADS, 0.5)
    spinning |= throughout(uncommanded_rads > _TUMBLING_RADS / 2, 2.0)
    # A death roll. Motors that end a flip or a knock also work against the turn, but they slow it.
    accelerating = ~(change_over(motion.spin_rads, 0.1) < -0.1 * motion.spin_rads)
    rolling = tracking.opposes_rotation & accelerating & ~(uncommanded_rads < _TUMBLING_RADS / 2)
    spinning |= throughout(rolling, 0.2) & (motion.spin_rads > _TUMBLING_RADS)
    turned = np.abs(np.sin(change_over(motion["yaw_cmd_rad"], 0.25) / 2))
    yawing = np.abs(motion["gz_rads"]) > _TUMBLING_RADS
    spinning |= throughout((turned < 0.1) & yawing, 2.0)
    against = -np.sign(motion["gz_rads"]) * tracking.torque[:, 2] > 0.2 * motion.collective
    spinning |= throughout(against & yawing, 1.0)
    spinning &= ~tracking.may_touch_ground(ground_m)
    if (tick := first(spinning | _spins_up(tracking, turned), tick_range)) is not None:
        lost = Code.SPINNING(rate_deg_s=np.degrees(motion.spin_rads[tick]))
        yield Trigger(tick, Rule.UPSET, lost, CONTROL_LOST)


def _spins_up(tracking: Tracking, turned: Floats) -> Mask:
    """A weak motor also loses its reaction torque, so the yaw rate runs away against the commands.

    On the ground the legs would stop that, so it counts at any height.
    """
    motion = tracking.motion
    direction = np.sign(motion["gz_rads"])
    # Relative to the earlier trim, which a twisted arm or a load may have set.
    torque_change = tracking.torque - ago(mean_over(tracking.torque, 0.5), 1.0)
    fighting = (direction * torque_change[:, 2] < 0) & (
        length(torque_change[:, :2]) > _LOPSIDED_TORQUE
    )
    fighting &= direction * tracking.torque[:, 2] < 0
    yaw_rads = motion.rates_rads[:, 2]
    accelerating = direction * change_over(yaw_rads, _SPIN_UP_S) > _SPIN_UP_RADS2 * _SPIN_UP_S
    uncommanded = ~(turned >= 0.1) & ~(tracking.spin_error_rads < _TUMBLING_RADS / 2)
    fast = direction * yaw_rads > _TUMBLING_RADS / 2
    return throughout(fighting, _SPIN_UP_S) & accelerating & fast & uncommanded


def falls(motion: Motion, tick_range: range) -> Iterator[Trigger]:
    """A multirotor's free fall, unless the pilot merely closed the throttle."""
    if motion.has("az_ms2"):
        weightless = motion.force_g < 0.5
    else:
        weightless = change_over(motion.sink_ms, 0.3) > 0.3 * GRAVITY_MS2 / 2
    if first(weightless, tick_range) is None:
        return
    falling = throughout(weightless, _FALL_S) & ~(motion.sink_ms < 2.0)
    thought_landed = any_within(motion["landed"] == 1, 2.0) & (motion.collective < 0.2)
    stopped = (motion["armed"] == 0) | throughout(motion.motors.max(axis=1) < 0.02, _FALL_S)
    if (tick := first(falling & (thought_landed | stopped), tick_range)) is not None:
        yield Trigger(tick, Rule.MOTORS_CUT, Code.MOTORS_CUT(), CONTROL_LOST)
    pulling_up = throughout((motion.collective > 0.5) & ~(motion.tilt_deg > 45), _FALL_S)
    if (tick := first(falling & pulling_up, tick_range)) is not None:
        yield Trigger(
            tick, Rule.NO_THRUST, Code.NO_THRUST(command=motion.collective[tick]), CONTROL_LOST
        )


def saturation(tracking: Tracking, tick_range: range, ground_m: float) -> Iterator[Trigger]:
    """Motors held at their limit by the controller, and not by a pilot at full throttle."""
    motion = tracking.motion
    at_limit = motion.motors.max(axis=1) >= MOTOR_LIMIT
    if first(at_limit, tick_range) is None:
        return
    tipped = tracking.may_touch_ground(ground_m) & (motion.tilt_deg > 20)
    tipped |= any_within(motion.tilt_deg > 90, _PINNED_S)  # a wreck on its back pins a sound motor
    for name, alone in zip(motion.motor_names, _pinned_alone(motion).T, strict=True):
        pinned = alone & (share_over(alone, _PINNED_S) >= 0.9) & ~tipped
        if (tick := first(pinned, tick_range)) is not None:
            others = (motion.motors[tick].sum() - motion[name][tick]) / (len(motion.motors.T) - 1)
            held = Code.PINNED(motor=actuator_in_words(name), lasting_s=_PINNED_S, others=others)
            yield Trigger(tick, Rule.PINNED, held, Suspect(name, kind=Kind.EFFICIENCY_LOSS))
    # Level, so that no thrust is spent on speed, and with the descent not slowing.
    losing = at_limit & (motion.sink_ms > 1.0) & (motion.tilt_deg < 20)
    # All may rest on their limit for a while.
    losing &= any_within(_steering(motion), 2 * _PINNED_S)
    not_braking = mean_over(motion.sink_ms, 0.5) > ago(mean_over(motion.sink_ms, 0.5), 1.5) - 0.1
    if (tick := first(throughout(losing, _PINNED_S) & not_braking, tick_range)) is not None:
        yield Trigger(tick, Rule.SINKING, Code.SINKING(sink_ms=motion.sink_ms[tick]), CONTROL_LOST)


def _steering(motion: Motion) -> Mask:
    return np.abs(change_over(motion.motors, 0.5)).max(axis=1) > 0


def _pinned_alone(motion: Motion) -> Mask:
    """For each motor. A yaw, a flip or a sprint puts two or more at the limit together."""
    motors = motion.motors
    at_limit = motors >= MOTOR_LIMIT
    others = (motors.sum(axis=1, keepdims=True) - motors) / max(1, motors.shape[1] - 1)
    alone = (motors - others > _PINNED_LEAD) & (at_limit.sum(axis=1, keepdims=True) == 1)
    # Frozen commands, or a response to an invalid attitude, say nothing of a motor.
    valid = (motion[COMMANDS_ALIVE] != 0) & _steering(motion) & (motion[ATTITUDE_VALID] != 0)
    return at_limit & alone & valid[:, None]
