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
from rotorwatch.detectors.anomaly.residuals import Design, KnownFault
from rotorwatch.detectors.anomaly.rotor import calibration, fit
from rotorwatch.detectors.anomaly.rotor.isolation import QUICK
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.anomaly.rotor.parameters import Dynamics, Parameters, from_version_1
from rotorwatch.detectors.anomaly.rotor.response import groups_for
from rotorwatch.detectors.anomaly.rotor.steps import SUDDEN, resolved
from rotorwatch.detectors.base import parse_section
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.flight import Flight
from rotorwatch.statement import Statement

_LEAST_FLIGHT_S, _NO_FLIGHT_S = 4.0, 1e-3
_DAMAGED = "its part of the profile is damaged; calibrate again"
_STEADY_RATE_HZ = 20.0
_SLOWEST_COMMANDS_HZ, _MISSED_SAMPLES = 0.8, 4  # a ground station's link, which loses some
_BETWEEN_COMMANDS_HZ = 50.0  # a gyro shows a dead motor long before the next slow command does

RotorDesign = Callable[[Sequence[KnownFault]], RotorModel]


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
        self._period_s = 1 / min(commands_hz, self.rate_hz)
        self.shows_fluctuation = bool(motion and resolved(self.rate_hz, self._period_s)[0, 0])

    def open(self, stored: dict[str, Any], version: int) -> Parameters:
        try:
            parameters = parse_section(
                Parameters, from_version_1(stored) if version == 1 else stored
            )
        except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError) as error:
            raise StandsAside(_DAMAGED) from error
        if any(len(trim) != len(self._airframe.motors) for trim in parameters.trims):
            raise StandsAside("the profile's trims do not match its motors; calibrate again")
        novelty, noise = parameters.novelty, parameters.noise
        if (novelty and not novelty.covers(QUICK.stop)) or (noise and len(noise) != SUDDEN.stop):
            raise StandsAside(_DAMAGED)
        return parameters

    def fit(self, flights: Sequence[Samples]) -> Parameters:
        return fit.fit(self._airframe, flights, self.rate_hz, self._period_s)

    def design(self, parameters: Parameters) -> RotorDesign:
        return partial(
            RotorModel,
            self._airframe,
            parameters,
            self.rate_hz,
            self._period_s,
            "accel" in self.groups,
        )

    def learn(self, samples: Samples) -> Design | None:
        if fit.cruising(samples, self.rate_hz).sum() < max(0.2, 4 * self._period_s) * self.rate_hz:
            return None
        return self.design(self.fit([samples]).model_copy(update={"is_own": True}))

    def untaught(self) -> RotorDesign:
        """A model from priors alone, which is enough to detect a dead motor."""
        motors = len(self._airframe.motors)
        return self.design(
            Parameters(
                trims=[[0.0] * motors],
                flown_s=_NO_FLIGHT_S,
                is_own=True,
                dynamics=Dynamics.usual(motors),
            )
        )

    def calibrate(
        self, flights: Sequence[Flight], previous: Parameters | None, force: bool
    ) -> tuple[Parameters, Statement]:
        read = (
            read_whole(flight, self.groups, self.rate_hz, stale_s=self.stale_s)
            for flight in flights
        )
        flown = [
            s for s in read if fit.cruising(s, self.rate_hz).sum() >= _LEAST_FLIGHT_S * self.rate_hz
        ]
        if not flown:
            raise CannotCalibrate("it needs 6 s in the air with live motor commands")
        samples = Samples.join(flown)
        found = self.fit(flown)
        found = calibration.tuned(found, lambda each: self.design(each)(()), samples, self.rate_hz)
        found = calibration.merged(previous, found) if previous else found
        if not force:
            calibration.refuse_unlike(self._airframe, found)
        variance = self.design(found)(()).measure(samples).variance[..., samples.cruising]
        return found, calibration.summary(
            self._airframe, found, np.quantile(variance, 0.3, axis=-1)
        )
