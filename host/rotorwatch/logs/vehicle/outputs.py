"""Turns output channels into motor and control-surface commands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.flight import Floats

Parameters = Mapping[str, float]
NO_LAYOUT = "The log does not say where the motors sit; name the frame with --airframe."
DEFAULT_PULSE_US = (1000.0, 2000.0)


@dataclass(frozen=True)
class Channel:
    """One output's part in a signal. A motor or throttle has no `centre`."""

    number: int  # from 1
    signal: str
    low: float
    high: float
    centre: float | None = None
    weight: float = 1.0  # negative for a reversed servo; an elevon has a part in two signals
    # Rising pulses and their commands, for a motor that is no straight line from low to high.
    curve: tuple[tuple[float, float], ...] = ()

    def scaled(self, raw: Floats) -> Floats:
        if self.curve:
            pulses, shares = np.array(self.curve).T
            return np.where(raw == 0, 0.0, np.minimum(np.interp(raw, pulses, shares), 1.0))
        if self.centre is None:
            return np.clip((raw - self.low) / (self.high - self.low), 0.0, 1.0)
        deflection = np.interp(raw, (self.low, self.centre, self.high), (-1.0, 0.0, 1.0))
        no_pulse = (raw == 0) & (self.low > 0)
        return np.where(no_pulse, np.nan, deflection)


@dataclass(frozen=True)
class Driver:
    """The outputs that one `port` of SERVO_OUTPUT_RAW would carry."""

    name: str
    channels: tuple[Channel, ...]
    escs: Mapping[int, int] = field(default_factory=dict)  # the motor in each place of a report


@dataclass(frozen=True)
class VehicleConfig:
    airframe: Airframe | None = None
    channels: tuple[Channel, ...] = ()
    notes: tuple[str, ...] = ()  # what had to be assumed
    vtol: bool = False


def commands(channels: Iterable[Channel], raw: Mapping[int, Floats]) -> dict[str, Floats]:
    """Each signal that these channels drive, from their raw values by channel number."""
    parts: dict[str, list[Channel]] = {}
    for channel in channels:
        if channel.low < channel.high:
            parts.setdefault(channel.signal, []).append(channel)
    return {
        signal: np.sum([c.weight * c.scaled(raw[c.number]) for c in group], axis=0)
        / sum(abs(c.weight) for c in group)
        for signal, group in parts.items()
        if all(channel.number in raw for channel in group)
    }


def motor_channels(numbers: Iterable[int], low: float, high: float) -> tuple[Channel, ...]:
    """Motors 1, 2 and so on, on these channels."""
    return tuple(Channel(n, f"motor{motor}", low, high) for motor, n in enumerate(numbers, 1))


def motor_on(channels: Iterable[Channel]) -> dict[int, int]:
    """The motor's number for each channel that drives one. A plane's engine counts as motor 1."""
    return {
        c.number: 1 if c.signal == "throttle" else int(c.signal.removeprefix("motor"))
        for c in channels
        if c.centre is None
    }


def esc_signals(motor: int) -> tuple[str, str, str]:
    return f"rpm{motor}", f"current{motor}_a", f"esc{motor}_degc"
