"""The base class of effects, and the parts of the simulation that they act on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rotorwatch.sim.aircraft import Multirotors
from rotorwatch.sim.batch import Array, single
from rotorwatch.sim.body import Body
from rotorwatch.sim.equipment import Battery
from rotorwatch.sim.multirotor import Loads
from rotorwatch.sim.multirotor_pilot import MultirotorPilot
from rotorwatch.sim.route import Route


@dataclass(frozen=True)
class SimulationParts:
    bare: Multirotors  # as in the scenario
    flown: Multirotors  # a copy whose arrays the body and the physics read at every step
    body: Body
    battery: Battery
    route: Route
    pilot: MultirotorPilot


class Effect:
    """Acts on some of the batch's vehicles, and its arrays hold only those."""

    def __init__(
        self,
        vehicles: Sequence[int],
        disturbances: Sequence[Any],
        parts: SimulationParts,
        rng: np.random.Generator,
    ) -> None:
        self._vehicles, self._disturbances = np.array(vehicles), disturbances
        self._parts, self._rng = parts, rng
        self._craft = parts.bare.take(self._vehicles)
        self._mixer = single(self._craft.airframe.mixer())
        self._prepare()

    def _prepare(self) -> None:
        raise NotImplementedError

    def act(self, time_s: float, loads: Loads) -> None:
        """Once a step, just before the loads move the body."""
        raise NotImplementedError

    def _each(self, field: str) -> Array:
        return single([getattr(disturbance, field) for disturbance in self._disturbances]).T

    def _own(self, of_all: Array) -> Array:
        return of_all[..., self._vehicles]
