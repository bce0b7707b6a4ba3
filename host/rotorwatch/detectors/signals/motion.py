"""The last seconds of an aircraft's motion, on one clock, for the signals layer and the rules.

What is not known is NaN, so a comparison with it is false and a missing signal proves nothing.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.signals.grid import SILENCE_S, Grid
from rotorwatch.detectors.signals.switches import ESTIMATES
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, MOTORS, Floats, Signal

Mask = NDArray[np.bool_]

RATE_HZ = 20.0
_STALE_S, _STALE_SAMPLES = 1.2, 4  # a telemetry link may bring a signal only once a second
_SLOPE_S = 0.5
_SMOOTH_S = 0.2
_SWAY_S = 0.5


def ticks(duration_s: float) -> int:
    return max(1, round(duration_s * RATE_HZ))


def ago(values: Floats, duration_s: float) -> Floats:
    count = ticks(duration_s)
    return np.concatenate((np.full((count, *values.shape[1:]), np.nan), values[:-count]))


def change_over(values: Floats, duration_s: float) -> Floats:
    return values - ago(values, duration_s)


def mean_over(values: Floats, duration_s: float) -> Floats:
    if values.ndim > 1:
        return np.stack([mean_over(column, duration_s) for column in values.T], axis=1)
    count = ticks(duration_s)
    return np.convolve(values, np.ones(count))[: len(values)] / count


def highest_over(values: Floats, duration_s: float) -> Floats:
    highest, covered, count = values.copy(), 1, ticks(duration_s)
    while covered < count:
        step = min(covered, count - covered)
        highest[step:] = np.fmax(highest[step:], highest[:-step])
        covered += step
    return highest


def range_over(values: Floats, duration_s: float) -> Floats:
    return highest_over(values, duration_s) + highest_over(-values, duration_s)


def share_over(mask: Mask, duration_s: float) -> Floats:
    return mean_over(mask.astype(np.float64), duration_s)


def throughout(mask: Mask, duration_s: float) -> Mask:
    return share_over(mask, duration_s) >= 1


def any_within(mask: Mask, duration_s: float) -> Mask:
    return share_over(mask, duration_s) > 0


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def down_in_body(roll_rad: Floats, pitch_rad: Floats) -> Floats:
    """A log with roll alone still bounds the tilt from below."""
    pitch_rad = np.where(np.isnan(pitch_rad), 0.0, pitch_rad)
    level = np.cos(pitch_rad)
    return np.stack((-np.sin(pitch_rad), np.sin(roll_rad) * level, np.cos(roll_rad) * level), 1)


def angle_deg(cosine: Floats) -> Floats:
    return np.degrees(np.arccos(np.clip(cosine, -1.0, 1.0)))


class Motion:
    """Signals by name, a value a tick. Ticks from `first_new` on have not been seen before."""

    def __init__(self, columns: Mapping[str, int], rows: Floats, first_new: int) -> None:
        self._columns = columns
        self._rows = rows
        self.first_new = first_new
        self.time_s = rows[:, 0]
        self.motor_names = [name for name in MOTORS if name in columns]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, name: str) -> Floats:
        return self._rows[:, self._columns.get(name, -1)]

    def has(self, *names: str) -> bool:
        return all(name in self._columns for name in names)

    def stack(self, names: Sequence[str]) -> Floats:
        return self._rows[:, [self._columns.get(name, -1) for name in names]]

    def without(self, names: Sequence[str], when: Mask) -> "Motion":
        """A copy in which these signals are not known at those ticks."""
        places = [self._columns[name] for name in names if name in self._columns]
        if not (places and when.any()):
            return self
        rows = self._rows.copy(order="F")
        rows[np.flatnonzero(when)[:, None], places] = np.nan
        return Motion(self._columns, rows, self.first_new)

    def until(self, tick: int, duration_s: float) -> "Motion":
        """The stretch that ends with this tick."""
        count = ticks(duration_s)
        return Motion(self._columns, self._rows[tick + 1 - count : tick + 1], count - 1)

    @cached_property
    def motors(self) -> Floats:
        return self.stack(self.motor_names or MOTORS[:1])

    @cached_property
    def collective(self) -> Floats:
        """The motors' mean command."""
        return self.motors.sum(axis=1) / self.motors.shape[1]

    @cached_property
    def force_vector_g(self) -> Floats:
        """The specific force with the vibration averaged out."""
        return mean_over(self.stack(ACCEL), _SMOOTH_S) / GRAVITY_MS2

    @cached_property
    def force_g(self) -> Floats:
        """1 at rest, 0 in free fall."""
        force_g = length(self.force_vector_g)
        return np.where(force_g > 0, force_g, np.nan)  # only a dead sensor reads exactly nothing

    @cached_property
    def spin_rads(self) -> Floats:
        return length(self.stack(GYRO))

    @cached_property
    def rates_rads(self) -> Floats:
        """The body rates with the vibration averaged out; with no gyro, the attitude's."""
        if self.has(*GYRO):
            return mean_over(self.stack(GYRO), _SMOOTH_S)
        turn = np.cross(change_over(self.down, _SMOOTH_S), self.down)
        return turn / _SMOOTH_S

    @cached_property
    def sway_rads(self) -> Floats:
        """The recent peak-to-peak range of the body rates, which is free of gyro bias."""
        sway = length(range_over(self.rates_rads, _SWAY_S))
        return np.where(np.isnan(ago(self.rates_rads[:, 0], _SWAY_S)), np.nan, sway)

    @cached_property
    def down(self) -> Floats:
        """Which way is down in body axes, by the estimate."""
        return down_in_body(self["roll_rad"], self["pitch_rad"])

    @cached_property
    def tilt_deg(self) -> Floats:
        return angle_deg(self.down[:, 2])

    @cached_property
    def commanded_down(self) -> Floats:
        return down_in_body(self["roll_cmd_rad"], self["pitch_cmd_rad"])

    @cached_property
    def attitude_error_deg(self) -> Floats:
        """The angle between the aircraft's tilt and the commanded one, whatever the heading."""
        return angle_deg((self.down * self.commanded_down).sum(axis=1))

    @cached_property
    def sink_ms(self) -> Floats:
        return self._velocity("vd_ms", "down_m")

    @cached_property
    def ground_speed_ms(self) -> Floats:
        return np.hypot(self._velocity("vn_ms", "north_m"), self._velocity("ve_ms", "east_m"))

    def _velocity(self, name: str, position: str) -> Floats:
        if self.has(name) or not self.has(position):
            return self[name]
        return change_over(self[position], _SLOPE_S) / _SLOPE_S


