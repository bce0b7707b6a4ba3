"""Selects the signals for order tracking, and buffers the last few seconds of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.orders.section import SpeedSource
from rotorwatch.detectors.signals.switches import ACCEL_ALIVE, COMMANDS_ALIVE, CRUISING, GYRO_ALIVE
from rotorwatch.errors import StandsAside
from rotorwatch.flight import ACCEL, GYRO, MOTORS, RPM, Flight, Signal, joined_signals

BATTERY = "battery_v"
SWITCHES = (CRUISING, ACCEL_ALIVE, GYRO_ALIVE, COMMANDS_ALIVE)

MIN_IMU_HZ = 90.0  # below it the aliased lines overlap the aircraft's rigid-body motion
MIN_SPEED_HZ = 3.0
_MIN_ROTORS = 4
_RATE_TOLERANCE = 0.15  # relative


@dataclass(frozen=True)
class TrackingInputs:
    axes: tuple[str, ...]
    rate_hz: float
    source: SpeedSource
    rotors: int

    @property
    def speed_names(self) -> tuple[str, ...]:
        return (RPM if self.source == "esc" else MOTORS)[: self.rotors]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.axes, *self.speed_names, BATTERY, *SWITCHES)

    def are_in(self, flight: Flight) -> bool:
        if not flight.has(*self.axes, *self.speed_names):
            return False
        return abs(flight.signals[self.axes[0]].rate_hz / self.rate_hz - 1) <= _RATE_TOLERANCE


def inputs_of(
    setup: Setup, axes: tuple[str, ...] = (), learnt_hz: float = 0.0
) -> list[TrackingInputs]:
    """One for each source of speeds, the ESCs first. A profile fixes the axes and the rate."""
    airframe, rates_hz = setup.info.airframe, setup.rates_hz
    rotors = len(airframe.motors) if airframe else sum(map(setup.has, MOTORS))
    if not setup.is_multirotor or rotors < _MIN_ROTORS:
        raise StandsAside("it needs a multirotor's motor commands")
    if not axes:
        accel_hz, gyro_hz = (min(rates_hz.get(name, 0.0) for name in own) for own in (ACCEL, GYRO))
        in_step = accel_hz == gyro_hz
        axes = ACCEL + GYRO if in_step else ACCEL if accel_hz >= MIN_IMU_HZ else GYRO
    setup.require(axes, "IMU samples", MIN_IMU_HZ)
    rate_hz = rates_hz[axes[0]]
    if learnt_hz and abs(rate_hz / learnt_hz - 1) > _RATE_TOLERANCE:
        raise StandsAside(f"its profile is of an IMU at {learnt_hz:.0f} Hz, not {rate_hz:.0f} Hz")
    trials = (
        TrackingInputs(axes, rate_hz, "esc", rotors),
        TrackingInputs(axes, rate_hz, "commands", rotors),
    )
    found = [
        each
        for each in trials
        if all(rates_hz.get(name, 0.0) >= MIN_SPEED_HZ for name in each.speed_names)
    ]
    if not found:
        raise StandsAside(f"it needs each motor's command or speed at {MIN_SPEED_HZ:g} Hz")
    return found


class SignalBuffer:
    """Keeps one sample from before each requested span, since a switch or a voltage is held."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._parts: list[Mapping[str, Signal]] = []

    def add(self, signals: Mapping[str, Signal]) -> None:
        if fresh := {name: signals[name] for name in self._names if len(signals.get(name, ()))}:
            self._parts.append(fresh)

    def next_sample_s(self, name: str, after_s: float) -> float:
        times_s = (part[name].time_s for part in self._parts if name in part)
        return min((own[own > after_s].min(initial=math.inf) for own in times_s), default=math.inf)

    def between(self, after_s: float, until_s: float) -> dict[str, Signal]:
        """Also discards the older samples, so that memory stays bounded."""
        whole = self._parts[0] if len(self._parts) == 1 else joined_signals(self._parts)
        kept, wanted = {}, {}
        for name, signal in whole.items():
            first, last = signal.time_s.searchsorted((after_s, until_s), "right")
            first = max(first - 1, 0)
            kept[name] = Signal(signal.time_s[first:], signal.values[first:])
            wanted[name] = Signal(signal.time_s[first:last], signal.values[first:last])
        self._parts = [kept]
        return wanted
