"""A spreadsheet's sheets as tab-separated text, which is then read like any other table."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from rotorwatch.errors import RotorwatchError

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # XLSX and ODS; XLS
MAX_UNPACKED_BYTES = 1 << 30
MAX_SHEETS = 100
MAX_CELLS = 30_000_000
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def sheets_of(path: Path) -> Iterator[tuple[str, bytes]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(archive)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        if len(workbook.sheet_names) > MAX_SHEETS:
            raise RotorwatchError(f"has more than the limit of {MAX_SHEETS} sheets")
        for name in (s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet):
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.height:
                yield name, b"".join(map(_as_line, sheet.iter_rows()))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RotorwatchError(
            f"is a damaged spreadsheet, or an archive that must be unpacked first ({error})"
        ) from error


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded whole, with every empty cell up to the last one used."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise RotorwatchError("unpacks to more than the limit of 1 GB; save it as CSV")
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        with archive.open(name) as sheet:
            last = _LAST_CELL.search(sheet.read(4096))
        if last:
            width = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(last[1])))
            if width * int(last[2]) > MAX_CELLS:
                raise RotorwatchError(
                    f"has a sheet that reaches to {(last[1] + last[2]).decode()}, past the limit "
                    f"of {MAX_CELLS:,} cells; delete any stray cells, or save it as CSV"
                )


def _as_line(row: Sequence[object]) -> bytes:
    cells = (str(int(cell) if isinstance(cell, bool) else cell) for cell in row)
    return "\t".join(" ".join(cell.split()) for cell in cells).encode() + b"\n"
