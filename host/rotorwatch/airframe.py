"""Where an aircraft's motors sit and which way they turn."""

import math
import tomllib
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rotorwatch.errors import FileError, RotorwatchError, first_problem
from rotorwatch.files import read_small_text

MAX_MOTORS = 8
_MAX_FILE_BYTES = 64 * 1024
_BUILT_IN = Path(__file__).parent / "airframes"
_SAME_PLACE_DEG = 12.0


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Motor(_Part):
    angle_deg: float  # from the nose, clockwise seen from above
    spin: Literal["cw", "ccw"]  # seen from above
    arm: float = Field(default=1.0, gt=0)  # relative to the other arms
    deck: Literal["upper", "lower"] | None = None  # in a coaxial pair

    @property
    def forward(self) -> float:
        return self.arm * math.cos(math.radians(self.angle_deg))

    @property
    def right(self) -> float:
        return self.arm * math.sin(math.radians(self.angle_deg))

    @property
    def position(self) -> str:
        """In words, such as "front left". An octo's side motors are "left front" and so on."""
        off_nose_deg = abs((self.angle_deg + 180) % 360 - 180)
        off_axis_deg = min(off_nose_deg, 180 - off_nose_deg)
        end = "front" if off_nose_deg < 90 else "rear"
        side = "right" if self.right > 0 else "left"
        if off_axis_deg < 10:
            words = end
        elif off_axis_deg > 80:
            words = side
        else:
            words = f"{side} {end}" if off_axis_deg > 65 else f"{end} {side}"
        return f"{words} {self.deck}" if self.deck else words


class Edge(_Part):
    """In a plane's signed graph: a rise of `cause` moves `effect` the way of `sign`."""

    cause: str
    effect: str
    sign: Literal[-1, 1]


class Airframe(_Part):
    version: Literal[1] = 1
    name: str
    # "other" is an aircraft that cannot be judged; its name says what it is.
    kind: Literal["multirotor", "plane", "other"] = "multirotor"
    motors: tuple[Motor, ...] = Field(default=(), max_length=MAX_MOTORS)  # motor 1 first
    edges: tuple[Edge, ...] = ()

    @model_validator(mode="after")
    def _has_motors(self) -> Self:
        if self.kind == "multirotor" and len(self.motors) < 4:
            raise ValueError("a multirotor needs at least 4 motors")
        return self

    @property
    def motor_names(self) -> tuple[str, ...]:
        return tuple(f"motor{n + 1}" for n in range(len(self.motors)))

    def position_of(self, actuator: str | None) -> str | None:
        places = dict(zip(self.motor_names, self.motors, strict=True))
        return places[actuator].position if actuator in places else None

    def mixer(self) -> NDArray[np.float64]:
        """Control effectiveness: each motor's on (lift, roll, pitch, yaw), shape (4, motors)."""
        return np.array(
            [(1.0, -m.right, m.forward, 1.0 if m.spin == "ccw" else -1.0) for m in self.motors]
        ).T

    def same_layout(self, other: "Airframe") -> bool:
        """Whether each motor number means the same corner and spin on both."""
        return (self.kind, len(self.motors)) == (other.kind, len(other.motors)) and all(
            a.spin == b.spin
            and abs((a.angle_deg - b.angle_deg + 180) % 360 - 180) < _SAME_PLACE_DEG
            for a, b in zip(self.motors, other.motors, strict=True)
        )


def built_in_airframes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_airframe(name_or_path: str) -> Airframe:
    """A built-in airframe by its name, or the user's TOML file."""
    name = name_or_path.strip().lower()
    path = _BUILT_IN / f"{name}.toml" if name in built_in_airframes() else Path(name_or_path)
    if not path.is_file():
        raise RotorwatchError(
            f"airframe {name_or_path!r} is neither a file nor one of "
            + ", ".join(built_in_airframes())
        )
    try:
        fields = tomllib.loads(read_small_text(path, _MAX_FILE_BYTES))
        return Airframe.model_validate({"name": path.stem, **fields})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not a TOML airframe file: {error}") from error
    except ValidationError as error:
        raise FileError(path, first_problem(error)) from error
