"""The multirotor: its fit, its residuals, their explanations, and the isolation of a fault."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import (
    SLOWEST_HZ,
    STALE_S,
    Samples,
    read_whole,
    working_rate,
)
from rotorwatch.detectors.anomaly.residuals import KnownFault, ModelFactory
from rotorwatch.detectors.anomaly.rotor import calibration, fit
from rotorwatch.detectors.anomaly.rotor.isolation import QUICK
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.anomaly.rotor.parameters import Dynamics, RotorParameters, from_version_1
from rotorwatch.detectors.anomaly.rotor.response import groups_for
from rotorwatch.detectors.anomaly.rotor.steps import SUDDEN, resolved
from rotorwatch.detectors.base import parse_section
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.flight import Flight
from rotorwatch.statement import Statement

_MIN_FLIGHT_S, _NO_FLIGHT_S = 4.0, 1e-3
_DAMAGED = "its part of the profile is damaged; calibrate again"
_STEADY_RATE_HZ = 20.0
_SLOWEST_COMMANDS_HZ, _MISSED_SAMPLES = 0.8, 4  # a ground station's link, which loses some
_BETWEEN_COMMANDS_HZ = 50.0  # a gyro shows a dead motor long before the next slow command does

RotorModelFactory = Callable[[Sequence[KnownFault]], RotorModel]


class Multirotor:
    """One aircraft, as seen through the signals of a recording."""

    refits_s = (3.0, 5.0, 8.0, 12.0, 18.0, 27.0, 40.0, 60.0, 90.0)

    def __init__(self, airframe: Airframe, rates_hz: Mapping[str, float]) -> None:
        self._airframe = airframe
        if not all(name in rates_hz for name in airframe.motor_names):
            raise StandsAside(
                f"the log lacks the commands of this airframe's {len(airframe.motors)} motors"
            )
        commands_hz = min(rates_hz[name] for name in airframe.motor_names)
        if commands_hz < _SLOWEST_COMMANDS_HZ:
            raise StandsAside(f"it needs motor commands every second, not {commands_hz:.2g} Hz")
        least_hz = min(SLOWEST_HZ, commands_hz / 2)
        self.groups = groups_for(airframe, [n for n, hz in rates_hz.items() if hz >= least_hz])
        self.stale_s = STALE_S if commands_hz >= SLOWEST_HZ else _MISSED_SAMPLES / commands_hz
        motion = self.groups.get("gyro") or self.groups.get("attitude")
        motion_hz = (
            min(rates_hz[name] for name in motion) if motion else min(commands_hz, _STEADY_RATE_HZ)
        )
        self.rate_hz = working_rate(min(motion_hz, max(commands_hz, _BETWEEN_COMMANDS_HZ)))
        # A link measures the rate on a few seconds, and a log on all. Two digits make them agree.
        self._period_s = 1 / min(float(f"{commands_hz:.2g}"), self.rate_hz)
        self.shows_fluctuation = bool(motion and resolved(self.rate_hz, self._period_s)[0, 0])

    def open(self, stored: dict[str, Any], version: int) -> RotorParameters:
        try:
            parameters = parse_section(
                RotorParameters, from_version_1(stored) if version == 1 else stored
            )
        except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError) as error:
            raise StandsAside(_DAMAGED) from error
        if any(len(trim) != len(self._airframe.motors) for trim in parameters.trims):
            raise StandsAside("the profile's trims do not match its motors; calibrate again")
        novelty, noise = parameters.novelty, parameters.noise
        if (novelty and not novelty.covers(QUICK.stop)) or (noise and len(noise) != SUDDEN.stop):
            raise StandsAside(_DAMAGED)
        return parameters

    def fit(self, flights: Sequence[Samples]) -> RotorParameters:
        return fit.fit(self._airframe, flights, self.rate_hz, self._period_s)

    def design(self, parameters: RotorParameters) -> RotorModelFactory:
        return partial(
            RotorModel,
            self._airframe,
            parameters,
            self.rate_hz,
            self._period_s,
            "accel" in self.groups,
        )

    def learn(self, samples: Samples) -> ModelFactory | None:
        if fit.cruising(samples, self.rate_hz).sum() < max(0.2, 4 * self._period_s) * self.rate_hz:
            return None
        return self.design(self.fit([samples]).model_copy(update={"is_own": True}))

    def from_priors(self) -> RotorModelFactory:
        """A model from priors alone, which is enough to detect a dead motor."""
        motors = len(self._airframe.motors)
        return self.design(
            RotorParameters(
                trims=[[0.0] * motors],
                flown_s=_NO_FLIGHT_S,
                is_own=True,
                dynamics=Dynamics.usual(motors),
            )
        )

    def calibrate(
        self, flights: Sequence[Flight], previous: RotorParameters | None, force: bool
    ) -> tuple[RotorParameters, Statement]:
        read = (
            read_whole(flight, self.groups, self.rate_hz, stale_s=self.stale_s)
            for flight in flights
        )
        flown = [
            s for s in read if fit.cruising(s, self.rate_hz).sum() >= _MIN_FLIGHT_S * self.rate_hz
        ]
        if not flown:
            raise CannotCalibrate("it needs 6 s in the air with live motor commands")
        samples = Samples.join(flown)
        found = self.fit(flown)
        found = calibration.with_thresholds(
            found, lambda each: self.design(each)(()), samples, self.rate_hz
        )
        found = calibration.merged(previous, found) if previous else found
        if not force:
            calibration.refuse_outlier_flight(self._airframe, found)
        variance = self.design(found)(()).measure(samples).variance[..., samples.cruising]
        return found, calibration.summary(
            self._airframe, found, np.quantile(variance, 0.3, axis=-1)
        )
