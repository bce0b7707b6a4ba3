"""What a profile holds of a multirotor. Torques are in one motor's hover thrust times its arm."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from rotorwatch.detectors.anomaly.novelty import Novelty, Stored

Pair = tuple[float, float]
Triple = tuple[float, float, float]  # roll, pitch and yaw
Size = Annotated[float, Field(ge=0)]

# For each motor of the frame. A 30 g toy has a fifth of these, and a heavy lifter four times.
_USUAL_TILT_INERTIA, _USUAL_YAW_INERTIA = 0.004, 0.06
UNKNOWN_GAIN_SD = 0.8
USUAL_EXPONENT = 1.5


class Dynamics(Stored):
    """The motors' lag, and the control effectiveness, stored as its inverse: `inertia`."""

    lag_s: float = Field(default=0.04, gt=0, le=1)
    delay_s: float = Field(default=0.005, ge=0, le=0.5)
    inertia: tuple[Size, Size, Size]  # torque for each rad/s²
    damping: Triple = (0.0, 0.0, 0.0)  # torque for each rad/s
    spin_up: float = 0.0  # the yaw torque of rotors that gain speed
    gain_sd: tuple[Size, Size] = (UNKNOWN_GAIN_SD,) * 2  # of the log effectiveness: tilt, yaw

    @classmethod
    def usual(cls, motors: int) -> "Dynamics":
        tilt = _USUAL_TILT_INERTIA * motors
        return cls(inertia=(tilt, tilt, _USUAL_YAW_INERTIA * motors))


class Airflow(Stored):
    """What the sideways force, in g, does to the torques."""

    # Its mean in calibration, and that of the lean which stands in for it with no accelerometer.
    means: dict[Literal["accel", "lean"], Pair] = Field(default_factory=dict)
    torque: tuple[Pair, Pair, Pair] = ((0.0, 0.0),) * 3
    known: tuple[Size, Size] = (0.0, 0.0)  # from 0, a guess, to 1, well measured


class Parameters(Stored):
    trims: list[list[float]] = Field(min_length=1)  # each flight's log commands, less their mean
    flown_s: Annotated[float, Field(gt=0)] = 30.0
    is_own: bool = Field(default=False, exclude=True)  # learnt from the flight that it judges
    hover: Annotated[float, Field(gt=0)] | None = None  # the mean command in a hover
    # Thrust goes with the command to this power.
    exponent: float = Field(default=USUAL_EXPONENT, ge=0.5, le=3)
    dynamics: Dynamics
    airflow: Airflow = Airflow()
    wander: tuple[Size, Size] = (0.0, 0.0)  # of the slow residuals in a flight: tilt, yaw
    noise: list[tuple[Size, Size, Size, Size]] | None = None  # of each sudden window's residuals
    # The share of the default model error that its short-window tilt residuals show.
    misfit: float = Field(default=1.0, gt=0, le=1)
    threshold: Size = 0.0  # that its healthy flights ask for, in standard deviations
    novelty: Novelty | None = None


def from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Its physics carries over. Its thresholds do not, since the noise is now learnt in flight."""
    balance = model["balance"]
    dynamics = Dynamics.usual(len(balance["trims"][0])).model_dump()
    if old := max(model["dynamics"], key=lambda each: each["rate_hz"], default=None):
        known = [bool(old["inertia"][0]), bool(old["inertia"][2])]
        dynamics = {
            "lag_s": old["lag_s"],
            "delay_s": max(old["delay_ticks"] - 0.5, 0.0) / old["rate_hz"],
            "inertia": [a or b for a, b in zip(old["inertia"], dynamics["inertia"], strict=True)],
            "damping": old["damping"],
            "spin_up": old["spin_up"],
            "gain_sd": [
                math.hypot(0.1, misfit) if is_known else UNKNOWN_GAIN_SD
                for misfit, is_known in zip(old["misfit"], known, strict=True)
            ],
        }
    airflow = {
        "means": balance["airflow"],
        "torque": balance["airflow_torque"],
        "known": balance["airflow_known"],
    }
    kept = {name: balance[name] for name in ("trims", "exponent", "wander")}
    return {**kept, "dynamics": dynamics, "airflow": airflow}
