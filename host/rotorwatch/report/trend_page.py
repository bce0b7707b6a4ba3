"""The trends as one HTML page, the drifting aircraft first."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from rotorwatch.fleet.trend import Trend
from rotorwatch.flight import Floats
from rotorwatch.report import trend_words as words
from rotorwatch.report.html.charts import Chart, Lane, Line, Plots, level
from rotorwatch.report.html.page import write_page
from rotorwatch.report.html.privacy import public, public_name
from rotorwatch.report.wording import printable

MOST_PLOTTED = 50  # aircraft; a browser has room for only so many canvases
_TITLES = {
    "effort": "Motor effort",
    "speed": "Motor speed",
    "current": "Motor current",
    "temperature": "ESC temperature",
}
# So that scatter of no account looks flat.
_LEAST_RANGE, _LEAST_VIBRATION_RANGE = (-3.0, 3.0), (0.7, 1.6)


def write_trend_page(trends: Sequence[Trend], unreadable: int, path: Path) -> None:
    ordered = sorted(trends, key=lambda trend: not trend.drifts)
    write_page(
        path,
        "trend.html",
        aircraft=[_aircraft(trend, place < MOST_PLOTTED) for place, trend in enumerate(ordered)],
        unreadable=unreadable,
        how_to_read=words.HOW_TO_READ,
    )


def _aircraft(trend: Trend, plotted: bool) -> dict[str, Any]:
    serial = trend.aircraft if trend.named_by == "identity" else None
    name = public(trend.aircraft, serial) if serial else printable(trend.aircraft)
    columns = list(words.columns(trend))
    count = len(trend.entries)
    return {
        # The end of a serial number tells a fleet apart, and gives none away.
        "name": name if name == printable(trend.aircraft) else f"Aircraft …{trend.aircraft[-4:]}",
        "state": words.state_of(trend),
        "headline": words.headline(trend),
        "remarks": [
            (label, public(text, serial) if label == "note" else printable(text))
            for label, text in words.remarks(trend)
        ],
        "groups": [(g, len(list(alike))) for g, alike in groupby(c.group for c in columns)],
        "columns": columns,
        "flights": [
            (public_name(entry.file, serial), words.start_in_words(entry), entry.verdict)
            for entry in trend.entries
        ],
        "marks": {index: printable(text) for index, text in sorted(trend.marks.items())},
        "plots": Plots(
            list(_charts(trend)) if plotted else [],
            (0.25, count + 0.75),
            "count",
            [index + 0.5 for index in sorted(trend.marks)],
        ),
    }


def _charts(trend: Trend) -> Iterator[Chart]:
    ends = np.array([0.25, len(trend.entries) + 0.75])

    def lane(values: Floats, baseline: float, label: str = "", stressed: bool = False) -> Lane:
        known = np.flatnonzero(np.isfinite(values))
        x, y = (known + 1).astype(np.float64), values[known]
        lines = [
            level("baseline", baseline, ends, "dashed"),
            Line(label or "flight", x, y, "faint", unbroken=True),
            Line(label or "flight", x, y, "dots", unbroken=True),
        ]
        return Lane(lines, label, stressed)

    def drifting(quantity: str) -> set[int]:
        return {m for drift in trend.drifts if drift.quantity == quantity for m in drift.motors}

    if np.isfinite(trend.changes.vibration).any():
        lanes = [lane(trend.changes.vibration, 1.0)]
        yield Chart("Vibration", "times the baseline", lanes, include=_LEAST_VIBRATION_RANGE)
    if lanes := [
        lane(series, 1.0, words.motor_in_words(trend, rotor), rotor in drifting("imbalance"))
        for rotor, series in enumerate(trend.changes.imbalance.T)
    ]:
        yield Chart("Imbalance", "times the profile", lanes, include=_LEAST_VIBRATION_RANGE)
    for quantity, changes in trend.changes.motors.items():
        lanes = [
            lane(series, 0.0, words.motor_in_words(trend, motor), motor in drifting(quantity))
            for motor, series in enumerate(changes.apart.T if changes.apart.shape[1] > 1 else ())
        ]
        lanes.append(lane(changes.together, 0.0, "all together"))
        unit = f"{words.unit_of(quantity)} from the baseline"
        yield Chart(_TITLES[quantity], unit, lanes, include=_LEAST_RANGE)
