"""`check` on other people's labelled logs, with a profile and without.

`python -m tools.bench.field` records the figures, which the tests then hold.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.bench import Count, Figures, count_of
from tools.bench.field import halves, timing
from tools.bench.field.labels import SIMULATED
from tools.bench.field.running import scoring_jobs
from tools.bench.field.scoring import Score
from tools.bench.processes import spread

RECORDED = Path(__file__).with_name("recorded.json")

_CUT_PROPELLERS = "uavfd/"  # the only ones whose motor is labelled
_WITH_A_CUT = (_CUT_PROPELLERS, "field/agh_octo/", "ardupilot/octo_4_3")
_NORMAL_S = "normal_s"
_ROUNDING_SHARE = 0.002  # another processor's rounding may move a state's edge by a tick

# By group of logs, then by figure: how much came out right, and of how much.
Counts = dict[str, dict[str, Count]]


def _groups(scores: Sequence[Score]) -> Iterator[tuple[str, list[Score]]]:
    for simulated, origin in ((False, "real"), (True, "simulated")):
        for profiled, how in ((False, "no profile"), (True, "with a profile")):
            alike = [s for s in scores if s.file.startswith(SIMULATED) == simulated]
            yield f"{origin}, {how}", [score for score in alike if score.profiled == profiled]


def counts_of(scores: Sequence[Score]) -> Counts:
    counts: Counts = {}
    for name, group in _groups(scores):
        cases = [case for score in group for case in score.cases]
        counts[name] = {
            figure: count_of(case.right for case in cases if case.figure == figure)
            for figure in sorted({case.figure for case in cases})
        }
        normal_s, healthy_s = sum(s.normal_s for s in group), sum(s.healthy_s for s in group)
        counts[name][_NORMAL_S] = (round(normal_s), round(healthy_s))
    return counts


def worse_than(recorded: Counts, counts: Counts) -> list[str]:
    """The figures with fewer right, or more wrong, than were recorded."""
    worse = []
    for group, figures in recorded.items():
        for figure, (was, of) in figures.items():
            right, total = counts.get(group, {}).get(figure, (0, 0))
            slack = _ROUNDING_SHARE * of if figure == _NORMAL_S else 0
            if right < was - slack or total - right > of - was + slack:
                worse.append(f"{group}, {figure}: {right} of {total}, and was {was} of {of}")
    return worse


def recorded_counts() -> Counts:
    counts: Counts = json.loads(RECORDED.read_text(encoding="utf-8"))
    return counts


def _count_in(scores: Sequence[Score], files: str | tuple[str, ...], figure: str) -> Count:
    own = (score for score in scores if score.file.startswith(files))
    return count_of(case.right for score in own for case in score.cases if case.figure == figure)


def run() -> Figures:
    done = spread({"timed": timing.jobs(), "scores": scoring_jobs()})
    scores = [score for aircraft in done["scores"] for score in aircraft]
    counts = counts_of(scores)
    return {
        "groups": {
            name: {
                **counts[name],
                "false alarms": sum(score.false_alarms for score in group),
                "propellers found": _count_in(group, _WITH_A_CUT, "damaged found"),
                "propellers named": _count_in(group, _CUT_PROPELLERS, "right motor"),
            }
            for name, group in _groups(scores)
        },
        "worse than recorded": worse_than(recorded_counts(), counts),
        "timed": timing.summaries(done["timed"]),
        "halves": halves.run(scores),
        "wrong": [
            f"{case.figure}, {'with a' if score.profiled else 'no'} profile: {case.what}"
            for score in scores
            for case in score.cases
            if not case.right
        ],
    }
