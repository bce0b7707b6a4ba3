"""Finds the law by which the rotors' speeds follow a signal, from the lines that they leave.

A coarse search looks for ridges in the spectrogram that move as the signal does. A resonance
stays where it is, and so does not count. The law is then refined until the lines explain the most.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np

from rotorwatch.detectors.orders.inputs import Inputs
from rotorwatch.detectors.orders.lines import (
    axis_levels,
    demodulate,
    mean_speeds_hz,
    one_way,
    unmix,
)
from rotorwatch.detectors.orders.section import SpeedLaw, SpeedSource
from rotorwatch.detectors.orders.speeds import Drive
from rotorwatch.detectors.orders.windows import Windows, cut, length_s_for, ticks_of
from rotorwatch.flight import Floats, Signal

COARSE_WINDOW_S = 0.35
LEAST_S = 8.0

_MOST_COARSE_WINDOWS, _MOST_RIVAL_WINDOWS, _MOST_FINE_WINDOWS = 300, 80, 260

# From a 30-inch propeller to a 1.5-inch one, in steps of a quarter of a line's width.
_SPEEDS_HZ = np.exp(np.arange(np.log(25.0), np.log(700.0), 0.004)).astype(np.float32)
_POLE_FACTORS = (1 / 22, 4.0)  # motors have 4 to 42 poles, and autopilots assume 14, or none
_EXPONENTS = (0.62, 0.75, 0.88, 1.0)  # 0.5 if thrust is linear in the command, 1 if speed is
_USUAL_LAG_S = 0.06
_ESC_DELAYS_S = (0.0, -0.12)
_BIN_HZ = 0.7
_LOWEST_HZ = 5.0
# In standard deviations over all trial speeds. Simulated logs without lines reach about 4.5.
_FOUND, _SUBHARMONIC = 5.5, 3.5
_SD_PER_MEDIAN_DEVIATION = 1.48

# The first step of each parameter, and its range.
_SCALE_STEP = 0.008
_SHAPE = {"exponent": (0.08, 0.5, 1.15), "lag_s": (0.03, 0.0, 0.25), "delay_s": (0.04, -0.3, 0.1)}
_MOST_STEPS = 3
_OWN_GAIN_SPREAD, _OWN_GAIN_LIMIT = 0.015, 0.035  # between motors of one make
# The share of the fit that such a gain must add, by the square and the fourth power of its
# distance. Without the latter, a faint rotor settles on the skirt of a loud one's line.
_OWN_GAIN_COSTS = (0.01, 0.06)


def find_law(
    signals: Mapping[str, Signal], inputs: Inputs, span_s: tuple[float, float]
) -> tuple[SpeedLaw, Windows] | None:
    """And the windows of the length that suits it. None if the lines do not show."""
    short = cut(signals, inputs, span_s, COARSE_WINDOW_S)
    if not short or short.seconds < LEAST_S:
        return None
    if not (laws := coarse_laws(inputs.source, short.thinned(_MOST_COARSE_WINDOWS))):
        return None
    refiner = _Refiner(short.thinned(_MOST_RIVAL_WINDOWS), laws[0])
    law = max(map(refiner.shaped, laws), key=refiner.fit)
    speed_hz = float(mean_speeds_hz(short, short.turns(law)).mean())
    if not (windows := cut(signals, inputs, span_s, length_s_for(speed_hz))):
        return None
    return _Refiner(windows.thinned(_MOST_FINE_WINDOWS), law).refined(law), windows


def coarse_laws(source: SpeedSource, windows: Windows) -> list[SpeedLaw]:
    """One for each trial shape under which a ridge stands out, the clearest first."""
    ridges, found = _ridges(windows), []
    rows = (np.arange(len(windows), dtype=np.int32) * ridges.shape[1])[:, None, None]
    for law in _shapes(source, windows.drive):
        speeds = mean_speeds_hz(windows, windows.turns(law))
        usual = float(np.median(speeds.mean(axis=1)))
        bins = (speeds / usual * ridges.shape[1] * windows.step_s).astype(np.float32)
        places = (bins[..., None] * _SPEEDS_HZ + 0.5).astype(np.int32) % ridges.shape[1]
        scores = ridges.take(places + rows).sum(axis=(0, 1))
        scores -= np.median(scores)
        scores /= _SD_PER_MEDIAN_DEVIATION * np.median(np.abs(scores)) + 1e-9
        if source == "esc":
            factors = _SPEEDS_HZ * 60 / usual
            scores[(factors < _POLE_FACTORS[0]) | (factors > _POLE_FACTORS[1])] = 0
        if scores.max() >= _FOUND:
            found.append((scores.max(), law.scaled(_once_a_turn_hz(scores) / usual)))
    return [law for _, law in sorted(found, key=lambda pair: -pair[0])]


def _once_a_turn_hz(scores: Floats) -> float:
    """The strongest line may be where two or three blades pass."""
    best = scores.argmax()
    for blades in (2, 3):
        near = np.flatnonzero(np.abs(_SPEEDS_HZ * blades / _SPEEDS_HZ[best] - 1) < 0.01)
        if scores[near].max(initial=0) >= max(_SUBHARMONIC, scores[best] / 4):
            return float(_SPEEDS_HZ[near[scores[near].argmax()]])
    return float(_SPEEDS_HZ[best])


def _shapes(source: SpeedSource, drive: Drive) -> Iterator[SpeedLaw]:
    law = SpeedLaw(source=source, gains_hz=(1.0,) * len(drive.values))
    if source == "esc":
        return (law.scaled(delay_s=delay_s) for delay_s in _ESC_DELAYS_S)
    battery_v = None
    if drive.battery_v is not None:
        battery_v = float(np.median(drive.battery_v[drive.is_known]))
    return (
        law.scaled(exponent=exponent, lag_s=_USUAL_LAG_S, battery_v=battery_v)
        for exponent in _EXPONENTS
    )


def _ridges(windows: Windows) -> Floats:
    """The log spectrogram over a whole sample rate, less what each window and frequency has."""
    size = 2 * round(1 / (windows.step_s * _BIN_HZ) / 2)
    steps_s = np.diff(windows.time_s, prepend=windows.time_s[:, :1])
    slots = ticks_of(steps_s, windows.step_s).cumsum(axis=1).clip(max=size - 1)
    even = np.zeros((len(windows), size, windows.values.shape[-1]), np.float32)
    even[np.arange(len(windows))[:, None], slots] = windows.values * windows.taper[..., None]
    power = np.abs(np.fft.rfft(even, axis=1)) ** 2
    ridges = np.log((power / (power.mean(axis=0) + 1e-20)).mean(axis=2) + 1e-3)
    ridges -= ridges.mean(axis=1, keepdims=True)
    ridges -= ridges.mean(axis=0)
    ridges[:, : round(_LOWEST_HZ / _BIN_HZ)] = 0
    return np.hstack([ridges, ridges[:, -2:0:-1]])


class _Refiner:
    """A pattern search on one set of windows."""

    def __init__(self, windows: Windows, law: SpeedLaw) -> None:
        self._windows, self._axis_units = windows, axis_levels(windows, windows.turns(law))
        self._unit_turns = lru_cache(maxsize=4)(windows.turns)
        self.fit = cache(self._fit)
        self._usual = float(np.median(windows.drive.values[:, windows.drive.is_known]))

    def _turns(self, law: SpeedLaw) -> Floats:
        gains_hz = np.array(law.gains_hz)
        unit = law.scaled(gains_hz=(1.0,) * len(gains_hz))
        return self._unit_turns(unit) * gains_hz[:, None]

    def _fit(self, law: SpeedLaw) -> float:
        """How much of the vibration the lines explain."""
        apart = np.log(law.gains_hz) - np.log(law.gains_hz).mean()
        if np.abs(apart).max() > _OWN_GAIN_LIMIT:
            return -np.inf
        sums = demodulate(self._windows, self._turns(law), self._axis_units, harmonics=True)
        lines = one_way(unmix(sums.leakage[0], sums.measured[0]))
        explained = ((2 * sums.measured[0] - sums.leakage[0] @ lines) * lines).sum()
        spreads = (apart / _OWN_GAIN_SPREAD) ** 2
        cost = _OWN_GAIN_COSTS[0] * spreads + _OWN_GAIN_COSTS[1] * spreads**2
        return float(explained * np.exp(-cost.mean()))

    def shaped(self, law: SpeedLaw) -> SpeedLaw:
        """With the parameters that all rotors share, roughly."""
        return self._climb(law, ("scale", "exponent" if law.source == "commands" else "delay_s"), 1)

    def refined(self, law: SpeedLaw) -> SpeedLaw:
        rotors = range(len(law.gains_hz) if law.source == "commands" else 0)
        names = ("scale", *rotors, *(_SHAPE if rotors else ("delay_s",)))
        for step in (1, 0.5):
            law = self._climb(law, names, step)
        # A rotor may have settled on another's line, which no small step mends.
        for rotor in rotors:
            law = max([law, *self._jumps(law, rotor)], key=self.fit)
        for step in (0.5, 0.25):
            law = self._climb(law, names, step)
        return law

    def _climb(self, law: SpeedLaw, names: Sequence[str | int], step: float) -> SpeedLaw:
        best = self.fit(law)
        for name in names:
            for signed in (step, -step):
                before = best
                for _ in range(_MOST_STEPS):
                    if not (fit := self.fit(trial := self._moved(law, name, signed))) > best:
                        break
                    law, best = trial, fit
                if best > before:
                    break
        return law

    def _jumps(self, law: SpeedLaw, rotor: int) -> Iterator[SpeedLaw]:
        """Back to the usual gain, or changing places with a rotor of nearly the same speed."""
        scales = np.ones(len(law.gains_hz))
        scales[rotor] = np.median(law.gains_hz) / law.gains_hz[rotor]
        yield law.scaled(scales)
        speeds = np.median(mean_speeds_hz(self._windows, self._turns(law)), axis=0)
        for other in np.flatnonzero(np.abs(speeds[:rotor] / speeds[rotor] - 1) < _OWN_GAIN_LIMIT):
            scales[:] = 1
            scales[rotor] = speeds[other] / speeds[rotor]
            scales[other] = 1 / scales[rotor]
            yield law.scaled(scales)

    def _moved(self, law: SpeedLaw, name: str | int, step: float) -> SpeedLaw:
        if isinstance(name, int):
            return law.scaled(1 + _SCALE_STEP * step * (np.arange(len(law.gains_hz)) == name))
        if name == "scale":
            return law.scaled(1 + _SCALE_STEP * step)
        size, lowest, highest = _SHAPE[name]
        value = float(np.clip(getattr(law, name) + size * step, lowest, highest))
        # A new exponent leaves the usual speed as it was.
        scale = self._usual ** (law.exponent - value) if name == "exponent" else 1.0
        return law.scaled(scale, **{name: value})
