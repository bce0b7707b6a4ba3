"""The ensemble on real flights and on RotorPy, and what the joined verdict gains by it."""

from rotorwatch.detectors.model import find_model
from tools.bench import Figures, goal
from tools.bench.ensemble import crazyflie, field, simulated
from tools.bench.ensemble.trials import score_case


def run() -> Figures:
    real = {aircraft: crazyflie.by_case(aircraft) for aircraft in ("E8", "E9")}
    real["field"] = [score_case(case, trials) for case, trials in field.trials().items()]
    rows = [row for each in real.values() for row in each]
    large = next(row for row in real["E8"] if row["case"] == crazyflie.LARGE)
    named, cuts = large["ensemble: named"], large["flights"]
    more_wrong = sum(row["with it: wrong"] - row["without it: wrong"] for row in rows)
    more_named = sum(row["with it: named"] - row["without it: named"] for row in rows)
    model, moment_ms = find_model("ensemble"), simulated.cpu_ms_a_moment()
    minutes = model.card.training["cpu_minutes"]
    return {
        **real,
        "members_alone": field.members_alone(),
        "each_network_left_out": field.each_left_out(),
        "rotorpy": simulated.rotorpy(),
        "goals": [
            goal("must: E8 large cuts named", cuts, named, named == cuts),
            goal("must: more wrong alarms with it than without", 0, more_wrong, more_wrong <= 0),
            goal("must: more faults named with it than without", "> 0", more_named, more_named > 0),
            goal("must: a second of flight, ms of one core", "1", moment_ms, moment_ms <= 1),
            goal("must: training, CPU minutes by its card", "30", minutes, minutes < 30),
        ],
    }
