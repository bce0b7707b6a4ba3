"""Makes a flight of a table's columns: one clock, SI units, and a note of all that was inferred."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import (
    ACCEL,
    GYRO,
    MAX_DURATION_S,
    MOTORS,
    PLANE_OUTPUTS,
    Flight,
    FlightInfo,
    Floats,
    Signal,
)
from rotorwatch.logs.csv_format import SIGNALS, TIME_COLUMN, Preamble, column_of
from rotorwatch.logs.options import MAX_RATE_HZ, TIME_UNITS, ReadOptions
from rotorwatch.logs.plausible import largest_value
from rotorwatch.logs.table import clock, counts, units
from rotorwatch.logs.table.cells import Column, Table
from rotorwatch.logs.table.headings import HOST_TIME, TIME, squashed

_OWN_COLUMNS = frozenset(squashed(column_of(name)[0]) for name in SIGNALS)
_SPARSE_SHARE = 0.8
_MAX_OUTPUT = 2.0  # far past 1, and far short of a percentage or a pulse width
_RATE_TOLERANCE = 0.05
_OFFSET_ALLOWANCE = 1.5  # a sketch may subtract an offset from clipped counts
_MIN_POSSIBLE_SHARE = 0.95
_LEAST_COUNTS = 20  # below this, whole numbers may be a rounded 1 g or 10 m/s2


def is_own_header(names: list[str]) -> bool:
    words = set(map(squashed, names))
    return squashed(TIME_COLUMN) in words and not words.isdisjoint(_OWN_COLUMNS)


def assemble(
    table: Table, options: ReadOptions, info: FlightInfo, preamble: Preamble | None = None
) -> Flight:
    """`preamble` is given for Rotorwatch's own CSV. The table is used up."""
    stamps = [table.columns.pop(name) for name in (TIME, HOST_TIME) if name in table.columns]
    versioned = bool(preamble and preamble.versioned)
    problems = []  # gathered, so that one message names every option that the file needs
    try:
        time_s, first_s = _clock(table, stamps, options, versioned)
    except RotorwatchError as error:
        problems.append(str(error))
    del stamps
    if not versioned:
        _mend_counts(table)
    try:
        info = _to_si(table, options, info, doubt=not versioned)
    except RotorwatchError as error:
        problems.append(str(error))
    if problems:
        raise RotorwatchError(". It also ".join(problems))
    if (end_s := np.nanmax(time_s)) > MAX_DURATION_S:
        raise RotorwatchError(
            f"spans {end_s / 3600:.4g} hours, past the limit of {MAX_DURATION_S / 3600:g}; "
            "check --time-unit or --rate"
        )
    if not versioned:
        _drop_unscaled_outputs(table)
        _drop_garbled_readings(table, info)
    if not table.columns:
        raise RotorwatchError(f"has no usable signal. {table.notes[-1]}")
    signals = _signals(table, time_s)
    events = preamble.events() if preamble else []
    try:
        utc_start = info.utc_start and info.utc_start + timedelta(seconds=first_s)
    except OverflowError:
        raise RotorwatchError("has times that lie too far from its `# utc_start:`") from None
    return Flight(
        signals,
        replace(info, utc_start=utc_start, quality=(*info.quality, *table.notes)),
        [replace(event, time_s=event.time_s - first_s) for event in events],
    )


def _clock(
    table: Table, stamps: list[Column], options: ReadOptions, versioned: bool
) -> tuple[Floats, float]:
    """Each row's time from the first (NaN if it has none), and the first's stamp in seconds."""
    if table.rows < 2:
        raise RotorwatchError("has only one row of samples")
    problem = RotorwatchError("has no time column; give its rows a second with --rate HZ")
    for column in stamps:
        notes: list[str] = []
        try:
            time_s = _stamped(table, column, options.time_unit, versioned, notes)
        except RotorwatchError as error:
            problem = error
            continue
        if options.rate_hz:
            rate_hz = 1 / clock.period_of(time_s)
            if abs(rate_hz / options.rate_hz - 1) > _RATE_TOLERANCE:
                notes.append(f"Its own time stamps, at {rate_hz:.4g} Hz, were used, not --rate.")
        table.notes += notes
        first_s, row_s = float(time_s.min()), np.full(table.rows, np.nan)
        row_s[column.filled] = time_s - first_s
        return row_s, first_s
    if options.rate_hz is None:
        raise problem
    table.notes.append(f"Time was counted at {options.rate_hz:g} Hz, as given by --rate.")
    return np.arange(table.rows) / options.rate_hz, 0.0


