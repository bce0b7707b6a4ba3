"""A flight: named signals in SI units, each at its own rate.

Body axes are forward-right-down and world axes north-east-down. A missing sample is absent,
never zero or NaN.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import reduce
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rotorwatch.airframe import MAX_MOTORS, Airframe

Floats = NDArray[np.float64]
Source = Literal["board", "autopilot"]

GRAVITY_MS2 = 9.80665
MAX_DURATION_S = 48 * 3600.0

ACCEL = ("ax_ms2", "ay_ms2", "az_ms2")
GYRO = ("gx_rads", "gy_rads", "gz_rads")
# Before the autopilot's filters, where a log has that beside a filtered GYRO.
RAW_GYRO = ("gx_raw_rads", "gy_raw_rads", "gz_raw_rads")
ATTITUDE = ("roll_rad", "pitch_rad", "yaw_rad")
ATTITUDE_CMD = ("roll_cmd_rad", "pitch_cmd_rad", "yaw_cmd_rad")
RATE_CMD = ("gx_cmd_rads", "gy_cmd_rads", "gz_cmd_rads")
POSITION = ("north_m", "east_m", "down_m")
VELOCITY = ("vn_ms", "ve_ms", "vd_ms")
MOTORS = tuple(f"motor{n}" for n in range(1, MAX_MOTORS + 1))
PLANE_OUTPUTS = ("throttle", "aileron", "elevator", "rudder")
RPM = tuple(f"rpm{n}" for n in range(1, MAX_MOTORS + 1))
CURRENT = tuple(f"current{n}_a" for n in range(1, MAX_MOTORS + 1))
ESC_TEMPERATURE = tuple(f"esc{n}_degc" for n in range(1, MAX_MOTORS + 1))
# The autopilot's own figures from its raw samples; `clip_count` is cumulative.
OWN_VIBRATION = ("vibe_x_ms2", "vibe_y_ms2", "vibe_z_ms2", "px4_vibration_ms2", "clip_count")
WORST_VIBRATION = "worst_vibration_ms2"  # that figure on the worst axis of any of its IMUs
# The board's blocks, as the integers of `rwboard.block`, in that order.
ENERGY = tuple(f"energy_{axis}" for axis in ("ax", "ay", "az", "gx", "gy", "gz"))
BLOCK = (*ENERGY, "mean_ax", "mean_ay", "mean_az", "block_flags")
# These are 0 or 1 and hold until their next sample, however long that takes. `landed` is the
# autopilot's claim; `airborne` is ours, added by the monitor; `wingborne` marks a VTOL in
# forward flight.
SWITCHES = ("armed", "landed", "wingborne", "airborne")


@dataclass(frozen=True)
class Signal:
    """Finite samples at strictly increasing times. Signals may share one time array."""

    time_s: Floats
    values: Floats

    @classmethod
    def of(cls, time_s: ArrayLike, values: ArrayLike) -> Self:
        """Keep the finite samples whose time is later than that of every sample before."""
        times, samples = np.asarray(time_s, np.float64), np.asarray(values, np.float64)
        finite = np.isfinite(samples) & np.isfinite(times)
        if not finite.all():
            times, samples = times[finite], samples[finite]
        if (times[1:] <= times[:-1]).any():
            later = np.append(True, times[1:] > np.maximum.accumulate(times)[:-1])
            times, samples = times[later], samples[later]
        return cls(times, samples)

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def rate_hz(self) -> float:
        """The sample rate while samples arrive: jitter averages out and gaps do not count."""
        if len(self) < 2:
            return 0.0
        run = max(1, min(64, len(self) // 8))
        return run / float(np.median(np.diff(self.time_s[::run])))

    def between(self, after_s: float, until_s: float) -> Self:
        first, last = np.searchsorted(self.time_s, (after_s, until_s), side="right")
        return type(self)(self.time_s[first:last], self.values[first:last])


NO_SAMPLES = Signal(np.empty(0), np.empty(0))


def aligned(signals: Sequence[Signal]) -> tuple[Floats, Floats]:
    """The moments at which every signal has a sample, and a row of values for each signal."""
    time_s = signals[0].time_s
    if all(np.array_equal(time_s, signal.time_s) for signal in signals[1:]):
        return time_s, np.array([signal.values for signal in signals])
    time_s = reduce(np.intersect1d, (signal.time_s for signal in signals))
    return time_s, np.array([s.values[s.time_s.searchsorted(time_s)] for s in signals])


def joined_signals(parts: Iterable[Mapping[str, Signal]]) -> dict[str, Signal]:
    """Concatenates consecutive stretches of the same signals."""
    pieces: dict[str, list[Signal]] = {}
    for signals in parts:
        for name, signal in signals.items():
            pieces.setdefault(name, []).append(signal)
    return {
        name: Signal(
            np.concatenate([s.time_s for s in each]), np.concatenate([s.values for s in each])
        )
        for name, each in pieces.items()
    }


class Topic(StrEnum):
    """The meaning of an autopilot's report. Readers set it, so no detector parses text."""

    PROPULSION = "propulsion"  # a warning about a motor, an ESC or a propeller
    POWER = "power"
    ESTIMATOR = "estimator"
    KILL = "kill"  # the motors were stopped on purpose
    RATE_MODE = "rate_mode"  # a flight mode in which no aircraft holds an attitude
    STICK_MODE = "stick_mode"  # one in which a plane holds none, though a multirotor does


