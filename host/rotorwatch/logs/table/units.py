"""Brings a table's values to SI units, and says where it had to infer a unit or mend a value."""

import math
from dataclasses import replace

import numpy as np

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, MOTORS, PLANE_OUTPUTS, FlightInfo, Floats
from rotorwatch.logs.csv_format import column_of
from rotorwatch.logs.options import ACCEL_UNITS, FULL_SCALE_COUNTS, ReadOptions, unit_size
from rotorwatch.logs.plausible import largest_value
from rotorwatch.logs.table.cells import FEW_CELLS
from rotorwatch.logs.table.columns import Column, Mask, Table
from rotorwatch.logs.table.headings import COUNTS

_GRAVITY_TOLERANCE = 1.3  # the ranges are a factor of 2 apart
_DOUBTFUL_G = 1.7
_MAX_WINDOWS = 2000
_REST_ROWS, _REST_SPREAD = 16, 0.05
_MOVING_ROWS = 256
_MAX_CLIPPED_SHARE = 0.001
_MAX_GYRO_DPS = 2100
_MAX_USUAL_RMS_RADS = 4.0
_GARBLED_SHARE = 0.005
_WORDS = (2.0**16, 2.0**32)
_MIN_COUNTS = 20  # below this, whole numbers may be a rounded 1 g or 10 m/s2
_MAX_OUTPUT = 2.0  # far past 1, and far short of a percentage or a pulse width
_OFFSET_ALLOWANCE = 1.5  # a sketch may subtract an offset from clipped counts
_MIN_POSSIBLE_SHARE = 0.95


def scale_to_si(table: Table, given: ReadOptions, info: FlightInfo, *, trusted: bool) -> FlightInfo:
    """In place. Returns `info` with the sensor's ranges, where its counts reveal them."""
    accel, gyro, notes, unit = table.present(ACCEL), table.present(GYRO), table.notes, None
    for axes in () if trusted else filter(None, (accel, gyro)):
        _mend_counts(axes, notes)
    if accel:
        unit = _accel_unit(accel, given.accel_unit or _stated(accel), trusted, notes)
        full_scale = _scale(accel, unit, unit_size("accel", unit))
        info = replace(info, accel_range_ms2=info.accel_range_ms2 or full_scale)
    if gyro and (unit := _gyro_unit(gyro, given.gyro_unit or _stated(gyro), unit, notes)):
        full_scale = _scale(gyro, unit, unit_size("gyro", unit))
        info = replace(info, gyro_range_rads=info.gyro_range_rads or full_scale)
    elif gyro:
        table.columns = {name: c for name, c in table.columns.items() if name not in GYRO}
    for name, column in table.columns.items():
        column.values[:] *= column_of(name)[1]
    if not trusted:
        _drop_impossible(table, info)
    return info


def _is_counts(unit: str) -> bool:
    return unit.startswith(COUNTS) or unit[0].isdigit()


def _scale(axes: list[Column], unit: str, size: float) -> float | None:
    """Returns where the sensor clips: known from the unit's name, or from clipped counts."""
    known = unit.startswith(COUNTS) or (_is_counts(unit) and _clipped_share(axes) > 0)
    for axis in axes:
        axis.values[:] *= size
    return size * (FULL_SCALE_COUNTS - 1) if known else None


def _stated(axes: list[Column]) -> str | None:
    units = {axis.unit for axis in axes} - {None}
    if len(units) > 1:
        raise RotorwatchError(
            "gives one sensor's axes different units; if they are the same, "
            "give --accel-unit or --gyro-unit"
        )
    return units.pop() if units else None


def _accel_unit(axes: list[Column], stated: str | None, trusted: bool, notes: list[str]) -> str:
    gravity = _gravity(axes)
    if stated and stated != COUNTS:
        g = gravity * unit_size("accel", stated) / GRAVITY_MS2
        if g and not (trusted or 1 / _DOUBTFUL_G < g < _DOUBTFUL_G):
            notes.append(
                f"With acceleration in {stated}, gravity reads {g:.2g} g; check that unit."
            )
        return stated
    for unit, size in ACCEL_UNITS.items():
        if 1 / _GRAVITY_TOLERANCE < gravity * size / GRAVITY_MS2 < _GRAVITY_TOLERANCE:
            notes.append(
                f"Gravity reads {gravity:.5g}, so acceleration was taken as {unit} "
                "(--accel-unit overrides)."
            )
            return unit
    evidence = f"gravity reads about {gravity:.4g}" if gravity else "gravity does not show in it"
    raise RotorwatchError(
        f"states no unit of acceleration, and {evidence}; give --accel-unit "
        f"{', '.join(ACCEL_UNITS)}, or the number of counts in 1 g"
    )


