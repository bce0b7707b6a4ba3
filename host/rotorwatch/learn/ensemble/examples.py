"""Training examples, augmented with what real aircraft have and the simulator lacks.

The residual is linear in each effect, so they are added to a flight's series, afresh at every draw:
another day's trim, real or synthetic turbulence, a load, and an injected fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from rotorwatch.detectors.ensemble.history import History, Singles, inputs_of
from rotorwatch.detectors.ensemble.network import FIRST_MOTOR, HARMLESS, HEALTHY
from rotorwatch.flight import Floats
from rotorwatch.learn.ensemble.flights import ResidualSeries

SECONDS = 100
EXAMPLES_PER_FLIGHT = 4  # examples taken from each flight
_INJECTED_SHARE, _LOADED_SHARE, _TWISTED_SHARE = 0.45, 0.17, 0.05  # shares of the healthy flights
_DEFICIT_RANGE = (0.06, 0.9)  # the range of an injected fault, in hover thrusts
# A shorter propeller spins faster for the same thrust, so it also gives less torque and its pair
# must work harder; a bent one gives more. This is its yaw over that of the loss alone.
_YAW_SHARE = (0.75, 1.9)
# The yaw's standard deviation: the least, and the most in a calm flight and in a rough one.
_MIN_YAW_SD, _MAX_YAW_SD = 0.012, (0.06, 0.45)
_TURBULENCE_CORRELATION_S = (1.0, 10.0)
_FIRST_SECOND = 2
# The nuisance parameters that the members weight differently: day-to-day drift, turbulence, how
# common loads are, and how much a damaged propeller yaws.
NUISANCES = 4


@dataclass(frozen=True)
class Examples:
    history: Singles
    target: NDArray[np.int64]  # the class
    loss: Singles  # the share of thrust, if that is a motor
    nuisances: Floats  # (examples, NUISANCES), each from -1 to 1


class Pool:
    """Series cut to one length. A short one is extended by reflection."""

    def __init__(self, series: Sequence[ResidualSeries]) -> None:
        self.series = series
        self.motors = np.array([len(each.airframe.motors) for each in series])

    def take(self, chosen: Sequence[int], rng: np.random.Generator) -> list[Floats]:
        """The means, variances, weights and days' variances."""
        rows = []
        for each in (self.series[index] for index in chosen):
            length = len(each.level.weight)
            ticks = np.arange(SECONDS)
            if each.motor is None and not each.is_disturbed:
                ticks += rng.integers(2 * length)
            ticks = np.minimum(ticks % (2 * length), 2 * length - 1 - ticks % (2 * length))
            level = each.level.at(ticks)
            rows.append((level.mean, level.variance, level.weight, level.day_variance))
        return [np.array(field) for field in zip(*rows, strict=True)]


def draw_examples(
    count: int,
    simulated: Pool,
    real: Pool | None,
    real_share: float,
    most_drift: float,
    rng: np.random.Generator,
) -> Examples:
    """Of `count` flights, all of one airframe."""
    motors = rng.choice(simulated.motors)
    chosen = rng.choice(np.flatnonzero(simulated.motors == motors), count).tolist()
    flights = [simulated.series[index] for index in chosen]
    mixer = flights[0].airframe.mixer()
    mean, variance, weight, day_variance = simulated.take(chosen, rng)
    motor = np.array([-1 if each.motor is None else each.motor for each in flights])
    loss, onset = (
        np.array([getattr(each, name) for each in flights], float) for name in ("loss", "onset_s")
    )
    is_harmless = np.array([each.is_disturbed for each in flights])
    is_plain = (motor < 0) & ~is_harmless
    last = np.where(is_plain, SECONDS, [min(len(each.level.weight), SECONDS) for each in flights])

    def sometimes(chance: float) -> NDArray[np.bool_]:
        return rng.random(count) < chance

    if real:
        real_rows = real.take(rng.integers(len(real.series), size=count).tolist(), rng)
        noise = real_rows[0] * _mirrors(count, rng) * (real_rows[2] > 0)[:, None]
        is_real = sometimes(real_share)
        # A real flight replaces a healthy simulated one, and is added as noise to any other.
        is_itself = is_real & is_plain
        mean = mean * ~is_itself[:, None, None] + noise * is_real[:, None, None]
        variance[is_itself], weight[is_itself] = real_rows[1][is_itself], real_rows[2][is_itself]
    nuisances = rng.uniform(-1, 1, (count, NUISANCES))
    drift, turbulence, _, yaw_share = (nuisances.T + 1) / 2
    mean += _turbulence(turbulence, weight.mean(axis=1), rng) * sometimes(0.8)[:, None, None]
    day_variance[:, 1:] *= (
        rng.uniform(0.55, 1, (count, 1)) ** sometimes(0.4)[:, None]
    )  # as with a profile of several flights
    mean += _another_day(most_drift * drift, day_variance, mixer, rng)[..., None]

    is_injected = is_plain & sometimes(_INJECTED_SHARE)
    onset = np.where(is_plain, rng.uniform(-200, 80, count), onset)
    ramp_s = np.where(sometimes(0.2), rng.uniform(2, 25, count), 1.6)
    ramp = ((np.arange(SECONDS) - onset[:, None]) / ramp_s[:, None]).clip(0, 1)
    deficit = np.exp(rng.uniform(np.log(_DEFICIT_RANGE[0]), np.log(_DEFICIT_RANGE[1]), count))
    motor = np.where(is_injected, rng.integers(motors, size=count), motor)
    signature = -mixer.T[motor] * rng.normal(1, 0.1, (count, 4)) + rng.normal(0, 0.06, (count, 4))
    signature[:, 3] *= _YAW_SHARE[0] + np.ptp(_YAW_SHARE) * yaw_share**2
    change = signature * (deficit * is_injected)[:, None]
    is_loaded = (
        is_plain
        & ~is_injected
        & sometimes((_LOADED_SHARE + _TWISTED_SHARE) / (1 - _INJECTED_SHARE))
    )
    change += _harmless(mixer, count, rng) * is_loaded[:, None]
    mean += change[..., None] * ramp[:, None]
    loss = np.where(is_injected, deficit / (1 + deficit), loss)
    is_harmless |= is_loaded
    nuisances[:, 2] = np.where(is_harmless, 1.0, 0.0)

    at = rng.integers(
        _FIRST_SECOND, np.maximum(last, _FIRST_SECOND + 1)[:, None], (count, EXAMPLES_PER_FLIGHT)
    )
    at[:, 0] = np.minimum(
        at[:, 0], rng.integers(_FIRST_SECOND, 14, count)
    )  # oversample short hops and first seconds
    sums = History().extend(mean, variance, weight)
    flight, at = np.arange(count).repeat(EXAMPLES_PER_FLIGHT), at.ravel()
    sums = np.moveaxis(sums[:, :, flight, :, at], 0, 2)
    since_s = at - np.maximum(onset[flight], 0)
    target = np.where(motor >= 0, FIRST_MOTOR + motor, is_harmless * HARMLESS)[flight]
    return Examples(
        inputs_of(sums, day_variance[flight], mixer),
        np.where(since_s > 0, target, HEALTHY),
        (loss[flight] * np.where(is_injected[flight], ramp[flight, at], 1)).astype(np.float32),
        nuisances[flight],
    )


