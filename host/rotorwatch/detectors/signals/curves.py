"""Power laws between a motor's command, speed and current."""

import numpy as np

from rotorwatch.flight import Floats

# Prior exponent and its standard deviation: of speed against command, and of current against speed.
USUAL_SPEED_POWER, USUAL_CURRENT_POWER = (0.75, 0.2), (2.7, 0.5)
_INDEPENDENT_S = 2.0
_MIN_SD_SHARE = 0.04  # model error: no motor follows a power law exactly
_CLEARLY_WORSE, _SLACK = 2.0, 0.01  # a factor and a margin on 1 - correlation


def power_law(
    cause: Floats, effect: Floats, rate_hz: float, usual: float, usual_sd: float
) -> tuple[float, float]:
    """The exponent and its standard deviation, from logarithms in the shape (motors, ticks).

    It uses only the differences between motors, which cancel the battery voltage and ESC gains.
    """
    cause, effect = (rows - rows.mean(axis=0) for rows in (cause, effect))
    cause, effect = (rows - rows.mean(axis=1, keepdims=True) for rows in (cause, effect))
    (cause_var, covariance), (_, effect_var) = np.cov(cause.ravel(), effect.ravel())
    if covariance <= 1e-12:
        return usual, usual_sd
    # Noise in the regressor biases the slope low; the reverse regression bounds it from above.
    low, high = covariance / cause_var, effect_var / covariance
    small_sample_factor = 1 + 20 * _INDEPENDENT_S * rate_hz / cause.size
    variance = small_sample_factor * ((high - low) / 2) ** 2 + (_MIN_SD_SHARE * usual) ** 2
    weight = usual_sd**2 / (usual_sd**2 + variance)
    power = usual + weight * (low - usual)
    return round(float(power), 3), round(float(np.sqrt(weight * variance)), 3)


def is_in_order(commands: Floats, speeds: Floats) -> bool:
    """False if a motor's speed plainly follows another's command, as ESCs in another order do."""
    moves = np.array([rows / np.maximum(rows.mean(axis=0), 1e-9) for rows in (commands, speeds)])
    moves -= moves.mean(axis=2, keepdims=True)
    commanded, measured = moves / (np.linalg.norm(moves, axis=2, keepdims=True) + 1e-9)
    correlation = measured @ commanded.T
    return bool(
        (1 - np.diag(correlation) < _CLEARLY_WORSE * (1 + _SLACK - correlation.max(axis=1))).all()
    )
