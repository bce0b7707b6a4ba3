"""A network's predictions beside the truth, and the metrics drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.flight import Floats

HEADS = ("vehicle", "actuator", "kind")
_CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 0.99)

Row = dict[str, Any]


@dataclass(frozen=True)
class WindowScores:
    """One entry for each window that counts. Class 0 of each head is "no fault"."""

    truth: NDArray[np.int64]  # (windows, HEADS)
    predicted: NDArray[np.int64]
    confidence: Floats  # of the actuator
    # Of the true kind, and NaN where there is no fault or it names another motor.
    severity_error: Floats
    severity_sd: Floats

    def __len__(self) -> int:
        return len(self.truth)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.truth == self.predicted

    @property
    def faulty(self) -> NDArray[np.bool_]:
        return self.truth[:, 2] > 0


def mean(values: NDArray[Any]) -> float | None:
    """None, not zero, where there is nothing to average."""
    values = values[np.isfinite(values)]
    return round(float(values.mean()), 4) if len(values) else None


def accuracy(scores: WindowScores) -> Row:
    return {
        "windows": len(scores),
        "faulty": mean(scores.faulty),
        **{head: mean(scores.right[:, n]) for n, head in enumerate(HEADS)},
        "severity_error": mean(scores.severity_error),
    }


def severity_by_kind(scores: WindowScores) -> Row:
    return {
        kind.value: mean(scores.severity_error[scores.truth[:, 2] == number])
        for number, kind in enumerate(KINDS, 1)
    }


def confusion(scores: WindowScores, head: str, classes: Sequence[str]) -> list[Row]:
    """A row for each true class: the counts of each prediction, then recall and accuracy."""
    truth, predicted = scores.truth[:, HEADS.index(head)], scores.predicted[:, HEADS.index(head)]
    return [
        {
            "true": name,
            **dict(
                zip(
                    classes,
                    np.bincount(predicted[truth == n], minlength=len(classes)).tolist(),
                    strict=True,
                )
            ),
            "recall": mean(predicted[truth == n] == n),
            "accuracy": mean((predicted == n) == (truth == n)),
        }
        for n, name in enumerate(classes)
    ]


def uncertainty_calibration(scores: WindowScores) -> Row:
    """The expected calibration error, and the coverage of two standard deviations (ideal: 95%)."""
    right, sized = scores.right[:, 1], scores.where(np.isfinite(scores.severity_error))
    band = np.searchsorted(_CONFIDENCE_EDGES, scores.confidence)
    overconfidence = np.bincount(band, scores.confidence - right)
    return {
        "calibration_error": round(float(np.abs(overconfidence).sum() / len(scores)), 4),
        "within_2_stated_sd": mean(sized.severity_error <= 2 * sized.severity_sd),
    }


def propagation(scores: WindowScores) -> list[Row]:
    """On faulty windows: how each head fares after the one before it was right, or wrong."""
    faulty = scores.where(scores.faulty)
    rows = []
    for number, head in enumerate(HEADS):
        for was_right in (True, False):
            part = faulty.where(faulty.right[:, number] == was_right)
            later = {h: mean(part.right[:, n]) for n, h in enumerate(HEADS) if n > number}
            rows.append(
                {
                    "after": f"{head} {'right' if was_right else 'wrong'}",
                    "windows": len(part),
                    **later,
                    "severity_error": mean(part.severity_error),
                }
            )
    return rows
