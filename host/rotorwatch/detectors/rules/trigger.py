"""A trigger: what a rule reports to the detector when its condition is met."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from rotorwatch.detectors.signals.motion import Mask
from rotorwatch.finding import Kind, State, Suspect
from rotorwatch.statement import Statement

CONTROL_LOST = Suspect(kind=Kind.LOSS_OF_CONTROL)


class Rule(StrEnum):
    UPSET = "upset"
    MOTORS_CUT = "motors_cut"
    NO_THRUST = "no_thrust"
    PINNED = "pinned"
    SINKING = "sinking"
    POWER = "power"
    FLIP = "flip"
    IMPACT = "impact"
    VIBRATION_LIMIT = "vibration_limit"
    CLIPPING = "clipping"
    ROUGHER = "rougher"

    @property
    def state(self) -> State:
        lasting = (Rule.VIBRATION_LIMIT, Rule.CLIPPING, Rule.ROUGHER)
        return State.FAULTY if self in lasting else State.FAILURE


@dataclass(frozen=True)
class Trigger:
    tick: int  # in the Motion that showed it
    rule: Rule
    statement: Statement
    suspect: Suspect = field(default_factory=Suspect)

    @property
    def is_crash(self) -> bool:
        return self.suspect.kind in (Kind.LOSS_OF_CONTROL, Kind.IMPACT)


def first(mask: Mask, tick_range: range) -> int | None:
    hits = np.flatnonzero(mask[tick_range.start : tick_range.stop])
    return tick_range.start + int(hits[0]) if len(hits) else None