@dataclass(frozen=True)
class Event:
    """Something that the autopilot itself reported. The text is untrusted."""

    time_s: float
    kind: Literal["error", "message", "mode"]
    text: str
    topic: Topic | None = None
    actuator: str | None = None  # that a propulsion warning names


@dataclass(frozen=True)
class Origin:
    """Where the local position is zero. Never shown in a report."""

    latitude_deg: float
    longitude_deg: float
    altitude_m: float


@dataclass(frozen=True)
class FlightInfo:
    """What is known of a flight beside its signals; None is not known."""

    format: str = ""  # for people, such as "PX4 ULog"
    source: Source | None = None
    autopilot: Literal["px4", "ardupilot", "betaflight", "crazyflie"] | None = None
    aircraft: str | None = None  # a lasting identity, such as the controller's serial number
    system_id: int | None = None  # on a MAVLink link
    airframe: Airframe | None = None
    overridden_airframe: Airframe | None = None  # what the log states, where the user knows better
    utc_start: datetime | None = None  # of time 0
    origin: Origin | None = None
    accel_range_ms2: float | None = None  # where the sensor clips
    gyro_range_rads: float | None = None
    gyro_filtered: bool | None = None  # GYRO, by filters that are meant to take the rotors out
    block_sample_rate_hz: int | None = None  # of the samples behind the BLOCK signals
    quality: tuple[str, ...] = ()  # what the reader lost, mended or assumed, a sentence each
    imu_filters: str | None = None  # that ACCEL and GYRO have passed: see `imu_filters`


@dataclass(frozen=True)
class Chunk:
    """Everything later than the chunk before, up to and including `end_s`.

    Time passes with `end_s` even if no sample came.
    """

    end_s: float
    signals: Mapping[str, Signal]
    events: Sequence[Event] = ()

    def __getitem__(self, name: str) -> Signal:
        return self.signals.get(name, NO_SAMPLES)


@dataclass(frozen=True)
class Flight:
    """Times count from the first sample of the file, which may hold several flights."""

    signals: Mapping[str, Signal]
    info: FlightInfo = FlightInfo()
    events: Sequence[Event] = ()

    def __post_init__(self) -> None:
        filled = {name: signal for name, signal in self.signals.items() if len(signal)}
        object.__setattr__(self, "signals", filled)

    @property
    def start_s(self) -> float:
        return min((float(s.time_s[0]) for s in self.signals.values()), default=0.0)

    @property
    def end_s(self) -> float:
        return max((float(s.time_s[-1]) for s in self.signals.values()), default=0.0)

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def rates_hz(self) -> dict[str, float]:
        of_clocks = {id(signal.time_s): signal for signal in self.signals.values()}
        rates_hz = {clock: signal.rate_hz for clock, signal in of_clocks.items()}
        return {name: rates_hz[id(signal.time_s)] for name, signal in self.signals.items()}

    def has(self, *names: str) -> bool:
        return all(name in self.signals for name in names)

    def between(self, after_s: float, until_s: float) -> Self:
        """Signals that share a time array go on sharing one, so work on it is done once."""
        cuts: dict[int, tuple[slice, Floats]] = {}
        signals = {}
        for name, signal in self.signals.items():
            if (clock := id(signal.time_s)) not in cuts:
                part = slice(*signal.time_s.searchsorted((after_s, until_s), side="right"))
                cuts[clock] = part, signal.time_s[part]
            part, time_s = cuts[clock]
            signals[name] = Signal(time_s, signal.values[part])
        events = [event for event in self.events if after_s < event.time_s <= until_s]
        return replace(self, signals=signals, events=events)

    def chunks(self, length_s: float = 30.0) -> Iterator[Chunk]:
        """The flight as a stream. A long gap is one chunk."""
        after_s, until_s, end_s = -np.inf, self.start_s, self.end_s
        silent = False
        while after_s < end_s:
            until_s = min(until_s + length_s, end_s)
            if silent:
                until_s = max(until_s, self._next_sample_s(after_s))
            own = self.between(after_s, until_s)
            yield Chunk(until_s, own.signals, own.events)
            after_s, silent = until_s, not any(map(len, own.signals.values()))

    def _next_sample_s(self, after_s: float) -> float:
        return min(
            s.time_s[s.time_s.searchsorted(after_s, "right")]
            for s in self.signals.values()
            if s.time_s[-1] > after_s
        ).item()
