"""Charts as data. The macro `plots` of parts.html puts them on a page, and uPlot draws them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats, Signal

# Each differs from the others in weight or dashes, not in colour alone. A rotor's is for drawing
# over an image. The last two are boundaries.
Style = Literal[
    "main", "area", "dots", "joined", "faint", "dashed", "rotor", "bad-rotor", "faulty", "failure"
]

_BINS = 2500  # each keeps its lowest and its highest sample
_CLOSE_UP_BINS = 250
_MAX_CLOSE_UPS = 4
_GAP_STEPS = 3.5
_SHORTEST_GAP = 0.5
_LARGEST = 1e30


@dataclass(frozen=True)
class Curve:
    """`x` rises. A `y` of NaN is a gap, and so is a long step in `x` unless it is `unbroken`."""

    name: str
    x: Floats
    y: Floats
    style: Style = "main"
    unbroken: bool = False


def curve_of(signal: Signal, name: str = "", style: Style = "main", scale: float = 1.0) -> Curve:
    return Curve(name, signal.time_s, signal.values * scale, style)


def level(name: str, y: float, x: Floats, style: Style) -> Curve:
    """A horizontal line over the range of `x`."""
    return Curve(name, x[[0, -1]], np.full(2, y), style, unbroken=True)


@dataclass(frozen=True)
class Lane:
    """In a chart with no unit each lane has its own, and a scale that covers its `include`."""

    lines: Sequence[Curve]
    label: str = ""
    stressed: bool = False
    unit: str = ""
    include: Sequence[float] = ()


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
    log_from: float | None = None  # the scale is then logarithmic, and reaches no lower
    image: Image | None = None
    blank: str = "no data"  # what is read where there is no line

    @property
    def legend(self) -> dict[str, Style]:
        """Lines that the title or a lane's label already names are unnamed, and so left out."""
        lines = (line for lane in self.lanes for line in lane.lines)
        return {line.name: line.style for line in lines if line.name}


@dataclass(frozen=True)
class Marker:
    """A labelled event on the x axis."""

    x: float
    name: str


@dataclass(frozen=True)
class CloseUp:
    """A link's target: a range of the chart with this title, and the cursor at `x`."""

    x: float
    start: float
    end: float
    chart: str


@dataclass(frozen=True)
class Plots:
    """Charts that share an x axis and zoom together: seconds, or `points` counted from 1."""

    charts: Sequence[Chart]
    x_range: tuple[float, float]
    marks: Sequence[Marker] = ()
    close_ups: Sequence[CloseUp] = ()
    points: Sequence[str] = ()  # what each is called

    def to_json(self) -> dict[str, Any]:
        clocks: dict[str, int] = {}  # most lines of a short flight share their x
        charts = [
            {"sharesScale": bool(c.unit), "lanes": [self._lane(c, n, clocks) for n in c.lanes]}
            for c in self.charts
        ]
        return {
            "range": [float(x) for x in self.x_range],
            "axis": "count" if self.points else "seconds",
            "points": list(self.points),
            "marks": [
                {"x": float(mark.x), "name": mark.name}
                for mark in sorted(self.marks, key=lambda mark: mark.x)
            ],
            "clocks": list(clocks),
            "charts": charts,
        }

    def _lane(self, chart: Chart, lane: Lane, clocks: dict[str, int]) -> dict[str, Any]:
        image = chart.image
        return {
            "unit": lane.unit or chart.unit,
            "blank": chart.blank,
            "logFrom": chart.log_from,
            "include": [float(y) for y in (*chart.include, *lane.include)],
            "image": image and {"png": _base64(image.png), "x": image.x, "y": image.y},
            "lines": [self._line(line, clocks) for line in lane.lines if len(line.x)],
        }

    def _stretches_in_detail(self) -> list[tuple[float, float]]:
        stretches: list[tuple[float, float]] = []
        for each in self.close_ups:
            if not any(start <= each.x <= end for start, end in stretches):
                stretches.append((each.start, each.end))
        return stretches[:_MAX_CLOSE_UPS]

    def _line(self, line: Curve, clocks: dict[str, int]) -> dict[str, Any]:
        kept = decimate(line.x, line.y, self._stretches_in_detail())
        x, y = line.x[kept] - self.x_range[0], line.y[kept].clip(-_LARGEST, _LARGEST)
        if not line.unbroken and len(kept) > 2:
            steps = np.diff(line.x)
            gap = max(_GAP_STEPS * float(np.median(steps)), _SHORTEST_GAP)
            # A gap too narrow to see after decimation is not worth a break.
            gap = max(gap, np.ptp(x) / _BINS)
            stretch = np.append(0, (steps > gap).cumsum())[kept]
            breaks = np.flatnonzero(np.diff(stretch)) + 1
            x = np.insert(x, breaks, (x[breaks - 1] + x[breaks]) / 2)
            y = np.insert(y, breaks, np.nan)
        clock, values = (_base64(each.astype("<f4").tobytes()) for each in (x, y))
        return {"style": line.style, "clock": clocks.setdefault(clock, len(clocks)), "y": values}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decimate(x: Floats, y: Floats, finer: Sequence[tuple[float, float]] = ()) -> NDArray[np.intp]:
    """Which samples to draw: every peak and dip, and more detail in some stretches."""
    kept = [_extremes(y, _BINS)]
    for stretch in finer:
        first, last = np.searchsorted(x, stretch)
        kept.append(first + _extremes(y[first:last], _CLOSE_UP_BINS))
    return np.unique(np.concatenate(kept))


def _extremes(y: Floats, bins: int) -> NDArray[np.intp]:
    count = len(y)
    if count <= 2 * bins:
        return np.arange(count)
    width = -(-count // bins)
    rows = np.pad(y, (0, -count % width), mode="edge").reshape(-1, width)
    starts, gaps = np.arange(0, count, width), np.isnan(rows)
    lowest, highest = np.where(gaps, np.inf, rows), np.where(gaps, -np.inf, rows)
    return np.concatenate((starts + lowest.argmin(1), starts + highest.argmax(1), (0, count - 1)))
