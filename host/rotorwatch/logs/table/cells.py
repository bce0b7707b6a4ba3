"""Turns cells into numbers, and gathers them column by column."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import Floats
from rotorwatch.logs.table.headings import HOST_TIME, TIME, Heading

MAX_SAMPLES = 250_000_000
_MAX_MAGNITUDE = 1e20
_MAX_UNREADABLE_SHARE = 0.2
FEW_CELLS = 3

# Only the time of day is taken from a date, so its spelling does not matter.
CLOCK = (
    r"^(?:[^:]*[ T_])?(?:(?P<h>\d{1,3}):)?(?P<m>\d\d?):(?P<s>\d\d(?:[.,]\d+)?)(?::(?P<ms>\d{3}))?"
    r"\s*(?P<half>[AaPp])?\.?[Mm]?\.?\s*(?:Z|UTC|GMT|[+-]\d\d:?\d\d)?$"
)
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
MISSING = r"(?i)^(|[+-]?nan|[+-]?inf(inity)?|#?n/?a|null|none|ovf|-+)$"


@dataclass(frozen=True)
class Column:
    heading: Heading
    filled: NDArray[np.bool_]  # for each row
    values: Floats  # of the filled rows


@dataclass
class Table:
    columns: dict[str, Column]  # by signal
    rows: int
    clocks: frozenset[str]  # the columns that were written as times of day
    notes: list[str]  # for `FlightInfo.quality`


def is_clock(cell: str) -> bool:
    return ":" in cell and len(cell) < 60 and re.match(CLOCK, cell) is not None


def clock_seconds(cells: Any) -> Floats:
    """Seconds since midnight of an Arrow array of text; NaN where there is no time of day."""
    import pyarrow.compute as pc

    parts = pc.extract_regex(pc.utf8_trim_whitespace(cells), CLOCK)

    def part(name: str) -> Floats:
        digits = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
        return _floats(pc.utf8_lpad(digits, 1, "0"))

    hours = part("h")
    half = pc.fill_null(pc.utf8_lower(pc.struct_field(parts, "half")), "")
    for letter, offset in (("a", 0), ("p", 12)):
        marked = pc.equal(half, letter).to_numpy(zero_copy_only=False)
        hours = np.where(marked, hours % 12 + offset, hours)
    return hours * 3600 + part("m") * 60 + part("s") + part("ms") / 1000


def _floats(cells: Any) -> Floats:
    values: Floats = cells.cast("float64").to_numpy(zero_copy_only=False)
    return values


class Gatherer:
    """Collects the wanted columns, block by block. Keys are the columns' places in a row."""

    def __init__(
        self,
        headings: Sequence[Heading | None],
        clocks: frozenset[int],
        decimal_marks: Sequence[str] = (),
    ) -> None:
        self.notes: list[str] = []
        self.wanted = self._first_of_each(headings)
        self.clocks = clocks & self.wanted.keys()
        self.damaged_lines = 0
        self.decimal_marks = dict.fromkeys(self.wanted, ".") | dict(enumerate(decimal_marks))
        # These grow in place, where joining a list of blocks would need the memory twice.
        self._filled = {place: bytearray() for place in self.wanted}
        self._values = {place: bytearray() for place in self.wanted}
        self._unreadable: dict[int, tuple[int, str]] = {}
        self._rows = self._samples = 0

    def _first_of_each(self, headings: Sequence[Heading | None]) -> dict[int, Heading]:
        places: dict[str, int] = {}
        for place, heading in enumerate(headings):
            if heading is None:
                continue
            first = headings[places.setdefault(heading.signal, place)]
            if heading.signal == TIME:
                if first and heading.unit and not first.unit:
                    places[TIME] = place
            elif places[heading.signal] != place:
                self.notes.append(f"Column {place + 1} repeats {heading.signal} and was left out.")
        return {place: heading for place in places.values() if (heading := headings[place])}

    def add_text(self, rows: Sequence[Sequence[str]]) -> None:
        """Rows of cells, each long enough for every wanted column."""
        import pyarrow as pa

        block = {}
        for place in self.wanted:
            cells = pa.array([row[place] for row in rows], pa.string())
            block[place] = (
                clock_seconds(cells) if place in self.clocks else self._numbers(place, cells)
            )
        self.add(block)

    def _numbers(self, place: int, cells: Any) -> Floats:
        import pyarrow as pa
        import pyarrow.compute as pc

        decimal = self.decimal_marks[place]
        if decimal == ".":
            with suppress(pa.ArrowInvalid):  # most columns of an irregular block are still plain
                return _floats(cells)
        written = pc.replace_substring(pc.utf8_trim(cells, " \t\xa0'"), "−", "-")
        mark = "[,' \xa0\u202f]" if decimal == "." else "[.' \xa0\u202f]"
        grouped = pc.match_substring_regex(
            written, rf"^[+-]?[1-9]\d?\d?({mark}\d\d\d)+([{decimal}]\d*)?$"
        )
        cells = written
        if grouped.true_count:
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
        cells = pc.replace_substring(cells, decimal, ".")
        readable = pc.match_substring_regex(cells, _NUMBER)
        others = written.filter(pc.invert(readable))
        others = others.filter(pc.invert(pc.match_substring_regex(others, MISSING)))
        if len(others):
            count, example = self._unreadable.get(place, (0, others[0].as_py()))
            self._unreadable[place] = (count + len(others), example)
        return _floats(pc.if_else(readable, cells, pa.scalar(None, pa.string())))

    def add(self, block: Mapping[int, Floats]) -> None:
        filled = {place: np.abs(values) < _MAX_MAGNITUDE for place, values in block.items()}
        used = np.logical_or.reduce(list(filled.values()))
        for place, values in block.items():
            self._filled[place] += filled[place][used].tobytes()
            self._values[place] += values[filled[place]].tobytes()
            self._samples += int(np.count_nonzero(filled[place]))
        self._rows += int(used.sum())
        if max(self._samples, self._rows * len(block) // 8) > MAX_SAMPLES:
            raise RotorwatchError(f"has more than the limit of {MAX_SAMPLES:,} samples; split it")

    def table(self) -> Table:
        if self.damaged_lines > max(self._rows, FEW_CELLS):
            raise RotorwatchError(
                f"is no regular table: {self.damaged_lines} of its lines differ from the first rows"
            )
        columns = {}
        for place, heading in self.wanted.items():
            filled = np.frombuffer(self._filled[place], np.bool_)
            values = np.frombuffer(self._values[place], np.float64)
            self._account_for_unreadable(place, len(values))
            if len(values):
                columns[heading.signal] = Column(heading, filled, values)
        if not columns.keys() - {TIME, HOST_TIME}:
            raise RotorwatchError("has no samples under its headings")
        if self.damaged_lines:
            self.notes.append(f"Lines left out as cut off or no data: {self.damaged_lines}.")
        clocks = frozenset(self.wanted[place].signal for place in self.clocks)
        return Table(columns, self._rows, clocks, self.notes)

    def _account_for_unreadable(self, place: int, readable: int) -> None:
        count, example = self._unreadable.get(place, (0, ""))
        problem = f"{place + 1} has cells that are no numbers ({count}), such as {example[:30]!r}"
        if count > max(FEW_CELLS, _MAX_UNREADABLE_SHARE * readable):
            raise RotorwatchError(
                f"column {problem}; correct them, or skip that column with --columns"
            )
        if count:
            self.notes.append(f"Column {problem}; they were left out.")
