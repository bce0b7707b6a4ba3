"""A hand catch: a slow descent, a grip that the motors fight, and the pilot's disarming."""

import math

import numpy as np

from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim.batch import Array, clamp, single, zeros
from rotorwatch.sim.body import to_body, to_world
from rotorwatch.sim.effects.effect import Effect
from rotorwatch.sim.multirotor import Loads
from rotorwatch.sim.scenario import STEP_S

_HAND_HEIGHT_M = 1.8
_REACH_M = 2.3
_APPROACH_MS = 1.2
_LAST_DESCENT_MS = 0.3
_SLOWING_S = 4.0
_CLOSING_S = 0.2
_TURNING_S = 0.7
# Rows are north, east, down in metres, then roll, pitch, yaw in radians.
_STIFFNESS_HZ2 = single([[100.0]] * 3 + [[400.0]] * 3)
_DAMPING_HZ = single([[20.0]] * 3 + [[35.0]] * 3)
_SWAY = single([[0.01]] * 3 + [[0.015]] * 3)
_TREMOR_PER_S2 = single([[0.25]] * 3 + [[2.0]] * 3)
_SWAY_HZ = (0.2, 0.6)
_TREMOR_HZ = (8.0, 12.0)  # physiological tremor
_BRACED = 0.85  # the share of any load that the arm takes without giving way


class HandEffect(Effect):
    def _prepare(self) -> None:
        count, rng = len(self._craft), self._rng
        self._start_s, self._hold_s = self._each("start_s"), self._each("hold_s")
        self._turn = zeros(6, count)
        self._turn[3:5] = np.radians([self._each("roll_deg"), self._each("pitch_deg")])
        self._waves_rads = math.tau * single(
            [rng.uniform(*band_hz, (6, count)) for band_hz in (_SWAY_HZ, _TREMOR_HZ)]
        )
        self._phases_rad = single(rng.uniform(0, math.tau, (2, 6, count)))
        self._parts.route.may_land[self._vehicles] = False
        self._descending = np.zeros(count, bool)
        self._held_s, self._moved = zeros(count), zeros(6, count)

    def act(self, time_s: float, loads: Loads) -> None:
        self._descend(time_s)
        body = self._parts.body
        in_reach = (time_s >= self._start_s) & (self._own(body.position_m[2]) > -_REACH_M)
        held = (self._held_s > 0) | in_reach
        if held.any():
            body.held[self._vehicles] = held
            self._held_s += STEP_S * held
            self._hold(time_s, loads, held)
            self._parts.pilot.disarm(self._vehicles[self._held_s > self._hold_s])

    def _descend(self, time_s: float) -> None:
        """The pilot goes on asking for a descent in the hand, as for a landing."""
        route = self._parts.route
        above_m = -self._own(route.position_m[2]) - _HAND_HEIGHT_M
        left_s = np.maximum(self._start_s - time_s, 0)
        self._descending |= left_s < above_m / _APPROACH_MS + _SLOWING_S
        late_m = above_m - _LAST_DESCENT_MS * left_s
        descent_ms = clamp(_LAST_DESCENT_MS + 0.7 * late_m, _LAST_DESCENT_MS * (left_s == 0), 1.5)
        route.go_vertically(self._vehicles, self._descending, -descent_ms)

    def _hold(self, time_s: float, loads: Loads, held: Array) -> None:
        body, craft = self._parts.body, self._craft
        rotation = self._own(body.rotation)
        speed = np.vstack([self._own(body.velocity_ms), self._own(body.rates_rads)])
        self._moved += STEP_S * speed * held
        sway, tremor = np.sin(self._waves_rads * time_s + self._phases_rad)
        aim = (self._turn + _SWAY * sway) * np.minimum(self._held_s / _TURNING_S, 1.0)
        push = _STIFFNESS_HZ2 * (aim - self._moved) - _DAMPING_HZ * speed + _TREMOR_PER_S2 * tremor
        push[:3] -= _BRACED * to_world(rotation, self._own(loads.force_n)) / craft.mass_kg
        push[2] -= _BRACED * GRAVITY_MS2
        push[3:] -= _BRACED * self._own(loads.torque_nm) / craft.inertia_kgm2
        push *= np.minimum(self._held_s / _CLOSING_S, 1.0)
        loads.force_n[:, self._vehicles] += craft.mass_kg * to_body(rotation, push[:3])
        loads.torque_nm[:, self._vehicles] += craft.inertia_kgm2 * push[3:]
