"""The profile's section."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from rotorwatch.detectors.vibe.figure import Owner
from rotorwatch.detectors.vibration.throttle import ThrottleCurve
from rotorwatch.flight import Floats
from rwboard.block import CODES_PER_DOUBLING

# The figure's band starts at 5 Hz, so gusts, handling or brisk flying alone can give this much.
MIN_YELLOW_MS2 = 2.5

Levels = list[Annotated[float, Field(gt=0, lt=1e6)]]


class VibeBaseline(BaseModel):
    """Levels are those of `figure.FigureTicks`, at the usual throttle."""

    version: Literal[1] = 1
    owner: Owner
    flown_s: Annotated[float, Field(ge=0, lt=1e9)]
    usual_ms2: Levels
    yellow_ms2: Levels
    by_throttle: ThrottleCurve | None = None

    @model_validator(mode="after")
    def _has_each_level(self) -> Self:
        count = 2 if self.owner == "ardupilot" else 1
        widths = {len(self.usual_ms2), len(self.yellow_ms2)}
        if widths | {self.by_throttle.width if self.by_throttle else count} != {count}:
            raise ValueError(f"it needs {count} levels throughout")
        return self


def throttle_gains(curve: ThrottleCurve | None, throttle: Floats) -> Floats:
    """What each tick's throttle multiplies the healthy levels by."""
    return (
        2 ** (curve.rise(throttle) / CODES_PER_DOUBLING) if curve else np.ones((len(throttle), 1))
    )
