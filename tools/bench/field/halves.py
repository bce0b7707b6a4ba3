"""How far the false alarms and planted faults owe their figures to hindsight.

The thresholds are chosen again on half of the real aircraft, and scored on the rest. The terms of
the variance are not: they were chosen with every aircraft in view.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from unittest.mock import patch

from rotorwatch.detectors.anomaly.rotor import model
from tools.bench import Count, Figures, count_of
from tools.bench.field.labels import Stretch
from tools.bench.field.running import GAINS, real_aircraft, score_aircraft
from tools.bench.field.scoring import PLANTED, Score
from tools.bench.processes import spread

_FACTORS = (0.7, 0.8, 0.9, 1.0, 1.15, 1.35)  # times the thresholds that ship
_QUIET = "quiet when healthy"


def _scores(factor: float, logs: Sequence[Sequence[Stretch]], planted: bool) -> list[Score]:
    steady = tuple(factor * each for each in model.STEADY_THRESHOLDS)
    with patch.multiple(model, THRESHOLD=factor * model.THRESHOLD, STEADY_THRESHOLDS=steady):
        return score_aircraft(logs, gains=GAINS if planted else {})


def _count(scores: Sequence[Score], figure: str) -> Count:
    return count_of(case.right for s in scores for case in s.cases if case.figure == figure)


def run(as_shipped: Sequence[Score]) -> list[Figures]:
    # Both figures come from logs with healthy flight alone.
    flown = [
        healthy
        for logs in real_aircraft()
        if (healthy := [log for log in logs if any(each.label == "healthy" for each in log)])
    ]

    def scored(factor: float, half: int, planted: bool) -> list[Score]:
        if factor == 1:
            files = {log[0].file for logs in flown[half::2] for log in logs}
            return [score for score in as_shipped if score.file in files]
        done = spread([partial(_scores, factor, logs, planted) for logs in flown[half::2]])
        return [score for aircraft in done for score in aircraft]

    def chosen(half: int) -> float:
        for lower, factor in pairwise(_FACTORS):
            quiet, stretches = _count(scored(lower, half, planted=False), _QUIET)
            if stretches - quiet <= 1:
                return factor  # a step above the lowest that is quiet
        return _FACTORS[-1]

    rows = []
    for half in (0, 1):
        held_out = scored(factor := chosen(half), 1 - half, planted=True)
        rows.append({"factor": factor} | {f: _count(held_out, f) for f in (_QUIET, PLANTED)})
    return rows
