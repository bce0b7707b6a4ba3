"""Reads tables: Rotorwatch's CSV, ulog2csv, spreadsheets and what people save from a sensor."""

import io
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from rotorwatch.errors import RotorwatchError, reading
from rotorwatch.flight import MAX_DURATION_S, Flight, FlightInfo, Floats, Signal
from rotorwatch.logs.csv_format import Preamble
from rotorwatch.logs.options import ReadOptions
from rotorwatch.logs.table import clock, labelled, ulog2csv, units, workbook
from rotorwatch.logs.table.columns import Table, read_table
from rotorwatch.logs.table.headings import is_own_header
from rotorwatch.logs.table.layout import find_layout
from rotorwatch.logs.table.text import Text

_SERIAL_MONITOR = FlightInfo("Serial Monitor text", source="board")


def read(path: Path, options: ReadOptions) -> list[Flight]:
    """One flight, or one for each sheet of a workbook. Any other file is turned away."""
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        if file.buffer.read(4) in workbook.MAGIC:
            return _read_workbook(path, options)
        file.seek(0)
        return [_read_text(Text(file), path.stem, options)]


def _read_workbook(path: Path, options: ReadOptions) -> list[Flight]:
    flights, problems = {}, []
    for name, content in workbook.sheets_of(path):
        try:
            sheet = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
            flights[name] = _read_text(Text(sheet), path.stem, options)
        except RotorwatchError as error:
            problems.append((len(content), f"sheet {name!r} {error}"))
    if not flights:
        raise RotorwatchError(max(problems, default=(0, "is empty"))[1])
    left_out = [f"Left out: {problem}." for _, problem in problems]
    for name, flight in flights.items():
        which = [f"This is sheet {name!r}."] if len(flights) > 1 else []
        info = replace(flight.info, quality=(*which, *flight.info.quality, *left_out))
        flights[name] = replace(flight, info=replace(info, format="spreadsheet"))
    return list(flights.values())


def _read_text(text: Text, stem: str, options: ReadOptions) -> Flight:
    preamble = Preamble([])
    if shapes := labelled.common_shapes(text.sample):
        layout, info = labelled.layout_of(text, shapes), _SERIAL_MONITOR
        blocks = labelled.as_rows(text, shapes, layout)
    else:
        layout, first_line = find_layout(text)
        blocks = text.blocks(first_line)
        info = _SERIAL_MONITOR if layout.host_time else FlightInfo("table")
        if is_own_header(layout.names):
            preamble = Preamble([*text.comments, *text.sample[:first_line]])
            info = preamble.info(options.airframe)
        elif px4_options := ulog2csv.options_for(stem, layout.names, options):
            info, options = ulog2csv.INFO, px4_options
    if preamble.versioned:
        options = ReadOptions()  # those meant for another file of the command must not rescale ours
    table = read_table(text, blocks, layout, options.columns or ())
    return _flight_of(table, options, info, preamble)


def _flight_of(table: Table, options: ReadOptions, info: FlightInfo, preamble: Preamble) -> Flight:
    """What Rotorwatch wrote itself is trusted: mending could only change its verdict."""
    problems = []  # gathered, so that one message names every option that the file needs
    try:
        time_s = clock.row_times(table, options, trusted=preamble.versioned)
    except RotorwatchError as error:
        problems.append(str(error))
    try:
        info = units.scale_to_si(table, options, info, trusted=preamble.versioned)
    except RotorwatchError as error:
        problems.append(str(error))
    if problems:
        raise RotorwatchError(". It also ".join(problems))
    time_s -= (first_s := float(np.nanmin(time_s)))
    if (end_s := np.nanmax(time_s)) > MAX_DURATION_S:
        raise RotorwatchError(
            f"spans {end_s / 3600:.4g} hours, past the limit of {MAX_DURATION_S / 3600:g}; "
            "check --time-unit or --rate"
        )
    if not table.columns:
        raise RotorwatchError(f"has no usable signal. {table.notes[-1]}")
    missing = sum(table.rows - len(column.values) for column in table.columns.values())
    if missing and not table.is_sparse:
        table.notes.append(f"Cells with no number, which count as no sample: {missing}.")
    try:
        utc_start = info.utc_start and info.utc_start + timedelta(seconds=first_s)
    except OverflowError:
        raise RotorwatchError("has times that lie too far from its `# utc_start:`") from None
    return Flight(
        _signals(table, time_s),
        replace(info, utc_start=utc_start, quality=(*info.quality, *table.notes)),
        [replace(event, time_s=event.time_s - first_s) for event in preamble.events()],
    )


def _signals(table: Table, time_s: Floats) -> dict[str, Signal]:
    """Signals sampled in the same rows share one array of times."""
    clocks: dict[bytes, Floats] = {}
    signals = {}
    for name, column in table.columns.items():
        rows = np.packbits(column.filled).tobytes()
        if rows not in clocks:
            clocks[rows] = time_s if column.filled.all() else time_s[column.filled]
        signals[name] = Signal.of(clocks[rows], column.values)
    return signals
