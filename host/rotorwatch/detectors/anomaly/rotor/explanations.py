"""What can move a multirotor's residuals. Each explanation is a set of directions among them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.flight import Floats

LIFT, ROLL, PITCH, YAW = range(4)
TILT, TURN = slice(ROLL, YAW), slice(ROLL, None)

# In one motor's hover thrust.
LEAST_LOSS = 0.07
_LEAST_OF_A_PAIR = 0.11
_LEAST_LASTING_SURPLUS = 0.5
_MOST_LACK = 3.5  # a dead motor at full command; a larger residual is a collision
_LEAST_TWIST = 0.22  # for each motor; the wind alone gives half as much
_OCCAM = 1.5  # times the log of how many standard deviations the tilt is
_LIGHTER_DAY = 2.0
# A large fault does not keep to its direction exactly, in lift, roll, pitch and yaw.
_MISFIT_SHARE = np.array([0.25, 0.09, 0.09, 0.2])[:, None]
# What a rarer fault must explain beyond a common one, as twice the log of their odds.
STRONG_PENALTY, PAIR_PENALTY = 5.0, 10.0
_PAIR_OVER_HARMLESS, _IMPOSSIBLE = 3.0, 1e3


@dataclass(frozen=True)
class Fits:
    """Each explanation's χ², with its penalty. The last axis is time."""

    lack: Floats  # (motors, ticks): the thrust that each would lack alone; negative is too much
    single: Floats
    pair_lack: Floats  # (pairs, 2, ticks)
    pair: Floats
    twist: Floats
    load: Floats  # or a gust, a push or a tired battery: anything that leaves the yaw alone
    turn: Floats  # an unmodelled turn: yaw alone
    healthy: Floats
    sag: Floats  # the part of the best single motor's χ² that the battery may explain

    @property
    def best_fault(self) -> Floats:
        return np.min([self.single.min(axis=0), self.pair.min(axis=0), self.twist], axis=0)


class Explanations:
    def __init__(self, airframe: Airframe, is_own_day: bool = False) -> None:
        """`is_own_day` if even the steady windows are held against this very flight."""
        self.marks = -airframe.mixer()  # (axes, motors), for a deficit of one hover thrust
        self.pairs = np.array(list(combinations(range(len(airframe.motors)), 2)))
        self._is_own_day = is_own_day

    def fit(
        self,
        mean: Floats,
        variance: Floats,
        steady: bool,
        *,
        own: bool = False,
        any_size: bool = False,
    ) -> Fits:
        """For residuals in the shape (axes, ticks), against this flight if they are its `own`.

        `any_size` lets a motor add thrust freely.
        """
        is_own_day = own or self._is_own_day
        plain, tilt = mean**2 / variance, np.hypot(mean[ROLL], mean[PITCH])
        size = np.minimum(np.maximum(tilt, 0.5 * np.abs(mean[YAW])), _MOST_LACK)
        weight = 1 / (variance + (_MISFIT_SHARE * size) ** 2)
        total = (mean**2 * weight).sum(axis=0)
        along = self.marks.T @ (mean * weight)
        gram = np.einsum("am,an,at->mnt", self.marks, self.marks, weight)
        norm = np.einsum("mmt->mt", gram)
        sized = lack = along / norm
        if not any_size:
            sized = np.copysign(np.clip(np.abs(lack), LEAST_LOSS, _MOST_LACK), lack)
        single = total - 2 * sized * along + sized**2 * norm
        # A small surplus that lasts is a better propeller. A gross one is a motor that is stuck.
        is_harmless = steady & (lack > -_LEAST_LASTING_SURPLUS)
        single += (lack < 0) * (not any_size) * np.where(is_harmless, _IMPOSSIBLE, STRONG_PENALTY)
        best_lack = np.take_along_axis(sized, single.argmin(axis=0)[None], axis=0)[0]
        pair_lack, explained = self._fit_pairs(along, gram)

        # Yaw alone is a twist if it is large and lasts, and else a turn.
        yaw_alone = total - mean[YAW] ** 2 * weight[YAW]
        twisted = steady & (np.abs(mean[YAW]) > _LEAST_TWIST * len(lack))
        # Occam factor: a load can tilt it any way, so it seldom matches one motor's signature by
        # chance. That does not hold against the profile, since people do mount loads on an arm.
        sharpness = np.maximum(tilt * np.sqrt(weight[TILT].min(axis=0)), 1.0)
        chance = _OCCAM * np.log(sharpness) * (is_own_day or not steady)
        misfit = mean[LIFT] + best_lack
        # Within a flight a battery only sags, but another day may bring a fresher one.
        most = np.where(misfit < 0, np.inf, 0.0 if is_own_day else _LIGHTER_DAY)
        return Fits(
            lack=lack,
            single=single,
            pair_lack=pair_lack,
            pair=total - explained + PAIR_PENALTY,
            twist=np.where(twisted, yaw_alone, np.inf),
            load=plain[YAW] + chance,
            turn=np.where(twisted, np.inf, yaw_alone),
            healthy=plain.sum(axis=0),
            sag=np.minimum(misfit**2 * weight[LIFT], most),
        )

    def _fit_pairs(self, along: Floats, gram: Floats) -> tuple[Floats, Floats]:
        """What each of two motors lacks, and the χ² that this explains."""
        one, other = self.pairs.T
        first, second, cross = gram[one, one], gram[other, other], gram[one, other]
        lacks = np.stack(
            (second * along[one] - cross * along[other], first * along[other] - cross * along[one]),
            axis=1,
        )
        lacks /= np.maximum(first * second - cross**2, 1e-9)[:, None]
        possible = (lacks.min(axis=1) > _LEAST_OF_A_PAIR) & (lacks.sum(axis=1) < _MOST_LACK)
        explained = lacks[:, 0] * along[one] + lacks[:, 1] * along[other]
        return lacks, np.where(possible, explained, -np.inf)


def lead(fits: Fits, steady: bool) -> Floats:
    """Twice the log likelihood ratio of the best fault against the best harmless cause."""
    # Over a flight the battery sags, beside a weak motor as beside a load.
    single = fits.single.min(axis=0) - steady * fits.sag
    pair = fits.pair.min(axis=0) - PAIR_PENALTY + _PAIR_OVER_HARMLESS
    return np.minimum(fits.load, fits.turn) - np.min([single, pair, fits.twist], axis=0)
