"""What a simulation gives: the logs of all its vehicles, and the truth beside them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.flight import Flight, FlightInfo, Floats, Signal
from rotorwatch.sim.batch import Array
from rotorwatch.sim.equipment import ACCEL_RANGE_MS2, GYRO_RANGE_RADS
from rotorwatch.sim.scenario import Fault, Scenario


@dataclass(frozen=True)
class Truth:
    """Times are infinite for what has not happened. Series are (vehicles, samples)."""

    faults: Sequence[Fault | None]  # each vehicle's earliest, which the fields below are about
    onset_s: Floats  # `delivered` first differed from `commanded` by 0.15
    lost_control_s: Floats  # it turned over, spun or hit the ground
    # The faulty actuator (else the first), in hover thrusts or full deflections: what it would give
    # if healthy, and what it gives.
    commanded: Array
    delivered: Array
    severity: Array  # 0 before the fault starts
    airborne: Array  # neither on the ground nor in a hand
    all_faults: Sequence[tuple[Fault, ...]]  # each vehicle's, the earliest first
    all_onsets_s: Floats  # (vehicles, the most faults on one), in that order


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    time_s: Floats
    rate_hz: float
    signals: Mapping[str, Array]  # each (vehicles, samples)
    truth: Truth

    def __len__(self) -> int:
        return len(self.scenario.aircraft)

    def stack(self, names: Sequence[str]) -> Array:
        """The named signals as (vehicles, samples, signals)."""
        return np.stack([self.signals[name] for name in names], axis=-1)

    def neighbours(self, vehicle: int) -> list[int]:
        """The vehicles that this one has a link with."""
        formation = self.scenario.formation
        if formation is None:
            return []
        place = vehicle % formation.size
        return [vehicle - place + int(other) for other in np.flatnonzero(formation.links[place])]

    def flight(
        self,
        vehicle: int,
        without: Collection[str] = (),
        rates_hz: Mapping[str, float] | None = None,
    ) -> Flight:
        """One vehicle's log, with some signals left out and some thinned to about a lower rate."""
        signals = {}
        for name, values in self.signals.items():
            if name not in without:
                every = max(1, round(self.rate_hz / (rates_hz or {}).get(name, self.rate_hz)))
                time_s = self.time_s if every == 1 else self.time_s[::every]
                signals[name] = Signal(time_s, values[vehicle, ::every].astype(np.float64))
        info = FlightInfo(
            format="simulation",
            source="autopilot",
            airframe=self.scenario.aircraft.airframe,
            accel_range_ms2=ACCEL_RANGE_MS2,
            gyro_range_rads=GYRO_RANGE_RADS,
        )
        return Flight(signals, info)
