"""How soon real motor cuts, and the autopilot simulator's sudden losses, are named."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from rotorwatch.finding import State
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile
from tools.bench import Figures, count_of
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import Stretch, calibration_files, stretches_by_file
from tools.symmetry import SYMMETRIES, Symmetry

CUTS, CUTS_ALONE, LOSSES = "buaa, with a profile", "buaa, no profile", "sitl, with a profile"
_IN_TIME_S = 0.5


def damaged(folder: str) -> Iterator[Stretch]:
    for file, stretches in stretches_by_file().items():
        if file.startswith(folder):
            yield from (s for s in stretches if s.label == "damaged" and s.motors)


def flight_of(stretch: Stretch) -> Flight:
    return max(flights_of(stretch.file), key=lambda f: stretch.overlap_s(f.start_s, f.end_s))


def _row(group: str, stretch: Stretch, motor: str, result: Result) -> Figures:
    """A delay is infinite unless that motor, and no other, stands accused in the end."""
    named_s = [f.time_s for f in result.findings if f.suspect.actuator == motor]
    right = named_s and [suspect.actuator for suspect in result.suspects] == [motor]
    failure_s = [f.time_s for f in result.findings if f.state is State.FAILURE]
    return {
        "group": group,
        "log": stretch.file,
        "delay_s": round(named_s[0] - stretch.start_s, 3) if right else math.inf,
        "failure_after_s": failure_s[0] - named_s[0] if right and failure_s else math.inf,
    }


def cut_flights(
    symmetries: Sequence[Symmetry], learn: Callable[..., Profile]
) -> Iterator[tuple[Stretch, str, Flight, Profile]]:
    """Each cut in each symmetry, with its motor and the profile that `learn` makes of a flight."""
    stretches = [s for s in damaged("buaa/") if flight_of(s).has("motor1")]
    for each in symmetries:
        profiles = {}
        for stretch in stretches:
            flight = flight_of(stretch)
            assert flight.info.airframe is not None and stretch.motors
            symmetry = each.on(flight.info.airframe)
            if (healthy := calibration_files()[stretch.aircraft]) not in profiles:
                profiles[healthy] = learn(*map(symmetry.apply, flights_of(healthy)))
            yield (
                stretch,
                symmetry.motor(*stretch.motors),
                symmetry.apply(flight),
                profiles[healthy],
            )


def cuts(symmetries: Sequence[Symmetry] = SYMMETRIES) -> list[Figures]:
    return [
        _row(group, stretch, motor, judge(flight, each))
        for stretch, motor, flight, profile in cut_flights(
            symmetries, lambda *f: calibrate(f).profile
        )
        for group, each in ((CUTS, profile), (CUTS_ALONE, None))
    ]


def losses() -> list[Figures]:
    rows = []
    for stretch in (s for s in damaged("sitl/") if "takeoff" not in s.file):
        profile = calibrate(flights_of(calibration_files()[stretch.aircraft])).profile
        result = judge(flight_of(stretch), profile)
        lost = int(re.findall(r"loses(\d+)", stretch.file)[0]) / 100
        severity = result.suspect.severity if result.suspect else None
        error = math.inf if severity is None else abs(severity - lost)
        rows.append(_row(LOSSES, stretch, min(stretch.motors or ()), result) | {"error": error})
    return rows


def jobs() -> list[Callable[[], list[Figures]]]:
    return [*(partial(cuts, [symmetry]) for symmetry in SYMMETRIES), losses]


def summaries(done: Sequence[Sequence[Figures]]) -> Figures:
    """Of what `jobs` gave. The first symmetry is the flights as they were flown."""
    rows = [row for each in done for row in each]
    groups = {name: [r for r in rows if r["group"] == name] for name in (CUTS, CUTS_ALONE, LOSSES)}
    for name in (CUTS, CUTS_ALONE):
        groups[f"{name}, as flown"] = [row for row in done[0] if row["group"] == name]
    return {name: _summary(own) for name, own in groups.items()}


def _summary(rows: Sequence[Figures]) -> Figures:
    delays_s = [row["delay_s"] for row in rows]
    return {
        "in_time": count_of(0 <= delay_s <= _IN_TIME_S for delay_s in delays_s),
        "median_s": median(delays_s),
        "longest_s": max(delays_s),
        "failure_in_time": count_of(row["failure_after_s"] <= _IN_TIME_S for row in rows),
        "sized": count_of(row["error"] <= 0.05 for row in rows if "error" in row),
    }
