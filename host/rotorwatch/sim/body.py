"""Rigid bodies with six degrees of freedom, and the ground that they stand on."""

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.batch import (
    CYCLES,
    Array,
    cross,
    dot,
    fast_arctan2,
    single,
    squared_length,
    zeros,
)

_LEG_STIFFNESS_HZ2 = 600.0
_LEG_DAMPING_HZ = 35.0
PARKED_FRICTION_HZ = 30.0


def rotated(quaternion: Array, angle_rad: Array) -> Array:
    """The attitude after a small rotation about the body's own axes."""
    half = 0.5 * angle_rad
    result = np.empty_like(quaternion)
    np.subtract(quaternion[0], dot(quaternion[1:], half), out=result[0])
    change = cross(quaternion[1:], half)
    half *= quaternion[0]
    change += half
    np.add(quaternion[1:], change, out=result[1:])
    result *= 1 / np.sqrt(squared_length(result))
    return result


def rotation_of(quaternion: Array) -> Array:
    """From body to world axes, (3, 3, N)."""
    scalar, vector = quaternion[0], quaternion[1:]
    doubled = vector + vector
    rotation = vector[:, None] * doubled
    diagonal = 2 * scalar * scalar - 1
    doubled *= scalar
    for i, j, k in CYCLES:
        rotation[i, i] += diagonal
        rotation[j, k] -= doubled[i]
        rotation[k, j] += doubled[i]
    return rotation


def to_world(rotation: Array, vectors: Array) -> Array:
    return np.einsum("ijn,jn->in", rotation, vectors)


def to_body(rotation: Array, vectors: Array) -> Array:
    return np.einsum("jin,jn->in", rotation, vectors)


def euler_of(rotation: Array) -> Array:
    down = rotation[2]
    sines = np.array([down[1], -down[0], rotation[1, 0]])
    return fast_arctan2(
        sines, np.array([down[2], np.sqrt(squared_length(down[1:])), rotation[0, 0]])
    )


def _integrate(speed: Array, acceleration: Array, step_s: float) -> Array:
    """One integration step. Updates `speed` in place, overwrites `acceleration`, and returns the
    displacement.
    """
    acceleration *= 0.5 * step_s
    speed += acceleration
    covered = speed * step_s
    speed += acceleration
    return covered


class Body:
    """The ground is flat, at a height of zero."""

    def __init__(self, mass_kg: Array, inertia_kgm2: Array, step_s: float) -> None:
        count = len(mass_kg)
        self._mass_kg, self._inertia_kgm2, self._step_s = mass_kg, inertia_kgm2, step_s
        self.position_m, self.velocity_ms = zeros(3, count), zeros(3, count)
        self.rates_rads, self.specific_force_ms2 = zeros(3, count), zeros(3, count)
        self.specific_force_ms2[2] = -GRAVITY_MS2
        self.on_ground = np.zeros(count, bool)
        self.held = np.zeros(count, bool)  # in a hand, which the autopilot does not know
        self.friction_hz = np.full(count, PARKED_FRICTION_HZ, np.float32)
        self.resting_pitch_rad = zeros(count)
        self._gyroscopic_nm = zeros(3, count)
        self.face(zeros(count))

    def face(self, yaw_rad: Array, pitch_rad: float = 0.0) -> None:
        sin, cos = np.sin(yaw_rad / 2), np.cos(yaw_rad / 2)
        up, level = np.sin(pitch_rad / 2), np.cos(pitch_rad / 2)
        self.quaternion = single([cos * level, -sin * up, cos * up, sin * level])
        self.rotation = rotation_of(self.quaternion)

    def stand(self) -> None:
        self.position_m[2] = GRAVITY_MS2 / _LEG_STIFFNESS_HZ2
        self.specific_force_ms2 = -GRAVITY_MS2 * self.rotation[2]
        self.on_ground[:] = True

    def step(self, force_n: Array, torque_nm: Array) -> None:
        """Loads are in body axes, about the centre of mass, and hold for the step."""
        step_s, rates = self._step_s, self.rates_rads
        self.specific_force_ms2 = force_n / self._mass_kg
        push_ms2 = to_world(self.rotation, self.specific_force_ms2)
        # Extrapolated to mid-step: taken at the step's start, it adds energy to a tumble.
        gyroscopic = cross(rates * self._inertia_kgm2, rates)
        spin_up = gyroscopic - self._gyroscopic_nm
        spin_up *= 0.5
        spin_up += gyroscopic
        spin_up += torque_nm
        spin_up /= self._inertia_kgm2
        self._gyroscopic_nm = gyroscopic
        self.on_ground = self.position_m[2] > 0
        if self.on_ground.any():
            self._add_ground(push_ms2, spin_up)
        push_ms2[2] += GRAVITY_MS2
        self.position_m += _integrate(self.velocity_ms, push_ms2, step_s)
        self.quaternion = rotated(self.quaternion, _integrate(rates, spin_up, step_s))
        self.rotation = rotation_of(self.quaternion)

    def _add_ground(self, push_ms2: Array, spin_up: Array) -> None:
        reaction = -self.friction_hz * self.velocity_ms
        reaction[:2] -= push_ms2[:2] * (self.friction_hz == PARKED_FRICTION_HZ)
        sunk_m, sinking_ms = self.position_m[2], self.velocity_ms[2]
        reaction[2] = np.minimum(-_LEG_STIFFNESS_HZ2 * sunk_m - _LEG_DAMPING_HZ * sinking_ms, 0)
        reaction *= self.on_ground
        push_ms2 += reaction
        self.specific_force_ms2 += to_body(self.rotation, reaction)
        righting = -_LEG_DAMPING_HZ * self.rates_rads
        righting[0] -= _LEG_STIFFNESS_HZ2 * self.rotation[2, 1]
        righting[1] += _LEG_STIFFNESS_HZ2 * (self.rotation[2, 0] + self.resting_pitch_rad)
        righting[2] -= spin_up[2]
        spin_up += righting * self.on_ground
