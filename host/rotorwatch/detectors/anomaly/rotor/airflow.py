"""The airflow's torque on today's aircraft: its prior variance, and a fit in flight.

A profile holds it for one day's load and one range of speeds. What is left is a Bayesian
regression of the residual's changes on the airflow's, so a lasting fault does not enter it.
"""

from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.anomaly.rotor.explanations import TILT, TURN
from rotorwatch.detectors.anomaly.rotor.parameters import Parameters
from rotorwatch.detectors.anomaly.rotor.steps import STEADY, Steps
from rotorwatch.detectors.signals.windows import Lag
from rotorwatch.flight import Floats

# Of the rotors' drag from the centre of mass, in arms.
_LEVER, _UNFITTED_LEVER, _LEAST_LEVER = 0.06, 0.2, 0.02
_YAW_LEVER = 1.3  # times the tilt's
_NONLINEAR = 0.25  # the share of a fitted torque that stays uncertain
_OFF_CENTRE, _MOST_LOAD = 0.9, 0.28  # the largest tilt that a load is taken to give

_SCALE = 3  # whose changes are regressed
_MEMORY_S, _INDEPENDENT_S = 40.0, 1.5
_UNEXPLAINED = 0.4  # the share of the airflow's variance that no lever will explain
_OUTLIER_SIGMAS = 3.0
_CALMEST = 0.5  # of the variance that was expected


def push_variance(parameters: Parameters, has_accel: bool) -> Floats:
    """Of the roll, pitch and yaw that one g of push gives, from the side and from the front.

    The push may be the air's, a sling's or a tether's.
    """
    unfitted = 1 - np.array(parameters.airflow.known) * has_accel
    tilt = len(parameters.trims[0]) ** 2 * (_LEVER**2 + unfitted * _UNFITTED_LEVER**2)
    tilt += (_NONLINEAR * np.diag(parameters.airflow.torque[:2])) ** 2
    return np.vstack((np.diag(tilt), _YAW_LEVER**2 * tilt))


@dataclass(frozen=True)
class Levers:
    """The torques of one g of airflow from the side and from the front, beyond the profile's."""

    mean: Floats  # (2, axes, ticks)
    covariance: Floats  # (3, axes, ticks): the side's variance, the front's, and their covariance

    @classmethod
    def of(cls, sums: Floats, prior: Floats) -> "Levers":
        side, front, both = sums[0] + 1 / prior[0], sums[1] + 1 / prior[1], sums[2]
        inverse = np.array((front, side, -both)) / (side * front - both**2)
        return cls(inverse[:2] * sums[3:5] + inverse[2] * sums[4:2:-1], inverse)

    def torque(self, side_g: Floats, front_g: Floats) -> tuple[Floats, Floats]:
        """With its variance. All four are (scales, axes, ticks)."""
        own, other, both = self.covariance
        variance = own * side_g**2 + other * front_g**2 + 2 * both * side_g * front_g
        return self.mean[0] * side_g + self.mean[1] * front_g, variance


class LeverFit:
    def __init__(self, parameters: Parameters, rate_hz: float) -> None:
        self._pushed = push_variance(parameters, has_accel=True)
        least = (len(parameters.trims[0]) * _LEAST_LEVER) ** 2
        self._prior = self._pushed.T[..., None] + least
        fitted = np.diag(parameters.airflow.torque[:2])
        self._lasting = np.eye(3, 2) * (_NONLINEAR * fitted) ** 2 + least
        # An arm's length, over a propeller's torque for each thrust.
        roll, pitch, yaw = parameters.dynamics.inertia
        self._arm_per_torque = _OFF_CENTRE * yaw / (roll + pitch)
        # Another day's load lies elsewhere, and the whole drag yaws it, not just the drag's change.
        self._usual_g = np.zeros((2, 3, 3, 1))
        if not parameters.is_own:
            usual_g = np.array(parameters.airflow.means.get("accel", (0.0, 0.0)))
            self._usual_g[:, :2, 2, 0] = usual_g[:, None]
        self._sums = Lag(_MEMORY_S, rate_hz)
        self._sums(np.zeros((7, 3, 1)))

    def torque(self, steps: Steps, variance: Floats, airflow_g: Floats) -> tuple[Floats, Floats]:
        """Of the three steady scales' airflow, with its variance. `variance` is the steps'."""
        levers = self._fit(steps, variance[_SCALE, TURN])
        torque, doubt = levers.torque(*(airflow_g.swapaxes(0, 1)[:, :, None] + self._usual_g))
        return torque, doubt + (_NONLINEAR * torque) ** 2 + self._lasting @ airflow_g**2

    def _fit(self, steps: Steps, variance: Floats) -> Levers:
        change, airflow_g = steps.residual[_SCALE, TURN], steps.airflow_g[_SCALE]
        # Drag yaws an aircraft whose load is off centre.
        tilt, loaded = steps.residual[STEADY, TILT], np.zeros((2, *change.shape))
        loaded[:, 2] = tilt[::-1] * _MOST_LOAD / np.maximum(np.hypot(*tilt), _MOST_LOAD)
        loaded = (self._arm_per_torque * loaded) ** 2
        expected = variance + (loaded * airflow_g[:, None] ** 2).sum(axis=0)
        outlier = (change**2 / expected).sum(axis=0) / _OUTLIER_SIGMAS**2
        weight = (steps.valid[_SCALE] & steps.has_force[_SCALE]) / (1 + outlier) ** 2
        noise = np.maximum(variance - (1 - _UNEXPLAINED**2) * self._pushed @ airflow_g**2, 1e-4)

        side, front = airflow_g
        products = np.empty((7, *change.shape))
        products[:3] = np.array((side**2, front**2, side * front))[:, None]
        products[3:] = side * change, front * change, change**2, noise
        sums = self._sums(products * (weight / noise * _MEMORY_S / _INDEPENDENT_S))
        prior = self._prior + loaded
        # Data from air that is rougher than expected gets less weight.
        left = sums[5] - (Levers.of(sums, prior).mean * sums[3:5]).sum(axis=0)
        return Levers.of(sums / np.maximum((left + 1) / (sums[6] + 1), _CALMEST), prior)
