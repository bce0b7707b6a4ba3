"""What the profile's vibration section holds beside the boundaries that a board can use."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, FiniteFloat, ValidationError

from rotorwatch.detectors.vibration.throttle import ThrottleCurve
from rotorwatch.errors import first_problem
from rotorwatch.profile import Section
from rwboard.boundaries import Boundaries, from_section

Gyro = Literal["filtered", "unfiltered"]


def _six_wide(curve: ThrottleCurve) -> ThrottleCurve:
    if curve.width != 6:
        raise ValueError("the throttle curve needs six levels")
    return curve


class Extras(BaseModel):
    """Each is None in a profile from the board, or from release 0.1.0."""

    roll_off_db: FiniteFloat | None = None
    gyro_alone: Gyro | None = None  # the gyro that stands in for the accelerometer too
    filters: str | None = None  # the settings that the sensor was logged behind
    by_throttle: Annotated[ThrottleCurve, AfterValidator(_six_wide)] | None = None


def read_section(section: Section) -> tuple[Boundaries, Extras]:
    """Raises ValueError."""
    boundaries = from_section(section)
    try:
        return boundaries, Extras.model_validate(section)
    except ValidationError as error:
        raise ValueError(first_problem(error)) from error


def write_section(boundaries: Boundaries, extras: Extras) -> Section:
    return boundaries.to_section() | extras.model_dump(exclude_none=True)
