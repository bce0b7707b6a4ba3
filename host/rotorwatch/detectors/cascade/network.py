"""A cascade's ONNX model, and the classifier that feeds it."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.residuals import KnownFault
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.cascade import windows
from rotorwatch.detectors.cascade.prediction import KINDS, NAME, Classifier, Prediction
from rotorwatch.detectors.cascade.residuals import (
    BLOCKS,
    CONTEXT_WIDTH,
    FIRST_MOTOR,
    WIDTH,
    ResidualRecord,
    inputs_of,
)
from rotorwatch.detectors.model import OnnxModel, Shape
from rotorwatch.errors import FileError
from rotorwatch.flight import Chunk

INPUTS: dict[str, Shape] = {
    "residuals": ("batch", "motors", BLOCKS, WIDTH),
    "context": ("batch", "motors", CONTEXT_WIDTH),
}
_OF_EACH_KIND = ("batch", "motors", len(KINDS))
OUTPUTS: dict[str, Shape] = {
    "probabilities": ("batch", "classes"),  # healthy, a harmless change, then each motor
    "kind": _OF_EACH_KIND,
    "severity": _OF_EACH_KIND,
    "severity_sd": _OF_EACH_KIND,  # epistemic: over the dropout samples
    "severity_noise": _OF_EACH_KIND,  # aleatoric: the noise that it predicts
}


def classifier_for(model: OnnxModel) -> Callable[[Setup], Classifier]:
    if model.card.method != NAME:
        raise FileError(model.path, f"is a model for {model.card.method}, not for {NAME}")
    if windows.NAME in model.card.inputs:
        return partial(windows.WindowClassifier, windows.WindowNetwork(model))
    model.require(INPUTS, list(OUTPUTS))
    return lambda setup: ResidualClassifier(lambda: model)


class ResidualClassifier:
    has_harmless_class = True

    def __init__(self, load: Callable[[], OnnxModel]) -> None:
        self._load = load

    @cached_property
    def _model(self) -> OnnxModel:
        return self._load()

    def take(self, chunk: Chunk) -> None:
        pass

    def predict(
        self, model: RotorModel, samples: Samples, known: tuple[KnownFault, ...] = ()
    ) -> Prediction | None:
        record = ResidualRecord.of(model, samples, known)
        if not record.usable[-1]:
            return None
        # A batch of one, so that not even rounding depends on how the stream was chunked.
        outputs = self._model.run(inputs_of(record, np.array([len(record) - 1])))
        classes, *of_kinds = (outputs[name][0].astype(float) for name in OUTPUTS)
        motors = len(record.thrust)
        if classes.shape != (FIRST_MOTOR + motors,) or {each.shape for each in of_kinds} != {
            (motors, len(KINDS))
        }:
            raise FileError(self._model.path, "gives its answers in the wrong shape")
        kinds, severities, spread, noise = (
            each[classes[FIRST_MOTOR:].argmax()] for each in of_kinds
        )
        return Prediction(classes[FIRST_MOTOR:], kinds, severities, np.hypot(spread, noise))
