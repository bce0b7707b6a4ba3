"""A plane's autopilot: course, height and airspeed outside, attitude and rates inside."""

import math

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.aircraft import CRUISE_LIFT, Planes
from rotorwatch.sim.batch import Array, clamp, single, wrap, zeros
from rotorwatch.sim.body import PARKED_FRICTION_HZ, Body
from rotorwatch.sim.equipment import Sensors
from rotorwatch.sim.plane import CRUISE_THRUST, PlanePhysics
from rotorwatch.sim.route import ARM_S, SPOOL_UP_S, Legs
from rotorwatch.sim.scenario import STEP_S, Scenario
from rotorwatch.sim.wind import WindField

_ROTATION_PITCH_RAD = 0.13
_CRUISE_THROTTLE = 0.5
_DESCENT_MS = 2.0
_TIME_TO_SETTLE_S = 20.0  # the flare, the roll-out, disarming, and a rest
_CLEAR_OF_GROUND_M = 10.0
_DISARM_AFTER_S = 5.0
_ROLLING_FRICTION_HZ, _BRAKING_FRICTION_HZ = 0.03, 1.2
_LOITER_TURN = 0.7
_TOP_TURN_RADS = 0.25


class PlanePilot:
    """It takes off and lands into the wind, and circles where a multirotor would hover."""

    def __init__(
        self,
        scenario: Scenario,
        craft: Planes,
        body: Body,
        sensors: Sensors,
        physics: PlanePhysics,
        wind: WindField,
        rng: np.random.Generator,
    ) -> None:
        self._scenario, self._craft, self._body = scenario, craft, body
        self._sensors, self._physics, self._wind = sensors, physics, wind
        self._legs = legs = Legs(scenario, rng, heights_m=(35.0, 70.0), range_m=800.0)
        count = len(craft)
        self._trim_pitch_rad = (CRUISE_LIFT - craft.lift[0]) / craft.lift[1]
        self._integrals = zeros(3, count)
        self._climb_integral, self._throttle_integral, self._side_ms2 = zeros(3, count)
        self._touched_down_s = np.full(count, np.inf, np.float32)
        self._landing = np.zeros(count, bool)
        self._climbed_out = np.full(count, not scenario.mission.take_off)
        self.attitude_cmd_rad, self.outputs = zeros(3, count), zeros(4, count)
        if scenario.mission.take_off:
            legs.course_rad = wind.from_rad.copy()
            body.face(legs.course_rad)
        else:
            body.face(legs.course_rad, float(self._trim_pitch_rad.mean()))
            body.position_m[2] = -legs.height_m
            for axis, part in enumerate((np.cos, np.sin)):
                body.velocity_ms[axis] = craft.cruise_ms * part(legs.course_rad)
                body.velocity_ms[axis] -= wind.speed_ms * part(wind.from_rad)
            physics.speed += math.sqrt(CRUISE_THRUST)
            physics.airspeed_ms = craft.cruise_ms
            self.attitude_cmd_rad[1] = self._trim_pitch_rad
        self.airspeed_ms = physics.airspeed_ms.copy()

    def step(self, time_s: float, lost: Array) -> None:
        # The pitot tube's noise reuses the accelerometer's.
        shaking_ms2 = self._sensors.accel_ms2[0] - self._body.specific_force_ms2[0]
        sensed_ms = np.abs(self._physics.airspeed_ms + shaking_ms2)
        self.airspeed_ms += 0.15 * (sensed_ms - self.airspeed_ms)
        self._follow_phase(time_s, lost)
        self._guide(time_s)
        self._stabilise()

    def _follow_phase(self, time_s: float, lost: Array) -> None:
        body, mission = self._body, self._scenario.mission
        height_m = -self._sensors.position_m[2]
        if mission.land:
            left_s = self._scenario.duration_s - time_s
            self._landing |= left_s < height_m / _DESCENT_MS + _TIME_TO_SETTLE_S
        self._climbed_out |= height_m > _CLEAR_OF_GROUND_M
        self.must_fly = self._climbed_out & ~self._landing
        ends = body.on_ground & (self._landing | lost)
        self._touched_down_s[ends & (self._touched_down_s > time_s)] = time_s
        down_s = time_s - self._touched_down_s
        waiting = mission.take_off and time_s < SPOOL_UP_S
        self._powered = (down_s < 0) & (not waiting)
        self._flying = single(self._powered & ~body.on_ground)
        self.armed = single(down_s < _DISARM_AFTER_S) * (not mission.take_off or time_s >= ARM_S)
        self.landed = single((down_s > 1.0) | (body.on_ground & ~self._climbed_out))
        body.friction_hz[:] = np.where(self._powered, _ROLLING_FRICTION_HZ, _BRAKING_FRICTION_HZ)
        body.friction_hz[waiting | (down_s > _DISARM_AFTER_S - 1)] = PARKED_FRICTION_HZ

    def _guide(self, time_s: float) -> None:
        legs, craft, sensors = self._legs, self._craft, self._sensors
        height_m, cruising = -sensors.position_m[2], self.must_fly
        legs.update(time_s, sensors.position_m)
        turn_rads = _TOP_TURN_RADS * np.where(legs.pace == 0, _LOITER_TURN, legs.turn) * cruising
        legs.course_rad = np.where(cruising, legs.course_rad, self._wind.from_rad)
        legs.course_rad = wrap(legs.course_rad + STEP_S * turn_rads)
        turn_rads += 0.6 * wrap(legs.course_rad - sensors.attitude_rad[2])
        most_rad = np.minimum(0.55 + 0.35 * legs.hard * cruising, 0.1 + 0.04 * np.abs(height_m))
        bank_rad = clamp(np.arctan(turn_rads * craft.cruise_ms / GRAVITY_MS2), -most_rad, most_rad)

        climb_ms = np.where(
            self._landing,
            -clamp(0.3 * height_m, 0.6, _DESCENT_MS),
            clamp(0.4 * (legs.height_m - height_m), -_DESCENT_MS, 2.2),
        )
        pace = np.where(cruising, 0.95 + 0.2 * legs.pace, np.where(self._landing, 0.95, 1.0))
        speed_error = pace * craft.cruise_ms - self.airspeed_ms
        # Far too slow, as with a dead engine, it gives up height to keep flying.
        slow_ms = np.maximum(0.78 * craft.cruise_ms - self.airspeed_ms, 0) * cruising
        climb_ms -= 2.5 * slow_ms
        climb_error = (climb_ms + sensors.velocity_ms[2]) / craft.cruise_ms
        self._climb_integral += 0.4 * STEP_S * self._flying * climb_error
        self._climb_integral = clamp(self._climb_integral, -0.15, 0.15)
        pitch_rad = self._trim_pitch_rad + climb_ms / craft.cruise_ms + 0.7 * climb_error
        pitch_rad = clamp(pitch_rad + self._climb_integral, -0.35, 0.35)

        rotating = self.airspeed_ms > 0.75 * craft.cruise_ms
        pitch_rad = np.where(
            self._body.on_ground, single(rotating) * _ROTATION_PITCH_RAD, pitch_rad
        )
        targets = np.stack([bank_rad, pitch_rad]) * self._powered
        most_change = STEP_S * (0.9 + 0.9 * legs.hard)
        change = 5 * STEP_S * (targets - self.attitude_cmd_rad[:2])
        self.attitude_cmd_rad[:2] += clamp(change, -most_change, most_change)
        # On the runway the tail is taken to hold the pitch asked for.
        self._body.resting_pitch_rad = self.attitude_cmd_rad[1]
        self.attitude_cmd_rad[2] = legs.course_rad
        self._throttle_integral += 0.025 * STEP_S * self._flying * speed_error
        self._throttle_integral = clamp(self._throttle_integral, -0.25, 0.4)
        throttle = _CRUISE_THROTTLE + 0.1 * climb_ms + 0.07 * speed_error + self._throttle_integral
        change = clamp(throttle, 0.0, 1.0) * self._powered - self.outputs[0]
        self.outputs[0] += clamp(change, -1.5 * STEP_S, 1.5 * STEP_S)

    def _stabilise(self) -> None:
        craft, sensors = self._craft, self._sensors
        airspeed_ms = np.maximum(self.airspeed_ms, 0.6 * craft.cruise_ms)
        bank_rad = clamp(sensors.attitude_rad[0], -1.1, 1.1)
        turn_rads = GRAVITY_MS2 * np.tan(bank_rad) / airspeed_ms
        rate_cmd = sensors.rotation[2] * turn_rads
        rate_cmd[:2] += craft.attitude_gain_hz * (self.attitude_cmd_rad - sensors.attitude_rad)[:2]
        self.rate_cmd_rads = rate_cmd = clamp(rate_cmd, -2.0, 2.0)
        error = rate_cmd - sensors.gyro_rads
        self._side_ms2 += 0.1 * (sensors.accel_ms2[1] - self._side_ms2)

        drive = np.empty_like(error)
        drive[:2], drive[2] = error[:2] / craft.tuned_rate_rads, -0.08 * self._side_ms2
        self._integrals = clamp(self._integrals + 1.5 * STEP_S * self._flying * drive, -0.7, 0.7)
        surfaces = np.empty_like(error)
        surfaces[:2] = 0.8 * rate_cmd[:2] / craft.tuned_rate_rads + 0.5 * drive[:2]
        surfaces[2] = 0.35 * error[2] + drive[2] + 0.2 * surfaces[0]
        surfaces = surfaces * (craft.cruise_ms / airspeed_ms) + self._integrals
        self.outputs[1:] = clamp(surfaces, -1.0, 1.0) * self.armed
