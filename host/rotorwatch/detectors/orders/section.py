"""The method's part of a profile."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from rotorwatch.airframe import MAX_MOTORS
from rotorwatch.flight import ACCEL, GYRO, Floats

NAME = "orders"
SpeedSource = Literal["esc", "commands"]

_Positive = Annotated[float, Field(ge=1e-9, le=1e6)]
_Power = Annotated[float, Field(ge=-1e9, le=1e9)]


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class SpeedLaw(_FrozenModel):
    """A rotor turns at its `gains_hz` × signal ^ `exponent`, delayed and then lagged."""

    source: SpeedSource
    gains_hz: tuple[_Positive, ...] = Field(min_length=3, max_length=MAX_MOTORS)
    exponent: float = Field(default=1.0, ge=0.2, le=1.5)
    lag_s: float = Field(default=0.0, ge=0, le=0.25)
    delay_s: float = Field(default=0.0, ge=-0.3, le=0.1)  # negative where the log comes late
    battery_v: _Positive | None = None  # at which the gains hold; None if it was not logged

    def scaled(self, scale: float | Floats = 1.0, **changes: Any) -> Self:
        gains_hz = tuple((np.array(self.gains_hz) * scale).tolist())
        return self.model_copy(update={"gains_hz": gains_hz, **changes})


class LineBaseline(_FrozenModel):
    """The healthy lines, as measured with one source of speeds."""

    law: SpeedLaw
    flown_s: _Positive
    usual_hz: tuple[Annotated[float, Field(ge=10, le=2000)], ...]  # each rotor's
    axis_units: tuple[_Positive, ...]  # what each axis is divided by, so that all count alike
    levels: tuple[_Positive, ...]  # the raw amplitude at each rotor's speed, leakage included
    floor: float = Field(ge=0, le=1e9)  # the noise power within a line's bandwidth
    # Each rotor's once-a-turn line, then each one's twice-a-turn line: the real part of its
    # covariance over the axes, row by row, and then the imaginary part.
    lines: list[list[_Power]]

    @property
    def covariances(self) -> Floats:
        """(2, lines, axes²), as in `lines.py`."""
        return np.array(self.lines).reshape(len(self.lines), 2, -1).swapaxes(0, 1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        rotors, size = len(self.law.gains_hz), 2 * len(self.axis_units) ** 2
        counts = {len(self.usual_hz), len(self.levels)}
        if counts != {rotors} or list(map(len, self.lines)) != [size] * 2 * rotors:
            raise ValueError("its lines do not match its rotors and axes")
        return self


class OrdersSection(_FrozenModel):
    version: Literal[1] = 1
    rate_hz: _Positive  # of the IMU
    filters: str | None = None  # that it was logged behind
    axes: tuple[str, ...]
    # One for each source of speeds.
    baselines: list[LineBaseline] = Field(min_length=1, max_length=2)

    @model_validator(mode="after")
    def _has_known_axes(self) -> Self:
        counts = {len(baseline.axis_units) for baseline in self.baselines}
        if self.axes not in (ACCEL, GYRO, ACCEL + GYRO) or counts != {len(self.axes)}:
            raise ValueError("its axes are not an IMU's")
        return self
