"""How numbers and times of day are written. The patterns serve both Python's `re` and Arrow."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from rotorwatch.flight import Floats

FEW_CELLS = 3  # as many as may be garbled, and so prove nothing
MISSING = r"(?i)^(|[+-]?nan|[+-]?inf(inity)?|#?n/?a|null|none|ovf|-+)$"
TIME_OF_DAY = ":"  # a column's notation is this, or its decimal mark

# Only the time of day is taken from a date, so its spelling does not matter.
_TIME_OF_DAY = (
    r"^(?:[^:]*[ T_])?(?:(?P<h>\d{1,3}):)?(?P<m>\d\d?):(?P<s>\d\d(?:[.,]\d+)?)(?::(?P<ms>\d{3}))?"
    r"\s*(?P<half>[AaPp])?\.?[Mm]?\.?\s*(?:Z|UTC|GMT|[+-]\d\d:?\d\d)?$"
)
# As Arduino's Serial Monitor and `capture` write it, and PlatformIO and Tera Term.
_HOST_TIME = re.compile(
    r"\s*\[?(?:[\d./-]{8,10}[ T])?(\d\d?:\d\d:\d\d(?:[.,]\d+)?)(?: ->| >|\])\s?"
)
# Each of these by the decimal mark.
_THOUSANDS = {".": "[,' \xa0\u202f]", ",": "[.' \xa0\u202f]"}
_PLAIN = {mark: rf"^[+-]?(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$" for mark in ".,"}
_GROUPED = {mark: rf"^[+-]?[1-9]\d?\d?({_THOUSANDS[mark]}\d\d\d)+([{mark}]\d*)?$" for mark in ".,"}
_FORMS = {mark: re.compile(f"{_PLAIN[mark]}|{_GROUPED[mark]}") for mark in ".,"}
_FORMS[TIME_OF_DAY] = re.compile(r"(?=.{,59}$)" + _TIME_OF_DAY)
_PADDING = " \t\xa0'"
# Most cells are of this kind, whose point cannot mark thousands, and one match settles them.
_SURELY_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")


def notations(cell: str) -> str:
    """Those in which the cell has a value: both marks for 7 and for 1.234, and none for a word."""
    if _SURELY_DECIMAL.fullmatch(cell):
        return "."
    cell = cell.strip(_PADDING).replace("−", "-")
    return "".join(notation for notation, form in _FORMS.items() if form.match(cell))


def split_host_time(line: str) -> tuple[str, str]:
    """The time that a serial monitor put before the line, or "", and the line itself."""
    prefix = _HOST_TIME.match(line)
    return (prefix[1], line[prefix.end() :]) if prefix else ("", line)


def parse(cells: pa.Array, notation: str) -> tuple[Floats, list[str]]:
    """The values, with NaN for none, and the cells that are neither a number nor missing."""
    if cells.type == "double":
        # `np.asarray` would load pandas, if it is installed, which takes a third of a second.
        column = pa.record_batch([cells], ["values"]).to_tensor(null_to_nan=True)
        return column.to_numpy().ravel(), []
    if notation == TIME_OF_DAY:
        return _seconds_since_midnight(cells), []
    if notation == ".":
        with suppress(pa.ArrowInvalid):  # most columns of an irregular block are still plain
            return _floats(cells), []
    import pyarrow.compute as pc  # slow to load, and a regular table needs none of it

    cells = written = pc.replace_substring(pc.utf8_trim(cells, _PADDING), "−", "-")
    grouped = pc.match_substring_regex(cells, _GROUPED[notation])
    if grouped.true_count:
        ungrouped = pc.replace_substring_regex(cells, _THOUSANDS[notation], "")
        cells = pc.if_else(grouped, ungrouped, cells)
    cells = pc.replace_substring(cells, notation, ".")
    readable = pc.match_substring_regex(cells, _PLAIN["."])
    others = written.filter(pc.invert(readable))
    unreadable = others.filter(pc.invert(pc.match_substring_regex(others, MISSING)))
    return _floats(pc.if_else(readable, cells, None)), unreadable.to_pylist()


def _seconds_since_midnight(cells: pa.Array) -> Floats:
    import pyarrow.compute as pc

    *parts, half = pc.extract_regex(pc.utf8_trim_whitespace(cells), _TIME_OF_DAY).flatten()
    hours, minutes, seconds, milliseconds = (
        _floats(pc.utf8_lpad(pc.replace_substring(part, ",", "."), 1, "0")) for part in parts
    )
    hours_before_half = _floats(pc.index_in(pc.utf8_lower(half), pa.array(["a", "p"]))) * 12
    hours = np.where(np.isnan(hours_before_half), hours, hours % 12 + hours_before_half)
    return hours * 3600 + minutes * 60 + seconds + milliseconds / 1000


def _floats(cells: pa.Array) -> Floats:
    return np.asarray(cells.cast("float64"))
