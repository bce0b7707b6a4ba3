"""Simulated aircraft with their profiles, and flights of theirs on other days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.airframe import load_airframe
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import Profile
from rotorwatch.sim import Disturbance, Fault, Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.sim.aircraft import Aircraft
from rotorwatch.sim.run import Run

METHOD_WIND_MS = 5.0  # the published method's scatter


@dataclass(frozen=True)
class Fleet:
    aircraft: Aircraft
    profiles: Sequence[Profile]
    healthy: Run
    seed: int

    @classmethod
    def draw(cls, airframe: str, count: int, seed: int) -> "Fleet":
        """Each is calibrated on one flight from take-off to landing, in 0 to 5 m/s of wind."""
        aircraft = draw_aircraft(load_airframe(airframe), count, seed)
        duration_s = 130 if airframe == "plane" else 60
        wind = Wind(np.linspace(0, METHOD_WIND_MS, count))
        run = simulate(Scenario(aircraft, duration_s, seed, Mission("mixed", True, True), wind))
        profiles = [calibrate([run.flight(index)]).profile for index in range(count)]
        return cls(aircraft, profiles, run, seed)

    @property
    def name(self) -> str:
        return self.aircraft.airframe.name

    @property
    def is_plane(self) -> bool:
        return self.aircraft.airframe.kind == "plane"

    def profile(self, flight: int) -> Profile:
        return self.profiles[flight % len(self.profiles)]

    def fly(
        self,
        day: int,
        duration_s: float,
        faults: Sequence[Fault | Sequence[Fault] | None],
        wind_ms: ArrayLike,
        mission: Mission | None = None,
        disturbances: Sequence[Disturbance | None] = (),
    ) -> Run:
        """The aircraft in turn, with ±10% on their aerodynamics and ±5% on mass and inertia."""
        seed = 1000 * self.seed + day
        aircraft = self.aircraft.take(np.arange(len(faults)) % len(self.aircraft)).scattered(seed)
        return simulate(
            Scenario(
                aircraft,
                duration_s,
                seed,
                mission or Mission(),
                Wind(wind_ms),
                faults,
                disturbances=disturbances,
            )
        )
