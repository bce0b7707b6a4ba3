"""Each motor's speed and current residuals against the other motors, and the fault they match.

The speed offset is at equal command, and the current offset at equal speed. Both are log ratios,
less the profile's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.drive.baseline import WINDOW_S, DriveBaseline, logarithm
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry, motor_median
from rotorwatch.detectors.signals.windows import Flags, Lag, Past, ticks
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

# Each fault's signature: its offsets of speed and current at the smallest size that is reported.
# Healthy propellers differ by up to a tenth in torque. Extra load slows a soft motor by a sixth of
# what it adds in current, and a stiff or governed one not at all.
FAULT_SIGNATURES = (
    (Code.SPEED_SHORT, (-0.04, 0.0)),
    (Code.RUNS_LIGHT, (0.02, -0.12)),
    (Code.RUNS_LIGHT, (0.0, -0.18)),
    (Code.RUNS_HEAVY, (-0.025, 0.15)),
    (Code.RUNS_HEAVY, (0.0, 0.18)),
)
_SIGNATURES = np.array([offsets for _, offsets in FAULT_SIGNATURES])
_MIN_SIZE = np.array([2.5, 1.0])[:, None, None]  # times the signature: brief window, long one
# Standard deviations of a healthy motor's speed and current offsets: from its own profile, and from
# other motors of its make.
_DAY_SD, _UNIT_TO_UNIT_SD = (0.0045, 0.04), (0.025, 0.15)
_CURRENT_TAIL = 0.4  # relative standard deviation; brief current readings are heavy-tailed
_NOISE_MARGIN = 1.4  # on the profile's noise, since another day may be rougher
_SWAP_WEIGHT = 0.5  # weight of another motor's opposite offset, as a standard deviation
_DEAD_SENSOR_SHARE = 0.5  # of the expected current; with less, a motor would overspeed
_TIME_CONSTANT_S = 20.0  # the long mean's time constant
_INDEPENDENT_S = 2.0  # the time between independent samples of an offset
_MIN_SHARE = 0.9  # of a window's samples
_NO_DATA_VARIANCE = 1e3  # added where there is no data, so that the offset has no weight


@dataclass(frozen=True)
class Offsets:
    """Each is (windows, motors, ticks): the last second, and a long mean."""

    speed: Floats
    current: Floats  # zero where it is not known
    has_current: Flags
    sigmas: Floats  # the best signature's test statistic, in standard deviations
    raw_sigmas: Floats  # the same, without the variance added for the other motors' offsets
    is_large: Flags
    signature: NDArray[np.intp]
    excess_degc: Floats  # (motors, ticks), as is the next
    no_current: Flags  # its speed is usable, and its current is not


class OffsetTest:
    def __init__(self, motors: int, healthy: DriveBaseline | None) -> None:
        day = np.array(_DAY_SD if healthy else _UNIT_TO_UNIT_SD)[:, None, None, None]
        zeros = [0.0] * motors
        self._healthy = healthy = healthy or DriveBaseline(
            flown_s=1, command=zeros, speed=zeros, current=zeros
        )
        levels = (healthy.command, healthy.speed, healthy.current or zeros)
        self._levels = np.array(levels)[..., None]
        # A current sensor's offset counts for more on a motor that draws little.
        self._day = day * np.maximum(np.exp(-self._levels[1:, None] * [[[[0]]], [[[1]]]]), 1)
        self._heat_degc = np.array(healthy.heat_degc or zeros)[:, None]
        self._window = ticks(WINDOW_S, RATE_HZ)
        self._past, self._long = Past(self._window), Lag(_TIME_CONSTANT_S, RATE_HZ)

    def update(self, now: Telemetry, in_dropout: Flags) -> Offsets:
        rows = np.array((now.command, now.speed_rpm, now.current_a))
        is_valid = np.isfinite(rows) & now.cruising & ~in_dropout.any(axis=0)
        # A motor at idle coasts, whatever its command.
        is_valid &= (now.command > 0.4 * motor_median(now.command)).all(axis=0)
        sums, shares = self._past.extend(np.array((np.where(is_valid, rows, 0), is_valid))).mean(
            self._window
        )
        usable = (shares > _MIN_SHARE) & (sums > 0)
        usable[2] &= self._healthy.current is not None
        usable[1:] &= usable[:-1]
        logs = np.where(usable, logarithm(sums / np.maximum(shares, 1e-6)) - self._levels, np.nan)
        # For each power law: its input and its residual, both less the median over the motors.
        power, power_sd = np.transpose((self._healthy.speed_power, self._healthy.current_power))
        brief = np.array((logs[:2], logs[1:] - power[:, None, None] * logs[:2]))
        brief = np.nan_to_num(brief - motor_median(np.moveaxis(brief, 2, 0))[:, :, None])
        usable[2] &= (brief[1, 1] > np.log(_DEAD_SENSOR_SHARE)) | (brief[1, 0] > _SIGNATURES[1, 0])
        brief *= usable[1:]
        *totals, weight = self._long(np.array((*brief, usable[1:])))
        regressor, offset = np.stack((brief, totals / np.maximum(weight, 1e-9)), axis=2)

        observed_s = np.stack((usable[1:] * WINDOW_S, weight * _TIME_CONSTANT_S), axis=1)
        noise = _NOISE_MARGIN * np.array((self._healthy.speed_noise, self._healthy.current_noise))
        variance = self._day**2 + (power_sd[:, None, None, None] * regressor) ** 2
        variance += noise[:, None, None, None] ** 2 * _INDEPENDENT_S / np.maximum(observed_s, 1e-3)
        variance[1] += (
            (_CURRENT_TAIL * offset[1]) ** 2 * WINDOW_S / np.maximum(observed_s[1], WINDOW_S)
        )
        variance += _NO_DATA_VARIANCE * (observed_s < WINDOW_S / 2)
        # If most motors are off, suspect new propellers or rough flying: widen the variance.
        raw_sigmas = _fit(offset, variance)[0]
        variance *= np.maximum(np.median(offset**2 / variance, axis=2, keepdims=True), 1)
        # One motor too fast and another too slow suggests swapped ESC channels.
        fastest, slowest = (pick(offset[0], axis=1, keepdims=True) for pick in (np.max, np.min))
        opposite = np.where(offset[0] > 0, slowest, fastest)
        variance *= (
            1 + (_SWAP_WEIGHT * np.minimum(np.abs(opposite), np.abs(offset[0]))) ** 2 / variance[0]
        )

        sigmas, sizes = _fit(offset, variance)
        # Without current, two signatures tie. Rounding makes the first one win.
        best = sigmas.round(2).argmax(axis=0)
        excess_degc = now.heat_degc - self._heat_degc
        return Offsets(
            speed=offset[0],
            current=offset[1],
            has_current=observed_s[1] >= WINDOW_S / 2,
            sigmas=sigmas.max(axis=0),
            raw_sigmas=raw_sigmas.max(axis=0),
            is_large=np.take_along_axis(sizes > _MIN_SIZE, best[None], axis=0)[0],
            signature=best,
            no_current=usable[1] & ~usable[2],
            excess_degc=np.nan_to_num(excess_degc - motor_median(excess_degc)),
        )


def _fit(offset: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Weighted least squares on each signature: the z-score, and the size in signatures."""
    along = np.einsum("ek,kwmt->ewmt", _SIGNATURES, offset / variance)
    norm = np.einsum("ek,kwmt->ewmt", _SIGNATURES**2, 1 / variance)
    return along / np.sqrt(norm), along / norm
