"""One flight boiled down to a few levels, taken while it flew steadily."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.rotor.hover import Hover
from rotorwatch.detectors.anomaly.rotor.signature import Signature
from rotorwatch.detectors.signals import conditioned
from rotorwatch.detectors.signals.grid import Grid
from rotorwatch.detectors.signals.switches import CRUISING, STEADY
from rotorwatch.detectors.vibration.healthy import learn, record
from rotorwatch.detectors.vibration.units import times
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import State
from rotorwatch.flight import (
    CURRENT,
    ESC_TEMPERATURE,
    MOTORS,
    OWN_VIBRATION,
    RPM,
    Flight,
    Floats,
    Signal,
)
from rotorwatch.imu_filters import changed_filter
from rotorwatch.monitor.migration import migrated
from rotorwatch.monitor.verdict import Result
from rotorwatch.profile import Profile
from rwboard.boundaries import weigh
from rwboard.learning import OVERALL, VERTICAL

Quantity = Literal["effort", "speed", "current", "temperature"]
SIGNALS: dict[Quantity, tuple[str, ...]] = {
    "effort": MOTORS,
    "speed": RPM,
    "current": CURRENT,
    "temperature": ESC_TEMPERATURE,
}
MIN_STEADY_S = 5.0

_CLOCK = "clock"
_RATE_HZ = 2.0
_STALE_S = 2.5  # ESCs may report only once a second
_CLEAR_OF_GROUND_TICKS = 2
_Level = Annotated[float, Field(ge=-1e9, le=1e9)]


class Vibration(BaseModel):
    """Levels compare only with others of the same measure, filters and about the same rate."""

    model_config = ConfigDict(frozen=True)

    measure: Literal["vertical", "overall", "autopilot"]
    rate_hz: int = Field(ge=0)
    level: float = Field(gt=0, le=1e12)
    on_board: bool = False  # the board's sensor, which never stands in for the autopilot's
    filters: str | None = None

    @property
    def kind(self) -> tuple[object, ...]:
        return self.measure, self.on_board, self.rate_hz, self.filters

    def compares_with(self, other: "Vibration") -> bool:
        near = abs(self.rate_hz - other.rate_hz) * 10 <= other.rate_hz
        is_same = (self.measure, self.on_board) == (other.measure, other.on_board)
        return is_same and near and not changed_filter(self.filters, other.filters)


class FlightLevels(BaseModel):
    model_config = ConfigDict(frozen=True)

    vibration: Vibration | None = None
    # A value for each motor, or for a plane's one engine. A quantity is there for all or none.
    motors: dict[Quantity, Annotated[list[_Level], Field(min_length=1, max_length=8)]] = {}
    # Each rotor's own vibration over that in the profile, where the check followed it.
    imbalance: list[_Level] = Field(default=[], exclude=True)
    signature: Signature | None = Field(default=None, exclude=True)  # if its log names no aircraft


def signature_of(flight: Flight, result: Result) -> Signature | None:
    """Damage must not pass for another aircraft, or its flight would leave the history."""
    if result.info.aircraft or result.verdict is State.FAILURE:
        return None
    signature = anomaly.signature_of(conditioned(replace(flight, info=result.info)))
    return signature.without_response() if signature and result.findings else signature


def on_scale(quantity: Quantity, levels: Floats) -> Floats:
    """The scale on which differences count: the natural logarithm, or plain degrees."""
    return levels if quantity == "temperature" else np.log(np.maximum(levels, 1e-9))


def leads(quantity: Quantity, levels: Floats) -> Floats:
    """Each motor above the mean of the others, `on_scale`. The motors are the last axis.

    A payload, a battery and the weather move all motors alike, and so leave this as it was.
    """
    values = on_scale(quantity, levels)
    count = values.shape[-1]
    if count == 1:
        return values
    return (values - values.mean(axis=-1, keepdims=True)) * count / (count - 1)


def imbalance_table(flights: Sequence[FlightLevels]) -> Floats:
    """(flights, rotors), and NaN for a flight in which they were not followed."""
    count = max((len(flight.imbalance) for flight in flights), default=0)
    rows = [f.imbalance if len(f.imbalance) == count else [np.nan] * count for f in flights]
    return np.array(rows, float).reshape(len(flights), count)


def levels_of(flight: Flight, profile: Profile | None = None) -> FlightLevels:
    flight = conditioned(flight)
    airframe = flight.info.airframe
    is_multirotor = airframe is not None and airframe.kind == "multirotor"
    if airframe:
        outputs = airframe.motor_names if is_multirotor else ("throttle",)
    else:
        outputs = tuple(takewhile(flight.has, MOTORS)) or ("throttle",)
    steady, motors = _Steady(flight), {}
    for quantity, names in SIGNALS.items():
        usual = steady.usual(outputs if quantity == "effort" else names[: len(outputs)])
        # An ESC that does not measure something reports zero.
        if usual is not None and (usual != 0 if quantity == "temperature" else usual > 0).all():
            motors[quantity] = usual
    if is_multirotor and "effort" in motors:
        motors = _in_a_hover(motors, _hover(flight, profile))
    return FlightLevels(
        vibration=_vibration(flight) or _own_vibration(steady),
        motors={
            quantity: [float(f"{value:.5g}") for value in values.clip(-1e9, 1e9)]
            for quantity, values in motors.items()
        },
    )


def _hover(flight: Flight, profile: Profile | None) -> Hover | None:
    section = profile and migrated(profile).section(anomaly.NAME, flight.info.source)
    try:
        return anomaly.hover_of(flight, section or None)
    except StandsAside:
        return _hover(flight, None) if section else None


def _in_a_hover(flown: dict[Quantity, Floats], hover: Hover | None) -> dict[Quantity, Floats]:
    """The ESCs' figures follow the commands there. Heat follows too slowly for that."""
    if hover is None:
        return {}
    share = hover.commands / flown["effort"]
    speed_share = share ** (hover.exponent / 2)
    shares = {"effort": share, "speed": speed_share, "current": speed_share**3}
    return {quantity: values * shares.get(quantity, 1.0) for quantity, values in flown.items()}


