"""Which rotors' lines have grown, by more than their speed, chance or another rotor explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.detectors.orders.contest import Choice, Contest
from rotorwatch.detectors.orders.lines import Sums, power_of
from rotorwatch.detectors.orders.section import Baseline
from rotorwatch.flight import Floats

# All of these were chosen with uavfd and the simulator in view.
THRESHOLD = 1.75  # times the healthy amplitude
_NEXT_THRESHOLD = 2.5  # beside a worse rotor, which shakes the frame and every line with it
# Over so few seconds a threshold is doubled; over 15 s it is a quarter higher.
_DOUBT_S, _DOUBT_EXPONENT = 5.5, 1.3
_SURE, _SURE_SHARE = 2.0, 0.82  # less so many standard deviations, it must reach this share of it
_OVER_THE_REST = 1.4  # what all rotors share is no one propeller's
_FAINTEST_SHARE = 0.4  # of the mean line's power, which refitting a propeller may add to any
_LEAST_LEVEL, _LIFTS = 1.15, (0.75, 1.35)  # see `_lift`
# A line that aliases onto the aircraft's motion is mostly filtered out with it, and poorly known.
_LEAST_SEEN, _HARDLY_SEEN = 0.05, 1.3  # a share of its weight; a factor on the threshold
_FLANK_SHARE = 0.6  # a grown line has at most this share of its power beside it; noise has all
_LOCKED_SHARE = 0.85  # the same for the healthy lines, which lie on each other's flanks
_LEAST_FOUND = 0.1  # of their power; a peak in less is chance
# Beyond these changes of speed a rotor may have met a resonance, on whose flank the amplitude goes
# with about this power of the speed. A cut blade itself makes a rotor faster, and never slower.
_FAMILIAR_SPEEDS, _RESONANCE_SLOPE = (-0.02, 0.05), 6.0


@dataclass(frozen=True)
class Growth:
    rotors: tuple[int, ...]  # from 0; several if they cannot be told apart
    times: float  # the healthy amplitude


@dataclass(frozen=True)
class Reading:
    seconds: float
    scale: float  # of the speeds
    times: Floats  # each rotor's amplitude over its healthy one
    grown: Sequence[Growth]
    is_locked: bool  # whether lines are where the speeds put them


def reference_powers(baseline: Baseline) -> Floats:
    """What a rotor's growth is counted in: its healthy line, or else what could hide one."""
    powers = power_of(baseline.covariances)[: len(baseline.usual_hz)]
    return np.maximum(powers, max(baseline.floor / 2, _FAINTEST_SHARE * powers.mean(), 1e-9))


