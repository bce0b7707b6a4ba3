"""The profile's `trend` section: the levels of the flights that it was learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from rotorwatch.fleet.levels import FlightLevels, levels_of
from rotorwatch.flight import Flight
from rotorwatch.profile import UNSTATED, Profile

NAME = "trend"


class _Section(BaseModel):
    version: Literal[1] = 1
    flights: list[FlightLevels]


def remember(profile: Profile, healthy: Sequence[Flight]) -> None:
    levels = remembered(profile) + [
        levels_of(replace(flight, info=replace(flight.info, airframe=profile.airframe)), profile)
        for flight in healthy
    ]
    # Each level says itself which sensor it is of, so one section serves every source.
    profile.sections[NAME] = {UNSTATED: _Section(flights=levels).model_dump(mode="json")}


def remembered(profile: Profile) -> list[FlightLevels]:
    """Empty if the section is missing, damaged or newer."""
    try:
        return _Section.model_validate(profile.section(NAME, None)).flights
    except ValidationError:
        return []
