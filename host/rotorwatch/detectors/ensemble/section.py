"""The part of a profile that 0.1.0 wrote for this method. Only its motors' shares still serve."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import parse_section
from rotorwatch.profile import Section


class _Baseline(BaseModel):
    command_shares: list[Annotated[float, Field(gt=0, le=4)]]


class _OldEnsembleSection(BaseModel):
    version: Literal[1] = 1
    airframe: Airframe
    baselines: dict[str, _Baseline] = Field(min_length=1)


def command_shares(section: Section) -> tuple[Airframe, list[float]]:
    """Each motor's mean command over that of all."""
    parsed = parse_section(_OldEnsembleSection, section)
    return parsed.airframe, [*parsed.baselines.values()][-1].command_shares
