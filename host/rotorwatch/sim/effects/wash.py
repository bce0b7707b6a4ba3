"""A descent through the aircraft's own wash: the vortex ring state."""

import math

import numpy as np

from rotorwatch.sim.aircraft import AIR_DENSITY_KGM3, Multirotors
from rotorwatch.sim.batch import Array, clamp, cross, single, squared_length, zeros
from rotorwatch.sim.effects.effect import Effect
from rotorwatch.sim.multirotor import Loads
from rotorwatch.sim.scenario import STEP_S

_DISC_FILL = 0.8  # a rotor's diameter over the distance to the next hub
# In induced velocities: the distance from the ring's centre, a descent at 1, to 1/e of its depth.
_AXIAL_WIDTH = 0.4
_EDGEWISE_WIDTH = 1.0
_BUFFET_KEEP = math.exp(-STEP_S / 0.3)
_CLIMB_MS = 3.0
_SLOWING_S = 3.0
_LOWEST_M = 6.0


def induced_velocity_ms(craft: Multirotors) -> Array:
    """In a hover, by momentum theory. A coaxial pair shares one disc."""
    motors = craft.airframe.motors
    discs = len({motor.angle_deg for motor in motors})
    area_m2 = discs * math.pi * (_DISC_FILL * craft.arm_m * math.sin(math.pi / discs)) ** 2
    return np.sqrt(len(motors) * craft.hover_thrust_n / (2 * AIR_DENSITY_KGM3 * area_m2))


class WashEffect(Effect):
    def _prepare(self) -> None:
        self._start_s, self._descent_s = self._each("start_s"), self._each("descent_s")
        self._loss, self._fluctuation = self._each("loss"), self._each("fluctuation")
        self._induced_ms = speed_ms = induced_velocity_ms(self._craft)
        # The route brakes at 2 m/s², after about a second.
        self._pull_out_m = _LOWEST_M + speed_ms + speed_ms**2 / 4
        self._top_m = _LOWEST_M + speed_ms * (self._descent_s + 1)
        self._begun, self._over = np.zeros((2, len(speed_ms)), bool)
        self._buffet = self._white()

    def _white(self) -> Array:
        """Half of each rotor's variance is shared with the others."""
        draws = self._rng.standard_normal((len(self._craft.actuators) + 1, len(self._craft)))
        return single((draws[0] + draws[1:]) * math.sqrt(0.5))

    def act(self, time_s: float, loads: Loads) -> None:
        self._climb_and_descend(time_s)
        craft, air_ms = self._craft, self._own(loads.air_ms)
        flow = air_ms / self._induced_ms
        depth = np.exp(
            -(((flow[2] - 1) / _AXIAL_WIDTH) ** 2) - squared_length(flow[:2]) / _EDGEWISE_WIDTH**2
        )
        self._buffet = _BUFFET_KEEP * self._buffet + math.sqrt(1 - _BUFFET_KEEP**2) * self._white()
        lost_n = self._own(loads.thrust_n) * (self._loss + self._fluctuation * self._buffet)
        # In the ring, a rotor no longer gains thrust by sinking. Its torque stays as it was.
        lost_n += craft.rotor_drag_kgs[1] * air_ms[2] * self._own(loads.rotor_speed)
        lost = self._mixer[:3] @ (depth * lost_n)
        force_n = zeros(3, len(craft))
        force_n[2] = lost[0]
        torque_nm = cross(force_n, craft.centre_m)
        torque_nm[:2] -= craft.arm_m * lost[1:]
        loads.force_n[:, self._vehicles] += force_n
        loads.torque_nm[:, self._vehicles] += torque_nm

    def _climb_and_descend(self, time_s: float) -> None:
        route = self._parts.route
        height_m, left_s = -self._own(route.position_m[2]), self._start_s - time_s
        short_m = np.maximum(self._top_m - height_m, 0)
        self._begun |= left_s < short_m / _CLIMB_MS + _SLOWING_S
        self._over |= (left_s < -self._descent_s) | ((left_s <= 0) & (height_m < self._pull_out_m))
        route.may_land[self._vehicles] = self._over
        climb_ms = np.where(left_s > 0, clamp(0.7 * short_m, 0.0, _CLIMB_MS), -self._induced_ms)
        route.go_vertically(self._vehicles, self._begun & ~self._over, climb_ms)
