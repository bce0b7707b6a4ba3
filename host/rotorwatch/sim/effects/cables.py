"""Cables that pull on a hook under the aircraft: a slung load and a tether."""

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.batch import Array, clamp, cross, dot, squared_length, zeros
from rotorwatch.sim.body import to_body, to_world
from rotorwatch.sim.effects.effect import Effect
from rotorwatch.sim.multirotor import Loads
from rotorwatch.sim.scenario import STEP_S

_HOOK_ARMS = 0.2  # below the centre of mass
_SLING_STIFFNESS_HZ2 = 250.0  # the load's weight stretches the line by 4 cm
_SLING_DAMPING_HZ = 12.0
_KILOGRAM_DRAG_KGM = 0.015  # a box of 1 kg and about 15 cm a side
_WINCH_MS = 0.5
_TETHER_STRETCH_M = 0.5  # at the full pull
_SHORTEST_TETHER_M = 1.0


class _CableEffect(Effect):
    def _prepare(self) -> None:
        self._hook_m = zeros(3, len(self._craft))
        self._hook_m[2] = _HOOK_ARMS * self._craft.arm_m

    def _hook(self) -> tuple[Array, Array]:
        """Its position and velocity, in world axes."""
        body = self._parts.body
        rotation, turning_ms = (
            self._own(body.rotation),
            cross(self._own(body.rates_rads), self._hook_m),
        )
        return (
            self._own(body.position_m) + to_world(rotation, self._hook_m),
            self._own(body.velocity_ms) + to_world(rotation, turning_ms),
        )

    def _pull(self, loads: Loads, pull_n: Array) -> None:
        force_n = to_body(self._own(self._parts.body.rotation), pull_n)
        loads.force_n[:, self._vehicles] += force_n
        loads.torque_nm[:, self._vehicles] += cross(self._hook_m, force_n)


def _length_and_direction(line_m: Array) -> tuple[Array, Array]:
    length_m = np.sqrt(squared_length(line_m) + 1e-12)
    return length_m, line_m / length_m


class SlingEffect(_CableEffect):
    """A point mass on an elastic line. It lies on the ground until the line lifts it."""

    def _prepare(self) -> None:
        super()._prepare()
        self._mass_kg = self._each("mass_share") * self._craft.mass_kg
        self._length_m = self._each("length_m")
        self._drag_per_m = _KILOGRAM_DRAG_KGM / np.cbrt(self._mass_kg + 1e-3)
        self._position_m, self._velocity_ms = self._hook()
        hanging_m = self._position_m[2] + self._length_m + GRAVITY_MS2 / _SLING_STIFFNESS_HZ2
        self._position_m[2] = np.minimum(hanging_m, 0)

    def act(self, time_s: float, loads: Loads) -> None:
        hook_m, hook_ms = self._hook()
        apart_m, outward = _length_and_direction(self._position_m - hook_m)
        stretch_m, parting_ms = apart_m - self._length_m, dot(self._velocity_ms - hook_ms, outward)
        tension_ms2 = _SLING_STIFFNESS_HZ2 * stretch_m + _SLING_DAMPING_HZ * parting_ms
        pull_ms2 = outward * np.maximum(tension_ms2, 0) * (stretch_m > 0)
        self._pull(loads, self._mass_kg * pull_ms2)

        air_ms = self._velocity_ms - self._own(loads.wind_ms)
        push_ms2 = -pull_ms2 - self._drag_per_m * air_ms * np.sqrt(squared_length(air_ms))
        push_ms2[2] += GRAVITY_MS2
        self._velocity_ms += STEP_S * push_ms2
        self._velocity_ms *= (self._position_m[2] < 0) | (self._velocity_ms[2] < 0)
        self._position_m += STEP_S * self._velocity_ms
        self._position_m[2] = np.minimum(self._position_m[2], 0)


class TetherEffect(_CableEffect):
    """A light, straight line. It goes slack when the aircraft comes in faster than the winch."""

    def _prepare(self) -> None:
        super()._prepare()
        self._start_s = self._each("start_s")
        self._most_n = self._each("pull_share") * self._craft.mass_kg * GRAVITY_MS2
        self._winch_m = self._hook()[0]
        self._winch_m[2] = 0
        self._length_m = zeros(len(self._craft))

    def act(self, time_s: float, loads: Loads) -> None:
        apart_m, homeward = _length_and_direction(self._winch_m - self._hook()[0])
        wound_m = np.maximum(self._length_m - _WINCH_MS * STEP_S, apart_m - _TETHER_STRETCH_M)
        self._length_m = np.where(time_s > self._start_s, wound_m, apart_m)
        stretch_m = apart_m - np.maximum(self._length_m, _SHORTEST_TETHER_M)
        self._pull(loads, homeward * self._most_n * clamp(stretch_m / _TETHER_STRETCH_M, 0.0, 1.0))
