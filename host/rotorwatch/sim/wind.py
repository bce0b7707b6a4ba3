"""Steady wind, gusts and Dryden turbulence (MIL-F-8785C, below 1000 ft)."""

import math

import numpy as np

from rotorwatch.sim.batch import Array, NoisePool, clamp, single
from rotorwatch.sim.scenario import STEP_S, Scenario

_FOOT_M = 0.3048
_FULL_WIND_HEIGHT_M = 6.0
_SLOWEST_AIRSPEED_MS = 2.0  # a hovering aircraft still meets new eddies
_SHARED_VARIANCE = 0.6  # of the turbulence, within a formation
# Dryden's (1 + √3 Ts) / (1 + Ts)² across and down, as a sum of two lags with a variance of 1.
_FIRST_LAG_GAINS = single([[1.0], [math.sqrt(1.5)], [math.sqrt(1.5)]])
_SECOND_LAG_GAIN = (1 - math.sqrt(3)) / math.sqrt(2)


def dryden_scales(height_m: Array) -> tuple[Array, Array]:
    """Lengths in metres, and deviations over the wind at 20 ft: along, across and down."""
    height_m = clamp(height_m, 10 * _FOOT_M, 1000 * _FOOT_M)
    shape = 0.177 + (0.000823 / _FOOT_M) * height_m
    length_m, sigma = height_m / shape**1.2, 0.1 / shape**0.4
    return np.stack([length_m, length_m, height_m]), np.stack([sigma, sigma, 0 * sigma + 0.1])


class WindField:
    """The air's velocity at each vehicle. Call `adapt` before the first step and now and then."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator, noise: NoisePool) -> None:
        wind, self._size, self._noise = scenario.wind, scenario.group_size, noise
        self._count = count = len(scenario.aircraft)
        groups = count // self._size

        def shared(values: Array) -> Array:
            return single(np.repeat(values, self._size, axis=-1))

        from_deg = rng.uniform(0, 360, groups)
        if wind.from_deg is not None:
            from_deg = scenario.of_leaders(wind.from_deg)
        self.from_rad = shared(np.radians(from_deg))
        nominal_ms = shared(scenario.of_leaders(wind.speed_ms))
        self.speed_ms = nominal_ms * shared(scenario.of_leaders(wind.steady))
        self._along = single([-np.cos(self.from_rad), -np.sin(self.from_rad)])
        self._across = single([-self._along[1], self._along[0]])
        self._intensity_ms = nominal_ms * shared(scenario.of_leaders(wind.turbulence))

        veer_rad = shared(rng.uniform(-0.8, 0.8, groups))
        peak_ms = nominal_ms * shared(scenario.of_leaders(wind.gust))
        peak_ms *= single(rng.uniform(0.8, 1.0, count))
        self._gust_ms = peak_ms * np.stack([np.cos(veer_rad), np.sin(veer_rad)])
        # One sine shapes each gust, and a slower one makes no two alike.
        self._gust_rads = shared(math.tau / rng.uniform([[6], [23]], [[16], [61]], (2, groups)))
        self._gust_phase_rad = shared(rng.uniform(0, math.tau, (2, groups)))
        if scenario.formation:
            downwind_m = (np.tile(scenario.formation.offsets_m[:2], groups) * self._along).sum(0)
            self._gust_phase_rad -= self._gust_rads * downwind_m / np.maximum(self.speed_ms, 1.0)

        # Two lags in a row, started in their steady state.
        self._first = self._white().copy()
        self._second = 0.5 * (self._first + self._white())[1:]

    def _white(self) -> Array:
        own = self._noise(3, self._count)
        if self._size == 1:
            return own
        common = np.repeat(self._noise(3, self._count // self._size), self._size, axis=1)
        return math.sqrt(_SHARED_VARIANCE) * common + math.sqrt(1 - _SHARED_VARIANCE) * own

    def adapt(self, height_m: Array, ground_velocity_ms: Array) -> None:
        """Follow each vehicle's height and its speed through the mean wind."""
        through_air = ground_velocity_ms[:2] - self.speed_ms * self._along
        airspeed_ms = np.maximum(np.sqrt((through_air**2).sum(axis=0)), _SLOWEST_AIRSPEED_MS)
        length_m, sigma = dryden_scales(height_m)
        self._forget = -np.expm1(-STEP_S * airspeed_ms / length_m)
        self._keep = 1 - self._forget
        self._drive = np.sqrt(self._forget * (2 - self._forget))
        self.sigma_ms = sigma * self._intensity_ms
        self._first_gain_ms = _FIRST_LAG_GAINS * self.sigma_ms
        self._second_gain_ms = _SECOND_LAG_GAIN * self.sigma_ms[1:]

    def step(self, time_s: float, height_m: Array) -> Array:
        self._first *= self._keep
        self._first += self._drive * self._white()
        self._second += self._forget[1:] * (self._first[1:] - self._second)
        local = self._first_gain_ms * self._first
        local[1:] += self._second_gain_ms * self._second
        waves = np.sin(self._gust_rads * time_s + self._gust_phase_rad)
        local[:2] += self._gust_ms * (waves[0].clip(0.0, 1.0) ** 2 * (0.65 + 0.35 * waves[1]))
        local[0] += self.speed_ms
        local *= np.sqrt(np.sqrt(clamp(height_m * (1 / _FULL_WIND_HEIGHT_M), 0.02, 1.0)))
        local[:2] = local[0] * self._along + local[1] * self._across
        return local
