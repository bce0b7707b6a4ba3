"""The baseline that 0.1.0 kept in a profile for this method, as a fit of the thrust model."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from rotorwatch.airframe import Airframe
from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.rotor.parameters import Airflow, Dynamics, Parameters
from rotorwatch.detectors.base import parse_section
from rotorwatch.detectors.cascade.windows.ring import Ring
from rotorwatch.errors import StandsAside
from rotorwatch.profile import Section

_Factor = Annotated[float, Field(ge=-1e3, le=1e3)]
# Inertia, damping, drag forward and to the right, and two that the thrust model has no use for.
_Terms = tuple[_Factor, _Factor, _Factor, _Factor, _Factor, _Factor]
_GAIN_SD = 0.3  # 0.1.0 stored no uncertainty


class _OldCascadeSection(BaseModel):
    version: Literal[1] = 1
    airframe: Airframe
    hover_command: list[Annotated[float, Field(ge=1e-3, le=10)]]  # clockwise from the nose
    exponent: float = Field(ge=0.5, le=3)
    lag_s: float = Field(ge=-0.025, le=0.5)
    terms: tuple[_Terms, _Terms, _Terms]  # roll, pitch and yaw


def thrust_section(section: Section) -> Section:
    old = parse_section(_OldCascadeSection, section)
    if not 0 < len(old.hover_command) == len(old.airframe.motors):
        raise StandsAside("its part of the profile is damaged; calibrate again")
    hover = np.log(old.hover_command)[Ring.of(old.airframe).order.argsort()]
    # 0.1.0 expressed a torque as the share of thrust that each motor gives for it.
    inertia, damping, forward, right, *_ = np.transpose(old.terms) * (
        old.airframe.mixer()[1:] ** 2
    ).sum(axis=1)
    fit = Parameters(
        trims=[(hover - hover.mean()).tolist()],
        hover=np.exp(hover.mean()),
        exponent=old.exponent,
        dynamics=Dynamics(
            lag_s=max(old.lag_s, 1e-3),
            inertia=inertia.clip(0).tolist(),
            damping=damping.tolist(),
            gain_sd=(_GAIN_SD, _GAIN_SD),
        ),
        airflow=Airflow(torque=np.column_stack((-right, -forward)).tolist()),
    )
    return anomaly.section_of(old.airframe, fit)
