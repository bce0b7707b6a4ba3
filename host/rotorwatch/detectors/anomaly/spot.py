"""Thresholds by peaks over threshold: SPOT of Siffer et al..

They are fitted once, on healthy flight. Refitting in flight would let a slow fault raise its own
threshold. The residuals come with their drift taken out, which makes this DSPOT.
"""

import numpy as np

from rotorwatch.flight import Floats

LEVEL = 0.98
_FEWEST_EXCESSES = 10
# From a short flight a heavy tail is more often chance than fact, and it extrapolates wildly.
_HEAVIEST_TAIL = 0.5


def threshold(values: Floats, risk: float, level: float = LEVEL) -> float:
    """The value that a share `risk` of such values will exceed."""
    level = min(level, 1 - 4 * risk, max(0.5, 1 - 2 * _FEWEST_EXCESSES / len(values)))
    start = float(np.quantile(values, level))
    excesses = values[values > start] - start
    if len(excesses) < _FEWEST_EXCESSES:
        return float(values.max())
    gamma, sigma = fit_pareto(excesses)
    log_rarity = np.log(len(excesses) / (risk * len(values)))
    return float(start + sigma * np.expm1(gamma * log_rarity) / gamma)


def fit_pareto(excesses: Floats) -> tuple[float, float]:
    """The generalised Pareto's (γ, σ) of greatest likelihood.

    Given θ = γ/σ the best γ is the mean of log(1 + θx), so the search has one dimension
    (Grimshaw). SciPy's general fit takes a hundred times as long, too long for a fit in flight.
    """
    # The search runs over log(1 + θ max x), on a grid that closes in on its best point.
    scaled, low, high = excesses / excesses.max(), -8.0, 8.0
    for _ in range(4):
        grid = np.linspace(low, high, 24)
        theta = np.expm1(grid)
        theta[theta == 0] = 1e-9
        gamma = np.log1p(theta[:, None] * scaled).mean(axis=1)
        likelihood = -np.log(gamma / theta) - gamma
        allowed = (gamma > -1) & (gamma <= _HEAVIEST_TAIL)
        best = int(np.where(allowed, likelihood, -np.inf).argmax())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(gamma[best]), float(gamma[best] / theta[best] * excesses.max())
