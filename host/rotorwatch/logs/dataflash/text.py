"""Finds the messages of a DataFlash log that was saved as text."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import Floats
from rotorwatch.logs.dataflash.messages import (
    ARRAY_CODE,
    ARRAY_LENGTH,
    TEXT_CODES,
    WANTED,
    Messages,
    MessageTable,
)

_BANNER_LINES = 16
_BLANK = " \t\n\ufeff"  # joined logs may each have a byte-order mark
_WORD_CODES = TEXT_CODES + "M"  # a mode is written as its name or its number
_ARRAY_MARKS = str.maketrans("[],", "   ")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


class _OverlongRowError(Exception):
    """The row has more cells than its format, and nothing tells which belong together."""


def _cells(row: str, width: int) -> list[str]:
    """Where a space follows each separator, a comma between digits is a decimal mark."""
    cells = row.split(",")
    if not "".join(cells[width:]).strip():
        return cells
    if row.startswith(" ") and row.count(", ") >= width - 1:
        return _DECIMAL_COMMA.sub(".", row).split(",")
    raise _OverlongRowError


class _NumberTable(MessageTable):
    def __init__(self, codes: str, names: list[str]) -> None:
        super().__init__(codes, names)
        widths = [ARRAY_LENGTH if code == ARRAY_CODE else 1 for code in codes]
        self._starts = dict(zip(names, np.cumsum([0, *widths]), strict=False))
        self._width = sum(widths)
        self._has_arrays = ARRAY_CODE in codes
        self._values = array("d")

    def append(self, line_number: int, row: str) -> bool:
        has_arrays, width = self._has_arrays, self._width
        cells = row.translate(_ARRAY_MARKS).split() if has_arrays else _cells(row, width)
        try:
            values = list(map(float, cells[:width]))
        except ValueError:
            return False
        if len(values) < width:
            return False
        self._values.extend(values)
        self.places.append(line_number)
        return True

    def _numbers(self, name: str) -> Floats:
        rows, start = np.frombuffer(self._values).reshape(-1, self._width), self._starts[name]
        is_array = self.codes[name] == ARRAY_CODE
        return (rows[:, start : start + ARRAY_LENGTH] if is_array else rows[:, start]).copy()

    def _texts(self, name: str) -> list[str]:
        return [str(value) for value in self._numbers(name)]


class _WordTable(MessageTable):
    def __init__(self, codes: str, names: list[str]) -> None:
        super().__init__(codes, names)
        self._columns = {name: index for index, name in enumerate(names)}
        self._width = len(codes)
        self._ends_in_text = codes[-1] in TEXT_CODES  # which may hold commas
        self._rows: list[list[str]] = []

    def append(self, line_number: int, row: str) -> bool:
        cells = row.split(",", self._width - 1) if self._ends_in_text else _cells(row, self._width)
        self._rows.append(cells + [""] * (self._width - len(cells)))
        self.places.append(line_number)
        return True

    def _numbers(self, name: str) -> Floats:
        return np.array([_number(text) for text in self._texts(name)], np.float64)

    def _texts(self, name: str) -> list[str]:
        return [row[self._columns[name]].strip() for row in self._rows]


def scan(lines: Iterable[str]) -> Iterator[Messages]:
    messages = Messages()
    tables: dict[str, _NumberTable | _WordTable] = {}
    known: set[str] = set()
    overlong: Counter[str] = Counter()
    for number, line in enumerate(lines):
        name, comma, row = line.rstrip("\0\n").partition(",")
        name = name.strip(_BLANK)
        if "\0" in name or "\0" in row or "\ufffd" in line:
            whole = False
        elif name in tables:
            try:
                whole = tables[name].append(number, row)
            except _OverlongRowError:
                whole = False
                overlong[name] += 1
        elif name == "FMT":
            cells = [cell.strip() for cell in row.split(",")]
            if whole := len(cells) > 3:
                _, _, defined, codes, *fields = cells
                if defined == "FMT" and messages.has_samples:
                    yield messages
                    messages, tables = Messages(), {}
                known.add(defined)
                if codes and defined in WANTED and defined not in tables:
                    kind = _WordTable if set(codes) & set(_WORD_CODES) else _NumberTable
                    tables[defined] = messages.tables[defined] = kind(codes, fields)
        else:
            whole = name in known or not known or not (comma or name)
            if not known and len(messages.banner) < _BANNER_LINES:
                messages.banner.append(line.strip())
        if not whole and line.endswith("\n"):
            messages.skipped_bytes += len(line)
        elif not whole:
            messages.cut_short = True
    if sum(count > len(messages[name]) for name, count in overlong.items()) > 1:
        raise RotorwatchError(
            "is an ArduPilot text log whose rows have more cells than their formats, as decimal "
            "commas would give; use the .bin, or save it again with decimal points"
        )
    yield messages


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
