"""Maintenance marks, from the command line or from a table."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rotorwatch.errors import FileError, RotorwatchError, reading
from rotorwatch.files import read_small_text
from rotorwatch.fleet.dates import day_comes_first, parse_date

if TYPE_CHECKING:
    from _csv import Reader

MARK_FORM = "[AIRCRAFT@]WHEN=TEXT"
EVERY_AIRCRAFT = "all"
MAX_FILE_BYTES = 4 * 1024**2
_MAX_WHEN_CHARACTERS = 300
_MAX_TITLE_ROWS = 30
# A heading is known by any of its words. The first role that fits wins.
_HEADINGS = {
    "when": {"date", "when", "day", "datetime", "timestamp", "before"},
    "text": {"note", "notes", "text", "what", "work", "action", "description", "comment", "mark"},
    "aircraft": {"aircraft", "drone", "uav", "vehicle", "airframe", "name"},
    "time": {"time"},
}


@dataclass(frozen=True)
class Mark:
    when: datetime | str  # a moment, or the first log after the work
    text: str
    aircraft: str | None = None


def folded(name: str) -> str:
    """Alike in any letter case, and however a system composes its accents."""
    return unicodedata.normalize("NFKC", name).casefold()


def log_names(logs: Sequence[str]) -> dict[str, list[str]]:
    """The logs, by each way in which a mark may name them."""
    names: dict[str, list[str]] = {}
    for log in logs:
        path = Path(log)
        for name in {path.stem, path.name, f"{path.parent.name}/{path.name}", log, str(path)}:
            names.setdefault(folded(name), []).append(log)
    return names


def parse_mark(text: str, logs: Collection[str]) -> Mark:
    """`logs` is what `log_names` gives."""
    place, equals, note = text.partition("=")
    if not equals:
        raise RotorwatchError(f'{text!r} is not {MARK_FORM}, such as "2025-06-30=new propellers"')
    aircraft, _, when = place.rpartition("@")
    return _mark(when.strip(), note, aircraft, logs, None)


def read_marks(path: Path, logs: Collection[str]) -> list[Mark]:
    with reading(path):
        try:
            tables = [records for text in _texts(path) if (records := _records(text)) is not None]
        except csv.Error as error:
            raise RotorwatchError(str(error)) from error
        if not tables:
            raise RotorwatchError("needs a row of headings such as: date, aircraft, note")
        return [mark for records in tables for mark in _marks(records, logs)]


def _texts(path: Path) -> list[str]:
    if path.suffix.lower() not in (".xlsx", ".xls", ".ods"):
        return [read_small_text(path, MAX_FILE_BYTES)]
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FileError(path, f"is larger than the limit of {MAX_FILE_BYTES // 1024} kB")
    from rotorwatch.logs.table.workbook import sheets_of  # it loads Arrow, which is slow

    return [sheet.decode() for _, sheet in sheets_of(path)]


def _records(text: str) -> list[tuple[int, dict[str, str]]] | None:
    """Each row's line number and its cells by role, or None if no row is a header."""
    for separator in ",;\t|":
        rows = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        for header in rows:
            roles = _roles(header)
            if "when" in roles and len(roles) > 1:
                return list(_rows_under(header, roles, rows, separator))
            if rows.line_num > _MAX_TITLE_ROWS:
                break
    return None


def _roles(header: Sequence[str]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for column, heading in enumerate(header):
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
        role = next((role for role, known in _HEADINGS.items() if known & set(words)), None)
        if role and len(words) <= 3:
            roles.setdefault(role, column)
    return roles


def _rows_under(
    header: list[str], roles: dict[str, int], rows: "Reader", separator: str
) -> Iterator[tuple[int, dict[str, str]]]:
    for row in rows:
        if row == header or not any(cell.strip(" -\xa0") for cell in row) or row[0].startswith("#"):
            continue
        if roles.get("text") == len(header) - 1 and any(row[len(header) :]):
            row[len(header) - 1] = f"{separator} ".join(row[len(header) - 1 :])  # typed unquoted
        row += [""] * len(header)
        yield rows.line_num, {role: " ".join(row[column].split()) for role, column in roles.items()}


def _marks(records: list[tuple[int, dict[str, str]]], logs: Collection[str]) -> Iterator[Mark]:
    day_first = day_comes_first(cells["when"][:_MAX_WHEN_CHARACTERS] for _, cells in records)
    for line, cells in records:
        when = cells["when"]
        if ":" in cells.get("time", "") and folded(when) not in logs:
            when += f" {cells['time']}"
        try:
            yield _mark(when, cells.get("text", ""), cells.get("aircraft", ""), logs, day_first)
        except RotorwatchError as error:
            raise RotorwatchError(f"line {line}: {error}") from error


def _mark(
    when: str, text: str, aircraft: str, logs: Collection[str], day_first: bool | None
) -> Mark:
    when = when[:_MAX_WHEN_CHARACTERS]
    place = when if folded(when) in logs else parse_date(when, day_first)
    if place is None:
        raise RotorwatchError(
            f"{when!r} is neither a whole date, such as 2025-06-30 or 30 June 2025 14:05 +02:00, "
            "nor the name of one of the logs"
        )
    return Mark(place, text.strip() or "maintenance", aircraft.strip() or None)
