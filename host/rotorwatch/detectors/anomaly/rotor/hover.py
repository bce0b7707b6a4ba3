"""A whole flight as one hover in still air, which is what compares from one day to the next."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.explanations import LIFT, TURN
from rotorwatch.detectors.anomaly.rotor.parameters import RotorParameters
from rotorwatch.detectors.anomaly.snapshots import Level
from rotorwatch.flight import Floats

_MIN_THRUST = 0.05  # of a motor's in the profile


@dataclass(frozen=True)
class Hover:
    commands: Floats  # of each motor
    exponent: float  # thrust goes with the command to this power


def in_still_air(parameters: RotorParameters) -> RotorParameters:
    """A profile counts the airflow from its mean in calibration, and this from none."""
    airflow = parameters.airflow.model_copy(update={"means": {}})
    return parameters.model_copy(update={"airflow": airflow})


def hover_from(level: Level, airframe: Airframe, exponent: float) -> Hover:
    """The commands that make up for the mean residual."""
    residual = np.average(level.mean, axis=-1, weights=level.weight)
    lift = residual[LIFT] / len(airframe.motors)
    load = 1 - lift if lift > 0 else 1 / max(1 + lift, _MIN_THRUST)
    thrust = load * (1 - np.linalg.pinv(airframe.mixer())[:, TURN] @ residual[TURN])
    return Hover(level.hover_commands * thrust.clip(_MIN_THRUST) ** (1 / exponent), exponent)
