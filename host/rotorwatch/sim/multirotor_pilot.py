"""A multirotor's autopilot: cascaded PID from position down to rates, then the mixer."""

import math

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.aircraft import Multirotors, allocation
from rotorwatch.sim.batch import (
    Array,
    clamp,
    dot,
    fast_arctan2,
    limit_length,
    single,
    squared_length,
    wrap,
    zeros,
)
from rotorwatch.sim.body import Body, to_body
from rotorwatch.sim.equipment import Sensors
from rotorwatch.sim.route import ARM_S, LIFT_OFF_S, SPOOL_UP_S, Route
from rotorwatch.sim.scenario import STEP_S, Scenario

_GUIDANCE_STEPS = 2
_GUIDANCE_S = _GUIDANCE_STEPS * STEP_S
_MAX_TILT = math.tan(math.radians(38))
_MAX_RATE_RADS = 3.8
_MAX_YAW_ERROR_RAD = 0.6
_IDLE_THRUST = 0.01
_BUSY_THRUST = 0.9
_MAX_YAW_THRUST = 0.25
_LIFT_GIVEN_TO_YAW = 0.05
_MAX_INTEGRAL = single([[0.3], [0.3], [0.2]])
_DERIVATIVE_FOLLOW = 0.6
_SPOOL_DOWN_S = 0.4
_DISARM_AFTER_S = 1.5


