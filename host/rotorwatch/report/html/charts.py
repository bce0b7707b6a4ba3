"""Charts as data. The macro `plots` of parts.html puts them on a page, and plot.js draws them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats

# Each differs from the others in weight or dashes, not in colour alone. A rotor's is for drawing
# over an image. The last two are boundaries, and carry their name in the plot.
Style = Literal[
    "main", "area", "dots", "faint", "dashed", "rotor", "bad-rotor", "faulty", "failure"
]

_BINS = 2500  # each keeps its lowest and its highest sample
_CLOSE_UP_BINS = 250
_CLOSE_UP = (-5.0, 3.0)  # around a mark
_MOST_CLOSE_UPS = 4
_GAP_STEPS = 10
_SHORTEST_GAP = 1.5
_LARGEST = 1e30


@dataclass(frozen=True)
class Line:
    """`x` rises and both are finite. A long step in `x` is a gap, unless the line is `unbroken`."""

    name: str
    x: Floats
    y: Floats
    style: Style = "main"
    unbroken: bool = False


def level(name: str, y: float, x: Floats, style: Style) -> Line:
    """A horizontal line over the range of `x`."""
    return Line(name, x[[0, -1]], np.full(2, y), style, unbroken=True)


@dataclass(frozen=True)
class Lane:
    lines: Sequence[Line]
    label: str = ""
    stressed: bool = False


@dataclass(frozen=True)
class Image:
    """A PNG that fills a lane."""

    png: bytes
    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """Lanes lie one above the other, on one scale that covers the data and `include`."""

    title: str
    unit: str
    lanes: Sequence[Lane]
    caption: str = ""
    include: Sequence[float] = ()
    log: bool = False
    image: Image | None = None

    @property
    def legend(self) -> dict[str, Style]:
        """The lines that neither a lane's label nor their own label names."""
        return {
            line.name: line.style
            for lane in self.lanes
            for line in lane.lines
            if line.name != lane.label and line.style not in ("faulty", "failure")
        }


@dataclass(frozen=True)
class Plots:
    """Charts that share an x axis and zoom together: seconds, plain numbers, or Unix time."""

    charts: Sequence[Chart]
    x_range: tuple[float, float]
    x_axis: Literal["seconds", "count", "date"] = "seconds"
    marks: Sequence[float] = ()  # where something happened

    def to_json(self) -> dict[str, Any]:
        return {
            "range": [float(x) for x in self.x_range],
            "axis": self.x_axis,
            "marks": [float(x) for x in self.marks],
            "charts": [self._chart(chart) for chart in self.charts],
        }

    def _chart(self, chart: Chart) -> dict[str, Any]:
        image = chart.image
        return {
            "unit": chart.unit,
            "log": chart.log,
            "include": [float(y) for y in chart.include],
            "image": image and {"png": _base64(image.png), "x": image.x, "y": image.y},
            "lanes": [
                {
                    "label": lane.label,
                    "stressed": lane.stressed,
                    "lines": [self._line(line) for line in lane.lines],
                }
                for lane in chart.lanes
            ],
        }

    def _line(self, line: Line) -> dict[str, Any]:
        kept = decimate(line.x, line.y, self.marks)
        x, y = line.x[kept] - self.x_range[0], line.y[kept].clip(-_LARGEST, _LARGEST)
        if not line.unbroken and len(kept) > 2:
            steps = np.diff(line.x)
            gap = max(_GAP_STEPS * float(np.median(steps)), _SHORTEST_GAP)
            # A gap too narrow to see after decimation is not worth a break.
            gap = max(gap, np.ptp(x) / _BINS)
            stretch = np.append(0, (steps > gap).cumsum())[kept]
            breaks = np.flatnonzero(np.diff(stretch)) + 1
            x, y = np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan)
        packed = {axis: _base64(v.astype("<f4").tobytes()) for axis, v in (("x", x), ("y", y))}
        return {"name": line.name, "style": line.style, **packed}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decimate(x: Floats, y: Floats, marks: Sequence[float] = ()) -> NDArray[np.intp]:
    """Which samples to draw: every peak and dip, and finer detail around the first marks."""
    kept = [_extremes(y, _BINS)]
    for mark in marks[:_MOST_CLOSE_UPS]:
        first, last = np.searchsorted(x, np.add(mark, _CLOSE_UP))
        kept.append(first + _extremes(y[first:last], _CLOSE_UP_BINS))
    return np.unique(np.concatenate(kept))


def _extremes(y: Floats, bins: int) -> NDArray[np.intp]:
    count = len(y)
    if count <= 2 * bins:
        return np.arange(count)
    width = -(-count // bins)
    rows = np.pad(y, (0, -count % width), mode="edge").reshape(-1, width)
    starts = np.arange(0, count, width)
    return np.concatenate((starts + rows.argmin(1), starts + rows.argmax(1), (0, count - 1)))
