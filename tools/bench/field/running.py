"""Checks every labelled log with no profile, and with its aircraft's where there is one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.checking import numbered
from rotorwatch.monitor.methods import METHODS
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import SIMULATED, Stretch, calibration_files, stretches_by_file
from tools.bench.field.planting import GAIN, SMALL_GAIN, plant
from tools.bench.field.scoring import PLANTED, PLANTED_SMALL, Case, Score
from tools.bench.processes import spread

GAINS = {PLANTED: GAIN, PLANTED_SMALL: SMALL_GAIN}  # by the figure that each is planted for


def logs_by_aircraft() -> dict[str, list[list[Stretch]]]:
    aircraft: dict[str, list[list[Stretch]]] = {}
    for stretches in stretches_by_file().values():
        aircraft.setdefault(stretches[0].aircraft, []).append(stretches)
    return aircraft


def real_aircraft() -> list[list[list[Stretch]]]:
    """Each one's logs, in the order of their names."""
    by_name = sorted(logs_by_aircraft().items())
    return [logs for _, logs in by_name if not logs[0][0].file.startswith(SIMULATED)]


def scoring_jobs() -> list[Callable[[], list[Score]]]:
    return [partial(score_aircraft, logs) for logs in logs_by_aircraft().values()]


def score_all(jobs: int | None = None) -> list[Score]:
    """In this process if `jobs` is 1."""
    done = [job() for job in scoring_jobs()] if jobs == 1 else spread(scoring_jobs())
    return [score for aircraft in done for score in aircraft]


def score_aircraft(
    logs: Sequence[Sequence[Stretch]],
    methods: Collection[str] | None = None,
    profiled_only: bool = False,
    gains: Mapping[str, float] = GAINS,
) -> list[Score]:
    """With these methods alone, if any are named."""
    options = Options([method for method in METHODS if not methods or method.NAME in methods])
    scores = [
        _score(each, None, options, gains, profiled=False) for each in logs if not profiled_only
    ]
    if healthy := calibration_files().get(logs[0][0].aircraft):
        try:
            profile, refusal = calibrate(flights_of(healthy), options).profile, ""
        except RotorwatchError as error:
            profile, refusal = None, str(error)[:160]
        case = Case("calibrated", f"{healthy}: {refusal}", profile is not None)
        scores.append(Score(healthy, True, [case]))
        others = (each for each in logs if each[0].file != healthy)
        scores += [_score(each, profile, options, gains, profiled=True) for each in others]
    return scores


def _score(
    stretches: Sequence[Stretch],
    profile: Profile | None,
    options: Options,
    gains: Mapping[str, float],
    *,
    profiled: bool,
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
    for figure, gain in gains.items():
        if planted := plant(stretches, gain):
            score.add_planted(figure, planted, checked(planted.flights))
    return score
