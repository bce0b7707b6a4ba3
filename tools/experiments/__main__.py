"""`python -m tools.experiments [NAME]...` trains and scores recipes, and updates results.json."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import torch

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.cascade.windows import WindowNetwork
from rotorwatch.files import atomic_path
from rotorwatch.learn.card import as_markdown
from rotorwatch.learn.cascade import scores
from rotorwatch.learn.cascade.paper import flights
from rotorwatch.learn.cascade.scenarios import SCORING, WINDS_MS, draw_multirotors, paper_wind
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.learn.train import train
from tools.experiments import RECIPES, RESULTS
from tools.experiments.rivals import ExperimentTask
from tools.experiments.scoring import score

NAMES = sorted(path.stem for path in RECIPES.glob("*.toml"))
SCORED_FLIGHTS = 48  # formations of 5, at each wind speed


@cache
def _scored_flights(wind_ms: float) -> flights.FormationFlights:
    rng = np.random.default_rng((SCORING, 0, 3, round(wind_ms)))
    craft = draw_multirotors(load_airframe("quad-x"), 5 * SCORED_FLIGHTS, rng)
    return flights.fly(craft, paper_wind(wind_ms, len(craft), rng), 5, rng)


def _run(name: str, seed: int) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        recipe = load_recipe(RECIPES / f"{name}.toml", {"seed": seed})
        network = WindowNetwork(train(recipe, Path(folder, "model.onnx"), make_task=ExperimentTask))
    by_wind = {}
    for wind_ms in WINDS_MS:
        every = score(network, _scored_flights(wind_ms))
        by_wind[f"{wind_ms:g}"] = scores.accuracy(every)
    training = network.model.card.training
    return {"name": name, "seed": seed, "examples": training["examples"], "by_wind": by_wind}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--seed", default=1, help="Repeat with another to see what chance alone does.")
def main(names: tuple[str, ...], seed: int) -> None:
    torch.set_num_threads(1)
    for name in names or NAMES:
        result = _run(name, seed)
        rows = [{"wind_ms": wind, **row} for wind, row in result["by_wind"].items()]
        click.echo(as_markdown({name: rows}) + "\n")
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else []
        results = {(each["name"], each["seed"]): each for each in [*earlier, result]}
        lines = ",\n".join(json.dumps(results[key]) for key in sorted(results))
        with atomic_path(RESULTS, replace=True) as scratch:
            scratch.write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
