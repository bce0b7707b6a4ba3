"""What `rotorwatch doctor` finds, on a board or on a MAVLink link."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class CheckStatus(StrEnum):
    OK = "ok"
    UNTESTED = "untested"  # not a pass: `cause` says why
    WARNING = "warning"  # it works, but judges less or worse than it could
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    """Users publish these, so no field may quote a path, a serial number or an address."""

    name: str
    standing: CheckStatus
    figure: str = ""  # what was found, with its unit
    cause: str = ""
    remedy: str = ""  # what to change


def has_passed(checks: Iterable[Check]) -> bool:
    return all(check.standing is not CheckStatus.FAILED for check in checks)
