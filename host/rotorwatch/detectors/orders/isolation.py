"""Isolation: which rotors' lines have grown by more than speed, noise or leakage explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.orders.hypotheses import RotorCandidate, StepwiseTest
from rotorwatch.detectors.orders.lines import LineSums, power_of
from rotorwatch.detectors.orders.section import LineBaseline
from rotorwatch.flight import Floats

# All of these were chosen with uavfd and the simulator in view.
THRESHOLD = 1.75  # times the healthy amplitude
_SECONDARY_THRESHOLD = 2.5  # for further rotors, since the worst one raises every line
# Short readings are noisier. The threshold is doubled at this duration, and is a quarter higher at
# 15 s.
_SHORT_READING_S, _SHORT_READING_EXPONENT = 5.5, 1.3
# The estimate, less this many standard deviations, must reach this share of the threshold.
_CONFIDENCE_SDS, _CONFIDENCE_SHARE = 2.0, 0.82
_OVER_COMMON_MODE = 1.4  # times the growth that all rotors share, which is no one propeller's
_MIN_REFERENCE_SHARE = 0.4  # of the mean line power; a propeller change may add this much
_MIN_LEVEL_RATIO, _CORRECTIONS = 1.15, (0.75, 1.35)  # see `_level_correction`
# A line that aliases onto the rigid-body motion is mostly removed by the high-pass filter. Where
# less than this share of its power passes, its threshold is raised by this factor.
_MIN_PASSED_SHARE, _ATTENUATED_FACTOR = 0.05, 1.3
_FLANK_SHARE = 0.6  # most power on a grown line's flanks, over its peak's; noise gives 1
_LOCKED_SHARE = 0.85  # the same for the healthy lines, which lie on each other's flanks
_MIN_FOUND_SHARE = 0.1  # of the healthy lines' power; a weaker peak is taken as noise
# Outside this range of relative speed change a rotor may have met a structural resonance, near
# which the amplitude goes with about this power of the speed. The range is asymmetric because a cut
# blade makes its rotor faster.
_SPEED_CHANGE_RANGE, _RESONANCE_SLOPE = (-0.02, 0.05), 6.0


@dataclass(frozen=True)
class GrownLine:
    rotors: tuple[int, ...]  # from 0; several if they cannot be told apart
    ratio: float  # amplitude over the healthy one


@dataclass(frozen=True)
class Reading:
    seconds: float
    scale: float  # of the speeds
    ratio: Floats  # each rotor's amplitude over its healthy one
    grown: Sequence[GrownLine]
    is_locked: bool  # the lines were found at the predicted speeds


def reference_powers(baseline: LineBaseline) -> Floats:
    """The power that growth is measured against: the healthy line's, with a floor if faint."""
    powers = power_of(baseline.covariances)[: len(baseline.usual_hz)]
    return np.maximum(powers, max(baseline.floor / 2, _MIN_REFERENCE_SHARE * powers.mean(), 1e-9))


