"""The tables of a cascade's recipe."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rotorwatch.learn.cascade.scenarios import CALIBRATION_S
from rotorwatch.learn.real_flights import RealData
from rotorwatch.learn.recipe import RecipeTable
from rotorwatch.sim.scenario import MAX_WIND_MS

ABLATIONS = {"attention", "kernels", "gru", "cascaded"}


class CascadeData(RealData):
    airframe: str | None = None  # None is every multirotor, or a quad-x for the paper's network
    flights_per_round: int = Field(ge=12, le=4000)
    formation: Literal[1, 5, 15, 25] = 1
    most_wind_ms: float = Field(ge=0, le=MAX_WIND_MS)
    calibration_s: float = Field(CALIBRATION_S, ge=5, le=120)
    varied: bool  # see `randomisation`
    scored_flights: int = Field(120, ge=0, le=4000)  # at each wind speed, for the card

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.flights_per_round * self.formation > 4000:
            raise ValueError("a round holds at most 4000 vehicles")
        return self


class Design(RecipeTable):
    inputs: Literal["physics", "paper"]  # the thrust model's residuals, or the paper's raw signals
    filters: int = Field(ge=1, le=256)
    memory: int = Field(ge=1, le=1024)
    width: int = Field(64, ge=1, le=1024)
    head: int = Field(ge=2, le=1024)
    dropout: float = Field(gt=0, le=0.9)
    start_from_shipped: bool = False
    past: int = Field(0, ge=0, le=120)  # stored recipes have it, and it has no effect
    # For the paper's network.
    window: int = Field(20, ge=4, le=60)
    neighbours: int = Field(4, ge=0, le=24)
    attention: bool = True
    kernels: tuple[Literal[3, 5], ...] = (3, 5)
    gru: bool = True
    cascaded: bool = True

    @model_validator(mode="after")
    def _suits_its_inputs(self) -> Self:
        if (ablations := self.model_fields_set & ABLATIONS) and self.inputs != "paper":
            raise ValueError(f'{min(ablations)} needs inputs = "paper"')
        if (self.past or self.start_from_shipped) and self.inputs != "physics":
            raise ValueError('past and start_from_shipped need inputs = "physics"')
        return self
