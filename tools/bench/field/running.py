"""Checks every labelled log with no profile, and with its aircraft's where there is one."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import numbered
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


def score_all(jobs: int | None = None) -> list[Score]:
    aircraft = logs_by_aircraft()
    if (jobs := jobs or os.cpu_count()) == 1:
        return [score for logs in aircraft.values() for score in score_aircraft(logs)]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        return [score for each in pool.map(score_aircraft, aircraft.values()) for score in each]


def score_aircraft(logs: Sequence[Sequence[Stretch]]) -> list[Score]:
    scores = [_score(stretches, None, profiled=False) for stretches in logs]
    if healthy := calibration_files().get(logs[0][0].aircraft):
        try:
            profile, refusal = calibrate(flights_of(healthy)).profile, ""
        except RotorwatchError as error:
            profile, refusal = None, str(error)[:160]
        case = Case("calibrated", f"{healthy}: {refusal}", profile is not None)
        scores.append(Score(healthy, True, [case]))
        scores += [_score(each, profile, profiled=True) for each in logs if each[0].file != healthy]
    return scores


def _score(stretches: Sequence[Stretch], profile: Profile | None, *, profiled: bool) -> Score:
    score = Score(stretches[0].file, profiled)

    def checked(flights: Sequence[Flight]) -> list[Result]:
        judged = [(flight, judge(flight, profile)) for flight in flights]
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