class MotionHistory:
    """Keeps `keep_s` of the past, so that whatever looks no further back needs no state."""

    def __init__(self, wanted: Iterable[str], rates_hz: Mapping[str, float], keep_s: float) -> None:
        """`rates_hz` has every signal that will come; a switch's rate is ignored."""
        names = set(wanted).intersection(rates_hz)
        imu_hz = rates_hz.get(GYRO[0]) or RATE_HZ
        stale_s = min(max(_STALE_S, _STALE_SAMPLES / imu_hz), 0.8 * SILENCE_S)
        for velocity, position in (("vn_ms", "north_m"), ("ve_ms", "east_m")):
            if velocity in names:
                names.discard(position)
        self._grid = Grid(sorted(names), RATE_HZ, stale_s, ESTIMATES)
        # Time comes first, and last a column of NaN that stands for every absent signal.
        self._columns = {name: index + 1 for index, name in enumerate(self._grid.names)}
        self._kept = np.full((ticks(keep_s), len(names) + 2), np.nan)

    def update(self, signals: Mapping[str, Signal], end_s: float) -> Motion | None:
        """None when there is nothing new to look at."""
        tick_s, fresh = self._grid.update(signals, end_s)
        if not len(tick_s):
            return None
        kept = len(self._kept)
        rows = np.empty((kept + len(tick_s), self._kept.shape[1]), order="F")
        rows[:kept] = self._kept
        rows[kept:, 0], rows[kept:, 1:-1], rows[kept:, -1] = tick_s, fresh, np.nan
        self._kept = rows[-kept:]
        return Motion(self._columns, rows, kept)


class FlagHistory:
    """A flag for each tick, kept for as long as a `MotionHistory` keeps the ticks themselves."""

    def __init__(self) -> None:
        self._past = np.zeros(0, bool)

    def extend(self, motion: Motion, fresh: Mask) -> Mask:
        past = np.zeros(motion.first_new, bool) if not len(self._past) else self._past
        whole = np.concatenate((past, fresh))
        self._past = whole[-motion.first_new :]
        return whole
