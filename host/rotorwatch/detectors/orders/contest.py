"""Explanations compete for the vibration that was measured.

An explanation is a scale of the speeds, and a few rotors whose lines are free to be anything. The
others may differ from the profile only as healthy lines do from day to day, which is a ridge on
the least squares. Rotors are freed one by one, for as long as that explains clearly more.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.orders.lines import power_of, unmix
from rotorwatch.flight import Floats

# All of these were chosen with uavfd and the simulator in view.
_DAY_SD = 0.5  # of a healthy line's power, as a share of it
# The error of a measured power, as a share of the lines': over a second, and however long it lasts.
_SECOND_SD, _LASTING_SD = 0.6, 0.06
_CLEAR = 5.0  # twice the log likelihood ratio at which a rotor is freed
# Another rotor does as well within this, plus a share of the ratio that is larger over few seconds.
_TIE, _TIE_SHARE, _TIE_DOUBT_S = 3.0, 0.04, 1.0
_COMMON_RIDGE = 0.03  # where the rotors never part, nothing is taken to be common
_SIGNATURE_BONUS = 0.3  # a rotor that gets worse shakes the sensor the same way as before


@dataclass(frozen=True)
class Choice:
    """A rotor, and by how much its line exceeds the healthy one if it is the one to be freed."""

    rotor: int
    power: float
    sd: float


class Contest:
    """The arrays are shaped as in `lines.py`. Only a scale that `is_open` may be chosen."""

    def __init__(
        self,
        leakage: Floats,
        measured: Floats,
        lines: Floats,
        reference: Floats,
        seconds: float,
        is_open: NDArray[np.bool_],
    ) -> None:
        self._leakage, self._lines, self.expected = leakage, lines, leakage @ lines
        self._excess = measured - self.expected
        self._healthy_fit = np.einsum("spra,pra->s", measured + self._excess, lines)
        self._healthy_fit[~is_open] = -np.inf
        seen = np.trace(leakage[:, 0], axis1=1, axis2=2).mean() / len(reference) + 1e-9
        level = max(np.sqrt((power_of(measured) ** 2).mean(axis=1).max()) / seen, reference.mean())
        self._variance = seen * level**2 * (_SECOND_SD**2 / seconds + _LASTING_SD**2)
        self._ridge = self._variance / (_DAY_SD * reference) ** 2
        self._tie_share = _TIE_SHARE + _TIE_DOUBT_S / seconds
        self._least_ridge = 1e-3 * seen
        self._solved: dict[frozenset[int], tuple[Floats, Floats, Floats, Floats]] = {}

    def decide(self) -> tuple[int, list[list[Choice]]]:
        """The scale's place, and for each freed rotor those that would do as well, itself first."""
        rivals: list[list[Choice]] = []
        place = int(self._solve([])[0].argmax())
        for _ in range(len(self._ridge) - 2):
            at, choices = self._best_beside(_firsts(rivals))
            if not choices:
                break
            place = at
            # An earlier choice may have stood between two bad rotors, or in for this one.
            earlier, rivals = rivals, [choices]
            while earlier:
                earlier.pop(0)
                at, choices = self._best_beside(_firsts(earlier + rivals))
                if choices:
                    place, rivals = at, [*rivals, choices]
        if len(free := _firsts(rivals)) > 1:  # each one's size is that beside all the others
            final = [self._best_beside([r for r in free if r != rotor])[1] for rotor in free]
            rivals = [new for new, old in zip(final, free, strict=True) if _firsts([new]) == [old]]
        return place, rivals

    def changes(self, place: int, free: Sequence[int]) -> Floats:
        return self._solve(free)[1][place]

    def common_factor(self, place: int, free: list[int]) -> float:
        """On the power of all healthy lines, as far as the free ones could not stand in for it."""
        expected, excess = self.expected[place], self._excess[place]
        stand_in = unmix(self._leakage[place][:, free][:, :, free], expected[:, free])
        size = (expected * self._lines).sum()
        along = (excess * self._lines).sum() - (stand_in * excess[:, free]).sum()
        own = size - (stand_in * expected[:, free]).sum()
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

    def _best_beside(self, free: Sequence[int]) -> tuple[int, list[Choice]]:
        fit, changes, variances, ridge = self._solve(free)
        # Lifting one rotor's ridge is an update of rank one.
        loosened = 1 / np.maximum(1 - ridge * variances, 1e-9)
        freed = changes * loosened[..., None]
        gains, powers = ridge * np.einsum("spra,spra->sr", changes, freed), power_of(freed)
        along = np.einsum("spra,pra->sr", freed, self._lines).clip(0)
        sizes = np.einsum("spra,spra->sr", freed, freed) * (self._lines**2).sum(axis=(0, 2))
        gains *= (powers > 0) * (1 + _SIGNATURE_BONUS * along**2 / (sizes + 1e-30))
        ratios = (fit[:, None] - fit.max() + gains) / self._variance
        best, places = ratios.max(axis=0), ratios.argmax(axis=0)
        if not best.max() >= _CLEAR:
            return 0, []
        sds = np.sqrt(self._variance * variances[:, 0] * loosened[:, 0])
        choices = [
            Choice(int(rotor), powers[places[rotor], rotor], sds[places[rotor], rotor])
            for rotor in (-best).argsort(kind="stable")
            if best[rotor] >= best.max() * (1 - self._tie_share) - _TIE
        ]
        return int(places[best.argmax()]), choices


def _firsts(rivals: Sequence[Sequence[Choice]]) -> list[int]:
    return [choices[0].rotor for choices in rivals if choices]
