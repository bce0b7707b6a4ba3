"""How one of a motor's quantities follows another, such as its speed its command."""

import numpy as np

from rotorwatch.flight import Floats

# Speed goes with the command to a power, and current with the speed. Each with its spread.
USUAL_SPEED_POWER, USUAL_CURRENT_POWER = (0.75, 0.2), (2.7, 0.5)
_INDEPENDENT_S = 2.0
_LEAST_SD_SHARE = 0.04  # no motor follows a power exactly
_CLEARLY_WORSE, _SLACK = 2.0, 0.01  # in what a correlation lacks of 1


def power_law(
    cause: Floats, effect: Floats, rate_hz: float, usual: float, usual_sd: float
) -> tuple[float, float]:
    """The power and its standard deviation, from logarithms in the shape (motors, ticks).

    It goes by how the motors change against each other, which no battery or ESC's gain affects.
    """
    cause, effect = (rows - rows.mean(axis=0) for rows in (cause, effect))
    cause, effect = (rows - rows.mean(axis=1, keepdims=True) for rows in (cause, effect))
    (cause_var, both), (_, effect_var) = np.cov(cause.ravel(), effect.ravel())
    if both <= 1e-12:
        return usual, usual_sd
    # Noise in the cause flattens the regression, at worst by the gap to the reverse one.
    low, high = both / cause_var, effect_var / both
    few = 1 + 20 * _INDEPENDENT_S * rate_hz / cause.size
    variance = few * ((high - low) / 2) ** 2 + (_LEAST_SD_SHARE * usual) ** 2
    trust = usual_sd**2 / (usual_sd**2 + variance)
    power = usual + trust * (low - usual)
    return round(float(power), 3), round(float(np.sqrt(trust * variance)), 3)


def is_in_order(commands: Floats, speeds: Floats) -> bool:
    """False if a motor's speed plainly follows another's command, as ESCs in another order do."""
    moves = np.array([rows / np.maximum(rows.mean(axis=0), 1e-9) for rows in (commands, speeds)])
    moves -= moves.mean(axis=2, keepdims=True)
    asked, turned = moves / (np.linalg.norm(moves, axis=2, keepdims=True) + 1e-9)
    likeness = turned @ asked.T
    return bool(
        (1 - np.diag(likeness) < _CLEARLY_WORSE * (1 + _SLACK - likeness.max(axis=1))).all()
    )
