"""The cascade as a task for the trainer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.cascade.network import INPUTS, OUTPUTS
from rotorwatch.detectors.cascade.prediction import NAME
from rotorwatch.detectors.cascade.residuals import FIRST_MOTOR
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.errors import RotorwatchError
from rotorwatch.learn.cascade import flights
from rotorwatch.learn.cascade.design import CascadeData, Design
from rotorwatch.learn.cascade.evaluation import summary
from rotorwatch.learn.cascade.examples import Examples, draw_examples
from rotorwatch.learn.cascade.flights import LabelledRecord
from rotorwatch.learn.cascade.network import Cascade
from rotorwatch.learn.cascade.paper.task import PaperTask
from rotorwatch.learn.cascade.scenarios import SCORED_FAULTS, TRAINING, draw_multirotors
from rotorwatch.learn.real_flights import RealFlights
from rotorwatch.learn.recipe import Recipe
from rotorwatch.learn.shipped import load_shipped
from rotorwatch.learn.task import Arrays, ExportGraph, Task, TaskMaker

_DRAWS = 3  # from each simulated flight
_REAL_SHARE, _ADAPTED_SHARE = 0.15, 0.5  # of all draws
_KIND_WEIGHT, _SEVERITY_WEIGHT, _NOISE_WEIGHT = 0.7, 0.3, 0.1
_NOISE_RANGE = (0.015, 0.1)


class CascadeTask:
    def __init__(
        self, recipe: Recipe, real: Sequence[LabelledRecord] = (), trained_on: str = "none"
    ) -> None:
        self._recipe, self._real = recipe, real
        self._data, design = recipe.table("data", CascadeData), recipe.table("network", Design)
        self._airframe = load_airframe(self._data.airframe) if self._data.airframe else None
        if self._airframe:  # refuses one that cannot be flown, before anything is built for it
            draw_multirotors(self._airframe, 1, np.random.default_rng(0))
        self._cascade = Cascade(
            design.filters, design.memory, design.width, design.head, design.dropout
        )
        if design.start_from_shipped:
            load_shipped(NAME, self._cascade)
        self.network: torch.nn.Module = self._cascade
        self.settings: dict[str, Any] = {}
        self._examples: Examples = {}
        self.validity = {
            "airframe": f"trained on a {self._airframe.name} alone"
            if self._airframe
            else "any multirotor, in any motor order",
            "signals": "motor commands at 1 Hz or more, and a gyro or the attitude",
            "faults": f"one motor at a time, dead ones too; scored on {SCORED_FAULTS}",
            "wind": f"steady up to {self._data.most_wind_ms:g} m/s, with gusts and turbulence",
            "real flights in training": trained_on,
        }

    def _simulate(self, count: int, rng: np.random.Generator) -> Iterator[LabelledRecord]:
        data = self._data
        airframes = [self._airframe] if self._airframe else flights.airframes(count, rng)
        for airframe in airframes:
            yield from flights.simulated_flights(
                airframe,
                count // len(airframes),
                data.most_wind_ms,
                data.calibration_s,
                rng,
                varied=data.varied,
            )

    def _draw(self, count: int, rng: np.random.Generator) -> list[Examples]:
        """One pool for each number of motors."""
        drawn = [
            draw_examples(flown, self._real, rng)
            for flown in self._simulate(count, rng)
            for _ in range(_DRAWS)
        ]
        if self._real:
            share = _ADAPTED_SHARE if self._data.adapted_to else _REAL_SHARE
            # A long flight counts for more, but must not drown the other aircraft.
            weight = np.sqrt([len(each.record) / each.record.rate_hz for each in self._real])
            chosen = rng.choice(
                len(weight), round(len(drawn) * share / (1 - share)), p=weight / weight.sum()
            )
            drawn += [draw_examples(self._real[index], self._real, rng) for index in chosen]
        by_motors = defaultdict(list)
        for examples in filter(None, drawn):
            by_motors[examples["context"].shape[1]].append(examples)
        return [
            {name: np.concatenate([each[name] for each in group]) for name in group[0]}
            for group in by_motors.values()
        ]

    def batches(self, round_number: int, rng: np.random.Generator) -> Iterator[Arrays]:
        seed = (TRAINING, self._recipe.seed, round_number)
        pools = self._draw(self._data.flights_per_round, np.random.default_rng(seed))
        self._examples = {name: pools[0][name][:300].copy() for name in INPUTS}
        sizes = np.array([len(pool["target"]) for pool in pools])
        while True:
            pool = pools[rng.choice(len(pools), p=sizes / sizes.sum())]
            chosen = rng.integers(len(pool["target"]), size=self._recipe.training.batch)
            yield {name: values[chosen] for name, values in pool.items()}

    def loss(self, batch: Mapping[str, Tensor]) -> Tensor:
        target = batch["target"]
        masks = self._cascade.draw_masks(len(target), 1).to(target.device)
        outputs = self._cascade.predict(batch["residuals"], batch["context"], masks)
        faulty = (target >= FIRST_MOTOR).nonzero()[:, 0]
        motor, kind = target[faulty] - FIRST_MOTOR, batch["kind"][faulty]
        error = outputs.severity[faulty, 0, motor, kind] - batch["severity"][faulty]
        # No loss is reported as over 1, so a dead motor cannot be oversized.
        error = torch.where(
            (kind == 0) & (batch["severity"][faulty] == 1), error.clamp(max=0), error
        )
        noise = outputs.severity_noise[faulty, 0, motor, kind]
        of_faults = (
            _KIND_WEIGHT * cross_entropy(outputs.kinds[faulty, 0, motor], kind, reduction="none")
            # Errors are weighted by the predicted error, so that easy cases are sized precisely.
            + _SEVERITY_WEIGHT * error.abs() / noise.detach().clamp(*_NOISE_RANGE)
            # Gaussian negative log likelihood, so that rare large errors widen the error bar.
            + _NOISE_WEIGHT * ((error.detach() / noise).square().clamp(max=50) / 2 + noise.log())
        )
        return cross_entropy(outputs.classes[:, 0], target) + of_faults.sum() / len(target)

    def graph(self) -> ExportGraph:
        rng = np.random.default_rng(self._recipe.seed)
        pool = self._examples or self._draw(1, rng)[0]  # the checkpoint may have held every round

        def example(size: int) -> Arrays:
            # Other numbers of motors too, so that one frozen into the graph cannot pass.
            chosen = rng.integers(len(pool["context"]), size=(size, 1))
            motors = np.arange(4 + size % 5) % pool["context"].shape[1]
            return {name: pool[name][chosen, motors] for name in INPUTS}

        return ExportGraph(
            self._cascade,
            INPUTS,
            OUTPUTS,
            example,
            lambda exported: float(exported["severity_sd"].mean()),
        )

    def figures(self, model: OnnxModel) -> dict[str, Any]:
        return summary(model, self._data.scored_flights) if self._data.scored_flights else {}


def make_task(recipe: Recipe) -> Task:
    return (PaperTask if recipe.table("network", Design).inputs == "paper" else CascadeTask)(recipe)


def with_real_flights(recipe: Recipe, given: RealFlights) -> tuple[Recipe, TaskMaker]:
    if recipe.table("network", Design).inputs == "paper":
        raise RotorwatchError("the paper's network is trained in simulation only")
    sets = recipe.table("data", CascadeData).real
    recipe, real, credits = given.load_for(
        recipe, sets, flights.real_flights, lambda each: each.record.thrust
    )
    return recipe, partial(CascadeTask, real=real, trained_on=credits)
