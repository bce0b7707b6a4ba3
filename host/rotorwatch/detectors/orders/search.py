"""Estimates the law from command or logged RPM to rotor speed, from the vibration itself.

A coarse search looks for ridges in the spectrogram that move with the signal. A structural
resonance does not move, and so is ignored. A pattern search then maximises the explained power.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np

from rotorwatch.detectors.orders.inputs import TrackingInputs
from rotorwatch.detectors.orders.lines import (
    axis_levels,
    demodulate,
    mean_speeds_hz,
    principal_component,
    unmix,
)
from rotorwatch.detectors.orders.section import SpeedLaw, SpeedSource
from rotorwatch.detectors.orders.speeds import SpeedGrid
from rotorwatch.detectors.orders.windows import ImuWindows, cut_windows, length_s_for, ticks_of
from rotorwatch.flight import Floats, Signal

COARSE_WINDOW_S = 0.35
MIN_SEARCH_S = 8.0

_MAX_COARSE_WINDOWS, _MAX_COMPARISON_WINDOWS, _MAX_FINE_WINDOWS = 300, 80, 260

# From a 30-inch propeller to a 1.5-inch one, in steps of a quarter of a line's width.
_SPEEDS_HZ = np.exp(np.arange(np.log(25.0), np.log(700.0), 0.004)).astype(np.float32)
_POLE_FACTORS = (1 / 22, 4.0)  # motors have 4 to 42 poles, and autopilots assume 14, or none
_EXPONENTS = (0.62, 0.75, 0.88, 1.0)  # 0.5 if thrust is linear in the command, 1 if speed is
_USUAL_LAG_S = 0.06
_ESC_DELAYS_S = (0.0, -0.12)
_BIN_HZ = 0.7
_LOWEST_HZ = 5.0
# In robust standard deviations. Of 87 simulated logs without lines the highest reached 4.5, and the
# healthy uavfd flights reach 10 or more.
_FOUND_SDS, _SUBHARMONIC_SDS = 5.5, 3.5
_SD_PER_MAD = 1.48  # for a Gaussian

# The first step of each parameter, and its range.
_SCALE_STEP = 0.008
_SHAPE = {"exponent": (0.08, 0.5, 1.15), "lag_s": (0.03, 0.0, 0.25), "delay_s": (0.04, -0.3, 0.1)}
_MAX_STEPS = 3
_OWN_GAIN_SPREAD, _OWN_GAIN_LIMIT = 0.015, 0.035  # relative, between motors of one make
# The penalty on a rotor's own gain, on the square and the fourth power of its deviation. Without
# the latter, a faint rotor converges on the skirt of a strong one's line.
_OWN_GAIN_COSTS = (0.01, 0.06)


def find_law(
    signals: Mapping[str, Signal], inputs: TrackingInputs, span_s: tuple[float, float]
) -> tuple[SpeedLaw, ImuWindows] | None:
    """The law, and windows whose length suits its speeds. None if no lines are found."""
    short = cut_windows(signals, inputs, span_s, COARSE_WINDOW_S)
    if not short or short.seconds < MIN_SEARCH_S:
        return None
    if not (laws := coarse_laws(inputs.source, short.thinned(_MAX_COARSE_WINDOWS))):
        return None
    refiner = _Refiner(short.thinned(_MAX_COMPARISON_WINDOWS), laws[0])
    law = max(map(refiner.shaped, laws), key=refiner.fit)
    speed_hz = float(mean_speeds_hz(short, short.turns(law)).mean())
    if not (windows := cut_windows(signals, inputs, span_s, length_s_for(speed_hz))):
        return None
    return _Refiner(windows.thinned(_MAX_FINE_WINDOWS), law).refined(law), windows


def coarse_laws(source: SpeedSource, windows: ImuWindows) -> list[SpeedLaw]:
    """One for each trial shape under which a ridge stands out, the clearest first."""
    ridges, found = _ridges(windows), []
    rows = (np.arange(len(windows), dtype=np.int32) * ridges.shape[1])[:, None, None]
    for law in _shapes(source, windows.speed_grid):
        speeds = mean_speeds_hz(windows, windows.turns(law))
        usual = float(np.median(speeds.mean(axis=1)))
        bins = (speeds / usual * ridges.shape[1] * windows.step_s).astype(np.float32)
        indices = (bins[..., None] * _SPEEDS_HZ + 0.5).astype(np.int32) % ridges.shape[1]
        scores = ridges.take(indices + rows).sum(axis=(0, 1))
        scores -= np.median(scores)
        scores /= _SD_PER_MAD * np.median(np.abs(scores)) + 1e-9
        possible = scores.copy()
        if source == "esc":
            factors = _SPEEDS_HZ * 60 / usual
            possible[(factors < _POLE_FACTORS[0]) | (factors > _POLE_FACTORS[1])] = 0
        if possible.max() >= _FOUND_SDS * _noise_sd(scores, _SPEEDS_HZ[possible.argmax()]):
            found.append((possible.max(), law.scaled(_once_a_turn_hz(possible) / usual)))
    return [law for _, law in sorted(found, key=lambda pair: -pair[0])]


def _noise_sd(scores: Floats, speed_hz: float) -> float:
    """The scores' spread within an octave of this speed, and at least that over all speeds.

    A fast rotor's path crosses more bins than a slow one's, so less of it goes with each bin's
    mean: on pure noise the scores spread twice as much at 500 Hz as at 30 Hz.
    """
    near = np.abs(np.log2(_SPEEDS_HZ / speed_hz)) <= 1
    return max(1.0, _SD_PER_MAD * float(np.median(np.abs(scores[near]))))


def _once_a_turn_hz(scores: Floats) -> float:
    """The strongest line may be the blade pass of two or three blades."""
    best = scores.argmax()
    for blades in (2, 3):
        near = np.flatnonzero(np.abs(_SPEEDS_HZ * blades / _SPEEDS_HZ[best] - 1) < 0.01)
        if scores[near].max(initial=0) >= max(_SUBHARMONIC_SDS, scores[best] / 4):
            return float(_SPEEDS_HZ[near[scores[near].argmax()]])
    return float(_SPEEDS_HZ[best])


def _shapes(source: SpeedSource, speed_grid: SpeedGrid) -> Iterator[SpeedLaw]:
    law = SpeedLaw(source=source, gains_hz=(1.0,) * len(speed_grid.values))
    if source == "esc":
        return (law.scaled(delay_s=delay_s) for delay_s in _ESC_DELAYS_S)
    battery_v = None
    if speed_grid.battery_v is not None:
        battery_v = float(np.median(speed_grid.battery_v[speed_grid.is_known]))
    return (
        law.scaled(exponent=exponent, lag_s=_USUAL_LAG_S, battery_v=battery_v)
        for exponent in _EXPONENTS
    )


def _ridges(windows: ImuWindows) -> Floats:
    """The log spectrogram from 0 to the sample rate, less each window's and each bin's mean."""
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

    def __init__(self, windows: ImuWindows, law: SpeedLaw) -> None:
        self._windows, self._axis_units = windows, axis_levels(windows, windows.turns(law))
        self._unit_turns = lru_cache(maxsize=4)(windows.turns)
        self.fit = cache(self._fit)
        self._usual = float(np.median(windows.speed_grid.values[:, windows.speed_grid.is_known]))

    def _turns(self, law: SpeedLaw) -> Floats:
        gains_hz = np.array(law.gains_hz)
        unit = law.scaled(gains_hz=(1.0,) * len(gains_hz))
        return self._unit_turns(unit) * gains_hz[:, None]

    def _fit(self, law: SpeedLaw) -> float:
        """The vibration power that the lines explain, less the penalty on unequal gains."""
        apart = np.log(law.gains_hz) - np.log(law.gains_hz).mean()
        if np.abs(apart).max() > _OWN_GAIN_LIMIT:
            return -np.inf
        sums = demodulate(self._windows, self._turns(law), self._axis_units, harmonics=True)
        lines = principal_component(unmix(sums.leakage[0], sums.measured[0]))
        explained = ((2 * sums.measured[0] - sums.leakage[0] @ lines) * lines).sum()
        spreads = (apart / _OWN_GAIN_SPREAD) ** 2
        cost = _OWN_GAIN_COSTS[0] * spreads + _OWN_GAIN_COSTS[1] * spreads**2
        return float(explained * np.exp(-cost.mean()))

    def shaped(self, law: SpeedLaw) -> SpeedLaw:
        """A rough fit of the parameters that all rotors share."""
        return self._climb(law, ("scale", "exponent" if law.source == "commands" else "delay_s"), 1)

    def refined(self, law: SpeedLaw) -> SpeedLaw:
        rotors = range(len(law.gains_hz) if law.source == "commands" else 0)
        names = ("scale", *rotors, *(_SHAPE if rotors else ("delay_s",)))
        for step in (1, 0.5):
            law = self._climb(law, names, step)
        # A rotor may have converged on another's line: a local optimum that small steps keep.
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
                for _ in range(_MAX_STEPS):
                    if not (fit := self.fit(trial := self._moved(law, name, signed))) > best:
                        break
                    law, best = trial, fit
                if best > before:
                    break
        return law

    def _jumps(self, law: SpeedLaw, rotor: int) -> Iterator[SpeedLaw]:
        """Restarts: the median gain, or a swap with a rotor of nearly the same speed."""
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
