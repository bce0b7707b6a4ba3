"""The real Crazyflie flights, each also mirrored and rotated onto all four motors."""

from collections.abc import Callable, Sequence
from functools import cache

from rotorwatch.flight import Flight
from rotorwatch.profile import Profile
from tools.bench import Figures
from tools.bench.ensemble.trials import Trial, profile_of, score_case
from tools.crazypad import Recording, recordings
from tools.symmetry import SYMMETRIES, Symmetry

LARGE_CUT_MM = 3.5
LARGE, SMALL = "one cut, 3.5 mm or more", "one cut, under 3.5 mm"
HEALTHY, HEALTHY_BY_ONE = "healthy, left out", "healthy, against one other flight"

_CASES: dict[str, Callable[[Recording], bool]] = {
    LARGE: lambda r: r.damage == "cut" and len(r.motors) == 1 and r.cut_mm >= LARGE_CUT_MM,
    SMALL: lambda r: r.damage == "cut" and len(r.motors) == 1 and r.cut_mm < LARGE_CUT_MM,
    "two motors cut": lambda r: r.damage == "cut" and len(r.motors) > 1,
    "tape": lambda r: r.damage == "tape",
    "added weight (no damage)": lambda r: r.damage == "weight",
}


@cache
def _read(recording: Recording) -> Flight:
    return recording.read()


def healthy_flights(aircraft: str, symmetry: Symmetry = SYMMETRIES[0]) -> list[Flight]:
    return [symmetry.apply(_read(r)) for r in recordings(aircraft) if r.damage == "none"]


@cache
def _profile(aircraft: str, symmetry: Symmetry, chosen: tuple[int, ...]) -> Profile:
    flights = healthy_flights(aircraft, symmetry)
    return profile_of([flights[index] for index in chosen])


@cache
def damaged_trials(aircraft: str, case: str) -> list[Trial]:
    """Against all the healthy flights. Only single cuts are moved onto the other motors."""
    everything = tuple(range(len(healthy_flights(aircraft))))
    return [
        Trial(
            symmetry.apply(_read(recording)),
            _profile(aircraft, symmetry, everything),
            () if recording.damage == "weight" else tuple(map(symmetry.motor, recording.motors)),
        )
        for recording in filter(_CASES[case], recordings(aircraft))
        for symmetry in (SYMMETRIES if case in (LARGE, SMALL) else SYMMETRIES[:1])
    ]


@cache
def left_out_trials(aircraft: str) -> list[Trial]:
    """Each healthy flight against all the others: the first under each symmetry, and so on."""
    count = len(healthy_flights(aircraft))
    return [
        Trial(
            healthy_flights(aircraft, symmetry)[out],
            _profile(aircraft, symmetry, tuple(i for i in range(count) if i != out)),
        )
        for out in range(count)
        for symmetry in SYMMETRIES
    ]


def _against_one(aircraft: str, trials: Sequence[Trial] | None = None) -> list[Trial]:
    """Flights as flown, against each single healthy flight; by default, the other healthy ones."""
    flights = healthy_flights(aircraft)
    return [
        Trial(trial.flight, _profile(aircraft, SYMMETRIES[0], (index,)), trial.damaged)
        for index, own in enumerate(flights)
        for trial in trials or [Trial(f, Profile(aircraft="")) for f in flights if f is not own]
    ]


def by_case(aircraft: str) -> Figures:
    as_flown = damaged_trials(aircraft, LARGE)[:: len(SYMMETRIES)]
    cases = {
        HEALTHY: left_out_trials(aircraft),
        HEALTHY_BY_ONE: _against_one(aircraft),
        f"{LARGE}, against one flight": _against_one(aircraft, as_flown),
        **{case: damaged_trials(aircraft, case) for case in _CASES},
    }
    return {case: score_case(trials) for case, trials in cases.items() if trials}
