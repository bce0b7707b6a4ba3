"""A detector's output: a state from some moment on, and the part that it suspects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from rotorwatch.statement import Code, Statement


class State(StrEnum):
    UNKNOWN = "unknown"
    GROUND = "ground"
    NORMAL = "normal"
    FAULTY = "faulty"
    FAILURE = "failure"

    @property
    def is_alarm(self) -> bool:
        return self in (State.FAULTY, State.FAILURE)

    @property
    def rank(self) -> int:
        """Higher is worse; `unknown` is lowest because it does not vote."""
        return _RANKS[self]


_RANKS = {state: rank for rank, state in enumerate(State)}


class Evidence(StrEnum):
    """The kinds of evidence on the propulsion. One kind never vouches for another."""

    BALANCE = "balance"  # vibration
    THRUST = "thrust"  # commands against motion
    DRIVE = "drive"  # ESC telemetry


class Kind(StrEnum):
    EFFICIENCY_LOSS = "efficiency_loss"
    FLUCTUATION = "fluctuation"
    LOCK = "lock"
    LOOSE = "loose"
    LOSS_OF_CONTROL = "loss_of_control"
    IMPACT = "impact"
    YAW_IMBALANCE = "yaw_imbalance"
    IMBALANCE = "imbalance"  # its severity is the rotor's vibration over the healthy amplitude
    DESYNC = "desync"
    FRICTION = "friction"
    OVERHEATING = "overheating"


class Component(StrEnum):
    """Which part of a rotor is at fault, where the evidence tells."""

    MOTOR = "motor"  # with its ESC and wiring
    PROPELLER = "propeller"


@dataclass(frozen=True)
class Suspect:
    """In a tie `actuator` is None and `candidates` lists them. The monitor fills in `position`."""

    actuator: str | None = None
    position: str | None = None
    kind: Kind | None = None
    severity: float | None = None
    severity_sd: float | None = None
    candidates: tuple[str, ...] = ()
    component: Component | None = None

    @property
    def actuators(self) -> tuple[str, ...]:
        return (self.actuator,) if self.actuator else self.candidates

    @property
    def parts(self) -> frozenset[str]:
        """Two suspects are one fault if these overlap. A yaw imbalance is no one motor's."""
        is_twist = self.kind is Kind.YAW_IMBALANCE
        return frozenset(self.actuators or ([Kind.YAW_IMBALANCE] if is_twist else []))

    def names(self) -> str:
        return " or ".join(map(actuator_in_words, self.actuators))

    def describe(self) -> str:
        """For example "motor 3, front left, about 20% weak"."""
        words = ", ".join(filter(None, (self.names(), self.position, self._fault_in_words())))
        if self.component and self.kind in (Kind.EFFICIENCY_LOSS, Kind.FLUCTUATION, Kind.LOCK):
            return f"{words} ({_COMPONENT_WORDS[self.component]})"
        return words

    def _fault_in_words(self) -> str | None:
        if self.kind is None:
            return None
        plain, measured = _FAULT_WORDS[self.kind]
        return plain if self.severity is None else (measured or plain).format(self.severity)

    def to_json(self) -> dict[str, Any]:
        return {
            "actuator": self.actuator,
            "position": self.position,
            "kind": self.kind,
            "severity": None if self.severity is None else round(float(self.severity), 3),
            "severity_sd": None if self.severity_sd is None else round(float(self.severity_sd), 3),
            "candidates": list(self.candidates),
            "component": self.component,
        }


_FAULT_WORDS = {
    Kind.EFFICIENCY_LOSS: ("weak", "about {:.0%} weak"),
    Kind.FLUCTUATION: ("unsteady", "unsteady by about {:.0%}"),
    Kind.LOCK: ("stuck", "stuck at about {:.0%} of hover thrust"),
    Kind.LOOSE: ("loose", None),
    Kind.LOSS_OF_CONTROL: ("control lost", None),
    Kind.IMPACT: ("impact", None),
    Kind.YAW_IMBALANCE: ("yaw imbalance, as from a twisted motor or arm", None),
    Kind.DESYNC: ("its speed dropped out", None),
    Kind.FRICTION: ("running heavy", None),
    Kind.OVERHEATING: ("its ESC overheats", None),
    Kind.IMBALANCE: ("out of balance", "out of balance by {:.1f} times the healthy amplitude"),
}
_COMPONENT_WORDS = {Component.MOTOR: "the motor or its ESC", Component.PROPELLER: "its propeller"}


def describe_all(suspects: Iterable[Suspect]) -> str:
    return "; ".join(suspect.describe() for suspect in suspects)


def suspects_json(suspects: Sequence[Suspect]) -> dict[str, Any]:
    listed = [suspect.to_json() for suspect in suspects]
    return {"suspect": listed[0] if listed else None, "suspects": listed}


def actuator_in_words(actuator: str) -> str:
    return actuator.replace("motor", "motor ").replace("_", " ")


class Cause(StrEnum):
    PROPULSION = "propulsion"
    POWER = "power"
    ESTIMATOR = "estimator"
    COMMANDED = "commanded"
    OSCILLATION = "oscillation"
    REVERSED_CONTROL = "reversed control"
    MODE_CHANGE = "mode change"
    FLIP_AT_TAKE_OFF = "flip at take-off"
    CANNOT_TELL = "cannot tell"


@dataclass(frozen=True)
class Crash:
    """The account of a crash, as far as it is known."""

    cause: Cause
    because: Statement
    upset_s: float  # when control was lost; later motion says nothing of the motors
    events: tuple[tuple[float, Statement], ...] = ()  # in order of time
    autopilot_errors: tuple[tuple[float, str], ...] = ()

    def to_json(self) -> dict[str, Any]:
        def listed(pairs: Iterable[tuple[float, object]]) -> list[dict[str, Any]]:
            return [{"time_s": round(float(t), 2), "text": str(text)} for t, text in pairs]

        return {
            "cause": str(self.cause),
            "because": str(self.because),
            "events": listed(self.events),
            "autopilot_errors": listed(self.autopilot_errors),
        }


@dataclass(frozen=True)
class Finding:
    """A detector's state from `time_s` until its next finding.

    `unknown` means that it stands aside, and `statement` says why. An alarm may be repeated to
    give a better suspect. `details` is JSON-ready material for the report.
    """

    time_s: float
    method: str
    state: State
    statement: Statement | None = None
    suspect: Suspect = Suspect()
    details: Mapping[str, Any] = field(default_factory=dict)
    crash: Crash | None = None
    suspects: tuple[Suspect, ...] = ()  # all of its method's, where there may be several

    @property
    def code(self) -> Code | None:
        return self.statement.code if self.statement else None

    @property
    def evidence(self) -> str:
        return str(self.statement or "")

    def to_json(self) -> dict[str, Any]:
        return {
            "time_s": round(float(self.time_s), 3),
            "method": self.method,
            "state": self.state,
            **self.suspect.to_json(),
            "code": self.code.name.lower() if self.code else None,
            "numbers": self.statement.numbers if self.statement else {},
            "evidence": self.evidence,
            **({"details": dict(self.details)} if self.details else {}),
        }
