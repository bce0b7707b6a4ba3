"""Blocks from a stream: made from its samples, or as a board sent them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.vibration.kernel import Ints, Kernel
from rotorwatch.detectors.vibration.section import Gyro
from rotorwatch.detectors.vibration.units import COUNTS_PER_UNIT, to_counts
from rotorwatch.errors import StandsAside
from rotorwatch.flight import (
    ACCEL,
    BLOCK,
    ENERGY,
    GRAVITY_MS2,
    GYRO,
    NO_SAMPLES,
    RAW_GYRO,
    Chunk,
    Flight,
    Floats,
    Signal,
    aligned,
)
from rotorwatch.imu_filters import in_the_chip
from rotorwatch.statement import Code, Statement
from rwboard import block as blocks

# Shorter gaps are closed up, which disturbs one block at most.
SILENCE_S = 0.5
_SLOW_PERIODS = 8
_GYRO_AGE_PERIODS = 1.5
# Filters and calibration leave a clipped sample a little short of the sensor's range.
_RAIL_SHARE = 0.98
_PILED_UP_SHARE = 0.005
_FASTER_IMU = {
    "px4": "set bits 8 and 9 of SDLOG_PROFILE",
    "ardupilot": "set INS_RAW_LOG_OPT, or the raw IMU bit (19) of LOG_BITMASK",
    "betaflight": "raise blackbox_sample_rate",
}
_OFF_THE_LINK = "for that, use the log on the aircraft, or the board"


class BlockSource:
    """With `gyro_alone` the gyro's levels fill all six places, and the accelerometer, if there is
    one, only gives the load. `self.gyro_alone` is the nearest to it that the recording has."""

    def __init__(
        self, setup: Setup, least_rate_hz: int = blocks.MIN_RATE_HZ, gyro_alone: Gyro | None = None
    ) -> None:
        info = setup.info
        self.gyro_alone = gyro_alone
        self.from_board = setup.has(*BLOCK) and info.block_sample_rate_hz is not None
        self._names: tuple[str, ...]
        if self.from_board and info.block_sample_rate_hz:
            self._names, self.rate_hz, self.has_gyro = BLOCK, info.block_sample_rate_hz, True
        elif gyro_alone:
            gyro = RAW_GYRO if gyro_alone == "unfiltered" and setup.has(*RAW_GYRO) else GYRO
            if not setup.has(*gyro):
                raise StandsAside(str(Code.GYRO_NOT_LOGGED()))
            if gyro is GYRO and info.gyro_filtered is not None:
                self.gyro_alone = "filtered" if info.gyro_filtered else "unfiltered"
            self.rate_hz, self.has_gyro = round(setup.rates_hz[gyro[2]]), True
            in_step = abs(setup.rates_hz.get(ACCEL[2], 0.0) - self.rate_hz) < 0.1 * self.rate_hz
            self._names = ACCEL + gyro if in_step and setup.has(*ACCEL) else gyro
        else:
            if setup.has(*ENERGY) and not setup.has(*ACCEL):
                raise StandsAside(
                    "the file has the board's energies, but not the means, flags and sample rate "
                    "that `rotorwatch convert` writes with them"
                )
            setup.require(ACCEL, "accelerometer")
            self.rate_hz = round(setup.rates_hz[ACCEL[2]])
            self.has_gyro = setup.has(*GYRO) and all(
                abs(setup.rates_hz[name] - self.rate_hz) < 0.1 * self.rate_hz for name in GYRO
            )
            self._names = ACCEL + GYRO if self.has_gyro else ACCEL
        reads_raw = RAW_GYRO[0] in self._names
        self.filters = in_the_chip(info.imu_filters) if reads_raw else info.imu_filters
        _check_rate(self.rate_hz, least_rate_hz, setup)
        ranges = np.repeat((info.accel_range_ms2 or np.inf, info.gyro_range_rads or np.inf), 3)
        rails = np.minimum(ranges * COUNTS_PER_UNIT * _RAIL_SHARE, blocks.FULL_SCALE_COUNTS)
        self._rails = rails.astype(np.int64)
        self.use_rate(self.rate_hz)
        self._waiting = np.empty((6, 0), np.int64)
        self._last_s: float | None = None
        self._silent = False
        self._last_row_s = np.inf
        self._last_gyro = dict.fromkeys(GYRO, NO_SAMPLES)

    def use_rate(self, rate_hz: int) -> None:
        """Filter as for this nearby rate, so that levels compare with a profile's."""
        self._kernel = Kernel(rate_hz, rails=self._rails)

    def update(self, chunk: Chunk) -> Iterator[tuple[Floats, Ints | None]]:
        """Runs of (times, blocks). A silence comes as its one time, with None for the blocks."""
        time_s, rows = self._at_full_rate(*self._whole_rows(chunk))
        breaks = np.flatnonzero(time_s[1:] > time_s[:-1] + SILENCE_S) + 1
        for first, stop in zip((0, *breaks), (*breaks, len(time_s)), strict=True):
            if first == stop:
                continue
            yield from self._silence_before(time_s[first])
            self._last_s, self._silent = float(time_s[stop - 1]), False
            yield self._blocks(time_s[first:stop], rows[:, first:stop])
        yield from self._silence_before(np.nextafter(chunk.end_s, np.inf))

    def _silence_before(self, time_s: float) -> Iterator[tuple[Floats, None]]:
        if self._last_s is not None and not self._silent and time_s > self._last_s + SILENCE_S:
            self._silent = True
            self._kernel.restart()
            self._waiting = self._waiting[:, :0]
            yield np.array([self._last_s + SILENCE_S]), None

    def _whole_rows(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """The moments at which every axis has a sample."""
        clock_s = chunk[self._names[0]].time_s
        signals = [
            self._gyro_at(clock_s, name, chunk[name]) if name in GYRO else chunk[name]
            for name in self._names
        ]
        return aligned(signals)

    def _gyro_at(self, clock_s: Floats, name: str, fresh: Signal) -> Signal:
        """A gyro may be stamped apart from its accelerometer, so take its latest sample."""
        last = self._last_gyro[name]
        if len(fresh):
            self._last_gyro[name] = Signal(fresh.time_s[-1:], fresh.values[-1:])
        if np.array_equal(fresh.time_s, clock_s):
            return fresh
        time_s = np.concatenate(((-np.inf,), last.time_s, fresh.time_s))
        values = np.concatenate(((0.0,), last.values, fresh.values))
        latest = time_s.searchsorted(clock_s, side="right") - 1
        recent = clock_s - time_s[latest] < _GYRO_AGE_PERIODS / self.rate_hz
        return Signal(clock_s[recent], values[latest[recent]])

    def _at_full_rate(self, time_s: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Leave out the slow samples that some logs hold between their fast bursts."""
        if self.from_board or not len(time_s):
            return time_s, rows
        fast = np.diff(time_s, prepend=self._last_row_s) < _SLOW_PERIODS / self.rate_hz
        self._last_row_s = time_s[-1]
        return (time_s, rows) if fast.all() else (time_s[fast], rows[:, fast])

    def _blocks(self, time_s: Floats, rows: Floats) -> tuple[Floats, Ints]:
        if self.from_board:
            full = blocks.FULL_SCALE_COUNTS
            return time_s, rows.T.clip(-full - 1, full).astype(np.int64)
        if self.gyro_alone and len(rows) == 3:
            rows = np.vstack((np.outer((0, 0, -GRAVITY_MS2), np.ones(len(time_s))), rows))
        size, waited = self._kernel.samples, self._waiting.shape[1]
        counts = np.concatenate((self._waiting, to_counts(rows)), axis=1)
        whole = counts.shape[1] // size * size
        self._waiting = counts[:, whole:]
        measured = self._kernel.measure(counts[:, :whole])
        if self.gyro_alone:
            measured[:, :3] = measured[:, 3:6]
        return time_s[size - 1 - waited :: size], measured


def gyro_to_learn(setup: Setup) -> Gyro | None:
    """Betaflight logs its accelerometer behind a filter at 10 to 25 Hz, or not at all."""
    if setup.info.autopilot != "betaflight":
        return None
    return "filtered" if setup.info.gyro_filtered and not setup.has(*RAW_GYRO) else "unfiltered"


def with_range(flight: Flight) -> Flight:
    """A table states no range, but clipped samples pile up at their extreme."""
    if flight.info.accel_range_ms2:
        return flight
    rails = []
    for name in filter(flight.has, ACCEL):
        size = np.abs(flight.signals[name].values)
        top = float(size.max())
        at_top, near_top = (np.count_nonzero(size > share * top) for share in (0.9995, 0.99))
        # A clean tone lingers at its crest too, but spends longer just under it.
        piled_up = at_top > max(10, _PILED_UP_SHARE * len(size), near_top / 2)
        if piled_up and top > 1.2 * GRAVITY_MS2:
            rails.append(top)
    return replace(flight, info=replace(flight.info, accel_range_ms2=min(rails, default=None)))


def how_to_log_faster(setup: Setup) -> str | None:
    is_telemetry = setup.info.system_id is not None
    return _OFF_THE_LINK if is_telemetry else _FASTER_IMU.get(setup.info.autopilot or "")


def too_slow(rate_hz: int, setup: Setup) -> Statement:
    remedy = how_to_log_faster(setup)
    return Code.TOO_SLOW(
        rate_hz=rate_hz, least_hz=blocks.MIN_RATE_HZ, remedy=remedy and f"; {remedy}"
    )


def shows_rotors(setup: Setup) -> bool:
    """Whether the recording has anything that is fast enough to show rotor vibration."""
    names = ACCEL + GYRO if gyro_to_learn(setup) else ACCEL
    fastest_hz = max(setup.rates_hz.get(name, 0.0) for name in names)
    return round(fastest_hz) >= blocks.MIN_RATE_HZ or any(map(setup.has, ENERGY))


def _check_rate(rate_hz: int, least_rate_hz: int, setup: Setup) -> None:
    if rate_hz < least_rate_hz:
        raise StandsAside(str(too_slow(rate_hz, setup)))
    if rate_hz > blocks.MAX_RATE_HZ:
        raise StandsAside(f"{rate_hz} Hz is past the limit of {blocks.MAX_RATE_HZ} Hz")