def _mirrors(count: int, rng: np.random.Generator) -> Floats:
    signs = rng.choice((-1.0, 1.0), (count, 4, 1))
    signs[:, 0] = 1
    return signs * rng.uniform(0.6, 1.4, (count, 1, 1))


def _turbulence(share: Floats, calm: Floats, rng: np.random.Generator) -> Floats:
    """Unmeasured turbulence: low-pass noise in bursts, partly correlated between the axes."""
    count = len(share)
    pole = np.exp(-1 / np.exp(rng.uniform(*np.log(_TURBULENCE_CORRELATION_S))))
    smooth = lfilter(
        [np.sqrt(1 - pole**2)], [1, -pole], rng.standard_normal((count, 6, SECONDS + 30))
    )
    own, shared, bursts = np.split(smooth[..., 30:], (4, 5), axis=1)
    size = _MIN_YAW_SD * (np.interp(1 - calm, (0, 1), _MAX_YAW_SD) / _MIN_YAW_SD) ** share
    sizes = size[:, None] * np.column_stack(
        (np.full(count, 2.0), *[rng.uniform(0.2, 0.65, count)] * 2, np.ones(count))
    )
    together = shared * rng.normal(0, 0.6, (count, 4, 1))
    return (0.8 * own + together) * np.exp(0.4 * bursts - 0.16) * sizes[..., None]


def _another_day(
    drift: Floats, day_variance: Floats, mixer: Floats, rng: np.random.Generator
) -> Floats:
    """Worn or swapped propellers, and a battery that is fresher or sits elsewhere."""
    count, motors = len(drift), mixer.shape[1]
    thrusts = 1.5 * drift[:, None] * rng.standard_normal((count, motors))
    rest = rng.standard_t(6, (count, 4)) * np.array([0.07 * motors, 0.04, 0.04, 0.015])
    usual_yaw_variance = 0.06**2 * motors / 4
    return (thrusts @ mixer.T + rest) * np.sqrt(
        np.minimum(day_variance[:, 3:] / usual_yaw_variance, 1.1)
    )


def _harmless(mixer: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A load, often right on an arm, or a twisted arm. Neither moves both the tilt and the yaw."""
    size = np.exp(rng.uniform(np.log(0.05), np.log(0.6), count))
    angle = rng.uniform(0, 2 * np.pi, count)
    on_arm = -mixer[1:3].T[rng.integers(mixer.shape[1], size=count)]
    tilt = np.where(
        rng.random((count, 1)) < 0.5, on_arm, np.column_stack((np.cos(angle), np.sin(angle)))
    )
    load = np.column_stack((-rng.uniform(0, 2.5, count), tilt, rng.normal(0, 0.12, count)))
    twist = np.eye(4)[3] * rng.choice((-1, 1), (count, 1))
    is_twist = rng.random((count, 1)) < _TWISTED_SHARE / (_LOADED_SHARE + _TWISTED_SHARE)
    return np.where(is_twist, twist, load) * size[:, None]
