"""`rotorwatch evaluate`."""

import json
from pathlib import Path

import click

from rotorwatch.detectors import ensemble
from rotorwatch.detectors.cascade.network import classifier_for
from rotorwatch.detectors.cascade.prediction import NAME
from rotorwatch.detectors.model import find_model, load_model
from rotorwatch.learn.card import as_markdown
from rotorwatch.learn.cascade.evaluation import evaluate
from rotorwatch.learn.ensemble.evaluation import score


@click.command()
@click.argument("path", metavar="[MODEL]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--flights",
    type=click.IntRange(3, 3000),
    default=120,
    show_default=True,
    help="Flights at each wind speed. For an ensemble, flights in all.",
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(path: Path | None, flights: int, seed: int, as_json: bool) -> None:
    """Score a model on simulated flights that training never saw.

    MODEL is an ONNX file from `rotorwatch train`, or a shipped model's name: cascade (the default)
    or ensemble. No seed repeats a training flight. It needs no torch, and the cascade takes about
    two minutes.
    """
    name = str(path or NAME)
    model = find_model(name) if name in (NAME, ensemble.NAME) else load_model(name)
    if model.card.method == ensemble.NAME:
        figures = score(model, flights, seed)
    else:
        classifier_for(model)
        click.echo("Flying at 0, 3, 6 and 9 m/s...", err=True)
        figures = evaluate(model, flights, seed)
    click.echo(json.dumps(figures) if as_json else as_markdown(figures))
