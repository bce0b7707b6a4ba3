"""What the companion tells: to the ground station, the terminal, and the user's programs."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rotorwatch.finding import Finding, State, Suspect, suspects_json


class Outage(StrEnum):
    """Why nothing at all can be judged."""

    STARTING = "starting"
    STALE = "no data"
    DUPLICATE_ID = "two vehicles use this system id"


@dataclass(frozen=True)
class Alarm:
    vehicle: int | None  # the system id; None for a board alone
    source: str
    finding: Finding

    def to_json(self) -> dict[str, Any]:
        head = {"vehicle": self.vehicle, "type": "finding", "source": self.source}
        return head | self.finding.to_json()


@dataclass(frozen=True)
class StateChange:
    """A vehicle's joined state from `time_s` on. `cause` is the finding behind an alarm."""

    vehicle: int | None
    time_s: float
    state: State
    suspects: tuple[Suspect, ...] = ()  # the worst first
    reason: str = ""
    cause: Alarm | None = None
    outage: Outage | None = None
    warming_up: bool = False  # `unknown` only until the slowest test has run
    lack: str = ""  # why it is `unknown`, in a few words
    to_inspect: Alarm | None = None  # on the ground, the worst alarm of the flight that ended

    @property
    def suspect(self) -> Suspect | None:
        return next(iter(self.suspects), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "vehicle": self.vehicle,
            "type": "state",
            "time_s": round(self.time_s, 3),
            "state": self.state,
            **suspects_json(self.suspects),
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Emergency:
    """The first `failure` of a flight, in the air."""

    cause: Alarm
    suspects: tuple[Suspect, ...]
    is_test: bool = False

    def to_json(self) -> dict[str, Any]:
        return self.cause.to_json() | suspects_json(self.suspects) | {"test": self.is_test}


@dataclass(frozen=True)
class Notice:
    """For people. The text may hold an aircraft's own words, so it is untrusted."""

    text: str
    vehicle: int | None = None


News = Alarm | StateChange | Emergency | Notice
