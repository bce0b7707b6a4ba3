"""What a user can say of a file that does not say it itself."""

import math
from dataclasses import dataclass
from typing import Literal

from rotorwatch.airframe import Airframe
from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import GRAVITY_MS2

MIN_RATE_HZ, MAX_RATE_HZ = 0.1, 100_000.0
FULL_SCALE_COUNTS = 32768

# Each unit's size in SI. The counts are those of a 16-bit sensor set to the range in the name;
# the gyro's sensitivities are the MPU6050 data sheet's.
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
ACCEL_UNITS = {
    "m/s2": 1.0,
    "g": GRAVITY_MS2,
    "mg": GRAVITY_MS2 / 1000,
    **{f"counts-{g}g": g * GRAVITY_MS2 / FULL_SCALE_COUNTS for g in (2, 4, 8, 16)},
}
GYRO_UNITS = {
    "rad/s": 1.0,
    "deg/s": math.radians(1),
    "counts-250dps": math.radians(1 / 131),
    "counts-500dps": math.radians(1 / 65.5),
    "counts-1000dps": math.radians(1 / 32.8),
    "counts-2000dps": math.radians(1 / 16.4),
}
_MAX_COUNTS = 1e9


@dataclass(frozen=True)
class ReadOptions:
    """All but `airframe` concern tables only. None leaves it to the file."""

    columns: tuple[str, ...] | None = None  # a name for each column in turn; "-" skips one
    rate_hz: float | None = None  # for a table with no time
    accel_unit: str | None = None  # one of ACCEL_UNITS, or a number: the counts in 1 g
    gyro_unit: str | None = None  # one of GYRO_UNITS, or a number: the counts in 1 deg/s
    time_unit: str | None = None  # one of TIME_UNITS
    airframe: Airframe | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ:
            raise RotorwatchError(f"--rate must be from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz")
        if self.time_unit is not None and self.time_unit not in TIME_UNITS:
            raise RotorwatchError(f"--time-unit must be one of {', '.join(TIME_UNITS)}")
        if self.accel_unit is not None:
            unit_size("accel", self.accel_unit)
        if self.gyro_unit is not None:
            unit_size("gyro", self.gyro_unit)


def unit_size(sensor: Literal["accel", "gyro"], unit: str) -> float:
    """In SI units."""
    units, counted = (ACCEL_UNITS, "g") if sensor == "accel" else (GYRO_UNITS, "deg/s")
    if unit in units:
        return units[unit]
    try:
        counts = float(unit)
    except ValueError:
        counts = math.nan
    if not 1 / _MAX_COUNTS < counts < _MAX_COUNTS:
        raise RotorwatchError(
            f"--{sensor}-unit must be one of {', '.join(units)}, "
            f"or the number of counts in 1 {counted}"
        )
    return units[counted] / counts
