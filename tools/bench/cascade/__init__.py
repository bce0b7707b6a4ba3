"""The shipped cascade: on real flights, on `sitl`, and in simulation."""

from functools import partial

import numpy as np

from rotorwatch.detectors.cascade import NAME
from rotorwatch.detectors.model import find_model
from rotorwatch.learn.cascade.evaluation import evaluate
from rotorwatch.learn.cascade.whole_flights import Checker
from tools.bench import Figures
from tools.bench.cascade import field
from tools.bench.cascade.elsewhere import on_rotorpy
from tools.bench.cascade.neighbours import neighbours
from tools.bench.cascade.speed import speed
from tools.bench.processes import spread

SEED = 7
FLIGHTS = 240


def _simulated() -> Figures:
    figures = evaluate(find_model(NAME), FLIGHTS, SEED)
    return {key: figures[key] for key in ("whole_flights", "by_wind")}


def _neighbours() -> Figures:
    return neighbours(find_model(NAME), np.random.default_rng(SEED))


def run() -> Figures:
    checker = Checker()
    figures = spread(
        {
            "simulated": _simulated,
            "planted": partial(field.planted, checker),
            "neighbours": _neighbours,
            "rotorpy": partial(on_rotorpy, checker, SEED),
            "buaa": partial(field.motor_cuts, checker),
            "sitl": partial(field.sitl, checker),
        }
    )
    minutes = find_model(NAME).card.training["cpu_minutes"]
    return figures | {"ms_a_second": speed(checker), "training_minutes": minutes}
