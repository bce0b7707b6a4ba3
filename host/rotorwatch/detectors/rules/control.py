"""Rules on control: an upset, a fall, and motors with nothing left to give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.rules.handling import MOTOR_LIMIT, Handling
from rotorwatch.detectors.rules.sign import LOST, Rule, Sign, first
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
    """How far past any recent command it may tilt, and how far from the present one it may stay."""

    overshoot_deg: float
    overshoot_s: float
    off_deg: float
    off_s: float


_MULTIROTOR = _Tolerance(35.0, 0.25, 35.0, 2.0)
_PLANE = _Tolerance(50.0, 1.0, 60.0, 3.0)

_TUMBLING_RADS = 4.0
_ASTRAY_DEG = 25.0  # a level aircraft far from its setpoint is held, or the setpoint is stale
# A real quad with one motor's signal halved: 0.07 to 0.09 of torque, and 4 to 6 rad/s².
_LOPSIDED_TORQUE, _SPIN_UP_RADS2 = 0.05, 3.0
_SPIN_UP_S = 0.3  # longer than motors take to answer, and than a knock lasts
_FALL_S = 0.7  # 2.4 m, which is more than pilots drop an aircraft on purpose
_PINNED_S = 2.0  # no turn or gust needs all of one motor for this long
_PINNED_LEAD = 0.25


def upsets(
    handling: Handling, among: range, *, multirotor: bool, aerobatic: Mask, ground_m: float
) -> Iterator[Sign]:
    """A tilt that nobody commanded. `aerobatic` marks the modes that hold no attitude."""
    motion, limit = handling.motion, _MULTIROTOR if multirotor else _PLANE
    error_deg = motion.attitude_error_deg
    askew = (error_deg > limit.off_deg) & (motion.tilt_deg > _ASTRAY_DEG)
    wild = (motion.spin_rads > _TUMBLING_RADS) | (motion.tilt_deg > 60)
    if first(askew | wild, among) is None:
        return
    free = throughout(~handling.may_touch_ground(ground_m), 0.1)
    overshoot_deg = motion.tilt_deg - highest_over(handling.wanted_tilt_deg, 1.5)
    wrong_way = (error_deg > 2 * limit.off_deg) & (overshoot_deg > limit.overshoot_deg / 2)
    overshot = askew & (overshoot_deg > limit.overshoot_deg)
    tilted = throughout(overshot | wrong_way, limit.overshoot_s) | throughout(askew, limit.off_s)
    if multirotor:
        tilted |= throughout(overshot & (overshoot_deg > 2 * limit.overshoot_deg), 0.1)
    tilted &= ~handling.follows_rates & ~aerobatic
    if (tick := first(tilted & free, among)) is not None:
        lost = Code.TILTED(tilt_deg=motion.tilt_deg[tick], error_deg=error_deg[tick])
        yield Sign(tick, Rule.UPSET, lost, LOST)
    # With no attitude to hold: a flip drives a pair of motors, and only for a moment.
    unexplained = np.isnan(error_deg) & ~handling.follows_rates
    if motion.motor_names and multirotor and unexplained.any():
        fighting = np.any([throughout(motor, 0.6) for motor in _pinned_alone(motion).T], axis=0)
        if (tick := first(unexplained & wild & fighting & free, among)) is not None:
            yield Sign(tick, Rule.UPSET, Code.TUMBLING(), LOST)


def spins(handling: Handling, among: range, ground_m: float) -> Iterator[Sign]:
    """A multirotor that turns against its setpoints, or against what its motors do."""
    motion = handling.motion
    if first(motion.spin_rads > _TUMBLING_RADS / 2, among) is None:
        return
    unbidden_rads = np.minimum(motion.spin_rads, handling.spin_error_rads)
    spinning = throughout(unbidden_rads > _TUMBLING_RADS, 0.5)
    spinning |= throughout(unbidden_rads > _TUMBLING_RADS / 2, 2.0)
    # A death roll. Motors that end a flip or a knock also work against the turn, but they slow it.
    gains = ~(change_over(motion.spin_rads, 0.1) < -0.1 * motion.spin_rads)
    rolling = handling.resists & gains & ~(unbidden_rads < _TUMBLING_RADS / 2)
    spinning |= throughout(rolling, 0.2) & (motion.spin_rads > _TUMBLING_RADS)
    turned = np.abs(np.sin(change_over(motion["yaw_cmd_rad"], 0.25) / 2))
    yawing = np.abs(motion["gz_rads"]) > _TUMBLING_RADS
    spinning |= throughout((turned < 0.1) & yawing, 2.0)
    against = -np.sign(motion["gz_rads"]) * handling.torque[:, 2] > 0.2 * motion.collective
    spinning |= throughout(against & yawing, 1.0)
    spinning &= ~handling.may_touch_ground(ground_m)
    if (tick := first(spinning | _spins_up(handling, turned), among)) is not None:
        lost = Code.SPINNING(rate_deg_s=np.degrees(motion.spin_rads[tick]))
        yield Sign(tick, Rule.UPSET, lost, LOST)


def _spins_up(handling: Handling, turned: Floats) -> Mask:
    """A motor that gives little takes its torque with it, so the yaw runs away against the
    commands while they hold one corner up. Legs would stop that, so it counts at any height."""
    motion = handling.motion
    way = np.sign(motion["gz_rads"])
    # From the trim that it flew with before, which a twisted arm or a load may have set.
    asked = handling.torque - ago(mean_over(handling.torque, 0.5), 1.0)
    fighting = (way * asked[:, 2] < 0) & (length(asked[:, :2]) > _LOPSIDED_TORQUE)
    fighting &= way * handling.torque[:, 2] < 0
    yaw_rads = motion.rates_rads[:, 2]
    gains = way * change_over(yaw_rads, _SPIN_UP_S) > _SPIN_UP_RADS2 * _SPIN_UP_S
    unbidden = ~(turned >= 0.1) & ~(handling.spin_error_rads < _TUMBLING_RADS / 2)
    fast = way * yaw_rads > _TUMBLING_RADS / 2
    return throughout(fighting, _SPIN_UP_S) & gains & fast & unbidden


def falls(motion: Motion, among: range) -> Iterator[Sign]:
    """A multirotor's free fall, unless the pilot merely closed the throttle."""
    if motion.has("az_ms2"):
        weightless = motion.force_g < 0.5
    else:
        weightless = change_over(motion.sink_ms, 0.3) > 0.3 * GRAVITY_MS2 / 2
    if first(weightless, among) is None:
        return
    falling = throughout(weightless, _FALL_S) & ~(motion.sink_ms < 2.0)
    thought_landed = any_within(motion["landed"] == 1, 2.0) & (motion.collective < 0.2)
    stopped = (motion["armed"] == 0) | throughout(motion.motors.max(axis=1) < 0.02, _FALL_S)
    if (tick := first(falling & (thought_landed | stopped), among)) is not None:
        yield Sign(tick, Rule.MOTORS_CUT, Code.MOTORS_CUT(), LOST)
    pulling_up = throughout((motion.collective > 0.5) & ~(motion.tilt_deg > 45), _FALL_S)
    if (tick := first(falling & pulling_up, among)) is not None:
        yield Sign(tick, Rule.NO_THRUST, Code.NO_THRUST(command=motion.collective[tick]), LOST)


