"""The result of an inspection. Its texts may quote the log, so a view must escape them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Subject(StrEnum):
    """In the order of the rows."""

    VIBRATION = "vibration"
    CLIPPING = "clipping"
    PROPELLERS = "propellers"
    MOTOR_BALANCE = "motor_balance"
    YAW_TRIM = "yaw_trim"
    THRUST_MARGIN = "thrust_margin"
    BATTERY = "battery"
    ESCS = "escs"
    WARNINGS = "warnings"

    @property
    def label(self) -> str:
        return "ESCs" if self is Subject.ESCS else self.replace("_", " ")


class Standing(StrEnum):
    """Only `bad` goes with an alarm, and no row changes the verdict."""

    MEASURED = "measured"  # there is no reference to compare the figure with
    OK = "ok"
    WATCH = "watch"
    BAD = "bad"

    @property
    def stands_out(self) -> bool:
        return self in (Standing.WATCH, Standing.BAD)


@dataclass(frozen=True)
class Row:
    subject: Subject
    standing: Standing
    text: str  # the figure and what it is held against, with no capital or full stop
    numbers: Mapping[str, float] = field(default_factory=dict)  # the same, for scripts

    def to_json(self) -> dict[str, Any]:
        numbers = {name: round(float(value), 3) for name, value in self.numbers.items()}
        return {
            "subject": self.subject,
            "standing": self.standing,
            "text": self.text,
            "numbers": numbers,
        }


@dataclass(frozen=True)
class Unchecked:
    """Subjects that have no row, all for the same reason."""

    subjects: tuple[Subject, ...]
    why: str
    remedy: str | None = None  # the one setting that would let them be checked

    def __str__(self) -> str:
        what = ", ".join(subject.label for subject in self.subjects)
        return f"{what}: {self.why}" + (f"; {self.remedy}" if self.remedy else "")

    def to_json(self) -> dict[str, Any]:
        return {"subjects": list(self.subjects), "why": self.why, "remedy": self.remedy}


@dataclass(frozen=True)
class Inspection:
    """A recording that never flew has no rows."""

    rows: Sequence[Row] = ()
    unchecked: Sequence[Unchecked] = ()
    advice: Sequence[str] = ()  # what the operator should do, in sentences
    notes: Sequence[str] = ()  # the result's notes that no row already covers

    def to_json(self) -> dict[str, Any]:
        return {
            "inspection": [row.to_json() for row in self.rows],
            "unchecked": [each.to_json() for each in self.unchecked],
            "advice": list(self.advice),
        }
