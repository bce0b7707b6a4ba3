"""The residual's level, for a fault that grows slowly or was there at take-off.

A brief level is held against the profile. So is a long mean, in which gusts and manoeuvres average
out. That is also held against this flight's own beginning, which knows today's load.
"""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.airflow import LeverFit, push_variance
from rotorwatch.detectors.anomaly.rotor.explanations import LIFT, TILT, TURN, YAW
from rotorwatch.detectors.anomaly.rotor.parameters import Parameters
from rotorwatch.detectors.anomaly.rotor.steps import STEADY, Steps
from rotorwatch.detectors.anomaly.rotor.variance import UNSEEN, Variance
from rotorwatch.detectors.anomaly.scales import Scale
from rotorwatch.detectors.signals.windows import Flags, Hold, Past, ticks
from rotorwatch.flight import Floats

LONG = Scale(8.0, 4.0, steady=True)
_GAP_S, _LEAST_BEGINNING_S = 4.0, 6.0
_LEAST_SHARE = 0.8  # of the long window, that must be usable
_CALM = 0.15  # a tick whose yaw has this standard deviation gets half the weight
_AVERAGED = 0.22  # the share of the ticks' variance that is left in their mean
# How a healthy aircraft differs from its profile, in one motor's hover thrust.
_DAY, _DAY_YAW, _DAY_LIFT = 0.05, 0.06, 0.12
_SAME_DAY, _BASELINE_S = 0.5, 20.0  # where the profile is this flight's own
_SAME_FLIGHT = 0.8  # of a day's variance
_WANDER = 0.5
_TRANSLATION = 0.35
# With no accelerometer to tell the airflow.
_UNFELT, _UNFELT_WIND = 1.2, 0.08
_WIND_YAW = 1.5  # times the yaw's wander so far; chosen on simulated hexas in 9 m/s

_AIRFLOW, _HAS_FORCE, _YAW_SQUARE = slice(4, 6), 6, 7


class Levels:
    def __init__(
        self, airframe: Airframe, parameters: Parameters, rate_hz: float, has_accel: bool
    ) -> None:
        self._levers = LeverFit(parameters, rate_hz) if has_accel else None
        self._pushed = push_variance(parameters, has_accel)
        alone = parameters.model_copy(update={"trims": parameters.trims[:1], "is_own": False})
        days = [day_variance(airframe, each) for each in (parameters, parameters, alone)]
        self._days = np.array(days)[..., None] * (1 if has_accel else _UNFELT)
        self.day_variance = self._days[0, :, 0]
        self._is_own_day = np.array([[parameters.is_own]] * 2 + [[True]])
        # Drag yaws an aircraft whose load is off centre, and the trim shows such a load.
        trim = parameters.exponent * airframe.mixer()[TILT] @ np.mean(parameters.trims, axis=0)
        self._trim_square = float(trim @ trim)
        self._at_take_off = Hold()
        self._window = ticks(LONG.window_s, rate_hz)
        self._age = self._window + ticks(_GAP_S, rate_hz)
        self._past, self._least = Past(self._age), ticks(_LEAST_BEGINNING_S, rate_hz)

    def measure(self, steps: Steps, doubt: Variance, flown: Flags) -> tuple[Floats, Floats, Flags]:
        """The three residuals, their variances, and whether the force was measured."""
        level = steps.residual[STEADY]
        rows = np.vstack((level, steps.airflow_g[STEADY], steps.has_force[STEADY], level[YAW] ** 2))
        is_valid = steps.valid[STEADY]
        weight = is_valid * calmness(doubt.passing)
        past = self._past.extend(np.vstack((rows * weight, weight, is_valid)))
        since_take_off = past.total(self._age) - self._at_take_off(past.total(0), ~flown)
        sums = np.array((past.mean(self._window), since_take_off))
        weights, (share, begun) = np.maximum(sums[:, -2], 1e-9), sums[:, -1]
        now, beginning = sums[:, :-2] / weights[:, None]
        is_long = share > _LEAST_SHARE
        valid = np.array((is_valid, is_long, is_long & (begun > self._least)))
        levels = np.array((rows, now, now - beginning)) * valid[:, None]
        residual, airflow_g = levels[:, :4], levels[:, _AIRFLOW]

        long = doubt.gusts + _AVERAGED * _CALM**2 * np.abs(share / weights[0] - 1) * is_long
        variance = np.array((doubt.whole[STEADY], long, long))
        variance[:2] += self._days[:2]
        shortness = 1 + self._window / np.maximum(begun, self._least)
        variance[2] += _SAME_FLIGHT * self._days[2] * shortness
        # Within a flight only speed through the air adds lift, and that turns it too.
        gained = np.where(self._is_own_day, residual[:, LIFT], residual[2, LIFT]).clip(0)
        variance[:, TURN] += (_TRANSLATION * gained[:, None]) ** 2
        if self._levers:
            torque, unsure = self._levers.torque(steps, doubt.whole, airflow_g)
            residual[:, TURN] -= torque * valid[:, None]
            variance[:, TURN] += unsure
        else:
            variance[:, TURN] += self._pushed @ airflow_g**2
        # With the force unmeasured, the wind's torque would pass for a weak motor's.
        has_force = np.array((rows, now, now))[:, _HAS_FORCE] > 0.9
        variance[:, TURN] += ~has_force[:, None] * _UNFELT_WIND**2
        # The yaw's wander shows how much wind there is today. Until then the trim has to.
        wander = (beginning[_YAW_SQUARE] - beginning[YAW] ** 2).clip(0)
        prior_share = self._least / (self._least + begun.clip(0))
        wind_yaw = wander + prior_share * (self._trim_square - wander)
        variance[:, YAW] += ~has_force * _WIND_YAW**2 * wind_yaw
        return residual, variance, has_force


def calmness(variance: Floats) -> Floats:
    """A tick's weight in a long mean, which falls with its yaw's variance."""
    return 1 / (1 + variance[YAW] / _CALM**2)


def day_variance(airframe: Airframe, parameters: Parameters) -> Floats:
    """How a healthy aircraft differs from its profile: a battery sits elsewhere, a propeller is
    new. For each axis."""
    flights, motors = len(parameters.trims), len(airframe.motors)
    usual = np.array([_DAY_LIFT * motors, _DAY, _DAY, _DAY_YAW]) ** 2
    usual[LIFT] += UNSEEN * (parameters.hover is None)
    usual[TURN] *= (1 + 1 / flights) / 2 * motors / 4  # one flight is itself a day off the mean
    if parameters.is_own:
        usual *= _SAME_DAY**2 * (1 + _BASELINE_S / parameters.flown_s)
    if flights > 1:
        days = parameters.exponent * airframe.mixer() @ np.transpose(parameters.trims)
        usual = np.maximum(usual, days.var(axis=1, ddof=1))
    return usual + (_WANDER * np.array(parameters.wander)[[0, 0, 0, 1]]) ** 2
