"""The profile's section: each motor's offset from the others, and the power laws of its drive."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry
from rotorwatch.detectors.signals.curves import (
    USUAL_CURRENT_POWER,
    USUAL_SPEED_POWER,
    is_in_order,
    power_law,
)
from rotorwatch.detectors.signals.windows import box, inner, ticks
from rotorwatch.errors import CannotCalibrate
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

MIN_FLIGHT_S = 8.0
WINDOW_S = 1.0
_CLEAR_OF_GROUND_S = 1.5
_LOG_FLOOR = 1e-3  # keeps the logarithm finite
_MIN_CURRENT_SHARE = 0.06  # of the mean; less is a failed sensor

_Level = Annotated[float, Field(ge=-3, le=3)]
# A power law's exponent, and its standard deviation.
_Exponent = tuple[Annotated[float, Field(gt=0, le=6)], Annotated[float, Field(gt=0, le=1)]]


class DriveBaseline(BaseModel):
    """Each list has a motor's mean, less that of all motors. All but `heat_degc` are logarithms."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    version: Literal[1] = 1
    flown_s: Annotated[float, Field(gt=0)]
    command: list[_Level]
    speed: list[_Level]
    current: list[_Level] | None = None
    heat_degc: list[float] | None = None
    speed_power: _Exponent = USUAL_SPEED_POWER
    current_power: _Exponent = USUAL_CURRENT_POWER
    # The standard deviations of one window's offsets.
    speed_noise: Annotated[float, Field(ge=0, le=1)] = 0.03
    current_noise: Annotated[float, Field(ge=0, le=2)] = 0.25

    @model_validator(mode="after")
    def _has_every_motor(self) -> Self:
        lists = (self.speed, self.current, self.heat_degc)
        if any(each is not None and len(each) != len(self.command) for each in lists):
            raise ValueError("the lists differ in length")
        return self


def logarithm(means: Floats) -> Floats:
    return np.log(np.maximum(means, _LOG_FLOOR))


def learn_baseline(telemetry: Telemetry) -> DriveBaseline | None:
    is_valid = (telemetry.speed_rpm > 0) & np.isfinite(telemetry.command)
    window = ticks(WINDOW_S, RATE_HZ)
    usable = inner(telemetry.cruising, ticks(_CLEAR_OF_GROUND_S, RATE_HZ))
    usable &= box(is_valid, window).min(axis=0) > 0.999
    if usable.sum() < MIN_FLIGHT_S * RATE_HZ:
        return None

    def means(rows: Floats) -> Floats | None:
        is_present = np.nan_to_num(rows) != 0
        if not (is_present[:, usable].mean(axis=1) > 0.9).all():
            return None
        rows = np.where(is_present, rows, np.nanmedian(rows[:, usable], axis=1, keepdims=True))
        return box(rows, window)[:, usable]

    def level(rows: Floats) -> list[float]:
        return (rows.mean(axis=1) - rows.mean()).round(5).tolist()

    def noise(offsets: Floats) -> float:
        return round(float((offsets - offsets.mean(axis=0)).std(axis=1).mean()), 4)

    commanded, turning = means(telemetry.command), means(telemetry.speed_rpm)
    assert commanded is not None
    assert turning is not None
    if not is_in_order(commanded, turning):
        raise CannotCalibrate(str(Code.ESCS_MISORDERED()))
    command, speed = logarithm(commanded), logarithm(turning)
    power = power_law(command, speed, RATE_HZ, *USUAL_SPEED_POWER)
    found = {"speed_power": power, "speed_noise": noise(speed - power[0] * command)}
    drawn = means(telemetry.current_a)
    if drawn is not None and (drawn > _MIN_CURRENT_SHARE * drawn.mean(axis=0)).all():
        current = logarithm(drawn)
        power = power_law(speed, current, RATE_HZ, *USUAL_CURRENT_POWER)
        found |= {"current_power": power, "current_noise": noise(current - power[0] * speed)}
    else:
        current = None
    heat_degc = means(telemetry.heat_degc)
    return DriveBaseline.model_validate(
        {
            "flown_s": round(usable.sum() / RATE_HZ, 1),
            "command": level(command),
            "speed": level(speed),
            "current": None if current is None else level(current),
            "heat_degc": None if heat_degc is None else level(heat_degc),
            **found,
        }
    )


def merged(flights: Sequence[DriveBaseline]) -> DriveBaseline:
    """Weights flights equally, since variation between days exceeds that within one flight."""
    update = {"flown_s": sum(flight.flown_s for flight in flights)}
    for name in DriveBaseline.model_fields.keys() - {"version", "flown_s"}:
        known = [flight for flight in flights if flight.current or "current" not in name]
        if values := [value for flight in known if (value := getattr(flight, name)) is not None]:
            update[name] = np.mean(values, axis=0).round(5).tolist()
    return DriveBaseline.model_validate(flights[-1].model_dump() | update)
