"""The cascade's own findings on real aircraft that it was not trained on, and on `sitl`."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.detectors import anomaly, cascade
from rotorwatch.finding import Finding
from rotorwatch.learn.cascade.whole_flights import Checker, findings_of
from rotorwatch.monitor.verdict import Result
from tools.bench import Figures
from tools.bench.field import timing
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import calibration_files
from tools.bench.field.pairs import healthy_pairs, unseen_aircraft, with_weak_motor
from tools.bench.field.planting import GAIN, SMALL_GAIN, plant
from tools.symmetry import SYMMETRIES, Symmetry

PAIRS, ALONE = "another flight's profile", "no profile"
_LIFT_OFF_S = 2.0


def _outcome(findings: Sequence[Finding], motor: str | None, onset_s: float) -> str:
    if any(f.time_s < onset_s or f.suspect.actuator not in (motor, None) for f in findings):
        return "wrong"
    return "named" if any(f.suspect.actuator for f in findings) else "quiet"


def _cases(checker: Checker) -> Iterator[tuple[str, float, Result, str | None, float, float]]:
    """How it was judged, the gain of the planted command, and the truth from a moment on."""
    for turn, (taught, flight, start_s) in enumerate(healthy_pairs(cascade.NAME)):
        profile = checker.calibrate(taught)
        yield PAIRS, 1.0, checker.check(flight, profile), None, math.inf, start_s
        for gain in (GAIN, SMALL_GAIN):
            weak, motor, onset_s = with_weak_motor(flight, start_s, turn, gain)
            yield PAIRS, gain, checker.check(weak, profile), motor, onset_s, start_s
    for stretches in (log for logs in unseen_aircraft(cascade.NAME) for log in logs):
        for gain in (GAIN, SMALL_GAIN):
            if planted := plant(stretches, gain):
                result = checker.check(planted.flights[0], None)
                yield ALONE, gain, result, planted.motor, planted.onset_s, -math.inf


def planted(checker: Checker) -> list[Figures]:
    """A gain of 1 is the healthy flight."""
    rows: dict[tuple[str, float], Figures] = {}
    for how, gain, result, motor, onset_s, start_s in _cases(checker):
        result = replace(
            result, findings=[f for f in result.findings if f.time_s >= start_s - _LIFT_OFF_S]
        )
        row = rows.setdefault((how, gain), {"judged with": how, "gain": gain})
        counts = {"flights": True}
        for who, findings in (
            (cascade.NAME, findings_of(result)),
            (anomaly.NAME, findings_of(result, anomaly.NAME)),
            ("either", result.findings),
        ):
            outcome = _outcome(findings, motor, onset_s)
            counts |= {f"{who}: {each}": outcome == each for each in ("named", "wrong")}
        row |= {name: row.get(name, 0) + count for name, count in counts.items()}
    return list(rows.values())


def motor_cuts(checker: Checker, symmetries: Sequence[Symmetry] = SYMMETRIES) -> Figures:
    """`buaa`, mirrored and rotated onto every motor."""
    delays_s: dict[str, list[float]] = {"with a profile": [], ALONE: []}
    for stretch, motor, flight, profile in timing.cut_flights(symmetries, checker.calibrate):
        for how, each in zip(delays_s, (profile, None), strict=True):
            found = findings_of(checker.check(flight, each))
            is_named = _outcome(found, motor, stretch.start_s) == "named"
            delays_s[how].append(found[0].time_s - stretch.start_s if is_named else math.inf)
    return {
        how: {
            "cuts": len(each),
            "named within 1 s": sum(delay_s <= 1 for delay_s in each),
            "median_s": round(sorted(each)[len(each) // 2], 2),
        }
        for how, each in delays_s.items()
    }


def sitl(checker: Checker) -> list[Figures]:
    rows = []
    for stretch in timing.damaged("sitl/"):
        profile = checker.calibrate(*flights_of(calibration_files()[stretch.aircraft]))
        found = findings_of(checker.check(timing.flight_of(stretch), profile))
        lost = int(re.findall(r"loses(\d+)", stretch.file)[0]) / 100
        row: Figures = {"log": stretch.file, "lost": lost, "error": math.inf, "sd": 0.0}
        if _outcome(found, min(stretch.motors or ()), stretch.start_s) == "named":
            last = found[-1].suspect
            error = math.inf if last.severity is None else round(last.severity - lost, 3)
            row |= {"kind": last.kind, "error": error, "sd": last.severity_sd or 0.0}
        rows.append(row)
    return rows
