"""From a recipe to a checked ONNX model and its card."""

from pathlib import Path
from typing import Any

import torch

from rotorwatch.detectors.model import Card, OnnxModel, digest_of, load_model
from rotorwatch.errors import FileError
from rotorwatch.files import atomic_path
from rotorwatch.learn.card import card_as_markdown
from rotorwatch.learn.export import export_graph, with_card
from rotorwatch.learn.loop import OnStep, fit
from rotorwatch.learn.recipe import Recipe
from rotorwatch.learn.task import Task, TaskMaker, task_for


def card_path(output: Path) -> Path:
    return output.with_suffix(".card.md")


def checkpoint_path(output: Path) -> Path:
    return output.with_suffix(".checkpoint")


def train(
    recipe: Recipe,
    output: Path,
    *,
    make_task: TaskMaker = task_for,
    replace: bool = False,
    on_step: OnStep = lambda step, loss: None,
) -> OnnxModel:
    """Train, or go on from the checkpoint beside `output`, which is removed at the end."""
    _check_output(output, replace)
    torch.manual_seed(recipe.seed)
    task = make_task(recipe)
    training = fit(task, recipe, checkpoint_path(output), on_step)
    model = publish(task, recipe, training, output)
    checkpoint_path(output).unlink()
    return model


def publish(task: Task, recipe: Recipe, training: dict[str, Any], output: Path) -> OnnxModel:
    """Export a trained network, score the export, and write it with its card."""
    graph = task.graph()
    content, checks = export_graph(graph)
    card = Card(
        method=recipe.method,
        graph_bytes=len(content),
        digest=digest_of(content),
        recipe=recipe.model_dump(mode="json"),
        inputs=dict(graph.inputs),
        outputs=dict(graph.outputs),
        settings=task.settings,
        validity=task.validity,
        training={**training, **checks},
    )
    card.figures = task.figures(OnnxModel(output, with_card(content, card)))
    with atomic_path(output, replace=True) as scratch:
        scratch.write_bytes(with_card(content, card))
    with atomic_path(card_path(output), replace=True) as scratch:
        scratch.write_text(card_as_markdown(card), encoding="utf-8")
    return load_model(output)


def _check_output(output: Path, replace: bool) -> None:
    """Refuse now what would otherwise fail after an hour of training."""
    if output.suffix.lower() != ".onnx":
        raise FileError(output, "must be named *.onnx")
    if not output.parent.is_dir():
        raise FileError(output, "cannot be written: its folder does not exist")
    for path in (output, card_path(output)):
        if path.exists() and not (replace and path.is_file()):
            raise FileError(path, "already exists; choose another name, or give --replace")
