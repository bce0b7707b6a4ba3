"""Finds, from a table's first lines, its separator, decimal mark, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rotorwatch.errors import RotorwatchError
from rotorwatch.logs.table.cells import FEW_CELLS, MISSING, is_clock
from rotorwatch.logs.table.headings import recognise
from rotorwatch.logs.table.text import HOST_TIME_PREFIX

MAX_COLUMNS = 1000
SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_SCORED_LINES = 60
_NUMERIC = re.compile(
    r"'?[+−-]?(?:[1-9]\d?\d?(?: \d{3})+(?:[.,]\d*)?|[.,]?\d[\d.,'\xa0\u202f]*(?:[eE][+-]?\d+)?)"
)
_MAYBE_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_HALF_A_DECIMAL = re.compile(r"-0|0\d+")
_NO_TABLE = "is neither a flight log of a known format nor a table of numbers"


@dataclass(frozen=True)
class Layout:
    """Places count from the first cell after the Serial Monitor's time, if there is one."""

    separator: str
    decimal_marks: list[str]
    host_time: bool
    names: list[str] | None
    first_line: int  # of the rows
    width: int
    rows: list[list[str]]  # a sample
    clocks: frozenset[int]


def split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split() if separator == SPACES else line.split(separator)


def count_values(cells: Sequence[str]) -> int:
    return sum(bool(_NUMERIC.fullmatch(cell)) or is_clock(cell) for cell in map(str.strip, cells))


def find_layout(sample: Sequence[str], comments: Sequence[str]) -> Layout:
    prefixes = [HOST_TIME_PREFIX.match(line) for line in sample]
    host_time = 2 * sum(map(bool, prefixes)) > sum(map(bool, sample))
    lines = [
        line[found.end() :] if found else line for line, found in zip(sample, prefixes, strict=True)
    ]
    separator = _separator([line for line in lines if line.strip()][-_SCORED_LINES:])
    if max(line.count(separator) for line in lines) > MAX_COLUMNS and separator != SPACES:
        raise RotorwatchError(f"has more than the limit of {MAX_COLUMNS} columns")
    cells = [[cell.strip() for cell in split(line, separator)[:MAX_COLUMNS]] for line in lines]
    numeric = [n for n, row in enumerate(cells) if _is_row(row)]
    if not numeric:
        known = any(sum(map(bool, recognise(split(lines[0], mark)))) > 2 for mark in _SEPARATORS)
        raise RotorwatchError("has headings but no rows of numbers" if known else _NO_TABLE)
    width = Counter(len(cells[n]) for n in numeric).most_common(1)[0][0]
    # Some programs write the header as the last comment.
    above = [split(line.lstrip("# "), separator) for line in comments if line.strip()][-1:]
    names, first_line = _header(cells, numeric, width, above)
    rows = [cells[n] for n in numeric if n >= first_line and len(cells[n]) >= width]
    clocks = frozenset(
        place for place in range(width) if 2 * sum(is_clock(r[place]) for r in rows) > len(rows)
    )
    if separator == "," and names and _is_split_at_decimals(rows, len(names)):
        raise RotorwatchError(
            "has more cells than headings, and seems to use the comma both for decimals and "
            "between cells; save it with decimal points, or with semicolons between the cells"
        )
    marks = _decimal_marks(rows, width)
    return Layout(separator, marks, host_time, names, first_line, width, rows, clocks)


def _is_row(cells: Sequence[str]) -> bool:
    """Numbers, perhaps among a few words such as a label."""
    values = count_values(cells)
    words = sum(not re.match(MISSING, cell) for cell in cells) - values
    return values >= 2 and values >= words


def _separator(lines: Sequence[str]) -> str:
    """The one that leaves the greatest share of cells as numbers; a comma may be a decimal mark."""

    def merit(separator: str) -> float:
        rows = [split(line, separator)[:MAX_COLUMNS] for line in lines]
        rows = [[cell for cell in row if cell.strip()] for row in rows]
        shares = [n / len(row) for row in rows if (n := count_values(row)) >= 2]
        return round(sum(shares) / len(lines), 1) if shares else -1.0

    return max(_SEPARATORS, key=merit)


def _header(
    cells: list[list[str]], numeric: list[int], width: int, above: list[list[str]]
) -> tuple[list[str] | None, int]:
    """The line that names most columns, among the titles and notes before the rows."""
    regular = [n for n in numeric if len(cells[n]) >= width]
    # A note such as "rate, 100, 2" may pass for a row, but not several in a row.
    body = next((a for a, b in zip(regular, regular[2:], strict=False) if b - a == 2), regular[0])
    candidates = [*((-1, row) for row in above), *enumerate(cells[:body])]
    known = [(sum(map(bool, recognise(row))), n, row) for n, row in candidates if not _is_row(row)]
    count, line, names = max(known, default=(0, -1, []))
    if count < 2:
        wide = [(n, row) for _, n, row in known if n >= 0 and sum(map(bool, row)) >= width]
        line, names = wide[-1] if wide else (-1, [])
    first_line = next(n for n in numeric if n > line)
    under = cells[line + 1]
    if names and line + 1 < first_line and len(under) == len(names) and not count_values(under):
        with_units = [f"{name} ({unit})" for name, unit in zip(names, under, strict=True)]
        names = with_units if recognise(with_units) != recognise(names) else names
    return names or None, first_line


def _is_split_at_decimals(rows: Sequence[Sequence[str]], headings: int) -> bool:
    """A decimal cut in two leaves halves that no whole number is written as, such as -0 and 05."""
    cells = [cell for row in rows if any(row[headings:]) for cell in row]
    halves = sum(bool(_HALF_A_DECIMAL.fullmatch(cell)) for cell in cells)
    return halves > FEW_CELLS and not any("." in cell for cell in cells)


def _decimal_marks(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """Each column's own mark where its cells show one, else that of the other columns."""
    evidence = [Counter(filter(None, (_mark_of(row[n]) for row in rows))) for n in range(width)]
    overall = sum(evidence, Counter[str]())
    commas = (cell for row in rows for cell in row if "," in cell and _NUMERIC.fullmatch(cell))
    if not overall and (doubtful := next(commas, None)):
        raise RotorwatchError(
            f"has numbers such as {doubtful}, whose comma may mark decimals or thousands; "
            "save it with a decimal point and no thousands separator"
        )
    for column in () if overall else zip(*rows, strict=False):
        points = [cell for cell in column if _MAYBE_GROUPED.fullmatch(cell)]
        if min(len(points), sum(cell.lstrip("-").isdigit() for cell in column)) > FEW_CELLS:
            raise RotorwatchError(
                f"has numbers such as {points[0]} among whole ones, whose point may mark decimals "
                "or thousands; save it with no thousands separator"
            )
    return [max(".,", key=(marks or overall).__getitem__) for marks in evidence]


def _mark_of(cell: str) -> str | None:
    marks = re.findall("[.,]", cell)
    if not marks or not _NUMERIC.fullmatch(cell) or _MAYBE_GROUPED.fullmatch(cell):
        return None
    # A mark that comes twice groups thousands.
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
