"""What a healthy plane does with its commands: one linear model for each node of its graph."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rotorwatch.detectors.anomaly.intake import Groups, Rate, Samples
from rotorwatch.detectors.anomaly.novelty import Novelty, Stored
from rotorwatch.detectors.signals.windows import Difference, Lag
from rotorwatch.flight import ACCEL, ATTITUDE, ATTITUDE_CMD, GRAVITY_MS2, GYRO, VELOCITY, Floats

Node = Literal["roll", "pitch", "yaw", "thrust", "energy", "side_force", "bank", "nose"]
SUDDEN_TESTS, TESTS = 3, 6
Limits = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=TESTS, max_length=TESTS)]

_GROUPS = {
    "gyro": GYRO,
    "accel": ACCEL,
    "attitude": ATTITUDE[:2],
    "setpoint": ATTITUDE_CMD[:2],
    "airspeed": ("airspeed_ms",),
    "velocity": VELOCITY,
    "height": ("down_m",),
    **{name: (name,) for name in ("throttle", "aileron", "elevator", "rudder")},
}
SURFACES = ("aileron", "elevator", "rudder")
# A sum of lags can stand for any engine or autopilot between the first and the last.
_LAGS_S = {"throttle": (0.05, 0.15, 0.5), "setpoint": (0.1, 0.5, 1.5)}
_LEAST_PACE = 0.4
_SLOWEST_MS = 8.0


@dataclass(frozen=True)
class Recipe:
    """A node's target and the terms that explain it, the command first."""

    node: Node
    target: str
    terms: tuple[str, ...]
    optional: tuple[str, ...] = ()
    smooth_s: float = 0.15  # before the fit

    @property
    def commanded(self) -> bool:
        return self.terms[0] in (*SURFACES, "engine")


# The first that a log allows is used. With no outputs, the setpoints stand in for the commands:
# an autopilot that asks for a climb also opens the throttle.
RECIPES = (
    Recipe("roll", "roll_accel", ("aileron", "roll_rate", "yaw_rate", "pressure"), ("slip",), 0.3),
    Recipe("pitch", "pitch_accel", ("elevator", "pitch_rate", "pressure", "pr"), ("load", "power")),
    Recipe(
        "yaw",
        "yaw_accel",
        ("rudder", "roll_rate", "yaw_rate", "pressure", "pq"),
        ("slip", "aileron"),
        0.3,
    ),
    Recipe("thrust", "push", ("engine", "pressure", "load", "induced", "one")),
    Recipe("thrust", "push", ("pitch_setpoint", "load", "banked", "one")),
    Recipe("energy", "excess", ("one",)),
    Recipe("side_force", "slip", ("one", "load"), ("yaw_rate", "roll_rate")),
    Recipe("bank", "bank", ("roll_setpoint", "one")),
    Recipe("nose", "nose", ("pitch_setpoint", "banked", "one")),
)
STANDS_IN_FOR = {"bank": "roll", "nose": "pitch", "side_force": "yaw", "energy": "thrust"}


class Moment:
    """The quantities that terms are made of."""

    def __init__(self, samples: Samples, lagged: dict[str, Floats], turning: Floats, pace: Floats):
        self.values, self.lagged, self.turning = samples.values, lagged, turning
        self.pace, self.pressure = pace, pace * pace

    @cached_property
    def force_g(self) -> Floats:
        return self.values["accel"] / GRAVITY_MS2


@dataclass(frozen=True)
class Term:
    groups: str  # those that it reads, between spaces
    rows: Callable[[Moment], Floats]
    count: int = 1


def _surface(name: str) -> Term:
    return Term(name, lambda m: m.lagged[name][0, 0] * m.pressure)


def _engine(m: Moment) -> Floats:
    output = m.lagged["throttle"][:, 0]
    return np.concatenate((output, output**2, output[1:2] ** 2 * (m.pace - 1)))


def _excess(m: Moment) -> Floats:
    """Thrust less drag, in g: the force along the flight path."""
    (bank, nose), velocity = m.values["attitude"], m.values["velocity"]
    attack = nose + velocity[2] / np.maximum(np.linalg.norm(velocity, axis=0), _SLOWEST_MS)
    return m.force_g[0] + m.force_g[2] * attack / np.maximum(np.cos(bank), 0.5)