def _gravity(axes: list[Column]) -> float:
    """The length of the mean specific force: at rest, else where it is steady, else 0."""
    whole = np.logical_and.reduce([axis.filled for axis in axes])
    if len(axes) < 3 or not whole.any():
        return 0.0
    samples = [a.values if whole.all() else a.values[whole[a.filled]] for a in axes]
    length, spread = _windows(samples, _REST_ROWS)
    # A dead sensor is quiet too, but perfectly so.
    resting = (spread < _REST_SPREAD * length) & ((spread > 0) | (spread == 0).all())
    if resting.any():
        return float(np.median(length[resting]))
    if _clipped_share(axes) > _MAX_CLIPPED_SHARE:
        return 0.0  # clipping shifts the mean
    length, _ = _windows(samples, min(_MOVING_ROWS, max(1, len(samples[0]) // 8)))
    low, middle, high = np.percentile(length, (25, 50, 75))
    return float(middle) if high < _GRAVITY_TOLERANCE * low else 0.0


def _windows(samples: list[Floats], rows: int) -> tuple[Floats, Floats]:
    """The length of the mean, and the spread about it, of windows all along the recording."""
    rows = min(rows, len(samples[0]))
    count = len(samples[0]) // rows
    stride = 1 + count // _MAX_WINDOWS
    windows = np.stack([axis[: count * rows].reshape(count, rows)[::stride] for axis in samples])
    moved = windows - windows[:, :, :1]  # so that a constant's spread is exactly zero
    return np.linalg.norm(windows.mean(axis=2), axis=0), np.linalg.norm(moved.std(axis=2), axis=0)


def _clipped_share(axes: list[Column]) -> float:
    rails = (-FULL_SCALE_COUNTS, FULL_SCALE_COUNTS - 1)
    return max(float(((a.values == rails[0]) | (a.values == rails[1])).mean()) for a in axes)


def _gyro_unit(
    axes: list[Column], name: str | None, accel: str | None, notes: list[str]
) -> str | None:
    """Nothing like gravity fixes a gyro's unit, so follow the custom of sensor libraries.

    Vibration is judged against a profile read the same way, so a wrong scale cancels as long as
    all of a logger's files get the same one. The accelerometer's unit therefore decides, and the
    size of the rates only where they rule that custom out.
    """
    if name and name != COUNTS:
        return name
    rates = np.abs(np.concatenate([a.values[:: 1 + len(a.values) // 100_000] for a in axes]))
    # A few garbled cells must not decide the unit.
    peak = np.sort(rates)[-1 - max(len(rates) // 1000, min(FEW_CELLS, len(rates) // 10))]
    rates, whole = np.minimum(rates, peak), _are_whole(rates)
    if name == COUNTS or peak > _MAX_GYRO_DPS or (whole and (not accel or _is_counts(accel))):
        name, reason = "counts-250dps", "the MPU6050's range at power-on"
    elif accel and accel != "m/s2":
        name, reason = "deg/s", f"as is usual beside acceleration in {accel}"
    elif peak > math.radians(_MAX_GYRO_DPS):
        name, reason = "deg/s", "since it is too fast for rad/s"
    elif accel and np.sqrt(np.mean(rates**2)) < _MAX_USUAL_RMS_RADS:
        name, reason = "rad/s", "as is usual beside acceleration in m/s2"
    else:
        notes.append("The gyro was left out, since its unit is not clear; give --gyro-unit.")
        return None
    notes.append(
        f"The gyro states no unit and was taken as {name}, {reason} (--gyro-unit overrides)."
    )
    return name


def _nearly_all(holds: Mask) -> bool:
    garbled = max(_GARBLED_SHARE * len(holds), min(FEW_CELLS, len(holds) // 10))
    return bool(len(holds) and np.count_nonzero(~holds) <= garbled)


def _are_whole(values: Floats) -> bool:
    """But for a few garbled cells. Zeros prove nothing."""
    return _nearly_all((values == values.round())[values != 0])


def _mend_counts(axes: list[Column], notes: list[str]) -> None:
    """Restore lost signs, and leave out a count in which a digit became a point."""
    _restore_signs([axis.values for axis in axes], notes)
    for axis in axes:
        if np.abs(axis.values).mean() > _MIN_COUNTS and _are_whole(axis.values):
            axis.keep_possible(axis.values == axis.values.round(), notes)


def _restore_signs(axes: list[Floats], notes: list[str]) -> None:
    """In place, where negative counts were printed as unsigned words, so that -1 reads 65535."""
    if not all(_nearly_all(axis >= 0) for axis in axes):
        return
    values = np.concatenate(axes)
    word = next((word for word in _WORDS if _nearly_all(values < word)), None)
    if word is None or _nearly_all(values < word / 2) or not _are_whole(values):
        return
    signed = [axis - word * ((word / 2 <= axis) & (axis < word)) for axis in axes]
    # Counts about a mid-scale zero would be torn apart by this, not joined.
    if sum(np.abs(np.diff(a)).sum() for a in signed) <= sum(np.abs(np.diff(a)).sum() for a in axes):
        for axis, mended in zip(axes, signed, strict=True):
            axis[:] = mended
        notes.append(
            f"Counts from {word / 2:.0f} up were taken as negative ones, printed unsigned."
        )


def _drop_impossible(table: Table, info: FlightInfo) -> None:
    """A digit doubled or a point lost on a serial line would otherwise be a blow to the frame."""
    for column in table.present((*MOTORS, *PLANE_OUTPUTS)):
        if np.percentile(np.abs(column.values), 90) > _MAX_OUTPUT:
            del table.columns[name := column.signal]
            table.notes.append(f"Column {name} was left out: its full output must be 1.")
    for axis in table.present((*ACCEL, *GYRO)):
        name = axis.signal
        full_scale = info.accel_range_ms2 if name in ACCEL else info.gyro_range_rads
        possible = np.abs(axis.values) <= _OFFSET_ALLOWANCE * (full_scale or largest_value(name))
        if possible.mean() < _MIN_POSSIBLE_SHARE:
            option = "--accel-unit" if name in ACCEL else "--gyro-unit"
            raise RotorwatchError(f"has values of {name} that no such sensor gives; check {option}")
        axis.keep_possible(possible, table.notes)
