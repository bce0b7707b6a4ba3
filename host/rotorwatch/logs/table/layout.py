"""Finds, from a table's first lines, its separator, header, first row and notations."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from statistics import mode

from rotorwatch.errors import RotorwatchError
from rotorwatch.logs.table.cells import FEW_CELLS, MISSING, TIME_OF_DAY, notations, split_host_time
from rotorwatch.logs.table.headings import recognise
from rotorwatch.logs.table.text import Text

Row = list[str]

_MAX_COLUMNS = 1000
_SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", _SPACES)
_SCORED_LINES = 60
_HALF_A_DECIMAL = re.compile(r"-0|0\d+")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Row  # none if there is no header
    notations: list[str]  # one for each column
    host_time: bool
    likely_columns: str  # to suggest for `--columns`


def split(line: str, separator: str) -> Row:
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split() if separator == _SPACES else line.split(separator)


def find_layout(text: Text) -> tuple[Layout, int]:
    """And the line of the sample at which the rows begin."""
    host_times, lines = zip(*map(split_host_time, text.sample), strict=True)
    scored = [line for line in lines if line.strip()][-_SCORED_LINES:]
    separator = max(_SEPARATORS, key=lambda separator: _numeric_share(scored, separator))
    if max(line.count(separator) for line in lines) > _MAX_COLUMNS and separator != _SPACES:
        raise RotorwatchError(f"has more than the limit of {_MAX_COLUMNS} columns")
    cells = [[cell.strip() for cell in split(line, separator)[:_MAX_COLUMNS]] for line in lines]
    numeric = [n for n, row in enumerate(cells) if _is_numeric(row)]
    if not numeric:
        if any(len(recognise(split(lines[0], mark))) > 2 for mark in _SEPARATORS):
            raise RotorwatchError("has headings but no rows of numbers")
        raise RotorwatchError("is neither a flight log of a known format nor a table of numbers")
    width = mode(len(cells[n]) for n in numeric)
    full = [n for n in numeric if len(cells[n]) >= width]
    # A note such as "rate, 100, 2" may pass for a row, but not several in a row.
    body = next((a for a, b in zip(full, full[2:], strict=False) if b - a == 2), full[0])
    # Some programs write the header as the last comment.
    comments = [line.lstrip("# ") for line in text.comments if line.strip()] or [""]
    names, header_line = _header(split(comments[-1], separator), cells[:body], width)
    rows = [cells[n] for n in full if n > header_line]
    if separator == "," and names and _is_split_at_decimals(rows, len(names)):
        raise RotorwatchError(
            "has more cells than headings, and seems to use the comma both for decimals and "
            "between cells; save it with decimal points, or with semicolons between the cells"
        )
    host_time = 2 * sum(map(bool, host_times)) > sum(map(bool, text.sample))
    likely = _likely_columns(rows, host_time)
    first_line = next(n for n in numeric if n > header_line)
    return Layout(separator, names, _notations(rows), host_time, likely), first_line


def _count_values(row: Row) -> int:
    """A lone number among words is a message or a title, and counts as none."""
    count = sum(bool(notations(cell)) for cell in row)
    return count if count >= 2 else 0


def _is_numeric(row: Row) -> bool:
    """Numbers, perhaps among a few words such as a label."""
    values = _count_values(row)
    return values > 0 and 2 * values >= sum(not re.match(MISSING, cell) for cell in row)


def _numeric_share(lines: list[str], separator: str) -> float:
    """Rounded, so that a near tie goes to the separator that cannot be a decimal mark."""
    rows = [list(filter(str.strip, split(line, separator)[:_MAX_COLUMNS])) for line in lines]
    shares = [count / len(row) for row in rows if (count := _count_values(row))]
    return round(sum(shares) / len(lines), 1) if shares else -1.0


def _header(comment: Row, top: list[Row], width: int) -> tuple[Row, int]:
    """The line that names most columns, among the titles and notes before the rows."""
    lines = {n: row for n, row in enumerate([comment, *top], -1) if not _is_numeric(row)}
    count, line = max(((len(recognise(row)), n) for n, row in lines.items()), default=(0, -1))
    if count < 2:
        wide = [n for n, row in lines.items() if n >= 0 and sum(map(bool, row)) >= width]
        if not wide:
            return [], -1
        line = wide[-1]
    names, units = lines[line], lines.get(line + 1, [])
    if len(units) == len(names) and not any(map(notations, units)):
        with_units = [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
        names = with_units if recognise(with_units) != recognise(names) else names
    return names, line


def _is_split_at_decimals(rows: list[Row], headings: int) -> bool:
    """A decimal cut in two leaves halves that no whole number is written as, such as -0 and 05."""
    cells = [cell for row in rows if any(row[headings:]) for cell in row]
    halves = sum(bool(_HALF_A_DECIMAL.fullmatch(cell)) for cell in cells)
    return halves > FEW_CELLS and not any("." in cell for cell in cells)


def _notations(rows: list[Row]) -> list[str]:
    """Each column's own decimal mark where its cells show one, else that of the other columns."""
    columns = list(zip(*rows, strict=False))
    counts = [Counter(map(notations, column)) for column in columns]
    overall = sum(counts, Counter[str]())
    if not (overall["."] or overall[","]):
        for column in columns:
            _refuse_ambiguous([cell for cell in column if notations(cell) == ".,"])
    return [
        TIME_OF_DAY
        if 2 * own[TIME_OF_DAY] > len(rows)
        else max(".,", key=(own if own["."] or own[","] else overall).__getitem__)
        for own in counts
    ]


def _refuse_ambiguous(numbers: list[str]) -> None:
    if commas := [cell for cell in numbers if "," in cell]:
        raise RotorwatchError(
            f"has numbers such as {commas[0]}, whose comma may mark decimals or thousands; "
            "save it with a decimal point and no thousands separator"
        )
    points = [cell for cell in numbers if "." in cell]
    if min(len(points), len(numbers) - len(points)) > FEW_CELLS:
        raise RotorwatchError(
            f"has numbers such as {points[0]} among whole ones, whose point may mark decimals "
            "or thousands; save it with no thousands separator"
        )


def _likely_columns(rows: list[Row], host_time: bool) -> str:
    """Only ever a suggestion: nothing in the numbers tells which column is which axis."""
    try:
        stamps = [float(row[0].replace(",", ".")) for row in rows]
        timed = stamps == sorted(stamps) and stamps[0] < stamps[-1]
    except ValueError:
        timed = notations(rows[-1][0]) == TIME_OF_DAY
    axes = sum(map(bool, rows[-1])) - timed
    gyro = ",-" * (axes == 7) + ",gx,gy,gz" * (axes >= 6)
    return "time," * timed + "ax,ay,az" + gyro + ("" if timed or host_time else " with --rate HZ")
