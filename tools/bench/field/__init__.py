"""`check` on other people's labelled logs, with a profile and without.

`python -m tools.bench.field` records the figures, which the tests then hold.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from tools.bench import Figures, goal
from tools.bench.field import halves, timing
from tools.bench.field.labels import SIMULATED
from tools.bench.field.running import score_all
from tools.bench.field.scoring import PLANTED, PLANTED_SMALL, Score

RECORDED = Path(__file__).with_name("recorded.json")

_MUSTS = ("read", "quiet when ground", "crash found", "no wrong motor")
_NORMAL_S = "normal_s"
_ROUNDING_SHARE = 0.002  # another processor's rounding may move a state's edge by a tick

# By group of logs, then by figure: how much came out right, and of how much.
Counts = dict[str, dict[str, tuple[int, int]]]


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
            figure: (sum(rights := [c.right for c in cases if c.figure == figure]), len(rights))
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


def goals_of(counts: Counts) -> list[Figures]:
    goals = [
        goal(f"must: {figure} ({group})", total, right, right == total)
        for group, figures in counts.items()
        for figure, (right, total) in figures.items()
        if figure in _MUSTS
    ]
    worse = worse_than(recorded_counts(), counts)
    return [*goals, goal("must: no figure is worse than recorded", [], worse, not worse)]


def _decision_goals(scores: Sequence[Score], counts: Counts) -> Iterator[Figures]:
    for how, allowed in (("no profile", 1), ("with a profile", 0)):
        groups = [figures for name, figures in counts.items() if name.endswith(how)]

        def both(figure: str, groups: Sequence[dict[str, tuple[int, int]]] = groups) -> list[int]:
            return [sum(each) for each in zip(*(group[figure] for group in groups), strict=True)]

        quiet, stretches = both("quiet when healthy")
        alarms = stretches - quiet
        yield goal(f"must: healthy alarms ({how})", f"<= {allowed}", alarms, alarms <= allowed)
        for need, figure, least in (
            ("must", PLANTED, 0.85),
            ("aim", PLANTED, 0.95),
            ("aim", PLANTED_SMALL, 0.95),
        ):
            named, planted = both(figure)
            yield goal(
                f"{need}: {figure} ({how})",
                f">= {least}",
                f"{named} of {planted}",
                named >= least * planted,
            )
    judged = [score for score in scores if score.profiled]
    share = sum(score.normal_s for score in judged) / sum(score.healthy_s for score in judged)
    yield goal("must: healthy time that is normal, with a profile", ">= 0.9", share, share >= 0.9)


def run() -> Figures:
    scores = score_all()
    counts = counts_of(scores)
    timed = timing.run()
    figures = sorted({figure for each in counts.values() for figure in each})
    return {
        "wrong": [
            {"profile": score.profiled, "figure": case.figure, "case": case.what}
            for score in scores
            for case in score.cases
            if not case.right
        ],
        "figures": [
            {"figure": figure}
            | {name: "{} of {}".format(*of[figure]) for name, of in counts.items() if figure in of}
            for figure in figures
        ],
        "median delay to the right motor, s": {
            name: median(delays_s)
            for name, group in _groups(scores)
            if (delays_s := [delay_s for score in group for delay_s in score.delays_s])
        },
        "timed": timed,
        "threshold chosen on half of the aircraft, scored on the rest": halves.run(),
        "goals": [*goals_of(counts), *_decision_goals(scores, counts), *timing.goals(timed)],
    }