class MultirotorPilot:
    """Thrusts here are shares of what the autopilot believes a motor can give."""

    def __init__(
        self, scenario: Scenario, craft: Multirotors, body: Body, sensors: Sensors, route: Route
    ) -> None:
        self._scenario, self._craft, self._body = scenario, craft, body
        self._sensors, self._route = sensors, route
        count = len(craft)
        self._allocation = allocation(craft.airframe)
        self._rate_gain = craft.rate_gain_hz / craft.tuned_authority_rads2
        self._lead_gain = self._rate_gain * craft.rate_lead_s / STEP_S
        self._velocity_gain_hz = craft.velocity_gain_hz * single([[1.0], [1.0], [1.8]])
        self._offsets_m = zeros(3, count)
        if scenario.formation:
            self._offsets_m = np.tile(scenario.formation.offsets_m, count // scenario.group_size)
        self._velocity_integral, self._rate_integral, self._smooth_rates = zeros(3, 3, count)
        self._touched_down_s = np.full(count, np.inf, np.float32)
        self._integral_range = zeros(3, count) - _MAX_INTEGRAL, zeros(3, count) + _MAX_INTEGRAL
        self._lean_share = zeros(count) + 1
        self._steps = 0
        self.attitude_cmd_rad = zeros(3, count)
        body.position_m = self._for_all(route.position_m) + self._offsets_m
        body.face(self._for_all(route.yaw_rad))

    def _for_all(self, of_leaders: Array) -> Array:
        size = self._scenario.group_size
        return of_leaders if size == 1 else np.repeat(of_leaders, size, axis=-1)

    def trim(self, true_thrust: Array) -> None:
        """Load the integrators as a long hover would have."""
        craft = self._craft
        signal = _signal_for(true_thrust, craft.thrust_expo)
        believed = signal * (1 - craft.tuned_expo + craft.tuned_expo * signal)
        inputs = np.linalg.pinv(self._allocation) @ believed
        self._rate_integral = inputs[1:]
        self._velocity_integral[2] = GRAVITY_MS2 * (1 - inputs[0] / craft.tuned_hover)

    def disarm(self, vehicles: Array) -> None:
        """At once and for good, wherever they are."""
        self._touched_down_s[vehicles] = -np.inf

    def step(self, time_s: float, lost: Array) -> None:
        if self._steps % _GUIDANCE_STEPS == 0:
            self._route.step(time_s, _GUIDANCE_S)
            self._follow_phase(time_s, lost)
            self._guide(lost)
        self._steps += 1
        self.outputs = _signal_for(self._mix(self._stabilise()), self._craft.tuned_expo)
        self.outputs *= self.armed

    def _follow_phase(self, time_s: float, lost: Array) -> None:
        on_ground = self._body.on_ground
        self.must_fly = self._for_all(self._route.cruising)
        ends = on_ground & (self._for_all(self._route.landing) | lost)
        self._touched_down_s[ends & (self._touched_down_s > time_s)] = time_s
        down_s = time_s - self._touched_down_s
        self._spool = clamp(1 - down_s / _SPOOL_DOWN_S, 0.0, 1.0)
        self.armed = single(down_s < _DISARM_AFTER_S)
        self._flying = single(~on_ground & (down_s < 0))
        self.landed = single(down_s > _SPOOL_DOWN_S)
        if self._scenario.mission.take_off and time_s < LIFT_OFF_S:
            self._spool *= max(0.0, (time_s - SPOOL_UP_S) / (LIFT_OFF_S - SPOOL_UP_S))
            self.armed *= time_s >= ARM_S
            self.landed[:] = 1

    def _guide(self, lost: Array) -> None:
        """From the errors of position and velocity to the thrust's size and direction."""
        route, sensors, craft = self._route, self._sensors, self._craft
        position_error = self._for_all(route.position_m) + self._offsets_m - sensors.position_m
        velocity_error = self._for_all(route.velocity_ms) - sensors.velocity_ms
        if formation := self._scenario.formation:
            heard = single(self.must_fly & ~lost)
            position_error -= formation.consensus(position_error * heard)
            velocity_error -= formation.consensus(velocity_error * heard)
        velocity_error += clamp(0.4 * craft.velocity_gain_hz * position_error, -2.5, 2.5)
        wanted = self._velocity_gain_hz * velocity_error + self._velocity_integral
        wanted += self._for_all(route.acceleration_ms2)
        lift = clamp(
            GRAVITY_MS2 - wanted[2], 0.3 * GRAVITY_MS2, 0.9 * GRAVITY_MS2 / craft.tuned_hover
        )
        given = np.empty_like(wanted)
        given[:2] = limit_length(wanted[:2], _MAX_TILT * self._lean_share * lift * self._flying)
        given[2] = GRAVITY_MS2 - lift
        # Anti-windup by back-calculation: what the limits cut off is fed back.
        drive = 0.4 * self._velocity_gain_hz * velocity_error + (given - wanted)
        self._velocity_integral += (_GUIDANCE_S * self._flying) * drive

        given[2] = -lift
        size = np.sqrt(squared_length(given))
        self._down_cmd = given / -size
        # Thrust that points the wrong way is no help, and takes room from the mixer.
        size *= np.maximum(dot(self._down_cmd, sensors.rotation[:, 2]), 0.5)
        self._collective = size * craft.tuned_hover * self._spool * (1 / GRAVITY_MS2)
        yaw_rad = sensors.attitude_rad[2]
        sin, cos = np.sin(yaw_rad), np.cos(yaw_rad)
        north, east, down = self._down_cmd
        ahead = cos * north + sin * east
        sines = np.array([sin * north - cos * east, ahead])
        self.attitude_cmd_rad[:2] = fast_arctan2(
            sines, np.array([np.sqrt(ahead**2 + down**2), down])
        )
        self.attitude_cmd_rad[2] = self._for_all(route.yaw_rad)
        yaw_error = wrap(self.attitude_cmd_rad[2] - yaw_rad)
        yaw_error = clamp(yaw_error, -_MAX_YAW_ERROR_RAD, _MAX_YAW_ERROR_RAD)
        self._yaw_rate_cmd = self._for_all(route.yaw_rate_rads)
        self._yaw_rate_cmd = self._yaw_rate_cmd + 0.35 * craft.attitude_gain_hz * yaw_error

    def _stabilise(self) -> Array:
        """From the attitude's error to the mixer's roll, pitch and yaw. Tilt comes before yaw."""
        sensors, craft = self._sensors, self._craft
        lean = to_body(sensors.rotation, self._down_cmd)[:2] * craft.attitude_gain_hz
        rate_cmd = sensors.rotation[2] * self._yaw_rate_cmd
        rate_cmd[0] -= lean[1]
        rate_cmd[1] += lean[0]
        self.rate_cmd_rads = clamp(rate_cmd, -_MAX_RATE_RADS, _MAX_RATE_RADS)
        change = _DERIVATIVE_FOLLOW * (sensors.gyro_rads - self._smooth_rates)
        self._smooth_rates += change
        proportional = self._rate_gain * (self.rate_cmd_rads - sensors.gyro_rads)
        self._rate_integral += proportional * (craft.rate_reset_hz * self._flying * STEP_S)
        self._rate_integral = clamp(self._rate_integral, *self._integral_range)
        change *= self._lead_gain
        proportional -= change
        proportional += self._rate_integral
        return proportional * self._spool

    def _mix(self, torques: Array) -> Array:
        """In saturation, yaw gives way first, then lift, and roll and pitch last."""
        mixer = self._allocation
        thrust = mixer[:, 1:3] @ torques[:2]
        thrust += mixer[:, :1] * self._collective
        boost = clamp(_IDLE_THRUST - thrust.min(axis=0), 0.0, 0.5 * self._collective)
        thrust += np.minimum(boost, 1 - thrust.max(axis=0))
        yaw = mixer[:, 3:] * clamp(torques[2], -_MAX_YAW_THRUST, _MAX_YAW_THRUST)
        # With its busiest motor near the limit it leans less, to keep height and attitude.
        spare = _BUSY_THRUST - (thrust + yaw).max(axis=0)
        self._lean_share = clamp(self._lean_share + 6 * STEP_S * spare, 0.4, 1.0)
        thrust -= clamp(_BUSY_THRUST - 1 - spare, 0.0, _LIFT_GIVEN_TO_YAW)
        # Yaw may take a motor down to a quarter of the collective, and never to a stop.
        floor = np.minimum(0.25 * self._collective, thrust)
        wanted = thrust + yaw
        unmet = np.maximum(wanted - 1, floor - wanted)
        unmet /= np.abs(yaw) + 1e-9
        yaw *= (1 - unmet.max(axis=0)).clip(0.0, 1.0)
        thrust += yaw
        return clamp(thrust, _IDLE_THRUST, 1.0)


def _signal_for(thrust: Array, expo: Array) -> Array:
    """The inverse of the thrust curve, in the form that also holds for a straight one."""
    half_linear = 0.5 - 0.5 * expo
    root = expo * thrust
    root += half_linear**2 + 1e-12
    np.sqrt(root, out=root)
    root += half_linear
    return np.divide(thrust, root, out=root)
