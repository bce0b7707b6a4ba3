"""A small fixed-wing aircraft: engine, servos, and linear aerodynamics up to the stall.

A positive aileron rolls right, a positive elevator pitches up, a positive rudder yaws right.
"""

import numpy as np

from rotorwatch.sim.aircraft import AIR_DENSITY_KGM3, Planes
from rotorwatch.sim.batch import Array, NoisePool, clamp, squared_length, zeros
from rotorwatch.sim.body import Body, to_body
from rotorwatch.sim.equipment import rotor_speed
from rotorwatch.sim.faults import Faults
from rotorwatch.sim.scenario import STEP_S
from rotorwatch.sim.wind import WindField

CRUISE_THRUST = 0.3  # about this share of the engine's
_ZERO_THRUST_CRUISES = 2.4  # the airspeed at which the propeller stops pulling
_STALL_LIFT = 1.25
_FLAT_PLATE_DRAG = 1.2
_FULL_DEFLECTION_RAD = 0.35
_SERVO_SPEED_HZ = 10.0  # full deflections a second
_FLOAT_RATIO = 0.6  # how far a free surface trails the local airflow
_FLUTTER = 0.05
_WING_CENTRE_SPANS = 0.22
_TORN_WING_DRAG = 0.03
_ROLL_GUST_HEIGHT_M = 50.0


class PlanePhysics:
    def __init__(
        self, craft: Planes, body: Body, faults: Faults, wind: WindField, noise: NoisePool
    ) -> None:
        self._craft, self._body, self._faults = craft, body, faults
        self._wind, self._noise = wind, noise
        count = len(craft)
        self._engine_follow = -np.expm1(-STEP_S / craft.motor_lag_s)
        self._servo_follow = -np.expm1(-STEP_S / craft.servo_lag_s)
        self._lengths_m = np.stack([craft.span_m, craft.chord_m, craft.span_m])
        # Turbulence that differs along the span rolls the wing (MIL-F-8785C's p gust).
        eddy_m = np.sqrt(_ROLL_GUST_HEIGHT_M * craft.span_m)
        self._roll_gust_keep = np.exp(-STEP_S * craft.cruise_ms * 2.6 / eddy_m)
        self._roll_gust_drive = 1.9 / eddy_m * np.sqrt(1 - self._roll_gust_keep**2)
        self._roll_gust_rads, self._flutter = zeros(count), zeros(count)
        self._surfaces = zeros(3, count)
        self.speed, self.effort, self.airspeed_ms = zeros(3, count)

    def step(
        self, time_s: float, signals: Array, armed: Array, supply: Array, wind_ms: Array
    ) -> None:
        craft, body = self._craft, self._body
        air_ms = to_body(body.rotation, body.velocity_ms - wind_ms)
        self.airspeed_ms = airspeed = np.sqrt(squared_length(air_ms) + 1e-6)
        attack_rad, slip = np.arctan2(air_ms[2], air_ms[0]), air_ms[1] / airspeed
        gust, flutter = self._noise(2, len(craft))
        self._roll_gust_rads *= self._roll_gust_keep
        self._roll_gust_rads += self._roll_gust_drive * self._wind.sigma_ms[2] * gust
        self._flutter = 0.8 * self._flutter + 0.6 * _FLUTTER * flutter
        rates = body.rates_rads.copy()
        rates[0] -= self._roll_gust_rads
        roll, pitch, yaw = rates * self._lengths_m / (2 * np.maximum(airspeed, 1.0))

        # The airflow at each surface, signed as the deflection that would line up with it.
        flow_rad = np.stack([0.7 * roll, attack_rad + 6 * pitch, yaw - slip])
        engine, aileron, elevator, rudder, left, right = self._actuate(
            time_s, signals, armed, supply, flow_rad
        )
        wing = 0.5 * (left + right)
        whole = clamp(craft.lift[0] + craft.lift[1] * attack_rad, -0.6 * _STALL_LIFT, _STALL_LIFT)
        sin, cos = np.sin(attack_rad), np.cos(attack_rad)
        lift = whole * wing
        drag = craft.drag[0] + craft.drag[1] * whole * lift + _TORN_WING_DRAG * (1 - wing)
        drag += _FLAT_PLATE_DRAG * sin**4
        side = craft.side_force[0] * slip + craft.side_force[1] * rudder
        lopsided = 0.5 * _WING_CENTRE_SPANS * (left - right)
        rolling, pitching, yawing = craft.rolling, craft.pitching, craft.yawing
        moments = np.stack(
            [
                rolling[0] * slip
                + lopsided * whole
                + wing * (rolling[1] * roll + rolling[2] * yaw + rolling[3] * aileron),
                pitching[0] + pitching[1] * sin + pitching[2] * pitch + pitching[3] * elevator,
                yawing[0] * slip
                + yawing[1] * roll
                + yawing[2] * yaw
                + yawing[3] * aileron
                + yawing[4] * rudder
                + lopsided * _TORN_WING_DRAG,
            ]
        )
        pressure_n = 0.5 * AIR_DENSITY_KGM3 * craft.span_m * craft.chord_m * airspeed**2
        force_n = pressure_n * np.stack([lift * sin - drag * cos, side, -lift * cos - drag * sin])
        pull = clamp(1 - air_ms[0] / (_ZERO_THRUST_CRUISES * craft.cruise_ms), 0.0, 1.0)
        force_n[0] += craft.full_thrust_n * engine * pull
        body.step(force_n, moments * pressure_n * self._lengths_m)

    def _actuate(
        self, time_s: float, signals: Array, armed: Array, supply: Array, flow_rad: Array
    ) -> Array:
        """What the engine, the surfaces and the two wings give, faults included."""
        wanted = rotor_speed(signals[0], self._craft.thrust_expo) * supply
        self.speed += self._engine_follow * (wanted - self.speed)
        most = _SERVO_SPEED_HZ * STEP_S
        self._surfaces += clamp(self._servo_follow * (signals[1:] - self._surfaces), -most, most)
        outputs = np.ones((6, len(armed)), np.float32)
        outputs[0], outputs[1:4] = self.speed**2, self._surfaces
        floating = np.zeros_like(outputs)
        trailing = flow_rad * (_FLOAT_RATIO / _FULL_DEFLECTION_RAD) + self._flutter
        floating[1:4] = clamp(trailing, -1.0, 1.0)
        self._faults.apply(time_s, outputs, armed, floating)
        self.effort = outputs[0] * (1 / CRUISE_THRUST)
        return outputs