class _Steady:
    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        clocks = {id(signal.time_s): signal.time_s for signal in flight.signals.values()}
        heard_s = np.unique(np.concatenate(list(clocks.values())))
        self._clock = Signal(heard_s, heard_s)
        switches = self._rows((CRUISING, STEADY))
        reach = 2 * _CLEAR_OF_GROUND_TICKS + 1
        aloft = np.convolve(np.append(switches[:, 0] == 1, np.zeros(reach)), np.ones(reach), "same")
        self._mask = (aloft[: len(switches)] == reach) & (switches[:, 1] == 1)

    def usual(self, names: Sequence[str]) -> Floats | None:
        """The usual mean of the signals, plus each one's usual distance from it."""
        if not self._flight.has(*names):
            return None
        rows = self._rows(names)[self._mask]
        whole = np.isfinite(rows).all(axis=1)
        if whole.sum() < MIN_STEADY_S * _RATE_HZ:
            return None
        mean = rows[whole].mean(axis=1, keepdims=True)
        apart = rows[whole] - mean
        low, high = np.quantile(apart, (0.1, 0.9), axis=0)
        return np.median(mean) + apart.clip(low, high).mean(axis=0)

    def _rows(self, names: Sequence[str]) -> Floats:
        # Ticks follow a grid's own signals, so all grids share a clock that hears every sample.
        signals = {**self._flight.signals, _CLOCK: self._clock}
        _, rows = Grid((_CLOCK, *names), _RATE_HZ, _STALE_S).update(signals, self._flight.end_s)
        return rows[:, 1:]


def _vibration(flight: Flight) -> Vibration | None:
    """What the `vibration` method would learn as this flight's centre."""
    try:
        recording = record(flight)
        centre = learn(recording, recording.has_gyro).healthy
    except (StandsAside, CannotCalibrate):
        return None
    level = times(weigh(VERTICAL if recording.has_gyro else OVERALL, centre))
    return Vibration(
        measure="vertical" if recording.has_gyro else "overall",
        rate_hz=recording.rate_hz,
        level=round(level, 2),
        on_board=flight.info.source == "board",
        filters=recording.filters,
    )


def _own_vibration(steady: _Steady) -> Vibration | None:
    """The autopilot's own figure, where its IMU is logged too slowly to show the rotors."""
    for names in (OWN_VIBRATION[:3], OWN_VIBRATION[3:4]):
        usual = steady.usual(names)
        if usual is not None and 0 < (level := round(float(usual.mean()), 4)) < 1e9:
            return Vibration(measure="autopilot", rate_hz=0, level=level)
    return None
