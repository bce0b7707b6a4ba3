"""What each part of the method buys, on the real flights."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.ensemble.section import HIGHEST_THRESHOLD
from rotorwatch.detectors.ensemble.windows import COMMANDS, SIGNALS
from rotorwatch.learn.ensemble.task import adapted
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.learn.train import train
from rotorwatch.sim import Mission, Scenario, draw_aircraft, simulate
from tools.bench import Figures
from tools.bench.ensemble.crazyflie import (
    LARGE,
    SMALL,
    Models,
    damaged_trials,
    healthy_flights,
    left_out_trials,
)
from tools.bench.ensemble.trials import ALONE, Trial, profile_of, score_windows
from tools.symmetry import SYMMETRIES

MEMBERS = 10
_THRESHOLDS = (0.1, 0.2, 0.5, 1.0, math.inf)

Cases = dict[str, Sequence[Trial]]


def _cases(models: Models = ()) -> Cases:
    return {
        "large": damaged_trials("E8", LARGE, models),
        "small": damaged_trials("E8", SMALL, models),
        # Adaptation sees the first healthy flight, so no row scores it.
        "healthy": left_out_trials("E8", models)[len(SYMMETRIES) :],
    }


def _in_words(scores: Sequence[Figures]) -> str:
    """Accuracy at coverage, over all the scores together."""
    accepted = sum(each["accepted"] for each in scores)
    right = sum(each["accepted"] * (each["accuracy"] or 0) for each in scores)
    coverage = accepted / sum(each["windows"] for each in scores)
    return f"{right / accepted:.1%} at {coverage:.0%}" if accepted else "none accepted"


def _score(trials: Sequence[Trial], members: int, threshold: float | None) -> str:
    """Over every run of this many members in a row, so that no lucky one is picked."""
    groups = [slice(first, first + members) for first in range(MEMBERS - members + 1)]
    return _in_words([score_windows(trials, group, threshold) for group in groups])


def _row(name: str, cases: Cases, members: int, threshold: float | None) -> Figures:
    return {"E8": name, **{case: _score(each, members, threshold) for case, each in cases.items()}}


def _without_own_mean() -> Cases:
    """The mean healthy features of simulated aircraft stand in for the Crazyflie's own."""
    craft = draw_aircraft(load_airframe("quad-x-clockwise"), 40, seed=5)
    run = simulate(Scenario(craft, 15.0, 5, Mission("hover")), 10, SIGNALS[COMMANDS])
    profile = profile_of([run.flight(index) for index in range(len(run))], ALONE)
    return {case: [replace(t, profile=profile) for t in each] for case, each in _cases().items()}


def what_each_buys() -> list[Figures]:
    cases, foreign = _cases(), _without_own_mean()
    rows = [
        _row("one network, no threshold", cases, 1, math.inf),
        _row("one network", cases, 1, None),
        _row("ten, no threshold", cases, MEMBERS, math.inf),
        _row("ten (as shipped)", cases, MEMBERS, None),
        _row("ten, simulated healthy mean, no threshold", foreign, MEMBERS, math.inf),
        _row("ten, simulated healthy mean", foreign, MEMBERS, HIGHEST_THRESHOLD),
    ]
    recipe, make_task = adapted(load_recipe("ensemble-adapt"), healthy_flights("E8")[:1])
    with tempfile.TemporaryDirectory() as folder:
        model = train(recipe, Path(folder) / "adapted.onnx", make_task=make_task)
        own = _cases((model.path,))
        rows.append(_row("ten, adapted, no threshold", own, MEMBERS, math.inf))
        rows.append(_row("ten, adapted", own, MEMBERS, None))
    return rows


def accuracy_against_coverage() -> list[Figures]:
    """On every single cut and every healthy flight of both aircraft, by entropy threshold."""
    trials = [
        trial
        for aircraft in ("E8", "E9")
        for each in (
            left_out_trials(aircraft),
            damaged_trials(aircraft, LARGE),
            damaged_trials(aircraft, SMALL),
        )
        for trial in each[:: len(SYMMETRIES)]
    ]
    return [
        {"members": members, **{f"under {t:g}": _score(trials, members, t) for t in _THRESHOLDS}}
        for members in range(1, MEMBERS + 1)
    ]
