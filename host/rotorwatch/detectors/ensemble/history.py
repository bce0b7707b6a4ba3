"""The networks' input: a flight's residuals so far, as each motor sees them.

Left and right count along a motor's spin, so one set of weights judges every motor of any frame.
"""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.anomaly.moments import MOMENT_S
from rotorwatch.detectors.signals.windows import Past
from rotorwatch.flight import Floats

Singles = NDArray[np.float32]

# The mean over each of these horizons is compared with the profile, and with all earlier flight.
HORIZONS_S = (5, 12, 28, 64)
_LENGTHS = [round(horizon_s / MOMENT_S) for horizon_s in HORIZONS_S]
_GAP_MOMENTS = 2  # moments left out between the two, since they overlap both
# For each horizon and then for the whole flight: the residual as four thrust deficits, their change
# and their scatter, the predicted variance of tilt and yaw, and the seconds after and before.
HORIZON_WIDTH = 15
# How healthy days differ in lift, tilt and yaw; the arm's length, and the number of motors.
CONTEXT_WIDTH = 5
WIDTH = (len(HORIZONS_S) + 1) * HORIZON_WIDTH + CONTEXT_WIDTH
_UNIT, _LIFT_UNIT = 0.1, 0.4  # of one motor's hover thrust
_CLIP_LIMIT = 8.0


class History:
    """Sums since its start. Any leading axes are a batch of flights."""

    def __init__(self) -> None:
        self._past = Past(_LENGTHS[-1] + _GAP_MOMENTS)

    def extend(self, mean: Floats, variance: Floats, weight: Floats) -> Floats:
        """From (..., axes, moments) to sums as (after or before, horizons, ..., rows, moments)."""
        mean = mean.clip(-_CLIP_LIMIT, _CLIP_LIMIT) * (variance < _CLIP_LIMIT)
        predicted_variance = np.minimum(variance[..., 1:, :], 1.0)
        rows = np.concatenate(
            (mean, mean**2, predicted_variance, np.ones_like(mean[..., :1, :])), axis=-2
        )
        past = self._past.extend(rows * weight[..., None, :])
        whole = past.total(0)
        after = [whole - past.total(length) for length in _LENGTHS]
        before = [past.total(length + _GAP_MOMENTS) for length in _LENGTHS]
        return np.array(([*after, whole], [*before, 0 * whole]))


def inputs_of(sums: Floats, day_variance: Floats, mixer: Floats) -> Singles:
    """`sums` is (2, horizons, batch, rows), and `day_variance` (batch, axes).

    The result is (batch, motors, WIDTH).
    """
    seconds = np.maximum(sums[..., -1:], 0.0)
    means = sums[..., :-1] / np.maximum(seconds, 1e-3)
    (level, earlier), (known, began) = means[..., :4], np.minimum(seconds, 1.0)
    arms, spin = np.hypot(*mixer[1:3]), mixer[3]
    (roll, pitch), none = mixer[1:3] / np.maximum(arms, 0.1) ** 2, 0 * spin
    # The motor's thrust deficit as given by lift, tilt towards its arm, tilt across it, and yaw.
    signatures = [(none + _UNIT / _LIFT_UNIT, none, none, none), (none, roll, pitch, none)]
    signatures += [(none, pitch * spin, -roll * spin, none), (none, none, none, spin)]
    changes = np.array((level * known, (level - earlier) * known * began))
    deficits = -np.einsum("kam,chba->bmhck", np.array(signatures), changes) / _UNIT

    # Both stretches' scatter about their own means, so that a step adds none.
    spread = (np.abs(means[..., 4:8] - means[..., :4] ** 2) * seconds).sum(axis=0)
    spread = _by_kind(spread / np.maximum(seconds.sum(axis=0), 1e-3))
    predicted_variance = _by_kind(np.concatenate((known, means[0, ..., 8:]), axis=-1))[..., 1:]
    shared = np.concatenate(
        (_log_sds(spread), _log_sds(predicted_variance), *np.log1p(seconds) / 2 - 1), axis=-1
    )

    batch, motors = deficits.shape[:2]
    horizons = np.empty((*deficits.shape[:3], HORIZON_WIDTH), np.float32)
    horizons[..., :8] = np.arcsinh(deficits / 2).reshape(*deficits.shape[:3], 8) * 2
    horizons[..., 8:] = shared.swapaxes(0, 1)[:, None]
    context = np.empty((batch, motors, CONTEXT_WIDTH), np.float32)
    context[..., :3] = _log_sds(_by_kind(np.minimum(day_variance, _CLIP_LIMIT)))[:, None]
    context[..., 3], context[..., 4] = arms - 1, motors / 4 - 1.5
    return np.concatenate((horizons.reshape(batch, motors, -1), context), axis=2)


def _by_kind(variances: Floats) -> Floats:
    """Lift, tilt and yaw from lift, roll, pitch and yaw."""
    return variances @ np.array([[1, 0, 0], [0, 0.5, 0], [0, 0.5, 0], [0, 0, 1]])


def _log_sds(variances: Floats) -> Floats:
    return np.log(np.abs(variances) / _UNIT**2 + 0.01) / 2
