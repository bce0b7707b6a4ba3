"""Missions: legs drawn at random, and the smooth path along them that a multirotor follows."""

import math

import numpy as np

from rotorwatch.sim.batch import Array, clamp, limit_length, single, wrap, zeros
from rotorwatch.sim.scenario import PATTERNS, Scenario

ARM_S = 2.0
SPOOL_UP_S = 3.0
LIFT_OFF_S = 3.6
_HOVER, _STRAIGHT, _CURVED, _HARD_TURNS, _MIXED = range(len(PATTERNS))
_DRAW_EVERY_S = 0.25


class Legs:
    """The leg that each leader is on. Legs are drawn as they fall due, so there is no last one."""

    def __init__(
        self,
        scenario: Scenario,
        rng: np.random.Generator,
        heights_m: tuple[float, float],
        range_m: float,
    ) -> None:
        self._rng, self._heights_m, self._range_m = rng, heights_m, range_m
        patterns = scenario.of_leaders(scenario.mission.pattern)
        self._patterns = np.array([PATTERNS.index(pattern) for pattern in patterns])
        count = len(patterns)
        self.course_rad = single(rng.uniform(-math.pi, math.pi, count))
        self.height_m = single(rng.uniform(*heights_m, count))
        # Pace and turn are shares of what the aircraft does at most; a pace of 0 stays put.
        self.pace, self.turn, self.hard = zeros(3, count)
        self._ends_s = np.full(count, -np.inf)
        self._next_draw_s = -np.inf

    def update(self, time_s: float, position_m: Array) -> None:
        if time_s < self._next_draw_s:
            return
        self._next_draw_s = time_s + _DRAW_EVERY_S
        due = np.flatnonzero(self._ends_s <= time_s)
        if not len(due):
            return
        choice, pace, turn, swing, length, height, climbs = self._rng.random((7, len(due)))
        mixed = self._patterns[due] == _MIXED
        kind = np.where(mixed, (choice * _MIXED).astype(int), self._patterns[due])
        hard, side = kind == _HARD_TURNS, np.where(self._rng.random(len(due)) < 0.5, -1, 1)
        self.hard[due] = hard
        self.pace[due] = np.where(kind == _HOVER, 0, np.where(hard, 0.6, 0.25) * (1 - pace) + pace)
        self.turn[due] = (kind == _CURVED) * side * (0.3 + 0.7 * turn)
        swing_rad = side * np.where(hard, 1.0 + 2.0 * swing, mixed * 1.5 * swing)
        north_m, east_m = position_m[:2, due]
        far = (np.hypot(north_m, east_m) > self._range_m) & (kind != _HOVER)
        homeward_rad = np.arctan2(-east_m, -north_m)
        self.course_rad[due] = wrap(np.where(far, homeward_rad, self.course_rad[due] + swing_rad))
        low_m, high_m = self._heights_m
        changes = (mixed | hard) & (climbs < 0.4) & np.isfinite(self._ends_s[due])
        self.height_m[due[changes]] = (low_m + (high_m - low_m) * height)[changes]
        self._ends_s[due] = time_s + np.where(hard, 2.5 + 3 * length, 4 + 8 * length)


class Route:
    """Where each leader should be: position, velocity, acceleration and heading."""

    _TOP_SPEED_MS = 8.0
    _STANDSTILL_HEADWIND_MS = 12.0
    _TOP_TURN_RADS = 0.5
    _DESCENT_MS = 1.5
    _TIME_TO_SETTLE_S = 8.5  # slowing down, touching down, disarming, and a rest

    def __init__(
        self, scenario: Scenario, rng: np.random.Generator, wind_ms: Array, wind_from_rad: Array
    ) -> None:
        self._scenario, self._wind_ms, self._wind_from_rad = scenario, wind_ms, wind_from_rad
        self._legs = Legs(scenario, rng, heights_m=(10.0, 25.0), range_m=300.0)
        count = len(wind_ms)
        self.position_m, self.velocity_ms, self.acceleration_ms2 = zeros(3, 3, count)
        if not scenario.mission.take_off:
            self.position_m[2] = -self._legs.height_m
        self.yaw_rad, self.yaw_rate_rads = self._legs.course_rad.copy(), zeros(count)
        self.landing, self.cruising = np.zeros((2, count), bool)
        self.may_land = np.ones(count, bool)
        self._ordered_climb_ms: Array | None = None  # NaN for those that follow their legs

    def go_vertically(self, vehicles: Array, ordered: Array, climb_ms: Array) -> None:
        """Where `ordered`, stop and climb or descend at this rate; elsewhere, fly the legs."""
        if self._ordered_climb_ms is None:
            self._ordered_climb_ms = np.full_like(self.yaw_rad, np.nan)
        self._ordered_climb_ms[vehicles] = np.where(ordered, climb_ms, np.nan)

    def step(self, time_s: float, step_s: float) -> None:
        legs, mission, height_m = self._legs, self._scenario.mission, -self.position_m[2]
        if mission.take_off and time_s < LIFT_OFF_S:
            return
        legs.update(time_s, self.position_m)
        if mission.land:
            left_s = self._scenario.duration_s - time_s
            due = left_s < height_m / self._DESCENT_MS + self._TIME_TO_SETTLE_S
            self.landing |= due & self.may_land
        self.cruising = (height_m > 4.0) & ~self.landing
        legs.course_rad += (self._TOP_TURN_RADS * step_s) * legs.turn

        # A crosswind slows it too, since gusts must still be met.
        headwind_ms = self._wind_ms * (0.6 + 0.4 * np.cos(legs.course_rad - self._wind_from_rad))
        headway = np.maximum(1 - headwind_ms / self._STANDSTILL_HEADWIND_MS, 0)
        climb_ms = np.where(
            self.landing,
            -clamp(0.5 * height_m, 0.6, self._DESCENT_MS) * (height_m > -3.0),
            clamp(0.7 * (legs.height_m - height_m), -self._DESCENT_MS, 2.0),
        )
        if self._ordered_climb_ms is not None:
            free = np.isnan(self._ordered_climb_ms)
            climb_ms = np.where(free, climb_ms, self._ordered_climb_ms)
            self.cruising &= free
        speed_ms = self._TOP_SPEED_MS * legs.pace * headway * self.cruising
        wanted = np.stack(
            [speed_ms * np.cos(legs.course_rad), speed_ms * np.sin(legs.course_rad), -climb_ms]
        )
        push = (2.0 + legs.hard) * (wanted - self.velocity_ms)
        push[:2] = limit_length(push[:2], 2.5 + 3.5 * legs.hard)
        push[2] = clamp(push[2], -2.0, 2.0)
        self.acceleration_ms2 += step_s * (5.0 + legs.hard) * (push - self.acceleration_ms2)
        self.velocity_ms += step_s * self.acceleration_ms2
        self.position_m += step_s * self.velocity_ms

        most_rads = (0.8 + 1.0 * legs.hard) * self.cruising
        rate_rads = clamp(1.5 * wrap(legs.course_rad - self.yaw_rad), -most_rads, most_rads)
        most_change = step_s * (1.0 + 1.5 * legs.hard)
        change = 6.0 * step_s * (rate_rads - self.yaw_rate_rads)
        self.yaw_rate_rads += clamp(change, -most_change, most_change)
        self.yaw_rad = wrap(self.yaw_rad + step_s * self.yaw_rate_rads)
