"""The ensemble's ONNX model, and its vote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.snapshots import Snapshots
from rotorwatch.detectors.ensemble import views
from rotorwatch.detectors.ensemble.history import WIDTH, History, Singles, inputs_of
from rotorwatch.detectors.model import OnnxModel, Shape
from rotorwatch.errors import FileError, first_problem
from rotorwatch.flight import Floats

NAME = "ensemble"
HEALTHY, HARMLESS, FIRST_MOTOR = range(3)  # the classes; a harmless change is a load, or the like
INPUTS: dict[str, Shape] = {"history": ("batch", "motors", WIDTH)}
OUTPUTS: dict[str, Shape] = {
    "probabilities": ("batch", "members", "classes"),
    "loss": ("batch", "members", "motors"),
}


class EnsembleSettings(BaseModel):
    members: int = Field(ge=1, le=100)
    features: int = Field(ge=1, le=1024)


@dataclass(frozen=True)
class Vote:
    by_member: Floats  # (members, classes)
    loss: Floats | None = None  # (members, motors): the share of thrust, if it is that motor

    @cached_property
    def probabilities(self) -> Floats:
        """The members' mean: of no damage, and then of each motor."""
        mean = self.by_member.mean(axis=0)
        return np.append(mean[:FIRST_MOTOR].sum(), mean[FIRST_MOTOR:])

    @cached_property
    def entropy(self) -> float:
        """In nats."""
        return float(-self.probabilities @ np.log(np.maximum(self.probabilities, 1e-30)))


class Voter(Protocol):
    """Builds a model's inputs, and runs it."""

    def restart(self) -> None:
        """Another flight begins."""

    def vote(self, snapshots: Snapshots, at: int) -> Vote | None:
        """Called for every airborne snapshot, in order."""


def voter_for(model: OnnxModel) -> Callable[[Airframe], Voter]:
    try:
        settings = EnsembleSettings.model_validate(model.card.settings)
    except ValidationError as error:
        raise FileError(model.path, f"has a damaged card: {first_problem(error)}") from error
    if views.NAME in model.card.inputs:
        model.require(views.input_shapes(settings.members, settings.features), views.OUTPUTS)
        return partial(_ViewsVoter, model)
    model.require(INPUTS, list(OUTPUTS))
    return partial(_HistoryVoter, model)


class _HistoryVoter:
    def __init__(self, model: OnnxModel, airframe: Airframe) -> None:
        self._model, self._mixer, self._history = model, airframe.mixer(), History()

    def restart(self) -> None:
        self._history = History()

    def vote(self, snapshots: Snapshots, at: int) -> Vote | None:
        level = snapshots.level.at(np.array([at]))
        sums = self._history.extend(level.mean, level.variance, level.weight)
        if not level.weight[0]:
            return None
        history = inputs_of(sums.swapaxes(2, 3), level.day_variance[None], self._mixer)
        # A batch of one, so that not even rounding depends on how the stream was chunked.
        outputs = self._model.run({"history": history})
        probabilities, loss = (outputs[name][0].astype(float) for name in OUTPUTS)
        motors = self._mixer.shape[1]
        if (probabilities.shape[1:], loss.shape[1:]) != ((FIRST_MOTOR + motors,), (motors,)):
            raise FileError(self._model.path, "gives its answers in the wrong shape")
        return Vote(probabilities, loss)


class _ViewsVoter:
    """For a model that compares the features of 8 s with those of a healthy hover."""

    def __init__(self, model: OnnxModel, airframe: Airframe) -> None:
        self._model, self._quad = model, views.Quad(airframe)
        self._healthy: Singles | None = None

    def restart(self) -> None:
        pass

    def vote(self, snapshots: Snapshots, at: int) -> Vote | None:
        window = views.window_of(snapshots.samples, snapshots.time_s[at])
        if window is None or not snapshots.level.weight[at]:
            return None
        if self._healthy is None:
            hover = window.copy()
            hover[:4], hover[4:] = snapshots.level.hover_commands[:, None], 0 * window[4:, -1:]
            shape = (1, *map(int, self._model.card.inputs["healthy"][1:]))
            self._healthy = self._run(hover, np.zeros(shape, np.float32))["features"]
        probabilities = self._run(window, self._healthy)["probabilities"][0].astype(float)
        return Vote(np.insert(probabilities, HARMLESS, 0.0, axis=1))

    def _run(self, window: Floats, healthy: Singles) -> dict[str, Singles]:
        return self._model.run({views.NAME: self._quad.views(window)[None], "healthy": healthy})
