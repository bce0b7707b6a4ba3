"""What is fixed to the aircraft: a parcel, a weight on an arm, new propellers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.sim.aircraft import Multirotors
from rotorwatch.sim.batch import clamp
from rotorwatch.sim.disturbances import ArmWeight, Disturbance, DroppedParcel, NewPropellers
from rotorwatch.sim.effects.effect import Effect
from rotorwatch.sim.multirotor import Loads

_PICK_UP_S = 0.5
_RELEASE_S = 0.02
_MASS_FIELDS = ("mass_kg", "centre_m", "inertia_kgm2")


def refitted(craft: Multirotors, disturbances: Sequence[Disturbance | None]) -> Multirotors:
    """A copy of the aircraft, as they are before take-off."""
    payloads, thrust_ratios = np.zeros((3, len(craft))), np.ones_like(craft.full_thrust_n)
    for vehicle, each in enumerate(disturbances):
        if isinstance(each, DroppedParcel):
            payloads[:, vehicle] = each.mass_share, each.forward, each.right
        elif isinstance(each, ArmWeight):
            arm = craft.airframe.motors[craft.actuators.index(each.motor)]
            payloads[:, vehicle] = each.mass_share, each.reach * arm.forward, each.reach * arm.right
        elif isinstance(each, NewPropellers):
            thrust_ratios[:, vehicle] = each.thrust_ratios
    return replace(craft.with_payload(*payloads), full_thrust_n=craft.full_thrust_n * thrust_ratios)


class ParcelEffect(Effect):
    """The parcel comes and goes at the aircraft's own velocity, so there is no jolt."""

    def _prepare(self) -> None:
        self._loaded = self._craft.with_payload(
            *map(self._each, ("mass_share", "forward", "right"))
        )
        self._start_s = self._each("start_s")
        self._drops = np.array([isinstance(each, DroppedParcel) for each in self._disturbances])
        self._takes_s = np.where(self._drops, _RELEASE_S, _PICK_UP_S)

    def act(self, time_s: float, loads: Loads) -> None:
        done = clamp((time_s - self._start_s) / self._takes_s, 0.0, 1.0)
        carried = np.where(self._drops, 1 - done, done)
        for name in _MASS_FIELDS:
            bare, loaded = getattr(self._craft, name), getattr(self._loaded, name)
            getattr(self._parts.flown, name)[..., self._vehicles] = bare + carried * (loaded - bare)


class PropellerEffect(Effect):
    """Only the torque, which would otherwise follow the refitted thrust."""

    def _prepare(self) -> None:
        ratios = self._each("torque_ratios") / self._each("thrust_ratios")
        self._extra_m = self._craft.torque_per_thrust_m * (ratios - 1)

    def act(self, time_s: float, loads: Loads) -> None:
        extra_nm = self._extra_m * self._own(loads.thrust_n)
        loads.torque_nm[2, self._vehicles] += self._mixer[3] @ extra_nm
