"""A network that takes `windows`: its card's settings, and what its answers mean."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.residuals import Singles
from rotorwatch.detectors.cascade.windows.physics import VARIABLES
from rotorwatch.detectors.cascade.windows.ring import Ring
from rotorwatch.detectors.model import OnnxModel, Shape
from rotorwatch.errors import FileError, first_problem

Indices = NDArray[np.int64]

NAME = "windows"
SAMPLES = 30
EMPTY_SLOT = -1  # an empty slot in a view
OUTPUTS = ("vehicle", "actuator", "kind", "severity", "severity_sd", "severity_noise", "attention")


class WindowSettings(BaseModel):
    """The model card's description of the inputs."""

    version: Literal[1] = 1  # of the features' meaning
    airframe: Airframe
    inputs: Literal["physics", "paper"]
    variables: list[str]
    window: int = Field(ge=4, le=200)
    past: int = Field(ge=0, le=400)  # ticks before the window, which may be zeros
    neighbours: int = Field(ge=0, le=64)  # how many of the nearest a view holds
    dropout: float = Field(ge=0, lt=1)
    mask_width: int = Field(ge=1, le=65_536)

    def input_shapes(self) -> dict[str, Shape]:
        ring = Ring.of(self.airframe)
        width = len(ring.signals) if self.inputs == "paper" else VARIABLES * len(ring)
        return {
            "windows": ("vehicles", self.past + self.window, width),
            "views": ("views", "seats"),
            "masks": (1, "samples", self.mask_width),
        }

    def masks(self) -> Singles:
        """Fixed dropout masks, so that a result does not depend on the order of the windows."""
        # A bit generator's raw stream, unlike a Generator's methods, is stable across versions.
        raw = np.random.PCG64(0).random_raw(SAMPLES * self.mask_width)
        order = raw.reshape(1, SAMPLES, self.mask_width).argsort(axis=1)
        kept = order >= min(round(self.dropout * SAMPLES), SAMPLES - 1)
        return (kept / kept.mean()).astype(np.float32)


@dataclass(frozen=True)
class WindowOutputs:
    """For each view, the means over the Monte Carlo samples."""

    vehicle: Singles  # probabilities: nobody, then each slot
    actuator: Singles  # probabilities: none, then each motor round the ring
    kind: Singles  # probabilities: none, then KINDS
    severity: Singles  # if it is each of KINDS
    severity_sd: Singles  # epistemic: over the dropout samples
    severity_noise: Singles  # aleatoric: the noise that it predicts
    attention: Singles  # the weight of each variable

    @property
    def severity_error(self) -> Singles:
        return np.hypot(self.severity_sd, self.severity_noise)


class WindowNetwork:
    def __init__(self, model: OnnxModel) -> None:
        try:
            self.settings = WindowSettings.model_validate(model.card.settings)
        except ValidationError as error:
            raise FileError(model.path, f"has a damaged card: {first_problem(error)}") from error
        if not self.settings.airframe.motors:
            raise FileError(model.path, "has a damaged card: its airframe has no motors")
        model.require(self.settings.input_shapes(), OUTPUTS)
        self.model = model
        self.ring = Ring.of(self.settings.airframe)
        self._masks = self.settings.masks()

    def fits(self, airframe: Airframe) -> bool:
        return airframe.kind == "multirotor" and self.ring.matches(
            Ring.of(airframe), turned=self.settings.inputs == "physics"
        )

    def diagnose(self, windows: Singles, views: Indices) -> WindowOutputs:
        """A view is a row of indices into `windows`: a vehicle, its neighbours or EMPTY_SLOT."""
        outputs = self.model.run({"windows": windows, "views": views, "masks": self._masks})
        widths = (views.shape[1] + 1, len(self.ring) + 1, len(KINDS) + 1, *[len(KINDS)] * 3)
        for name, width in zip(OUTPUTS, widths, strict=False):
            if outputs[name].shape != (len(views), width):
                raise FileError(self.model.path, f"gives its {name} in the wrong shape")
        return WindowOutputs(*(outputs[name] for name in OUTPUTS))
