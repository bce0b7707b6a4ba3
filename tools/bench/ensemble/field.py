"""Small faults planted in real flights of aircraft that the ensemble was not trained on."""

from rotorwatch.detectors import cascade, ensemble
from rotorwatch.monitor.methods import METHODS
from tools.bench import Figures, count_of
from tools.bench.ensemble.trials import Trial, by_one_member, profile_of, score_case
from tools.bench.field import counts_of
from tools.bench.field.pairs import healthy_pairs, with_weak_motor
from tools.bench.field.running import real_aircraft, score_aircraft

HEALTHY = "healthy"
GAINS = {"a twentieth more command": 1.05, "a tenth more command": 1.1}
LEFT_OUT = ("nothing", ensemble.NAME, cascade.NAME)
_MEMBERS = 4


def _trials() -> dict[str, list[Trial]]:
    cases: dict[str, list[Trial]] = {name: [] for name in (HEALTHY, *GAINS)}
    for turn, (taught, flight, start_s) in enumerate(healthy_pairs(ensemble.NAME)):
        profile = profile_of([taught])
        cases[HEALTHY].append(Trial(flight, profile, after_s=start_s))
        for case, gain in GAINS.items():
            weak, motor, onset_s = with_weak_motor(flight, start_s, turn, gain)
            cases[case].append(Trial(weak, profile, (motor,), onset_s))
    return cases


def planted() -> Figures:
    """And what the vote buys over the first few of its members, each held to the same bar."""
    cases = _trials()
    alone = [by_one_member(member, cases[[*GAINS][-1]]) for member in range(_MEMBERS)]
    return {
        "cases": {case: score_case(trials) for case, trials in cases.items()},
        "members": {o: count_of(x == o for own in alone for x in own) for o in ("named", "wrong")},
    }


def without(left_out: str) -> Figures:
    """The field benchmark's real flights with a profile, where the networks have a say."""
    methods = [method.NAME for method in METHODS if left_out != method.NAME]
    scores = (score_aircraft(logs, methods, profiled_only=True) for logs in real_aircraft())
    return counts_of([score for aircraft in scores for score in aircraft])["real, with a profile"]
