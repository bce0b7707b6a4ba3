"""Flights as the thrust model sees them, second by second: simulated, or real and healthy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.moments import Level
from rotorwatch.detectors.base import CalibrationData
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, Flight
from rotorwatch.learn.randomisation import VehicleSampler, varied_aircraft
from rotorwatch.profile import Section
from rotorwatch.sim import (
    DISTURBANCES,
    Fault,
    Mission,
    Run,
    Scenario,
    Wind,
    draw_aircraft,
    draw_disturbance,
    simulate,
)
from rotorwatch.sim.aircraft import Multirotors

AIRFRAMES = ("quad-x", "quad-x", "hexa-x", "octo-quad-x")
_MIN_SECONDS = 8
_CALIBRATION_S, _FLOWN_S, _DAYS = 40.0, 64.0, 5
_PATTERNS = ("hover", "hover", "straight", "curved", "hard_turns", "mixed", "mixed")
_LOSS = (0.04, 0.4)
_RATE_HZ, _MAX_AT_ONCE = 50, 100


@dataclass(frozen=True)
class ResidualSeries:
    """The mean residual at each second in the air, with the labels."""

    airframe: Airframe
    level: Level
    motor: int | None = None  # that is weak
    loss: float = 0.0
    onset_s: float = 0.0
    is_disturbed: bool = False


@dataclass(frozen=True)
class LabelledFlight:
    flight: Flight  # with the signals layer's switches
    section: Section  # of the thrust model, from another flight
    fault: Fault | None = None
    is_disturbed: bool = False


def series_of(flown: LabelledFlight) -> ResidualSeries | None:
    time_s, level = anomaly.level_of(flown.flight, flown.section)
    if (used := np.flatnonzero(level.weight)).size < _MIN_SECONDS:
        return None
    airframe, fault = flown.flight.info.airframe, flown.fault
    assert airframe is not None
    level = level.at(np.arange(used[0], used[-1] + 1))
    if fault is None:
        return ResidualSeries(airframe, level, is_disturbed=flown.is_disturbed)
    motor, onset = airframe.motor_names.index(fault.actuator), fault.start_s - time_s[used[0]]
    return ResidualSeries(airframe, level, motor, fault.severity, onset)


def real_series(flights: Sequence[Flight]) -> list[ResidualSeries]:
    """Each healthy flight against its own profile, which leaves only its noise."""
    found = []
    for flight in map(conditioned, flights):
        with suppress(CannotCalibrate, StandsAside):
            if flight.info.airframe and flight.info.airframe.motors:
                found.append(
                    series_of(LabelledFlight(flight, anomaly.calibrate(CalibrationData([flight]))))
                )
    return [series for series in found if series]


def simulated_flights(
    count: int, winds_ms: Sequence[float], rng: np.random.Generator
) -> Iterator[LabelledFlight]:
    """About `count` of them. Each aircraft is calibrated on one more, as a user's would be."""
    aircraft = -(-count // (_DAYS * len(AIRFRAMES)))
    for name in AIRFRAMES:
        for first in range(0, aircraft, _MAX_AT_ONCE):
            yield from _fly(load_airframe(name), min(aircraft - first, _MAX_AT_ONCE), winds_ms, rng)


def simulated_series(
    count: int, winds_ms: Sequence[float], rng: np.random.Generator
) -> list[ResidualSeries]:
    return list(filter(None, map(series_of, simulated_flights(count, winds_ms, rng))))


def _fly(
    airframe: Airframe, count: int, winds_ms: Sequence[float], rng: np.random.Generator
) -> Iterator[LabelledFlight]:
    def seed() -> int:
        return int(rng.integers(2**31))

    def run(craft: Multirotors, duration_s: float, **what: object) -> Run:
        mission = Mission(rng.choice(_PATTERNS, len(craft)).tolist(), take_off=True)
        wind = Wind(rng.choice(winds_ms, len(craft)) * rng.uniform(0.3, 1, len(craft)))
        with np.errstate(all="ignore"):  # a varied tune may not fly at all
            return simulate(Scenario(craft, duration_s, seed(), mission, wind, **what), _RATE_HZ)  # type: ignore[arg-type]

    drawn = draw_aircraft(airframe, count, seed())
    assert isinstance(drawn, Multirotors)
    craft = varied_aircraft(drawn, VehicleSampler(rng, count))
    onsets_s = (rng.uniform(-30, 45, count * _DAYS).clip(0)).round(1).tolist()
    faults = [
        Fault(rng.choice(airframe.motor_names), Kind.EFFICIENCY_LOSS, _draw_loss(rng), onset_s)
        if index % _DAYS == 0
        else None
        for index, onset_s in enumerate(onsets_s)
    ]
    disturbances = [
        draw_disturbance(rng.choice(DISTURBANCES), airframe, rng, max(onset_s, 25.0))
        if index % _DAYS in (1, 2)
        else None
        for index, onset_s in enumerate(onsets_s)
    ]
    calibration = run(craft, _CALIBRATION_S)
    days = craft.take(np.arange(count).repeat(_DAYS)).scattered(seed())
    flown = run(days, _FLOWN_S, faults=faults, disturbances=disturbances)
    for index in np.flatnonzero(np.isinf(calibration.truth.lost_control_s)).tolist():
        # Many logs have slow commands, and some have no IMU.
        slow = dict.fromkeys(airframe.motor_names, 10) if rng.random() < 0.5 else None
        without = (*ACCEL, *GYRO, *ATTITUDE[: rng.integers(2) * 3]) if rng.random() < 0.25 else ()
        with suppress(CannotCalibrate):
            section = anomaly.calibrate(
                CalibrationData([conditioned(calibration.flight(index, without, slow))])
            )
            for day in range(index * _DAYS, (index + 1) * _DAYS):
                if np.isinf(flown.truth.lost_control_s[day]):
                    flight = conditioned(flown.flight(day, without, slow))
                    yield LabelledFlight(flight, section, faults[day], bool(disturbances[day]))


def _draw_loss(rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(_LOSS))))
