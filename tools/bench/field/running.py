"""Checks every labelled log with no profile, and with its aircraft's where there is one."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import numbered
from rotorwatch.monitor.methods import METHODS
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import Stretch, calibration_files, stretches_by_file
from tools.bench.field.planting import GAIN, SMALL_GAIN, plant
from tools.bench.field.scoring import PLANTED, PLANTED_SMALL, Case, Score


def logs_by_aircraft() -> dict[str, list[list[Stretch]]]:
    aircraft: dict[str, list[list[Stretch]]] = {}
    for stretches in stretches_by_file().values():
        aircraft.setdefault(stretches[0].aircraft, []).append(stretches)
    return aircraft


def score_all(
    jobs: int | None = None, methods: Collection[str] | None = None, profiled_only: bool = False
) -> list[Score]:
    """With these methods alone, if any are named."""
    aircraft = logs_by_aircraft().values()
    scored = partial(score_aircraft, methods=methods, profiled_only=profiled_only)
    if (jobs := jobs or os.cpu_count()) == 1:
        return [score for logs in aircraft for score in scored(logs)]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        return [score for each in pool.map(scored, aircraft) for score in each]


def score_aircraft(
    logs: Sequence[Sequence[Stretch]],
    methods: Collection[str] | None = None,
    profiled_only: bool = False,
) -> list[Score]:
    options = Options([method for method in METHODS if not methods or method.NAME in methods])
    scores = [_score(each, None, options, profiled=False) for each in logs if not profiled_only]
    if healthy := calibration_files().get(logs[0][0].aircraft):
        try:
            profile, refusal = calibrate(flights_of(healthy), options).profile, ""
        except RotorwatchError as error:
            profile, refusal = None, str(error)[:160]
        case = Case("calibrated", f"{healthy}: {refusal}", profile is not None)
        scores.append(Score(healthy, True, [case]))
        others = (each for each in logs if each[0].file != healthy)
        scores += [_score(each, profile, options, profiled=True) for each in others]
    return scores


def _score(
    stretches: Sequence[Stretch], profile: Profile | None, options: Options, *, profiled: bool
) -> Score:
    score = Score(stretches[0].file, profiled)

    def checked(flights: Sequence[Flight]) -> list[Result]:
        judged = [(flight, judge(flight, profile, options)) for flight in flights]
        return [result for _, result in numbered(score.file, judged)]

    try:
        flights = flights_of(score.file)
    except FileError:
        score.add_log(stretches, [])
        return score
    score.add_log(stretches, checked(flights))
    for figure, gain in ((PLANTED, GAIN), (PLANTED_SMALL, SMALL_GAIN)):
        if planted := plant(stretches, gain):
            score.add_planted(figure, planted, checked(planted.flights))
    return score
