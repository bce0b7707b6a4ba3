"""Reads the wanted columns: by Arrow where a block of lines is regular, else line by line."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from textwrap import shorten

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import Floats
from rotorwatch.logs.table.cells import FEW_CELLS, TIME_OF_DAY, notations, parse, split_host_time
from rotorwatch.logs.table.headings import HOST_TIME, TIME, Heading, named_columns, recognise
from rotorwatch.logs.table.layout import Layout, split
from rotorwatch.logs.table.text import Text

Mask = NDArray[np.bool_]

_HOST_TIME_PLACE = -1  # it leads the line, but is no column to the user
_MAX_SAMPLES = 250_000_000
_MAX_MAGNITUDE = 1e20
_MAX_UNREADABLE_SHARE = 0.2
_SPARSE_SHARE = 0.8
_RECURRING_LINES = 3
_COMMON_SHARE = 0.05


@dataclass
class Column:
    signal: str
    unit: str | None
    place: int
    notation: str
    unreadable: int = 0
    first_unreadable: str = ""
    # These grow in place, where joining a list of blocks would need the memory twice.
    _filled: bytearray = field(default_factory=bytearray)
    _values: bytearray = field(default_factory=bytearray)

    @property
    def filled(self) -> Mask:
        """For each row, whether it has a value."""
        return np.frombuffer(self._filled, np.bool_)

    @property
    def values(self) -> Floats:
        return np.frombuffer(self._values, np.float64)

    def extend(self, filled: Mask, values: Floats, unreadable: list[str]) -> None:
        self._filled += filled.data
        self._values += values.data
        self.unreadable += len(unreadable)
        self.first_unreadable = self.first_unreadable or "".join(unreadable[:1])[:30]

    def keep_possible(self, possible: Mask, notes: list[str]) -> None:
        if not possible.all():
            self.filled[np.flatnonzero(self.filled)[~possible]] = False
            self._values = bytearray(self.values[possible].data)
            notes.append(f"Impossible values of {self.signal} left out: {(~possible).sum()}.")


@dataclass
class Table:
    columns: dict[str, Column]  # by signal
    rows: int
    notes: list[str]  # for `FlightInfo.quality`

    @property
    def is_sparse(self) -> bool:
        return any(len(c.values) <= _SPARSE_SHARE * self.rows for c in self.columns.values())

    def present(self, signals: Iterable[str]) -> list[Column]:
        return [self.columns[name] for name in signals if name in self.columns]


def read_table(text: Text, blocks: Iterable[str], layout: Layout, given: Sequence[str]) -> Table:
    """`given` are the names of `--columns`, if any."""
    notes: list[str] = []
    columns, rows = _choose(layout, given, notes), 0
    for block in blocks:
        cells = _regular(block, layout, columns) or _irregular(block, layout, columns, text)
        parsed = [parse(cells[n], column.notation) for n, column in enumerate(columns)]
        masks = [np.abs(values) < _MAX_MAGNITUDE for values, _ in parsed]
        used_rows = np.logical_or.reduce(masks)
        for column, (values, unreadable), filled in zip(columns, parsed, masks, strict=True):
            column.extend(filled[used_rows], values[filled], unreadable)
        rows += int(np.count_nonzero(used_rows))
        if max(sum(len(c.values) for c in columns), rows * len(columns) // 8) > _MAX_SAMPLES:
            raise RotorwatchError(f"has more than the limit of {_MAX_SAMPLES:,} samples; split it")
    if text.damaged_lines > max(rows, FEW_CELLS):
        raise RotorwatchError(
            f"is no regular table: {text.damaged_lines} of its lines differ from the first rows"
        )
    for c in (column for column in columns if column.unreadable):
        fault = f"has cells that are no numbers ({c.unreadable}), such as {c.first_unreadable!r}"
        if c.unreadable > max(FEW_CELLS, _MAX_UNREADABLE_SHARE * len(c.values)):
            raise RotorwatchError(
                f"column {c.place + 1} {fault}; correct them, or skip that column with --columns"
            )
        notes.append(f"Column {c.place + 1} {fault}; they were left out.")
    by_signal = {column.signal: column for column in columns if len(column.values)}
    if by_signal.keys() <= {TIME, HOST_TIME}:
        raise RotorwatchError("has no samples under its headings")
    if text.damaged_lines:
        notes.append(f"Lines left out as cut off or no data: {text.damaged_lines}.")
    return Table(by_signal, rows, notes)


def _choose(layout: Layout, given: Sequence[str], notes: list[str]) -> list[Column]:
    """The first column of each signal; of times, the first that states a unit."""
    if len(given) > (width := len(layout.notations)):
        raise RotorwatchError(f"has {width} columns, but --columns names {len(given)}")
    headings = named_columns(given) if given else _own_headings(layout, notes)
    chosen = {}
    if layout.host_time:
        chosen[HOST_TIME] = Column(HOST_TIME, None, _HOST_TIME_PLACE, TIME_OF_DAY)
    for place in sorted(headings, key=lambda place: headings[place] == Heading(TIME, unit=None)):
        column = Column(*headings[place], place, layout.notations[place] if place < width else ".")
        if chosen.setdefault(column.signal, column) is not column and column.signal != TIME:
            notes.append(f"Column {place + 1} repeats {column.signal} and was left out.")
    return list(chosen.values())


def _own_headings(layout: Layout, notes: list[str]) -> dict[int, Heading]:
    headings = recognise(layout.names)
    signals = {heading.signal for heading in headings.values()}
    if signals <= {TIME, HOST_TIME}:
        shown = ", ".join(layout.names)[:80]
        lack = f"no heading of a known signal among {shown!r}" if layout.names else "no header"
        raise RotorwatchError(
            f"has {lack}; name its columns in order, such as --columns {layout.likely_columns}"
        )
    if TIME not in signals and TIME_OF_DAY in layout.notations[: len(layout.names)]:
        headings[layout.notations.index(TIME_OF_DAY)] = Heading(TIME)  # whatever it is called
    unused = [name for n, name in enumerate(layout.names) if name.strip() and n not in headings]
    if unused:
        notes.append(f"Columns that are not used: {shorten(', '.join(unused), 120)}.")
    return headings


def _regular(block: str, layout: Layout, columns: list[Column]) -> list[pa.Array] | None:
    """None unless every line has the usual width and every wanted number is plain."""
    marks = {column.notation for column in columns} - {TIME_OF_DAY}
    if len(marks) != 1:
        return None
    content = (block.replace(" -> ", layout.separator) if layout.host_time else block).encode()
    names = [str(n) for n in range(_HOST_TIME_PLACE * layout.host_time, len(layout.notations))]
    types = {str(c.place): "string" if c.notation == TIME_OF_DAY else "double" for c in columns}
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(column_types=types, include_columns=types, decimal_point=min(marks)),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        return None
    return [column.combine_chunks() for column in table.columns]


def _irregular(block: str, layout: Layout, columns: list[Column], text: Text) -> list[pa.Array]:
    """Leave out messages, repeated headers, and lines that were cut off or ran together."""
    rows = []
    for line in block.split("\n"):
        host_time, line = split_host_time(line) if layout.host_time else ("", line)
        if line.strip(' \t,;"') and not line.lstrip().startswith("#"):
            rows.append(row := split(line, layout.separator))
            row.append(host_time)  # which puts it at _HOST_TIME_PLACE
    usual, counts = len(layout.notations) + 1, Counter(map(len, rows))
    # Some loggers write rows of several widths. A short row may be cut off, so it needs more proof.
    common = max(_RECURRING_LINES, _COMMON_SHARE * len(rows))
    widths = {w for w, n in counts.items() if n >= (common if w < usual else _RECURRING_LINES)}
    needed = max(column.place for column in columns) + 2
    sound = [
        row if len(row) >= needed else row[:-1] + [""] * (needed - len(row)) + row[-1:]
        for row in rows
        if len(row) in widths or (len(row) >= usual and not any(row[usual - 1 : -1]))
        if row[0][-1:].isdigit() or any(map(notations, row[:-1]))
    ]
    text.damaged_lines += len(rows) - len(sound)
    return [pa.array(map(itemgetter(c.place), sound), pa.string()) for c in columns]
