"""Holds the motors' shares against the profile, for faults that are slow or there from take-off."""

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.evidence import Test
from rotorwatch.detectors.anomaly.rotor import rows
from rotorwatch.detectors.anomaly.rotor.tolerance import Tolerance
from rotorwatch.detectors.anomaly.windows import Flags, Lag, Past
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_MOST_SUPPORT_G = 0.15  # more lift than the motors give, for seconds, is the ground's
_TUMBLING = 0.45  # a swing of torque at which the shares mean nothing
_USABLE_SHARE = 0.8
_WEATHER_S = 8.0
_WEATHER_SIGMAS = 6.0
_NOTEWORTHY = 0.65
_NOTE_AFTER_S = 10.0


class SteadyTest:
    def __init__(self, airframe: Airframe, tolerance: Tolerance, rate_hz: float) -> None:
        self._airframe, self._tolerance, self._rate_hz = airframe, tolerance, rate_hz
        self.test = Test.at(rate_hz, window_s=2.0, hold_s=1.5)
        self._squares, self._weather = Past(self.test.window), Lag(_WEATHER_S, rate_hz)
        self._ticks, self._scores = 0, np.zeros(len(airframe.motors))

    def score(self, past: Past) -> tuple[Floats, Flags]:
        window, tolerance = self.test.window, self._tolerance
        brief = past.mean(window // 6, rows=slice(rows.SHARED))
        squares = self._squares.extend(brief[1:4] ** 2).mean(window)
        means = past.mean(window, rows=slice(rows.SHARED))
        valid = means[rows.USABLE] > _USABLE_SHARE
        means /= np.maximum(means[rows.USABLE], _USABLE_SHARE)
        if tolerance.feels_airflow:
            valid &= means[0] < _MOST_SUPPORT_G * len(self._scores)
        swing = np.sqrt(np.maximum(squares - means[1:4] ** 2, 0.0))
        valid &= np.hypot(swing[0], swing[1]) < _TUMBLING
        felt, guess = means[rows.FELT] > 0.95, self._guess_wind(brief)
        tilt, yaw = (np.where(felt, wind, guess) for wind in tolerance.wind(means[rows.AIRFLOW]))
        as_motor, as_load = tolerance.steady_scores(means[rows.RESIDUAL], (tilt, yaw), swing)
        # Without a measure of the airflow, a wind cannot be told from a load.
        scores = np.maximum(as_motor, as_load * felt) * valid
        self._ticks += int(valid.sum())
        self._scores += scores.sum(axis=1)
        return scores.max(axis=0), valid

    def _guess_wind(self, brief: Floats) -> Floats:
        """With nothing to measure it by: wind is never steady, even across a motor's arm."""
        aside = self._tolerance.per_motor(brief[rows.RESIDUAL])[1]
        whole = brief[rows.USABLE] > 0.999
        weight, total, squares = self._weather(np.array([aside**0, aside, aside**2]) * whole)
        weight += 1e-9
        return _WEATHER_SIGMAS * np.sqrt(np.maximum(squares / weight - (total / weight) ** 2, 0))

    def notes(self) -> list[Statement]:
        if self._ticks < _NOTE_AFTER_S * self._rate_hz:
            return []
        worst = int(self._scores.argmax())
        if not _NOTEWORTHY < self._scores[worst] / self._ticks < 1:
            return []
        name = self._airframe.motor_names[worst]
        motor, position = actuator_in_words(name).capitalize(), self._airframe.position_of(name)
        return [Code.WORKS_HARDER(motor=motor, position=position)]