def exhaustion(handling: Handling, among: range, ground_m: float) -> Iterator[Sign]:
    """Motors held at their limit by the controller, and not by a pilot at full throttle."""
    motion = handling.motion
    at_limit = motion.motors.max(axis=1) >= MOTOR_LIMIT
    if first(at_limit, among) is None:
        return
    tipped = handling.may_touch_ground(ground_m) & (motion.tilt_deg > 20)
    tipped |= any_within(motion.tilt_deg > 90, _PINNED_S)  # a wreck on its back pins a sound motor
    for name, alone in zip(motion.motor_names, _pinned_alone(motion).T, strict=True):
        pinned = alone & (share_over(alone, _PINNED_S) >= 0.9) & ~tipped
        if (tick := first(pinned, among)) is not None:
            others = (motion.motors[tick].sum() - motion[name][tick]) / (len(motion.motors.T) - 1)
            held = Code.PINNED(motor=actuator_in_words(name), lasting_s=_PINNED_S, others=others)
            yield Sign(tick, Rule.PINNED, held, Suspect(name, kind=Kind.EFFICIENCY_LOSS))
    # Level, so that no thrust is spent on speed, and with the descent not slowing.
    losing = at_limit & (motion.sink_ms > 1.0) & (motion.tilt_deg < 20)
    # All may rest on their limit for a while.
    losing &= any_within(_steering(motion), 2 * _PINNED_S)
    not_braking = mean_over(motion.sink_ms, 0.5) > ago(mean_over(motion.sink_ms, 0.5), 1.5) - 0.1
    if (tick := first(throughout(losing, _PINNED_S) & not_braking, among)) is not None:
        yield Sign(tick, Rule.SINKING, Code.SINKING(sink_ms=motion.sink_ms[tick]), LOST)


def _steering(motion: Motion) -> Mask:
    return np.abs(change_over(motion.motors, 0.5)).max(axis=1) > 0


def _pinned_alone(motion: Motion) -> Mask:
    """For each motor. A yaw, a flip or a sprint puts two or more at the limit together."""
    motors = motion.motors
    at_limit = motors >= MOTOR_LIMIT
    others = (motors.sum(axis=1, keepdims=True) - motors) / max(1, motors.shape[1] - 1)
    alone = (motors - others > _PINNED_LEAD) & (at_limit.sum(axis=1, keepdims=True) == 1)
    # Commands that stand still, or that answer a false attitude, say nothing of a motor.
    sound = (motion[COMMANDS_ALIVE] != 0) & _steering(motion) & (motion[ATTITUDE_VALID] != 0)
    return at_limit & alone & sound[:, None]
