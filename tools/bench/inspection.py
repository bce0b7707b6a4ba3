"""What a first `check` tells of each real flight, and whether `calibrate` bears out its advice."""

from functools import partial

from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import judge_file
from rotorwatch.monitor.verdict import Result
from rotorwatch.profile import ProfileShelf
from rotorwatch.statement import Code
from tools.bench import Figures, count_of
from tools.bench.field.cache import flights_of
from tools.bench.processes import spread
from tools.data import real_data

MIN_ROWS = 3
_LOGS = (
    "field/*/*",
    "ardupilot/*.[bBl]*",
    "px4/*.ulg",
    "betaflight/*.[bB]*",
    "udesa/*.csv",
    "tii/h*.csv",
)


def figures_in(result: Result) -> int:
    return sum(bool(row.numbers) for row in result.inspection.rows)


def tells_enough(result: Result) -> bool:
    settings = [
        each.remedy for each in result.inspection.unchecked if each.why.startswith("the log")
    ]
    return figures_in(result) >= MIN_ROWS or any(settings)


def _calibrates(flight: Flight) -> bool:
    try:
        calibrate([flight])
    except (CannotCalibrate, NotHealthy):
        return False
    return True


def _inspected(name: str) -> list[Figures]:
    """Each flight of that log. Only one that lacks nothing but a profile is advised on."""
    rows = []
    for flight, result in judge_file(name, flights_of(name), ProfileShelf(None)):
        if not result.left_the_ground:
            continue
        row: Figures = {}
        if name.startswith("field/"):
            row |= {"figures": figures_in(result) >= MIN_ROWS, "enough": tells_enough(result)}
        if result.conclusion.code is Code.NO_PROFILE:
            is_sent = any("rotorwatch calibrate" in step for step in result.inspection.advice)
            row["learnt if sent" if is_sent else "learnt if not sent"] = _calibrates(flight)
        rows.append(row)
    return rows


def run() -> Figures:
    root = real_data("")
    names = [str(path.relative_to(root)) for pattern in _LOGS for path in root.glob(pattern)]
    rows = [row for log in spread([partial(_inspected, name) for name in names]) for row in log]
    keys = ("figures", "enough", "learnt if sent", "learnt if not sent")
    return {key: count_of(row[key] for row in rows if key in row) for key in keys}
