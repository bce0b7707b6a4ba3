"""Selects the rotors whose spectral lines have changed, by stepwise likelihood-ratio tests.

A hypothesis is a speed scale and a set of "free" rotors, whose lines are unconstrained. The other
lines may differ from the profile only by day-to-day variation, a prior that acts as a ridge on the
least squares. Rotors are freed one at a time while the likelihood ratio passes a threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.orders.lines import power_of, unmix
from rotorwatch.flight import Floats

# All of these were chosen with uavfd and the simulator in view.
_DAY_SD = 0.5  # day-to-day standard deviation of a healthy line's power, relative
# Relative standard deviation of a measured power: the part that averages out, as it is over 1 s,
# and the part that does not.
_NOISE_SD_AT_1_S, _BIAS_SD = 0.6, 0.06
_LR_THRESHOLD = 5.0  # twice the log likelihood ratio at which a rotor is freed
# Two rotors tie if their 2 ln LR differ by less than this margin plus a share of the larger one.
# That share grows by the third value over the reading's duration.
_TIE_MARGIN, _TIE_SHARE, _TIE_SHORT_READING_S = 3.0, 0.04, 1.0
_COMMON_RIDGE = 0.03  # pulls the common factor to 1 where the rotors' speeds never separate
_SIGNATURE_BONUS = 0.3  # extra weight for a change along the rotor's healthy signature


@dataclass(frozen=True)
class RotorCandidate:
    """A rotor, and its line's excess power over the profile under the hypothesis that frees it."""

    rotor: int
    power: float
    sd: float


class StepwiseTest:
    """The arrays are shaped as in `lines.py`. `allowed` masks the trial scales."""

    def __init__(
        self,
        leakage: Floats,
        measured: Floats,
        lines: Floats,
        reference: Floats,
        seconds: float,
        allowed: NDArray[np.bool_],
    ) -> None:
        self._leakage, self._lines, self.expected = leakage, lines, leakage @ lines
        self._excess = measured - self.expected
        self._healthy_fit = np.einsum("spra,pra->s", measured + self._excess, lines)
        self._healthy_fit[~allowed] = -np.inf
        mean_gain = np.trace(leakage[:, 0], axis1=1, axis2=2).mean() / len(reference) + 1e-9
        level = max(
            np.sqrt((power_of(measured) ** 2).mean(axis=1).max()) / mean_gain, reference.mean()
        )
        self._variance = mean_gain * level**2 * (_NOISE_SD_AT_1_S**2 / seconds + _BIAS_SD**2)
        self._ridge = self._variance / (_DAY_SD * reference) ** 2
        self._tie_share = _TIE_SHARE + _TIE_SHORT_READING_S / seconds
        self._least_ridge = 1e-3 * mean_gain
        self._solved: dict[frozenset[int], tuple[Floats, Floats, Floats, Floats]] = {}

    def decide(self) -> tuple[int, list[list[RotorCandidate]]]:
        """The best scale's index, and for each freed rotor its tie group, with that rotor first."""
        ties: list[list[RotorCandidate]] = []
        scale_index = int(self._solve([])[0].argmax())
        for _ in range(len(self._ridge) - 2):
            at, choices = self._best_addition(_leading_rotors(ties))
            if not choices:
                break
            scale_index = at
            # Test the earlier choices again: one may have been picked only because its speed lies
            # between two faulty rotors', or near this one's.
            earlier, ties = ties, [choices]
            while earlier:
                earlier.pop(0)
                at, choices = self._best_addition(_leading_rotors(earlier + ties))
                if choices:
                    scale_index, ties = at, [*ties, choices]
        if len(free := _leading_rotors(ties)) > 1:  # size each one with all the others free
            final = [self._best_addition([r for r in free if r != rotor])[1] for rotor in free]
            ties = [
                new for new, old in zip(final, free, strict=True) if _leading_rotors([new]) == [old]
            ]
        return scale_index, ties

    def changes(self, scale_index: int, free: Sequence[int]) -> Floats:
        return self._solve(free)[1][scale_index]

    def common_factor(self, scale_index: int, free: list[int]) -> float:
        """The power ratio that all healthy lines share, less what the free lines can explain."""
        expected, excess = self.expected[scale_index], self._excess[scale_index]
        absorbed = unmix(self._leakage[scale_index][:, free][:, :, free], expected[:, free])
        size = (expected * self._lines).sum()
        along = (excess * self._lines).sum() - (absorbed * excess[:, free]).sum()
        own = size - (absorbed * expected[:, free]).sum()
        return float(1 + along / (own + _COMMON_RIDGE * size + 1e-12))

    def _solve(self, free: Sequence[int]) -> tuple[Floats, Floats, Floats, Floats]:
        """For each scale: the fit, the lines' changes, their variances, and the ridge."""
        if solved := self._solved.get(frozenset(free)):
            return solved
        ridge = self._ridge.copy()
        ridge[list(free)] = 0
        inverse = np.linalg.inv(self._leakage + np.diag(ridge + self._least_ridge))
        changes = inverse @ self._excess
        fit = self._healthy_fit + np.einsum("spra,spra->s", changes, self._excess)
        solved = fit, changes, np.einsum("sprr->spr", inverse), ridge
        return self._solved.setdefault(frozenset(free), solved)

    def _best_addition(self, free: Sequence[int]) -> tuple[int, list[RotorCandidate]]:
        fit, changes, variances, ridge = self._solve(free)
        # Removing one rotor's ridge is a rank-one update (Sherman-Morrison).
        inflation = 1 / np.maximum(1 - ridge * variances, 1e-9)
        freed = changes * inflation[..., None]
        gains, powers = ridge * np.einsum("spra,spra->sr", changes, freed), power_of(freed)
        along = np.einsum("spra,pra->sr", freed, self._lines).clip(0)
        sizes = np.einsum("spra,spra->sr", freed, freed) * (self._lines**2).sum(axis=(0, 2))
        gains *= (powers > 0) * (1 + _SIGNATURE_BONUS * along**2 / (sizes + 1e-30))
        ratios = (fit[:, None] - fit.max() + gains) / self._variance
        best, indices = ratios.max(axis=0), ratios.argmax(axis=0)
        if not best.max() >= _LR_THRESHOLD:
            return 0, []
        sds = np.sqrt(self._variance * variances[:, 0] * inflation[:, 0])
        choices = [
            RotorCandidate(int(rotor), powers[indices[rotor], rotor], sds[indices[rotor], rotor])
            for rotor in (-best).argsort(kind="stable")
            if best[rotor] >= best.max() * (1 - self._tie_share) - _TIE_MARGIN
        ]
        return int(indices[best.argmax()]), choices


def _leading_rotors(ties: Sequence[Sequence[RotorCandidate]]) -> list[int]:
    return [choices[0].rotor for choices in ties if choices]
