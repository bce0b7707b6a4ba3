"""The interface between a method and the shared trainer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from rotorwatch.detectors.model import OnnxModel, Shape
from rotorwatch.learn.real_flights import RealFlights
from rotorwatch.learn.recipe import Recipe

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class ExportGraph:
    """A network as it is exported. Its `forward` takes `inputs` and returns `outputs`, in order."""

    module: nn.Module
    inputs: Mapping[str, Shape]
    outputs: Mapping[str, Shape]
    example: Callable[[int], Arrays]  # realistic inputs for a batch of this size
    # From the outputs, how far the samples or members differ. Near zero fails the export.
    spread: Callable[[Arrays], float]


class Task(Protocol):
    network: nn.Module  # all that learns; its `state_dict` is what a checkpoint keeps
    settings: dict[str, Any]  # for the card: how its detector must feed the model
    validity: dict[str, str]  # for the card: where it may be trusted, in words

    def batches(self, round_number: int, rng: np.random.Generator) -> Iterator[Arrays]:
        """An endless stream that depends on the recipe and these arguments alone."""

    def loss(self, batch: Mapping[str, Tensor]) -> Tensor: ...

    def graph(self) -> ExportGraph: ...

    def figures(self, model: OnnxModel) -> dict[str, Any]:
        """For the card: the exported model's scores on flights that training never saw."""


TaskMaker = Callable[[Recipe], Task]


def task_for(recipe: Recipe) -> Task:
    """Each method has a module `learn.<method>.task` with `make_task(recipe)`."""
    task: Task = import_module(f"rotorwatch.learn.{recipe.method}.task").make_task(recipe)
    return task


def task_on_real_flights(recipe: Recipe, given: RealFlights) -> tuple[Recipe, TaskMaker]:
    """That module also has `with_real_flights(recipe, given)`, whose recipe has their digest."""
    module = import_module(f"rotorwatch.learn.{recipe.method}.task")
    found: tuple[Recipe, TaskMaker] = module.with_real_flights(recipe, given)
    return found
