"""The ensemble as a task for the trainer."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rotorwatch.detectors.ensemble.network import (
    FIRST_MOTOR,
    INPUTS,
    NAME,
    OUTPUTS,
    EnsembleSettings,
)
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.learn.ensemble.evaluation import EnsembleData, score
from rotorwatch.learn.ensemble.examples import EXAMPLES_PER_FLIGHT, NUISANCES, Pool, draw_examples
from rotorwatch.learn.ensemble.flights import ResidualSeries, real_series, simulated_series
from rotorwatch.learn.ensemble.network import Members, Sizes
from rotorwatch.learn.real_flights import RealFlights
from rotorwatch.learn.recipe import Recipe
from rotorwatch.learn.shipped import load_shipped
from rotorwatch.learn.task import Arrays, ExportGraph, TaskMaker

_REAL_SHARE = 0.35
_EVEN_ADAPTATION = 0.05  # at this weight, the user's flights are half of all
_NUISANCE_LOG_WEIGHT = 0.9  # the log of a member's weight on examples at its end of a range
_LOSS_WEIGHT = 3.0
_MAX_FLIGHTS_SCORED = 200


class EnsembleTask:
    def __init__(self, recipe: Recipe, real: list[ResidualSeries], trained_on: str) -> None:
        self._data, sizes = recipe.table("data", EnsembleData), recipe.table("network", Sizes)
        self._flights_a_step = max(1, recipe.training.batch // EXAMPLES_PER_FLIGHT)
        self._real, self._real_share = Pool(real) if real else None, _REAL_SHARE
        if self._data.adapted_to:
            weight = self._data.adaptation_weight
            self._real_share = weight / (weight + _EVEN_ADAPTATION)
        self._members = Members(sizes)
        if sizes.start_from_shipped:
            load_shipped(NAME, self._members)
        self.network: torch.nn.Module = self._members
        # Signs come in opposite pairs, so that the ensemble's mean is unbiased.
        signs = np.random.default_rng(0).choice((-1, 1), (NUISANCES, (sizes.members + 1) // 2))
        self._nuisance_signs = np.stack((signs, -signs), axis=2).reshape(NUISANCES, -1)[
            :, : sizes.members
        ]
        self.settings = EnsembleSettings(members=sizes.members, features=sizes.width).model_dump()
        self.validity = {
            "airframe": "any multirotor, in any motor order",
            "signals": "whatever the thrust model can judge by, with any profile of the aircraft",
            "damage": "one motor that has lost a share of its thrust, for seconds or more",
            "wind": f"up to {max(self._data.winds_ms):g} m/s",
            "real flights in training": trained_on,
        }

    def batches(self, round_number: int, rng: np.random.Generator) -> Iterator[Arrays]:
        data = self._data
        simulated = Pool(simulated_series(data.aircraft_per_round, data.winds_ms, rng))
        while True:
            examples = draw_examples(
                self._flights_a_step, simulated, self._real, self._real_share, data.most_drift, rng
            )
            # The real spread of the nuisances is unknown, so each member is trained on another one.
            weight = np.exp(_NUISANCE_LOG_WEIGHT * examples.nuisances @ self._nuisance_signs).T
            yield {
                "history": examples.history,
                "target": examples.target,
                "loss": examples.loss,
                "weight": (weight / weight.mean(axis=1, keepdims=True)).astype(np.float32),
            }

    def loss(self, batch: Mapping[str, Tensor]) -> Tensor:
        logits, loss = self._members.predict(batch["history"])
        target = batch["target"].expand(len(logits), -1)[..., None]
        cross_entropy = -logits.log_softmax(dim=2).gather(2, target)[..., 0]
        error = loss.gather(2, (target - FIRST_MOTOR).clamp(min=0))[..., 0] - batch["loss"]
        sized = _LOSS_WEIGHT * error.abs() * (batch["target"] >= FIRST_MOTOR)
        return ((cross_entropy + sized) * batch["weight"]).mean()

    def graph(self) -> ExportGraph:
        rng = np.random.default_rng(0)
        simulated = Pool(simulated_series(1, self._data.winds_ms, rng))

        def example(size: int) -> Arrays:
            drawn = draw_examples(size, simulated, None, 0.0, self._data.most_drift, rng)
            return {"history": drawn.history[::EXAMPLES_PER_FLIGHT].copy()}

        def spread(outputs: Arrays) -> float:
            return float(outputs["probabilities"].std(axis=1).mean())

        return ExportGraph(self._members, INPUTS, OUTPUTS, example, spread)

    def figures(self, model: OnnxModel) -> dict[str, Any]:
        return score(model, min(self._data.aircraft_per_round, _MAX_FLIGHTS_SCORED))


def make_task(recipe: Recipe) -> EnsembleTask:
    return EnsembleTask(recipe, [], "none")


def with_real_flights(recipe: Recipe, given: RealFlights) -> tuple[Recipe, TaskMaker]:
    sets = recipe.table("data", EnsembleData).real
    recipe, real, credits = given.load_for(recipe, sets, real_series, lambda each: each.level.mean)
    return recipe, partial(EnsembleTask, real=real, trained_on=credits)
