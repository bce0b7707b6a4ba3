"""What may happen to a healthy multirotor, and drawing it at random. `effects` has the physics.

Masses and pulls are shares of the aircraft's own, and places are in arm lengths.
"""

import math
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.errors import RotorwatchError

_TAKE_OFF_S = 8.0
_LIMITS = {
    **dict.fromkeys(("start_s", "hold_s", "descent_s"), (0.0, math.inf)),
    **dict.fromkeys(("mass_share", "pull_share", "loss", "fluctuation"), (0.0, 0.5)),
    **dict.fromkeys(("forward", "right"), (-1.0, 1.0)),
    **dict.fromkeys(("roll_deg", "pitch_deg"), (-20.0, 20.0)),
    **dict.fromkeys(("thrust_ratios", "torque_ratios"), (0.5, 1.5)),
    **dict.fromkeys(("sag", "fall"), (0.0, 0.2)),
    "length_m": (0.2, 10.0),
    "reach": (0.0, 1.0),
}


@dataclass(frozen=True)
class Disturbance:
    name: ClassVar[str]

    def check(self, airframe: Airframe, take_off: bool) -> None:
        for name in (field.name for field in fields(self) if field.name in _LIMITS):
            (low, high), values = _LIMITS[name], np.atleast_1d(getattr(self, name))
            if not (np.isfinite(values) & (values >= low) & (values <= high)).all():
                raise RotorwatchError(
                    f"{name} of {self.name} lies from {low:g} to {high:g}, "
                    f"not {getattr(self, name)}"
                )


@dataclass(frozen=True)
class Parcel(Disturbance):
    """Picked up in flight, and held rigidly."""

    name = "parcel"
    start_s: float
    mass_share: float
    forward: float = 0.0
    right: float = 0.0


@dataclass(frozen=True)
class DroppedParcel(Parcel):
    name = "dropped_parcel"


@dataclass(frozen=True)
class SlungLoad(Disturbance):
    name = "slung_load"
    mass_share: float
    length_m: float


@dataclass(frozen=True)
class Tether(Disturbance):
    """A winch under the flight's start takes in line, and its clutch slips at `pull_share`."""

    name = "tether"
    start_s: float
    pull_share: float


@dataclass(frozen=True)
class Descent(Disturbance):
    """It needs time to gain height: some in the air, and more after a take-off."""

    earliest_s: ClassVar[float]
    start_s: float

    def check(self, airframe: Airframe, take_off: bool) -> None:
        super().check(airframe, take_off)
        if self.start_s < (earliest_s := self.earliest_s + take_off * _TAKE_OFF_S):
            raise RotorwatchError(
                f"{self.name} needs time to gain height, so it starts at {earliest_s:g} s or later"
            )


@dataclass(frozen=True)
class HandCatch(Descent):
    """The hand grips at `start_s`, or once it can reach, and turns the body a little."""

    name = "hand_catch"
    earliest_s = 0.0
    hold_s: float  # until the pilot disarms
    roll_deg: float = 0.0
    pitch_deg: float = 0.0


@dataclass(frozen=True)
class OwnWash(Descent):
    """The shares of thrust are those at the centre of the vortex ring state."""

    name = "own_wash"
    earliest_s = 10.0
    descent_s: float
    loss: float
    fluctuation: float  # each rotor's standard deviation


@dataclass(frozen=True)
class NewPropellers(Disturbance):
    """Each rotor's thrust and torque at a given speed, over what they were."""

    name = "new_propellers"
    thrust_ratios: tuple[float, ...]
    torque_ratios: tuple[float, ...]

    def check(self, airframe: Airframe, take_off: bool) -> None:
        super().check(airframe, take_off)
        if not len(self.thrust_ratios) == len(self.torque_ratios) == len(airframe.motors):
            raise RotorwatchError(f"a {airframe.name} takes {len(airframe.motors)} propellers")


@dataclass(frozen=True)
class ArmWeight(Disturbance):
    name = "arm_weight"
    motor: str
    mass_share: float
    reach: float = 1.0  # 1 is at the motor

    def check(self, airframe: Airframe, take_off: bool) -> None:
        super().check(airframe, take_off)
        if self.motor not in airframe.motor_names:
            raise RotorwatchError(f"a {airframe.name} has no {self.motor!r}")


@dataclass(frozen=True)
class TiredPack(Disturbance):
    """Shares of the full voltage, lost on top of what a healthy pack loses."""

    name = "tired_pack"
    sag: float  # under a hover's load
    fall: float  # over the first minute of hover; then it stays


_KINDS = (
    *(Parcel, DroppedParcel, SlungLoad, Tether, HandCatch),
    *(OwnWash, NewPropellers, ArmWeight, TiredPack),
)
DISTURBANCES = tuple(kind.name for kind in _KINDS)


def draw_disturbance(
    name: str, airframe: Airframe, rng: np.random.Generator, start_s: float
) -> Disturbance:
    """One of a usual size. Those that are there from before take-off ignore `start_s`."""
    if airframe.kind != "multirotor":
        raise RotorwatchError("only a multirotor takes a disturbance")

    def between(low: float, high: float) -> float:
        return round(float(rng.uniform(low, high)), 3)

    match name:
        case Parcel.name | DroppedParcel.name:
            kind = Parcel if name == Parcel.name else DroppedParcel
            return kind(start_s, between(0.1, 0.3), between(-0.15, 0.15), between(-0.15, 0.15))
        case SlungLoad.name:
            return SlungLoad(between(0.1, 0.25), between(1, 3))
        case Tether.name:
            return Tether(start_s, between(0.1, 0.3))
        case HandCatch.name:
            return HandCatch(start_s, between(2, 5), between(-6, 6), between(-6, 6))
        case OwnWash.name:
            return OwnWash(start_s, between(5, 7), between(0.1, 0.2), between(0.05, 0.12))
        case NewPropellers.name:
            thrust, torque = (tuple(between(0.95, 1.05) for _ in airframe.motors) for _ in range(2))
            return NewPropellers(thrust, torque)
        case ArmWeight.name:
            motor = str(rng.choice(airframe.motor_names))
            return ArmWeight(motor, between(0.03, 0.1), between(0.4, 1))
        case TiredPack.name:
            return TiredPack(between(0.03, 0.06), between(0.06, 0.1))
    raise RotorwatchError(f"disturbance {name!r} is not one of {', '.join(DISTURBANCES)}")
