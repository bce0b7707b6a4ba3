"""A multirotor's motors, and the loads that they and the air put on it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rotorwatch.sim.aircraft import Multirotors
from rotorwatch.sim.batch import Array, cross, single, squared_length, zeros
from rotorwatch.sim.body import Body, to_body
from rotorwatch.sim.equipment import rotor_speed
from rotorwatch.sim.faults import Faults
from rotorwatch.sim.scenario import STEP_S

_DRIVE_EFFICIENCY = 0.8  # of a brushless motor with its ESC


class Loads(NamedTuple):
    """One step's force and torque in body axes, to be added to in place, and what made them."""

    force_n: Array
    torque_nm: Array
    thrust_n: Array  # (motors, N), in still air
    rotor_speed: Array
    air_ms: Array  # the body's velocity through the air, in its own axes
    wind_ms: Array


class MultirotorPhysics:
    def __init__(self, craft: Multirotors, body: Body, faults: Faults) -> None:
        self._craft, self._body, self._faults = craft, body, faults
        self._mixer = single(craft.airframe.mixer())
        self._hover_n = craft.hover_thrust_n
        self._full_in_hovers = craft.full_thrust_n / self._hover_n
        self._follow = -np.expm1(-STEP_S / craft.motor_lag_s)
        self._mean_follow = 1 - self._follow * craft.motor_lag_s / STEP_S
        self._arms_squared = single([motor.arm**2 for motor in craft.airframe.motors])
        self.speed = zeros(len(craft.actuators), len(craft))
        self._thrust_n = zeros(len(craft.actuators), len(craft))
        self.effort = zeros(len(craft))  # thrust over that of a hover
        self.effects: list[Callable[[float, Loads], None]] = []

    def trim(self) -> Array:
        """Spin the rotors as in a still hover, and give each one's share of full thrust."""
        craft = self._craft
        weight_n = self._hover_n * len(self.speed)
        off_centre = craft.centre_m[:2] / craft.arm_m
        wanted = weight_n * np.stack(
            [1 + 0 * weight_n, -off_centre[1], off_centre[0], 0 * weight_n]
        )
        share = np.clip(np.linalg.pinv(self._mixer) @ wanted / craft.full_thrust_n, 0, 1)
        self.speed = np.sqrt(share)
        self.effort += 1
        return share

    def step(
        self, time_s: float, signals: Array, armed: Array, supply: Array, wind_ms: Array
    ) -> None:
        craft, body, mixer = self._craft, self._body, self._mixer
        gain = rotor_speed(signals, craft.thrust_expo)
        gain *= supply
        gain -= self.speed
        speed = self._mean_follow * gain  # averaged over the step
        speed += self.speed
        gain *= self._follow
        self.speed += gain
        thrust = speed * speed
        thrust *= self._full_in_hovers
        self._faults.apply(time_s, thrust, armed, None)
        self.effort = thrust.sum(axis=0) * (1 / len(thrust))
        thrust *= self._hover_n
        self._thrust_n = thrust

        air_ms = to_body(body.rotation, body.velocity_ms - wind_ms)
        edgewise_kgs, axial_kgs = craft.rotor_drag_kgs
        # A rotor that sinks through the air gains thrust, which also damps roll and pitch.
        lifts_n = mixer[1:3].T @ (body.rates_rads[:2] * (-axial_kgs * craft.arm_m))
        lifts_n += axial_kgs * air_ms[2]
        lifts_n *= speed
        lifts_n += thrust
        lift = mixer[:3] @ lifts_n
        force_n = air_ms * (-edgewise_kgs * speed.sum(axis=0))
        force_n[2] = -lift[0]
        torque_nm = cross(force_n, craft.centre_m)
        torque_nm[:2] += craft.arm_m * lift[1:]
        torque_nm[2] += (
            craft.torque_per_thrust_m * (mixer[3] @ thrust)
            + craft.rotor_inertia_nms * (mixer[3] @ (gain * self._faults.obeys)) * (1 / STEP_S)
            - edgewise_kgs * craft.arm_m**2 * (self._arms_squared @ speed) * body.rates_rads[2]
        )
        force_n -= craft.body_drag_kgm * air_ms * np.sqrt(squared_length(air_ms))
        if self._faults.twist_rad is not None:
            self._add_twist(self._faults.twist_rad, thrust, force_n, torque_nm)
        for effect in self.effects:
            effect(time_s, Loads(force_n, torque_nm, thrust, speed, air_ms, wind_ms))
        body.step(force_n, torque_nm)

    def telemetry(self, full_speed_hz: Array, voltage_v: Array) -> tuple[Array, Array]:
        """Each motor's RPM and current. A loss of thrust is the propeller's, so RPM is kept."""
        craft, obeys = self._craft, self._faults.obeys
        held = np.sqrt(np.maximum(self._thrust_n, 0) / craft.full_thrust_n)
        speed_hz = (obeys * self.speed + (1 - obeys) * held) * full_speed_hz
        power_w = craft.torque_per_thrust_m * self._thrust_n * math.tau * speed_hz
        return 60 * speed_hz, power_w / (_DRIVE_EFFICIENCY * voltage_v)

    def _add_twist(
        self, twist_rad: Array, thrust_n: Array, force_n: Array, torque_nm: Array
    ) -> None:
        """Tilt each rotor's thrust, and its drag torque, about its arm."""
        craft, mixer, arms = self._craft, self._mixer, np.sqrt(self._arms_squared)
        across = mixer[1:3] / arms  # level, square to each arm, and clockwise from above
        side_n = thrust_n * np.sin(twist_rad)
        gained = mixer @ (thrust_n * (np.cos(twist_rad) - 1))
        extra_n = np.vstack([across @ side_n, -gained[0]])
        force_n += extra_n
        torque_nm += cross(extra_n, craft.centre_m)
        torque_nm[:2] += craft.arm_m * gained[1:3]
        torque_nm[:2] -= craft.torque_per_thrust_m * ((across * mixer[3]) @ side_n)
        torque_nm[2] += craft.arm_m * (arms @ side_n) + craft.torque_per_thrust_m * gained[3]
