"""The paper's network as a task for the trainer."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.residuals import Singles
from rotorwatch.detectors.cascade.windows.network import EMPTY_SLOT, OUTPUTS, WindowSettings
from rotorwatch.detectors.cascade.windows.ring import Ring
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.learn import randomisation
from rotorwatch.learn.cascade.design import ABLATIONS, CascadeData, Design
from rotorwatch.learn.cascade.evaluation import summary
from rotorwatch.learn.cascade.paper import flights
from rotorwatch.learn.cascade.paper.gradnorm import GradNorm
from rotorwatch.learn.cascade.paper.network import FormationNetwork, PaperNetwork
from rotorwatch.learn.cascade.paper.outputs import MonteCarlo, PaperOutputs
from rotorwatch.learn.cascade.paper.views import views_of
from rotorwatch.learn.cascade.scenarios import SCORED_FAULTS, TRAINING, draw_multirotors, paper_wind
from rotorwatch.learn.recipe import Recipe
from rotorwatch.learn.task import Arrays, ExportGraph

# How often a batch shows no fault, and each of KINDS.
_CLASS_SHARES = np.array([0.42, 0.22, 0.18, 0.18])
_MIN_FAULTY_SHARE = 0.6
_NOISE_WEIGHT = 0.003


class PaperTask:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.data, self.design = recipe.table("data", CascadeData), recipe.table("network", Design)
        self.airframe = load_airframe(self.data.airframe or "quad-x")
        # Refuses an airframe that cannot be flown, before anything is built for it.
        draw_multirotors(self.airframe, 1, np.random.default_rng(0))
        self.ring = Ring.of(self.airframe)
        self.variables = list(self.ring.signals)
        self.diagnoser = self.build()
        self.balance = GradNorm(3 + len(KINDS))
        self.network: nn.Module = nn.ModuleList((self.diagnoser, self.balance))
        self.fed_as = WindowSettings(
            airframe=self.airframe,
            variables=self.variables,
            mask_width=self.diagnoser.mask_width,
            **self.design.model_dump(include={"inputs", "window", "past", "neighbours", "dropout"}),
        )
        self.settings = self.fed_as.model_dump(mode="json")
        self.validity = {
            "airframe": f"the shape of a {self.airframe.name}, in any numbering; 30 g to 5 kg",
            "wind": f"steady up to {self.data.most_wind_ms:g} m/s, with gusts and turbulence",
            "faults": f"one motor, whose torque changes with its thrust; scored on {SCORED_FAULTS}",
            "evidence": "trained and scored in simulation only",
        }
        self._examples: Singles | None = None

    def build(self) -> FormationNetwork:
        design = self.design
        sizes = design.model_dump(include={"filters", "memory", "head", *ABLATIONS})
        return PaperNetwork(len(self.variables), 1 + design.neighbours, len(self.ring), **sizes)

    def simulate(self, round_number: int) -> flights.FormationFlights:
        data, count = self.data, self.data.flights_per_round * self.data.formation
        rng = np.random.default_rng((TRAINING, self.recipe.seed, round_number))
        craft = draw_multirotors(self.airframe, count, rng)
        if data.varied:
            craft = randomisation.varied_aircraft(craft, randomisation.VehicleSampler(rng, count))
        # A tenth of the flights are in dead calm.
        speed_ms = data.most_wind_ms * np.maximum(rng.uniform(-0.1, 1, count), 0)
        return flights.fly(craft, paper_wind(speed_ms, count, rng), data.formation, rng)

    def batches(self, round_number: int, rng: np.random.Generator) -> Iterator[Arrays]:
        flown = self.simulate(round_number)
        windows = flown.windows(self.design.window)
        self._examples = _some_of(windows)
        if round_number == 0:
            self.diagnoser.adapt_to(torch.as_tensor(windows.inputs[:, 0].copy()))
        views = views_of(flown, windows, self.design.neighbours, _MIN_FAULTY_SHARE)
        weight = (_CLASS_SHARES / np.maximum(np.bincount(views.kind, minlength=4), 1))[views.kind]
        cumulative, size = np.cumsum(weight), self.recipe.training.batch
        while True:
            chosen = cumulative.searchsorted(rng.uniform(0, cumulative[-1], size))
            slots = views.slots[chosen]
            yield {
                "windows": windows.inputs[slots, views.window[chosen, None]].reshape(
                    slots.size, *windows.inputs.shape[2:]
                ),
                "views": np.where(
                    slots == EMPTY_SLOT, EMPTY_SLOT, np.arange(slots.size).reshape(size, -1)
                ),
                "vehicle": views.vehicle[chosen],
                "actuator": views.actuator[chosen],
                "kind": views.kind[chosen],
                "severity": views.severity[chosen].astype(np.float32),
            }

    def loss(self, batch: Mapping[str, Tensor]) -> Tensor:
        kept = 1 - self.design.dropout
        shape = (len(batch["views"]), 1, self.diagnoser.mask_width)
        masks = (torch.rand(shape, device=batch["views"].device) < kept) / kept
        predicted: PaperOutputs = self.diagnoser(batch["windows"], batch["views"], masks)
        classes = [
            cross_entropy(getattr(predicted, head)[:, 0], batch[head])
            for head in ("vehicle", "actuator", "kind")
        ]
        of_kind = nn.functional.one_hot(batch["kind"], 1 + len(KINDS))[:, 1:]
        of_kind = of_kind / of_kind.sum(dim=0).clamp(min=1)
        error = (predicted.severity[:, 0] - batch["severity"][:, None]).abs()
        losses = torch.cat((torch.stack(classes), (error * of_kind).sum(dim=0)))
        # Laplace negative log likelihood, less its minimum, which is where the noise is the mean
        # error.
        ratio = (error.detach() + 1e-4) / predicted.severity_noise[:, 0]
        noise_loss = ((ratio - ratio.log() - 1) * of_kind).sum()
        balanced: Tensor = self.balance(losses, self.diagnoser.last_shared.weight)
        return balanced + _NOISE_WEIGHT * noise_loss

    def graph(self) -> ExportGraph:
        if self._examples is None:  # the checkpoint held every round
            self._examples = _some_of(self.simulate(0).windows(self.design.window))
        pool, rng = self._examples, np.random.default_rng(self.recipe.seed)

        def example(size: int) -> Arrays:
            views = rng.integers(
                EMPTY_SLOT, size + 1, (size, 1 + size % (1 + self.design.neighbours))
            )
            views[:, 0] = np.arange(size)
            chosen = rng.integers(len(pool), size=size + 1)
            return {"windows": pool[chosen], "views": views, "masks": self.fed_as.masks()}

        widths: tuple[int | str, ...] = (
            "1 + seats",
            1 + len(self.ring),
            1 + len(KINDS),
            *[len(KINDS)] * 3,
            len(self.variables),
        )
        return ExportGraph(
            MonteCarlo(self.diagnoser),
            self.fed_as.input_shapes(),
            {name: ("views", width) for name, width in zip(OUTPUTS, widths, strict=True)},
            example,
            spread=lambda outputs: float(outputs["severity_sd"].mean()),
        )

    def figures(self, model: OnnxModel) -> dict[str, Any]:
        return summary(model, self.data.scored_flights) if self.data.scored_flights else {}


def _some_of(windows: flights.LabelledWindows) -> Singles:
    return windows.inputs[:24, ::20][windows.in_range[:24, ::20]]
