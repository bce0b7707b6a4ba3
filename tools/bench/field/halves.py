"""How far the false alarms and planted faults owe their figures to hindsight.

The thresholds are chosen again on half of the real aircraft, and scored on the rest. The terms of
the variance are not: they were chosen with every aircraft in view.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

from rotorwatch.detectors.anomaly.rotor import model
from tools.bench import Figures
from tools.bench.field.labels import SIMULATED, Stretch
from tools.bench.field.running import logs_by_aircraft, score_aircraft
from tools.bench.field.scoring import PLANTED, Score

_FACTORS = (0.7, 0.8, 0.9, 1.0, 1.15, 1.35)  # times the thresholds that ship
_MARGIN_STEPS = 1  # above the lowest that is quiet


def _scores(factor: float, logs: Sequence[Sequence[Stretch]]) -> list[Score]:
    steady = tuple(factor * each for each in model.STEADY_THRESHOLDS)
    with patch.multiple(model, THRESHOLD=factor * model.THRESHOLD, STEADY_THRESHOLDS=steady):
        return score_aircraft(logs)


def _rights(scores: Sequence[Score], figure: str, profiled: bool | None = None) -> list[bool]:
    own = (score for score in scores if profiled in (None, score.profiled))
    return [case.right for score in own for case in score.cases if case.figure == figure]


def run() -> list[Figures]:
    flown = [
        logs
        for _, logs in sorted(logs_by_aircraft().items())
        if not logs[0][0].file.startswith(SIMULATED)
        and any(stretch.label == "healthy" for log in logs for stretch in log)
    ]
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        scored = [list(pool.map(_scores, [factor] * len(flown), flown)) for factor in _FACTORS]
    rows = []
    for half in (0, 1):
        taught, held_out = (
            [[score for aircraft in each[first::2] for score in aircraft] for each in scored]
            for first in (half, 1 - half)
        )
        quiet = [_rights(scores, "quiet when healthy").count(False) <= 1 for scores in taught]
        chosen = min([*quiet, True].index(True) + _MARGIN_STEPS, len(_FACTORS) - 1)
        for profiled in (False, True):
            healthy = _rights(held_out[chosen], "quiet when healthy", profiled)
            planted = _rights(held_out[chosen], PLANTED, profiled)
            rows.append(
                {
                    "half": half + 1,
                    "factor": _FACTORS[chosen],
                    "profile": profiled,
                    "healthy_alarms": f"{healthy.count(False)} of {len(healthy)}",
                    "planted_named": f"{sum(planted)} of {len(planted)}",
                }
            )
    return rows