class Isolator:
    """`flank` is how far beside a line its power has gone, as a share of the speed."""

    def __init__(self, baseline: Baseline, scales: Floats, flank: float) -> None:
        self._usual_hz, self._levels = np.array(baseline.usual_hz), np.array(baseline.levels)
        self._lines, self._blades = np.split(baseline.covariances, 2, axis=1)
        self._reference, self._scales = reference_powers(baseline), scales
        apart = scales - scales[:, None]
        self._flanks = np.stack([np.abs(apart - by).argmin(axis=1) for by in (-flank, flank)], 1)

    def read(self, sums: Sums, near_scale: float | None = None) -> Reading:
        """A few seconds could put any rotor on a line, so they take a longer reading's scale."""
        is_open = np.zeros(len(self._scales), bool)
        is_open[1:-1] = True
        if near_scale is not None:
            is_open &= np.abs(np.arange(len(is_open)) - self._scales.searchsorted(near_scale)) <= 1
        leakage, blades = np.split(sums.leakage, 2, axis=-1)
        measured, seconds = sums.measured - blades @ self._blades, float(sums.seconds)
        contest = Contest(leakage, measured, self._lines, self._reference, seconds, is_open)
        place, rivals = contest.decide()
        free, scale = [choices[0].rotor for choices in rivals], float(self._scales[place])
        changes = contest.changes(place, free)
        times = self._times(power_of(changes))
        # Only the strongest is asked to be a line, since a weaker one may lie on its flank.
        excess = power_of(measured - contest.expected[place])[:, free].max(axis=1, initial=0)
        grown: list[Growth] = []
        if self._peaks(excess, place, _FLANK_SHARE):
            levels = np.exp(sums.log_levels[place] / seconds) / self._levels
            lifts, worst = np.ones(len(times)), free[power_of(changes)[free].argmax()]
            lifts[worst] = _lift(levels, times, worst)
            doubt = 1 + (_DOUBT_S / seconds) ** _DOUBT_EXPONENT
            excuses = doubt * _by_speed(sums.speeds_hz * scale / self._usual_hz) / lifts
            excuses[leakage[place, 0].diagonal() < _LEAST_SEEN * seconds] *= _HARDLY_SEEN
            rest = _OVER_THE_REST * np.sqrt(max(contest.common_factor(place, free), 1))
            named = self._grown(rivals, changes, leakage[place], excuses, rest)
            times *= lifts
            grown = [Growth(tuple(sorted(rotors)), float(times[rotors[0]])) for rotors in named]
        along = np.einsum("spra,pra->s", measured, self._lines)
        is_there = along[place] > _LEAST_FOUND * (contest.expected[place] * self._lines).sum()
        is_locked = bool(grown or (is_there and self._peaks(along, place, _LOCKED_SHARE)))
        return Reading(seconds, scale, times, grown, is_locked)

    def _times(self, powers: Floats, rotors: list[int] | slice = slice(None)) -> Floats:
        return np.sqrt(np.maximum(1 + powers / self._reference[rotors], 0))

    def _peaks(self, by_scale: Floats, place: int, flank_share: float) -> bool:
        """One flank may hold another line, or this one's mirror image."""
        lower, higher = np.sort(by_scale[self._flanks[place]])
        return bool(max((3 * lower + higher) / 4, 0) < flank_share * by_scale[place])

    def _grown(
        self,
        rivals: list[list[Choice]],
        changes: Floats,
        leakage: Floats,
        excuses: Floats,
        rest: float,
    ) -> Iterator[list[int]]:
        """A tie counts only if each of its rotors would have grown enough."""
        spills, threshold = _spills(changes, leakage), THRESHOLD
        # What a neighbour's line has lost may only have been mistaken for this one's.
        spilt = -spills.clip(max=0).sum(axis=1)
        for choices in sorted(rivals, key=lambda choices: -choices[0].power):
            rotors, powers = [each.rotor for each in choices], [each.power for each in choices]
            powers[0] = power_of(changes)[rotors[0]]
            own, sds = powers - spilt[rotors], np.array([each.sd for each in choices])
            times, least = self._times(own, rotors), threshold * excuses[rotors]
            is_sure = self._times(own - _SURE * sds, rotors) >= _SURE_SHARE * least
            if ((times >= np.maximum(least, rest)) & is_sure).all():
                yield rotors
            if times[0] >= THRESHOLD:
                threshold = _NEXT_THRESHOLD
            spilt += spills[:, rotors[0]].clip(0)


def _lift(levels: Floats, times: Floats, rotor: int) -> float:
    """A factor on the rotor's growth, from how the plain level at each rotor's speed has grown.

    That level includes the neighbours and the noise, so it can name nobody. But neither a
    resonance that a rotor passes now and then, nor a mistake between neighbours, sways it.
    """
    if levels[rotor] < _LEAST_LEVEL:
        return _LIFTS[0]
    return float(np.clip(levels[rotor] / max(levels.min(), 1) / max(times[rotor], 1), 1, _LIFTS[1]))


def _by_speed(speed_shares: Floats) -> Floats:
    """What each rotor's change of speed alone may do to its amplitude."""
    faster = np.log(speed_shares)
    # Where all have changed alike, the rest show much of what that does.
    own = faster - np.median(faster) / 2
    unfamiliar = np.abs(own - own.clip(*_FAMILIAR_SPEEDS))
    return np.exp(2 * faster + _RESONANCE_SLOPE * unfamiliar).clip(min=1)


def _spills(changes: Floats, leakage: Floats) -> Floats:
    """The power that an error in each column's speed may put on each row: it takes a rotor at
    nearly that speed, and comes with the column's signature."""
    products = np.einsum("pra,pca->rc", changes, changes)
    sizes, own = np.sqrt(products.diagonal()) + 1e-12, np.sqrt(leakage[0].diagonal()) + 1e-12
    likeness, overlap = products / np.outer(sizes, sizes), leakage[0] / np.outer(own, own)
    powers = power_of(changes)
    return np.where(powers > 0, likeness**2, 1) * (overlap - np.eye(len(own))) * powers