def _stamped(
    table: Table, column: Column, unit: str | None, versioned: bool, notes: list[str]
) -> Floats:
    if len(column.values) < max(2, table.rows / 2):
        raise RotorwatchError("has no time in most rows; give its rows a second with --rate HZ")
    if column.heading.signal in table.clocks:
        stamps, unit = clock.unwrap(column.values, clock.CLOCK_WRAPS_S, notes), "s"
    else:
        stamps = clock.unwrap(column.values, clock.COUNTER_WRAPS, notes)
        unit = unit or column.heading.unit
    if unit is None:
        unit = clock.likely_unit(stamps)
        rate_hz = 1 / (clock.period_of(stamps) * TIME_UNITS[unit])
        notes.append(
            f"Time states no unit and was taken as {unit}, which gives {rate_hz:.4g} Hz "
            "(--time-unit overrides)."
        )
    if unit != "s":
        # Whole counts subtract exactly, so a large offset costs no precision.
        stamps = (stamps - stamps[len(stamps) // 2]) / round(1 / TIME_UNITS[unit])
    if len(stamps) < table.rows:
        notes.append(f"Rows left out for having no time: {table.rows - len(stamps)}.")
    # Where signals take turns, the rows are uneven by design and several may share a time.
    sparse = any(len(c.values) < _SPARSE_SHARE * table.rows for c in table.columns.values())
    own_times = (stamps[c.filled[column.filled]] for c in table.columns.values())
    if (versioned or sparse) and all((times[1:] > times[:-1]).all() for times in own_times):
        return stamps
    if clock.period_of(stamps) < 1 / MAX_RATE_HZ:
        raise RotorwatchError(f"has over {MAX_RATE_HZ:g} rows a second; check --time-unit")
    return clock.steady(stamps, notes)


def _mend_counts(table: Table) -> None:
    """Restore lost signs, and leave out a count in which a digit became a point."""
    for names in (ACCEL, GYRO):
        axes = [table.columns[name] for name in names if name in table.columns]
        if axes:
            counts.restore_signs(axes, table.notes)
        for axis in axes:
            if np.abs(axis.values).mean() > _LEAST_COUNTS and counts.are_whole(axis.values):
                _keep(table, axis, axis.values == axis.values.round())


def _keep(table: Table, column: Column, possible: NDArray[np.bool_]) -> None:
    if possible.all():
        return
    name, filled = column.heading.signal, column.filled.copy()
    filled[filled] = possible
    table.columns[name] = Column(column.heading, filled, column.values[possible])
    table.notes.append(f"Impossible values of {name} left out: {(~possible).sum()}.")


def _to_si(table: Table, options: ReadOptions, info: FlightInfo, *, doubt: bool) -> FlightInfo:
    """Scale the columns in place, and add the sensor's ranges where its counts reveal them."""
    columns, accel = table.columns, None
    sizes = {name: column_of(name)[1] for name in columns}
    if axes := [columns[name] for name in ACCEL if name in columns]:
        accel = units.accel_unit(axes, options.accel_unit, table.notes)
        if doubt:
            units.check_gravity(axes, accel, table.notes)
        sizes |= dict.fromkeys(ACCEL, accel.size)
        info = replace(info, accel_range_ms2=info.accel_range_ms2 or accel.range_of(axes))
    if axes := [columns[name] for name in GYRO if name in columns]:
        if gyro := units.gyro_unit(axes, options.gyro_unit, accel, table.notes):
            sizes |= dict.fromkeys(GYRO, gyro.size)
            info = replace(info, gyro_range_rads=info.gyro_range_rads or gyro.range_of(axes))
        else:
            for axis in axes:
                del columns[axis.heading.signal]
    for name, column in columns.items():
        np.multiply(column.values, sizes[name], out=column.values)
    return info


def _drop_unscaled_outputs(table: Table) -> None:
    for name in (*MOTORS, *PLANE_OUTPUTS):
        column = table.columns.get(name)
        if column and np.percentile(np.abs(column.values), 90) > _MAX_OUTPUT:
            del table.columns[name]
            table.notes.append(f"Column {name} was left out: its full output must be 1.")


def _drop_garbled_readings(table: Table, info: FlightInfo) -> None:
    """A digit doubled or a point lost on a serial line would otherwise be a blow to the frame."""
    ranges = dict.fromkeys(ACCEL, info.accel_range_ms2) | dict.fromkeys(GYRO, info.gyro_range_rads)
    for name in (name for name in ranges if name in table.columns):
        column = table.columns[name]
        possible = np.abs(column.values) <= _OFFSET_ALLOWANCE * (
            ranges[name] or largest_value(name)
        )
        if possible.mean() < _MIN_POSSIBLE_SHARE:
            option = "--accel-unit" if name in ACCEL else "--gyro-unit"
            raise RotorwatchError(f"has values of {name} that no such sensor gives; check {option}")
        _keep(table, column, possible)


def _signals(table: Table, time_s: Floats) -> dict[str, Signal]:
    """Signals sampled in the same rows share one array of times."""
    clocks: dict[bytes, Floats] = {}
    signals = {}
    for name, column in table.columns.items():
        rows = np.packbits(column.filled).tobytes()
        if rows not in clocks:
            clocks[rows] = time_s if column.filled.all() else time_s[column.filled]
        signals[name] = Signal.of(clocks[rows], column.values)
    missing = [table.rows - len(column.values) for column in table.columns.values()]
    if 0 < max(missing) < (1 - _SPARSE_SHARE) * table.rows:
        table.notes.append(f"Cells with no number, which count as no sample: {sum(missing)}.")
    return signals
