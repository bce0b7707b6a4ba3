"""Reads what sketches print to a serial monitor: numbers with a label before each.

The words around a line's numbers are its *shape*. The common shapes name the columns, so a
greeting or a garbled line fits none and is left out. One sample may span several lines.
"""

import re
from collections import Counter
from collections.abc import Sequence

from rotorwatch.errors import RotorwatchError
from rotorwatch.logs.table.cells import Gatherer, Table
from rotorwatch.logs.table.headings import HOST_TIME, TIME, named_columns, recognise
from rotorwatch.logs.table.text import HOST_TIME_PREFIX, Text, lines_of

Shape = tuple[str, ...]

_NUMBER = re.compile(r"(?<![\w^.\[])([+-]?(?:\d+(?:\.\d*)?(?:[eE][+-]?\d+)?|(?:nan|inf|ovf)\b))")
_COMMA_RUN = re.compile(r"(?<![\w.])[\d.]+(?:,[+-]?[\d.]+)+")
_UNIT = re.compile(r"(m/s\^?[2²]|m/s/s|rad/s|(?:deg|°|º)/s|dps|m?g|[mu]?s)(?![\w]|\s*[:=])")
_LABEL = re.compile(r"[^\W\d][\])\"' ]*[:=][\s(\[]*$")
_PUNCTUATION = " \t|,;:={}\"'"
_COMMON_SHARE = 0.3
_MAX_LINE_CHARS = 2000
_SIX_AXES = ("ax", "ay", "az", "gx", "gy", "gz")


def _with_point(run: re.Match[str]) -> str:
    """Axes come in threes, so a lone comma between digits is a decimal mark."""
    whole, _, fraction = run[0].partition(",")
    return f"{whole}.{fraction}" if whole.isdigit() and fraction.isdigit() else run[0]


def _parse(line: str) -> tuple[str, Shape, list[str]]:
    """A line's host time, shape and numbers."""
    prefix = HOST_TIME_PREFIX.match(line)
    rest = line[prefix.end() if prefix else 0 : _MAX_LINE_CHARS].replace("−", "-")
    pieces = _NUMBER.split(_COMMA_RUN.sub(_with_point, rest) if "," in rest else rest)
    return prefix[1] if prefix else "", tuple(map(str.strip, pieces[::2])), pieces[1::2]


def common_shapes(sample: Sequence[str]) -> list[Shape]:
    """The labelled shapes of one sample, in their order; none if this is not such text."""
    shapes = Counter(shape for _, shape, numbers in map(_parse, sample) if numbers)
    most = max(shapes.values(), default=0)
    common = [shape for shape, count in shapes.items() if count > _COMMON_SHARE * most]
    labelled = list(filter(_is_labelled, common))
    return labelled if 2 * sum(shapes[shape] for shape in labelled) > shapes.total() else []


def _is_labelled(shape: Shape) -> bool:
    if not any(map(str.isalpha, "".join(shape))):
        return False
    return any(map(_LABEL.search, shape[:-1])) or sum(map(bool, recognise(_names(shape)))) >= 3


def _names(shape: Shape) -> list[str]:
    """Spell out labels such as "Acceleration X: 1, Y: 2, Z: 3 m/s^2" and "Gyro: 1 2 3"."""
    units = [found[1] if (found := _UNIT.match(text)) else "" for text in shape[1:]]
    labels = [
        text.removeprefix(unit).strip(_PUNCTUATION).rstrip("([ :=")
        for text, unit in zip(shape[:-1], ["", *units], strict=False)
    ]
    names = list(labels)
    for first, label in enumerate(labels):
        following = [text.lower() for text in labels[first + 1 : first + 6]]
        if label.lower() == "a/g" and following == [""] * 5:
            names[first : first + 6] = _SIX_AXES
        elif any(map(str.isalpha, label)) and following[:2] in (["", ""], ["y", "z"]):
            sensor = re.sub(r"(?i)[\s:_]*(x[\s,/]*y[\s,/]*z|x)$", "", label)
            names[first : first + 3] = [f"{sensor} {axis}" for axis in "xyz"]
        if names[first][-1:] in ("x", "X") and first + 2 < len(units):
            units[first : first + 2] = [unit or units[first + 2] for unit in units[first:][:2]]
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]


def read_labelled(text: Text, shapes: Sequence[Shape], columns: Sequence[str] | None) -> Table:
    names: list[str] = []
    places: dict[Shape, int] = {}
    for shape in shapes:
        places[shape] = 1 + len(names)
        names += _names(shape)
    if columns and len(columns) > len(names):
        raise RotorwatchError(f"has {len(names)} values a sample; --columns names {len(columns)}")
    headings = named_columns(columns) if columns else recognise(names)
    if not any(heading and heading.signal != TIME for heading in headings):
        raise RotorwatchError(
            f"has no label of a known signal among {', '.join(names)[:80]!r}; if it is a "
            "recording, name its values in order, such as --columns ax,ay,az,gx,gy,gz"
        )
    gatherer = Gatherer([*recognise([HOST_TIME]), *headings], clocks=frozenset({0}))
    row: list[str] = []
    reached = len(names) + 1
    for block in text.blocks():
        rows = []
        for host_time, shape, numbers in map(_parse, lines_of(block)):
            if (place := places.get(shape)) is None:
                gatherer.damaged_lines += bool(numbers)
                continue
            if place < reached:
                rows += [row] if row else []
                row = [host_time] + [""] * len(names)
            reached = place + len(numbers)
            row[place:reached] = numbers
        gatherer.add_text(rows)
    gatherer.add_text([row])
    gatherer.damaged_lines += text.cut_off
    return gatherer.table()
