"""`rotorwatch train`."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console
from rich.progress import Progress, TextColumn

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import CannotCalibrate, RotorwatchError, how_to_install
from rotorwatch.learn.recipe import Recipe, load_recipe
from rotorwatch.logs import ReadOptions, read_log

if TYPE_CHECKING:
    from rotorwatch.learn.task import TaskMaker

_TRAIN_EXTRA = ("torch", "onnx")


@click.command()
@click.argument("recipe_name", metavar="[RECIPE]", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model to write.  [default: RECIPE.onnx]",
)
@click.option(
    "--airframe",
    metavar="NAME",
    help="Train for this airframe alone, or that of the --adapt logs: a name, or your file.",
)
@click.option(
    "--adapt",
    multiple=True,
    metavar="HEALTHY",
    type=click.Path(path_type=Path),
    help="Adapt the model to the aircraft of this healthy log. Repeat it for more logs.",
)
@click.option(
    "--data",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of the real flights that the recipe names. Without it they are left out.",
)
@click.option("--seed", type=int, help="In place of the recipe's seed.")
@click.option("--replace", is_flag=True, help="Replace a model of the same name.")
def command(
    recipe_name: str | None,
    output: Path | None,
    airframe: str | None,
    adapt: Sequence[Path],
    data: Path | None,
    seed: int | None,
    replace: bool,
) -> None:
    """Train a model from its recipe, and write it as ONNX with its card.

    RECIPE is a TOML file or the name of a shipped recipe, such as cascade (the default),
    cascade-adapt, cascade-tiny, ensemble, or ensemble-adapt (the default with --adapt). If training
    is interrupted, the same command goes on from its last checkpoint.
    """
    if missing := [name for name in _TRAIN_EXTRA if find_spec(name) is None]:
        raise RotorwatchError(f"training needs {' and '.join(missing)}: {how_to_install('train')}")
    changes: dict[str, Any] = {} if seed is None else {"seed": seed}
    if airframe and not adapt:
        changes["data"] = {"airframe": airframe}
    recipe = load_recipe(recipe_name or ("ensemble-adapt" if adapt else "cascade"), changes)
    if airframe and not adapt and recipe.method == "ensemble":
        raise click.UsageError("one ensemble serves every multirotor, so it takes no --airframe")
    recipe, make_task = (
        _on_real_flights(recipe, adapt, data, airframe) if adapt or data else (recipe, None)
    )
    output = output or Path(f"{recipe.name}.onnx")

    from rotorwatch.learn.task import task_for
    from rotorwatch.learn.train import card_path, checkpoint_path, train

    if checkpoint_path(output).exists():
        click.echo(f"Resuming from {checkpoint_path(output)}.", err=True)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Training", total=recipe.training.steps, note="simulating")

        def on_step(step: int, loss: float) -> None:
            note = f"loss {loss:.3f}" if step < recipe.training.steps else "exporting and scoring"
            progress.update(bar, completed=step, note=note)
            if not progress.console.is_terminal and step % recipe.training.steps_per_round == 0:
                click.echo(f"Step {step} of {recipe.training.steps}: {note}", err=True)

        train(recipe, output, make_task=make_task or task_for, replace=replace, on_step=on_step)
    click.echo(f"Wrote {output} and its card, {card_path(output)}.")
    click.echo(f"To use it, give `--model {output}` to check or companion.")


def _on_real_flights(
    recipe: Recipe, logs: Sequence[Path], data: Path | None, airframe: str | None
) -> tuple[Recipe, "TaskMaker"]:
    options = ReadOptions(airframe=load_airframe(airframe) if airframe else None)
    healthy = [flight for log in logs for flight in read_log(log, options)]

    from rotorwatch.learn.real_flights import RealFlights
    from rotorwatch.learn.task import task_on_real_flights

    try:
        return task_on_real_flights(recipe, RealFlights(data, healthy))
    except CannotCalibrate as why:
        raise RotorwatchError(f"cannot adapt to {', '.join(map(str, logs))}: {why}") from why
