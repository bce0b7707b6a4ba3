"""Makes a table of what sketches print to a serial monitor: numbers with a label before each.

The words around a line's numbers are its *shape*. The common shapes name the columns, so a
greeting or a garbled line fits none and is left out. One sample may span several lines.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rotorwatch.logs.table.cells import split_host_time
from rotorwatch.logs.table.headings import recognise
from rotorwatch.logs.table.layout import Layout
from rotorwatch.logs.table.text import Text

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
    host_time, rest = split_host_time(line[:_MAX_LINE_CHARS].replace("−", "-"))
    pieces = _NUMBER.split(_COMMA_RUN.sub(_with_point, rest) if "," in rest else rest)
    return host_time, tuple(map(str.strip, pieces[::2])), pieces[1::2]


def common_shapes(sample: Sequence[str]) -> list[Shape]:
    """The labelled shapes of one sample, in their order; none if this is not such text."""
    shapes = Counter(shape for _, shape, numbers in map(_parse, sample) if numbers)
    most = max(shapes.values(), default=0)
    common = [shape for shape, count in shapes.items() if count > _COMMON_SHARE * most]
    labelled = list(filter(_is_labelled, common))
    return labelled if 2 * sum(shapes[shape] for shape in labelled) > shapes.total() else []


def _is_labelled(shape: Shape) -> bool:
    has_words = any(map(str.isalpha, "".join(shape)))
    return has_words and (any(map(_LABEL.search, shape[:-1])) or len(recognise(_names(shape))) > 2)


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


def layout_of(text: Text, shapes: Sequence[Shape]) -> Layout:
    names = [name for shape in shapes for name in _names(shape)]
    host_time = any(split_host_time(line)[0] for line in text.sample)
    return Layout("\t", names, ["."] * len(names), host_time, ",".join(_SIX_AXES))


def as_rows(text: Text, shapes: Sequence[Shape], layout: Layout) -> Iterator[str]:
    """Blocks of tab-separated lines, one for each sample."""
    starts = accumulate((len(shape) - 1 for shape in shapes), initial=0)
    places, reached = dict(zip(shapes, starts, strict=False)), len(layout.names)
    rows: list[tuple[str, list[str]]] = []
    for block in text.blocks():
        for host_time, shape, numbers in map(_parse, block.split("\n")):
            if (place := places.get(shape)) is None:
                text.damaged_lines += bool(numbers)
                continue
            if place < reached:
                prefix = f"{host_time} -> " if host_time and layout.host_time else ""
                rows.append((prefix, [""] * len(layout.names)))
            reached = place + len(numbers)
            rows[-1][1][place:reached] = numbers
        yield "\n".join(prefix + "\t".join(cells) for prefix, cells in rows[:-1])
        del rows[:-1]  # the last sample may go on in the next block
    yield "\n".join(prefix + "\t".join(cells) for prefix, cells in rows)
