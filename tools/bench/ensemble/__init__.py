"""The ensemble on real flights and on RotorPy, and what the joined verdict gains by it."""

from functools import partial

from rotorwatch.detectors.model import find_model
from tools.bench import Figures
from tools.bench.ensemble import crazyflie, field, simulated
from tools.bench.processes import spread


def run() -> Figures:
    figures = spread(
        {
            "field": field.planted,
            **{aircraft: partial(crazyflie.by_case, aircraft) for aircraft in ("E9", "E8")},
            "left_out": {name: partial(field.without, name) for name in field.LEFT_OUT},
            "rotorpy": simulated.rotorpy,
        }
    )
    minutes = find_model("ensemble").card.training["cpu_minutes"]
    return figures | {"ms_a_second": simulated.cpu_ms_a_moment(), "training_minutes": minutes}
