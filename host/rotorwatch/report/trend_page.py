"""The trends as one HTML page, the flagged aircraft first."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from rotorwatch.fleet.trend import Trend
from rotorwatch.flight import Floats
from rotorwatch.report import trend_words as words
from rotorwatch.report.html.charts import Chart, Curve, Lane, Marker, Plots, level
from rotorwatch.report.html.narrative import WORST_FIRST
from rotorwatch.report.html.page import write_page
from rotorwatch.report.html.privacy import HIDDEN, public, public_name
from rotorwatch.report.names import flight_names, unique_names
from rotorwatch.report.wording import printable

_TITLES = {
    "effort": "Motor effort",
    "speed": "Motor speed",
    "current": "Motor current",
    "temperature": "ESC temperature",
}
_TIMES, _BLANK = "times the baseline", "no level"
# The smallest y ranges, so that insignificant scatter looks flat.
_MIN_RANGE, _MIN_VIBRATION_RANGE = (-3.0, 3.0), (0.7, 1.6)


def write_trend_page(trends: Sequence[Trend], unreadable: int, path: Path) -> None:
    ordered = sorted(trends, key=lambda trend: WORST_FIRST.index(words.state_of(trend)))
    write_page(
        path,
        "trend.html",
        aircraft=list(map(_aircraft, ordered, _names(ordered))),
        unreadable=unreadable,
        how_to_read=words.HOW_TO_READ,
        no_level=words.NO_LEVEL,
    )


def _names(trends: Sequence[Trend]) -> Iterator[str]:
    """An aircraft known only by its folder shows that name only when there are several."""
    folders = [str(Path(trend.entries[0].file).absolute().parent) for trend in trends]
    identities = [identity for trend in trends for identity in trend.identities]
    apart = unique_names(folders, lambda part: public_name(part, *identities))
    for trend, folder in zip(trends, folders, strict=True):
        if trend.named_by == "folder":
            yield apart[folder] if len(trends) > 1 else ""
        else:
            hide = public if trend.named_by == "identity" else public_name
            name = hide(trend.aircraft, *trend.identities)
            # The end of a serial number tells a fleet apart, and gives none away.
            yield f"Aircraft …{printable(trend.aircraft[-4:])}" if HIDDEN in name else name


def _aircraft(trend: Trend, name: str) -> dict[str, Any]:
    files = flight_names(
        [(entry.file, entry.flight) for entry in trend.entries],
        lambda part: public_name(part, *trend.identities),
    )
    starts = [words.start_in_words(entry) for entry in trend.entries]
    marks = {index: public(text, *trend.identities) for index, text in sorted(trend.marks.items())}
    groups = groupby(words.columns(trend), key=lambda column: column.group)
    return {
        "name": name,
        "state": words.state_of(trend),
        "headline": words.headline(trend),
        "remarks": [
            (label, public(text, *trend.identities) if label == "note" else text)
            for label, text in words.remarks(trend)
        ],
        "groups": [(group, list(columns)) for group, columns in groups],
        "flights": list(zip(files, starts, (e.verdict for e in trend.entries), strict=True)),
        "marks": marks,
        "plots": Plots(
            list(_charts(trend)),
            (0.25, len(files) + 0.75),
            [Marker(index + 0.5, text) for index, text in marks.items()],
            points=[
                " · ".join(filter(None, (f"{number}. {file}", start)))
                for number, (file, start) in enumerate(zip(files, starts, strict=True), 1)
            ],
        ),
    }


def _charts(trend: Trend) -> Iterator[Chart]:
    ends = np.array([0.25, len(trend.entries) + 0.75])

    def lane(values: Floats, baseline: float, label: str = "", stressed: bool = False) -> Lane:
        numbers = np.arange(1.0, len(values) + 1)
        lines = [level("baseline", baseline, ends, "dashed"), Curve("", numbers, values, "joined")]
        return Lane(lines, label, stressed)

    def flagged(quantity: str) -> set[int]:
        return {m for flag in trend.flags if flag.quantity == quantity for m in flag.motors}

    if np.isfinite(trend.changes.vibration).any():
        lanes = [lane(trend.changes.vibration, 1.0)]
        yield Chart("Vibration", _TIMES, lanes, "", _MIN_VIBRATION_RANGE, blank=_BLANK)
    if lanes := [
        lane(series, 1.0, words.motor_in_words(trend, rotor), rotor in flagged("imbalance"))
        for rotor, series in enumerate(trend.changes.imbalance.T)
    ]:
        yield Chart("Imbalance", _TIMES, lanes, "", _MIN_VIBRATION_RANGE, blank=_BLANK)
    for quantity, changes in trend.changes.motors.items():
        lanes = [
            lane(series, 0.0, words.motor_in_words(trend, motor), motor in flagged(quantity))
            for motor, series in enumerate(changes.apart.T if changes.apart.shape[1] > 1 else ())
        ]
        lanes.append(lane(changes.together, 0.0, "all together"))
        unit, caption = words.unit_of(quantity), "The change from the baseline."
        caption += " A motor's is how far it has moved from the others." * (len(lanes) > 1)
        yield Chart(_TITLES[quantity], unit, lanes, caption, _MIN_RANGE, blank=_BLANK)