TERMS = {
    "one": Term("", lambda m: np.ones_like(m.pace)),
    "pressure": Term("", lambda m: m.pressure),
    **{name: _surface(name) for name in SURFACES},
    "engine": Term("throttle", _engine, 7),
    "power": Term("throttle", lambda m: m.lagged["throttle"][1, 0] ** 2),
    "roll_setpoint": Term("setpoint", lambda m: m.lagged["setpoint"][:, 0], 3),
    "pitch_setpoint": Term("setpoint", lambda m: m.lagged["setpoint"][:, 1], 3),
    "roll_rate": Term("gyro", lambda m: m.values["gyro"][0] * m.pace),
    "pitch_rate": Term("gyro", lambda m: m.values["gyro"][1] * m.pace),
    "yaw_rate": Term("gyro", lambda m: m.values["gyro"][2] * m.pace),
    "pr": Term("gyro", lambda m: m.values["gyro"][0] * m.values["gyro"][2]),
    "pq": Term("gyro", lambda m: m.values["gyro"][0] * m.values["gyro"][1]),
    "roll_accel": Term("gyro", lambda m: m.turning[0]),
    "pitch_accel": Term("gyro", lambda m: m.turning[1]),
    "yaw_accel": Term("gyro", lambda m: m.turning[2]),
    # The forces measure sideslip and angle of attack, gusts included.
    "push": Term("accel", lambda m: m.force_g[0]),
    "slip": Term("accel", lambda m: m.force_g[1]),
    "load": Term("accel", lambda m: -m.force_g[2]),
    "induced": Term("accel", lambda m: m.force_g[2] ** 2 / m.pressure),
    "excess": Term("accel attitude velocity", _excess),
    "bank": Term("attitude", lambda m: m.values["attitude"][0]),
    "nose": Term("attitude", lambda m: m.values["attitude"][1]),
    "banked": Term("attitude", lambda m: np.sin(m.values["attitude"][0]) ** 2),
}


class NodeModel(Stored):
    """The residual is the weighted sum of the terms' rows. With a command, which comes first, its
    unit is that command's full effect."""

    node: Node
    terms: list[str] = Field(min_length=1)
    weights: list[float]
    doubt: list[list[float]]  # a root of the weights' covariance
    sense: Literal[-1, 0, 1]  # the way that a positive command moves it; 0 if it has none
    noise: Limits  # for each test: the root mean square in calibration,
    reach: Limits  # and the threshold in multiples of that
    novelty: Novelty | None = None

    @model_validator(mode="after")
    def _fits_its_terms(self) -> Self:
        if not {*self.terms} <= TERMS.keys():
            raise ValueError("unknown terms")
        rows = sum(TERMS[term].count for term in self.terms)
        if {len(self.weights), len(self.doubt), *map(len, self.doubt)} != {rows}:
            raise ValueError("the weights do not match the terms")
        if self.novelty and not self.novelty.covers(1):
            raise ValueError("the histograms do not match")
        return self

    @property
    def one_sided(self) -> bool:
        """With no throttle in the log, any extra thrust may have been commanded."""
        return self.node in ("thrust", "energy") and not self.sense

    @property
    def groups(self) -> set[str]:
        return groups_of(self.terms)


class Dynamics(Stored):
    """The models at one rate, with or without the airspeed."""

    rate_hz: Rate
    flown_s: float
    cruise_ms: Annotated[float, Field(gt=0)] | None
    servo_lag_s: float = Field(gt=0)
    nodes: list[NodeModel]


class PlaneSection(Stored):
    dynamics: list[Dynamics]


def groups_of(terms: Collection[str]) -> set[str]:
    return {group for term in terms for group in TERMS[term].groups.split()}


def groups_for(names: Collection[str]) -> Groups:
    return {key: group for key, group in _GROUPS.items() if all(n in names for n in group)}


class Terms:
    """Makes the rows of the named terms."""

    def __init__(
        self, names: Sequence[str], cruise_ms: float | None, servo_lag_s: float, rate_hz: float
    ) -> None:
        self._names, self._cruise_ms, self._rate_hz = names, cruise_ms, rate_hz
        ends = np.cumsum([TERMS[name].count for name in names])
        self._rows = {n: range(e - TERMS[n].count, e) for n, e in zip(names, ends, strict=True)}
        self.count = int(ends[-1])
        lags_s = {**_LAGS_S, **dict.fromkeys(SURFACES, (servo_lag_s,))}
        self._lags = {
            group: [Lag(lag_s, rate_hz, 1.0 if rate_hz > 30 else 0.5) for lag_s in lags_s[group]]
            for group in groups_of(names) & lags_s.keys()
        }
        self._turning, self._airspeed = Difference(), Lag(0.05, rate_hz)

    def rows_of(self, names: Sequence[str]) -> list[int]:
        return [row for name in names for row in self._rows[name]]

    def make(self, samples: Samples) -> tuple[Floats, Moment]:
        values, pace = samples.values, np.ones(len(samples))
        if self._cruise_ms:
            pace = np.maximum(self._airspeed(values["airspeed"][0]) / self._cruise_ms, _LEAST_PACE)
        lagged = {g: np.array([lag(values[g]) for lag in lags]) for g, lags in self._lags.items()}
        turning = self._turning(values["gyro"]) * self._rate_hz if "gyro" in values else pace
        moment, rows = Moment(samples, lagged, turning, pace), np.empty((self.count, len(samples)))
        for name, span in self._rows.items():
            rows[span.start : span.stop] = TERMS[name].rows(moment)
        return rows, moment
