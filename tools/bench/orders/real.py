"""The hexa of `uavfd`, calibrated on each healthy flight in turn."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter

from rotorwatch.detectors.signals import conditioned
from rotorwatch.flight import ACCEL, GYRO, MOTORS, RPM, Flight, Floats, Signal, aligned
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import DEFAULT_OPTIONS
from rotorwatch.profile import Profile
from tools.bench import Figures
from tools.bench.field.cache import flights_of
from tools.bench.orders.outcomes import outcome_of

HEALTHY = ("healthy1", "healthy4", "healthy5")
CUTS = ("motor4_cut10", "motor2_cut5", "motor5_cut5")
SOURCES = ("esc", "commands")
PLANTED_TIMES = 2.2

_ROTORS, _AXES = 6, ACCEL + GYRO
# As the data's own notes give it, and as the telemetry lags the commands.
_TRUE_PER_LOGGED, _TELEMETRY_LATE_S = 14 / 12, 0.11
_WINDOW_SAMPLES = 180  # half a second
_MOTOR_LAG_S = 0.12


@cache
def flight(name: str) -> Flight:
    return flights_of(f"uavfd/{name}.csv")[0]


def logged(whole: Flight, source: str) -> Flight:
    gone = RPM if source == "commands" else ()
    return replace(whole, signals={n: s for n, s in whole.signals.items() if n not in gone})


@cache
def profile(name: str, source: str) -> Profile:
    return calibrate([logged(flight(name), source)]).profile


@cache
def airborne_s(name: str) -> tuple[float, float]:
    _, take_off_s, landing_s = conditioned(flight(name)).signals["airborne"].time_s
    return take_off_s, landing_s


def as_flown() -> Iterator[Figures]:
    """Through the whole monitor."""
    for source in SOURCES:
        for healthy in HEALTHY:
            for name in (other for other in HEALTHY + CUTS if other != healthy):
                motor = name.split("_")[0] if name in CUTS else None
                log = logged(flight(name), source)
                outcome = outcome_of(log, profile(healthy, source), motor, DEFAULT_OPTIONS)
                named_s = outcome.named_s
                yield {
                    "speeds": source,
                    "flight": name,
                    "outcome": outcome.word,
                    "after_take_off_s": named_s and named_s - airborne_s(name)[0],
                }


def with_planted_lines() -> Iterator[Figures]:
    for healthy in HEALTHY:
        for name in (other for other in HEALTHY if other != healthy):
            for rotor in range(_ROTORS):
                grown = planted(name, rotor, healthy)
                for source in SOURCES:
                    log, motor = logged(grown, source), MOTORS[rotor]
                    word = outcome_of(log, profile(healthy, source), motor).word
                    yield {"speeds": source, "outcome": word}


def planted(name: str, rotor: int, healthy: str, times: float = PLANTED_TIMES) -> Flight:
    """With a line added, so that the rotor's plain amplitude is `times` that in `healthy`.

    Its speed is half-way between the ESC's and the command's, so neither knows it exactly.
    """
    whole, usual = flight(name), _plain_amplitudes(flight(healthy), airborne_s(healthy), rotor)
    time_s, rows = aligned([whole.signals[axis] for axis in _AXES])
    aloft = np.searchsorted(airborne_s(name), time_s) == 1
    by_esc, command = _speeds_hz(whole, rotor, time_s), whole.signals[MOTORS[rotor]]
    follows = 1 / (_MOTOR_LAG_S * command.rate_hz)
    lagged = np.interp(time_s, command.time_s, lfilter([follows], [1, follows - 1], command.values))
    by_command = np.polyval(np.polyfit(lagged[aloft], by_esc[aloft], 1), lagged)
    phases_rad = np.random.default_rng(rotor).uniform(0, 2 * np.pi, (len(rows), 1))
    line = usual[:, None] * np.cos(_angles_rad((by_esc + by_command) / 2, time_s) + phases_rad)

    def with_line(size: float) -> Flight:
        shaken = zip(_AXES, rows + size * line * aloft, strict=True)
        return replace(
            whole, signals={**whole.signals, **{n: Signal(time_s, v) for n, v in shaken}}
        )

    def shortfall(size: float) -> float:
        amplitudes = _plain_amplitudes(with_line(size), airborne_s(name), rotor)
        return float(np.log(amplitudes / (times * usual)).mean())

    return with_line(brentq(shortfall, 0, 3 * times, xtol=0.01))


def _speeds_hz(whole: Flight, rotor: int, time_s: Floats) -> Floats:
    rpm = whole.signals[RPM[rotor]]
    return _TRUE_PER_LOGGED * np.interp(time_s + _TELEMETRY_LATE_S, rpm.time_s, rpm.values) / 60


def _angles_rad(speeds_hz: Floats, time_s: Floats) -> Floats:
    return 2 * np.pi * np.cumsum(speeds_hz * np.diff(time_s, prepend=time_s[0]))


def _plain_amplitudes(whole: Flight, span_s: tuple[float, float], rotor: int) -> Floats:
    """Each axis's median amplitude at the ESC's speed, by none of the detector's code."""
    time_s, rows = aligned([whole.signals[axis].between(*span_s) for axis in _AXES])
    wave = np.exp(-1j * _angles_rad(_speeds_hz(whole, rotor, time_s), time_s))
    starts = np.arange(0, len(time_s) - _WINDOW_SAMPLES, _WINDOW_SAMPLES // 2)
    places, taper = starts[:, None] + np.arange(_WINDOW_SAMPLES), np.hanning(_WINDOW_SAMPLES)
    windows = rows[:, places] - rows[:, places].mean(axis=-1, keepdims=True)
    return np.median(np.abs((windows * wave[places]) @ taper), axis=1) * 2 / taper.sum()
