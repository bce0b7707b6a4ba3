"""What is to be flown: the aircraft, their mission, the wind, faults and disturbances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
from numpy.typing import ArrayLike

from rotorwatch.errors import RotorwatchError
from rotorwatch.finding import Kind
from rotorwatch.flight import MAX_DURATION_S
from rotorwatch.sim.aircraft import Aircraft
from rotorwatch.sim.disturbances import Disturbance
from rotorwatch.sim.formation import Formation

STEP_HZ = 100
STEP_S = 1 / STEP_HZ
PATTERNS = ("hover", "straight", "curved", "hard_turns", "mixed")
MAX_WIND_MS = 20.0
TWIST: Final = "twist"

FaultKind = Kind | Literal["twist"]
_Severities = dict[FaultKind, tuple[float, float]]

# The severities that make sense, for each kind of fault that a part can have.
_SHARE = (0.0, 1.0)
_THRUST_FAULTS: _Severities = {Kind.EFFICIENCY_LOSS: _SHARE, Kind.FLUCTUATION: _SHARE}
_MOTOR_FAULTS: _Severities = {
    **_THRUST_FAULTS,
    Kind.LOCK: (0.0, 2.0),
    TWIST: (-45.0, 45.0),
    Kind.IMBALANCE: (0.0, 100.0),
}
_SURFACE_FAULTS: _Severities = {
    Kind.EFFICIENCY_LOSS: _SHARE,
    Kind.LOCK: (-1.0, 1.0),
    Kind.LOOSE: _SHARE,
}
_PLANE_FAULTS: dict[str, _Severities] = {
    "engine": {**_THRUST_FAULTS, Kind.LOCK: _SHARE},
    **dict.fromkeys(("aileron", "elevator", "rudder"), _SURFACE_FAULTS),
    **dict.fromkeys(("left_wing", "right_wing"), {Kind.EFFICIENCY_LOSS: _SHARE}),  # noqa: RUF024
}


@dataclass(frozen=True)
class Mission:
    """Legs drawn at random from a pattern. Without `take_off`, flight starts in the air."""

    pattern: str | Sequence[str] = "mixed"  # one, or one a vehicle
    take_off: bool = False
    land: bool = False


@dataclass(frozen=True)
class Wind:
    """Each field is one number, or one a vehicle. A formation has its leader's wind."""

    speed_ms: ArrayLike = 0.0  # steady, at 6 m and above
    gust: ArrayLike = 0.5  # the highest gust, as a share of the steady speed
    turbulence: ArrayLike = 1.0  # 1 is Dryden's intensity for that steady speed
    from_deg: ArrayLike | None = None  # None draws it
    steady: ArrayLike = 1.0  # 0 leaves only the gusts and turbulence of that speed


@dataclass(frozen=True)
class Fault:
    """`severity` is the share lost, that share's standard deviation, or the output held.

    A locked motor holds that many hover thrusts, an engine that share of full thrust, and a
    surface that deflection. A loose surface at 1 has no link to its servo left. A twisted motor
    is tilted about its arm by that many degrees, and a positive twist yaws the aircraft right.
    An imbalance is that many times the healthy one, and shows only in `vibration.shaken`.
    """

    actuator: str
    kind: FaultKind
    severity: float
    start_s: float = 0.0  # 0 is there from before the flight
    ramp_s: float = 0.0
    correlation_s: float = 0.02  # of a fluctuation; 0 is a fresh value at every step

    def check(self, aircraft: Aircraft) -> None:
        if self.actuator not in aircraft.actuators:
            raise RotorwatchError(
                f"a {aircraft.airframe.name} has no {self.actuator!r}; it has "
                + ", ".join(aircraft.actuators)
            )
        kinds = _PLANE_FAULTS.get(self.actuator, _MOTOR_FAULTS)
        if self.kind not in kinds:
            raise RotorwatchError(
                f"{self.actuator} cannot have the fault {self.kind}; it can have {', '.join(kinds)}"
            )
        low, high = kinds[self.kind]
        if not low <= self.severity <= high:
            raise RotorwatchError(
                f"the severity of {self.kind} lies from {low:g} to {high:g}, not {self.severity:g}"
            )
        if not all(0 <= s < math.inf for s in (self.start_s, self.ramp_s, self.correlation_s)):
            raise RotorwatchError("a fault's times must be 0 s or more")


@dataclass(frozen=True)
class Scenario:
    aircraft: Aircraft
    duration_s: float
    seed: int = 0
    mission: Mission = Mission()
    wind: Wind = Wind()
    faults: Sequence[Fault | Sequence[Fault] | None] = ()  # none, or one entry a vehicle
    formation: Formation | None = None  # consecutive groups of vehicles, each leader first
    disturbances: Sequence[Disturbance | None] = ()  # none, or one entry a vehicle
    esc_telemetry: bool = False  # also log each motor's speed and current

    def __post_init__(self) -> None:
        if not 0 < self.duration_s <= MAX_DURATION_S:
            raise RotorwatchError(f"a flight lasts more than 0 and at most {MAX_DURATION_S:g} s")
        if len(self.faults) not in (0, len(self.aircraft)):
            raise RotorwatchError("give one fault or None for each vehicle, or no faults at all")
        for faults in self.all_faults:
            for fault in faults:
                fault.check(self.aircraft)
            if len({fault.actuator for fault in faults}) < len(faults):
                raise RotorwatchError("each of a vehicle's faults needs an actuator of its own")
        self._check_disturbances()
        if unknown := set(np.atleast_1d(np.asarray(self.mission.pattern)).tolist()) - {*PATTERNS}:
            raise RotorwatchError(f"pattern {min(unknown)!r} is not one of {', '.join(PATTERNS)}")
        speed_ms = np.asarray(self.wind.speed_ms, float)
        if not ((speed_ms >= 0) & (speed_ms <= MAX_WIND_MS)).all():
            raise RotorwatchError(f"the wind lies from 0 to {MAX_WIND_MS:g} m/s")
        if self.formation and self.aircraft.airframe.kind != "multirotor":
            raise RotorwatchError("only multirotors fly in formation")
        if self.esc_telemetry and self.aircraft.airframe.kind != "multirotor":
            raise RotorwatchError("only a multirotor has ESC telemetry and rotor vibration")
        if len(self.aircraft) % self.group_size:
            raise RotorwatchError(f"the vehicles do not make whole formations of {self.group_size}")

    def _check_disturbances(self) -> None:
        if len(self.disturbances) not in (0, len(self.aircraft)):
            raise RotorwatchError("give one disturbance or None for each vehicle, or none at all")
        for disturbance in filter(None, self.disturbances):
            if self.formation or self.aircraft.airframe.kind != "multirotor":
                raise RotorwatchError("only a multirotor that flies alone takes a disturbance")
            disturbance.check(self.aircraft.airframe, self.mission.take_off)

    @property
    def all_faults(self) -> tuple[tuple[Fault, ...], ...]:
        """Each vehicle's faults, the earliest first."""
        listed = ([f] if isinstance(f, Fault) else f or () for f in self.faults)
        in_order = tuple(tuple(sorted(faults, key=lambda f: f.start_s)) for faults in listed)
        return in_order or ((),) * len(self.aircraft)

    @property
    def group_size(self) -> int:
        return self.formation.size if self.formation else 1

    def of_leaders(self, setting: ArrayLike) -> np.ndarray:
        """A setting given once or for each vehicle, as one value for each group."""
        return np.broadcast_to(np.asarray(setting), len(self.aircraft))[:: self.group_size]
