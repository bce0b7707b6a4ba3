"""How far each motor's speed and current stand from the others', and what would explain that.

The speed's offset is at like command, and the current's at like speed. Both are logarithms, less
the profile's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.drive.baseline import WINDOW_S, Baseline, logarithm
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry, middle
from rotorwatch.detectors.signals.windows import Flags, Lag, Past, ticks
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

# The least of each fault, as its offsets of speed and current. Sound propellers differ by up to a
# tenth in their torque. A load slows a soft motor by a sixth of what it adds in current, and a
# stiff or governed one not at all.
EXPLANATIONS = (
    (Code.SPEED_SHORT, (-0.04, 0.0)),
    (Code.RUNS_LIGHT, (0.02, -0.12)),
    (Code.RUNS_LIGHT, (0.0, -0.18)),
    (Code.RUNS_HEAVY, (-0.025, 0.15)),
    (Code.RUNS_HEAVY, (0.0, 0.18)),
)
_MARKS = np.array([mark for _, mark in EXPLANATIONS])
_LEAST = np.array([2.5, 1.0])[:, None, None]  # times that, in each window
# How healthy motors differ, in speed and current: from their profile, and from each other.
_DAY, _MAKE = (0.0045, 0.04), (0.025, 0.15)
_CURRENT_TAIL = 0.4  # a few samples of a current may be off by any amount
_ROUGHER_DAY = 1.4
_SWAPPED = 0.5
_DEAD_SENSOR = 0.5  # of the current; on less, a motor would run well over its speed
_MEMORY_S = 20.0
_INDEPENDENT_S = 2.0
_LEAST_SHARE = 0.9
_UNSEEN = 1e3


@dataclass(frozen=True)
class Offsets:
    """Each is (windows, motors, ticks): the last second, and a long mean."""

    speed: Floats
    current: Floats  # zero where it is not known
    has_current: Flags
    sigmas: Floats  # of the best explanation, from healthy
    sigmas_alone: Floats  # the same, had the other motors not moved
    is_large: Flags
    explanation: NDArray[np.intp]
    excess_degc: Floats  # (motors, ticks), as is the next
    lacks_current: Flags  # its speed is judged, and its current cannot be


class OffsetTest:
    def __init__(self, motors: int, healthy: Baseline | None) -> None:
        day = np.array(_DAY if healthy else _MAKE)[:, None, None, None]
        even = [0.0] * motors
        self._healthy = healthy = healthy or Baseline(
            flown_s=1, command=even, speed=even, current=even
        )
        levels = (healthy.command, healthy.speed, healthy.current or even)
        self._levels = np.array(levels)[..., None]
        # A current sensor's offset counts for more on a motor that draws little.
        self._day = day * np.maximum(np.exp(-self._levels[1:, None] * [[[[0]]], [[[1]]]]), 1)
        self._heat_degc = np.array(healthy.heat_degc or even)[:, None]
        self._window = ticks(WINDOW_S, RATE_HZ)
        self._past, self._long = Past(self._window), Lag(_MEMORY_S, RATE_HZ)

    def update(self, now: Telemetry, silent: Flags) -> Offsets:
        rows = np.array((now.command, now.speed_rpm, now.current_a))
        there = np.isfinite(rows) & now.cruising & ~silent.any(axis=0)
        # A motor at idle coasts, whatever its command.
        there &= (now.command > 0.4 * middle(now.command)).all(axis=0)
        sums, shares = self._past.extend(np.array((np.where(there, rows, 0), there))).mean(
            self._window
        )
        usable = (shares > _LEAST_SHARE) & (sums > 0)
        usable[2] &= self._healthy.current is not None
        usable[1:] &= usable[:-1]
        logs = np.where(usable, logarithm(sums / np.maximum(shares, 1e-6)) - self._levels, np.nan)
        # Each cause, and what is left of its effect, among the motors.
        power, power_sd = np.transpose((self._healthy.speed_power, self._healthy.current_power))
        brief = np.array((logs[:2], logs[1:] - power[:, None, None] * logs[:2]))
        brief = np.nan_to_num(brief - middle(np.moveaxis(brief, 2, 0))[:, :, None])
        usable[2] &= (brief[1, 1] > np.log(_DEAD_SENSOR)) | (brief[1, 0] > _MARKS[1, 0])
        brief *= usable[1:]
        *totals, weight = self._long(np.array((*brief, usable[1:])))
        cause, offset = np.stack((brief, totals / np.maximum(weight, 1e-9)), axis=2)

        seen_s = np.stack((usable[1:] * WINDOW_S, weight * _MEMORY_S), axis=1)
        noise = _ROUGHER_DAY * np.array((self._healthy.speed_noise, self._healthy.current_noise))
        variance = self._day**2 + (power_sd[:, None, None, None] * cause) ** 2
        variance += noise[:, None, None, None] ** 2 * _INDEPENDENT_S / np.maximum(seen_s, 1e-3)
        variance[1] += (_CURRENT_TAIL * offset[1]) ** 2 * WINDOW_S / np.maximum(seen_s[1], WINDOW_S)
        variance += _UNSEEN * (seen_s < WINDOW_S / 2)
        # Where the others have moved too, it is new propellers or rough flying.
        alone = _fit(offset, variance)[0]
        variance *= np.maximum(np.median(offset**2 / variance, axis=2, keepdims=True), 1)
        # One motor too fast and another too slow are ESCs that have changed places.
        fastest, slowest = (pick(offset[0], axis=1, keepdims=True) for pick in (np.max, np.min))
        opposite = np.where(offset[0] > 0, slowest, fastest)
        variance *= (
            1 + (_SWAPPED * np.minimum(np.abs(opposite), np.abs(offset[0]))) ** 2 / variance[0]
        )

        sigmas, sizes = _fit(offset, variance)
        # With no current to tell them apart, the first of two explanations stands for both.
        best = sigmas.round(2).argmax(axis=0)
        excess_degc = now.heat_degc - self._heat_degc
        return Offsets(
            speed=offset[0],
            current=offset[1],
            has_current=seen_s[1] >= WINDOW_S / 2,
            sigmas=sigmas.max(axis=0),
            sigmas_alone=alone.max(axis=0),
            is_large=np.take_along_axis(sizes > _LEAST, best[None], axis=0)[0],
            explanation=best,
            lacks_current=usable[1] & ~usable[2],
            excess_degc=np.nan_to_num(excess_degc - middle(excess_degc)),
        )


def _fit(offset: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Each explanation's standard deviations from healthy, and its size over the least."""
    along = np.einsum("ek,kwmt->ewmt", _MARKS, offset / variance)
    norm = np.einsum("ek,kwmt->ewmt", _MARKS**2, 1 / variance)
    return along / np.sqrt(norm), along / norm