class LineIsolator:
    """`flank` is the relative speed offset at which a line's peak has fallen away."""

    def __init__(self, baseline: LineBaseline, scales: Floats, flank: float) -> None:
        self._usual_hz, self._levels = np.array(baseline.usual_hz), np.array(baseline.levels)
        self._lines, self._blades = np.split(baseline.covariances, 2, axis=1)
        self._reference, self._scales = reference_powers(baseline), scales
        apart = scales - scales[:, None]
        self._flanks = np.stack([np.abs(apart - by).argmin(axis=1) for by in (-flank, flank)], 1)

    def read(self, sums: LineSums, near_scale: float | None = None) -> Reading:
        """A short reading could match any rotor to a line, so it takes a longer one's scale."""
        allowed = np.zeros(len(self._scales), bool)
        allowed[1:-1] = True
        if near_scale is not None:
            allowed &= np.abs(np.arange(len(allowed)) - self._scales.searchsorted(near_scale)) <= 1
        leakage, blades = np.split(sums.leakage, 2, axis=-1)
        measured, seconds = sums.measured - blades @ self._blades, float(sums.seconds)
        test = StepwiseTest(leakage, measured, self._lines, self._reference, seconds, allowed)
        best, ties = test.decide()
        free, scale = [choices[0].rotor for choices in ties], float(self._scales[best])
        changes = test.changes(best, free)
        ratio = self._ratio(power_of(changes))
        # Only the strongest must be a peak, since a weaker line may lie on its flank.
        excess = power_of(measured - test.expected[best])[:, free].max(axis=1, initial=0)
        grown: list[GrownLine] = []
        if self._is_peak(excess, best, _FLANK_SHARE):
            levels = np.exp(sums.log_levels[best] / seconds) / self._levels
            corrections, worst = np.ones(len(ratio)), free[power_of(changes)[free].argmax()]
            corrections[worst] = _level_correction(levels, ratio, worst)
            short_factor = 1 + (_SHORT_READING_S / seconds) ** _SHORT_READING_EXPONENT
            factors = (
                short_factor
                * _speed_allowance(sums.speeds_hz * scale / self._usual_hz)
                / corrections
            )
            factors[leakage[best, 0].diagonal() < _MIN_PASSED_SHARE * seconds] *= _ATTENUATED_FACTOR
            common_mode = _OVER_COMMON_MODE * np.sqrt(max(test.common_factor(best, free), 1))
            named = self._over_threshold(ties, changes, leakage[best], factors, common_mode)
            ratio *= corrections
            grown = [GrownLine(tuple(sorted(rotors)), float(ratio[rotors[0]])) for rotors in named]
        along = np.einsum("spra,pra->s", measured, self._lines)
        is_present = along[best] > _MIN_FOUND_SHARE * (test.expected[best] * self._lines).sum()
        is_locked = bool(grown or (is_present and self._is_peak(along, best, _LOCKED_SHARE)))
        return Reading(seconds, scale, ratio, grown, is_locked)

    def _ratio(self, powers: Floats, rotors: list[int] | slice = slice(None)) -> Floats:
        return np.sqrt(np.maximum(1 + powers / self._reference[rotors], 0))

    def _is_peak(self, by_scale: Floats, best: int, flank_share: float) -> bool:
        """Weights the lower flank more, since one may hold another line or this one's alias."""
        lower, higher = np.sort(by_scale[self._flanks[best]])
        return bool(max((3 * lower + higher) / 4, 0) < flank_share * by_scale[best])

    def _over_threshold(
        self,
        ties: list[list[RotorCandidate]],
        changes: Floats,
        leakage: Floats,
        factors: Floats,
        common_mode: float,
    ) -> Iterator[list[int]]:
        """The tie groups in which every rotor passes its threshold."""
        crosstalk, threshold = _crosstalk(changes, leakage), THRESHOLD
        # Power that a neighbour's line lost may have been attributed to this one by mistake.
        leaked = -crosstalk.clip(max=0).sum(axis=1)
        for choices in sorted(ties, key=lambda choices: -choices[0].power):
            rotors, powers = [each.rotor for each in choices], [each.power for each in choices]
            powers[0] = power_of(changes)[rotors[0]]
            own, sds = powers - leaked[rotors], np.array([each.sd for each in choices])
            ratio, thresholds = self._ratio(own, rotors), threshold * factors[rotors]
            is_significant = (
                self._ratio(own - _CONFIDENCE_SDS * sds, rotors) >= _CONFIDENCE_SHARE * thresholds
            )
            if ((ratio >= np.maximum(thresholds, common_mode)) & is_significant).all():
                yield rotors
            if ratio[0] >= THRESHOLD:
                threshold = _SECONDARY_THRESHOLD
            leaked += crosstalk[:, rotors[0]].clip(0)


def _level_correction(levels: Floats, ratio: Floats, rotor: int) -> float:
    """A factor on the rotor's amplitude ratio, from the raw level at its speed.

    The raw level includes neighbours and noise, so it cannot isolate a rotor. But it is robust to a
    resonance that is crossed now and then, and to errors in unmixing neighbours.
    """
    if levels[rotor] < _MIN_LEVEL_RATIO:
        return _CORRECTIONS[0]
    return float(
        np.clip(levels[rotor] / max(levels.min(), 1) / max(ratio[rotor], 1), 1, _CORRECTIONS[1])
    )


def _speed_allowance(speed_shares: Floats) -> Floats:
    """The amplitude ratio that each rotor's change of speed could cause alone.

    The force of an imbalance goes with the square of the speed. A resonance may add to that.
    """
    log_ratios = np.log(speed_shares)
    # A change common to all rotors is partly covered by the common factor.
    own = log_ratios - np.median(log_ratios) / 2
    outside = np.abs(own - own.clip(*_SPEED_CHANGE_RANGE))
    return np.exp(2 * log_ratios + _RESONANCE_SLOPE * outside).clip(min=1)


def _crosstalk(changes: Floats, leakage: Floats) -> Floats:
    """The power that an error in each column rotor's speed may leak into each row rotor's line.

    It is large where the two speeds overlap and the two changes have the same signature.
    """
    products = np.einsum("pra,pca->rc", changes, changes)
    sizes, own = np.sqrt(products.diagonal()) + 1e-12, np.sqrt(leakage[0].diagonal()) + 1e-12
    similarity, overlap = products / np.outer(sizes, sizes), leakage[0] / np.outer(own, own)
    powers = power_of(changes)
    return np.where(powers > 0, similarity**2, 1) * (overlap - np.eye(len(own))) * powers
