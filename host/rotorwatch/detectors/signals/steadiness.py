"""The one definition of flight that is fit to learn from, and to compare with other flight."""

import numpy as np

from rotorwatch.detectors.signals.motion import Mask, Motion, any_within, length, throughout
from rotorwatch.detectors.signals.switches import CRUISING, STEADY
from rotorwatch.flight import Floats

SETTLE_S = 0.5
RECOVERED_S = 3.0  # cruising for this long after a crash trigger means that it flew on
_MIN_COLLECTIVE_SHARE = 0.6  # of the hover command; less is a drop, or idling
UPRIGHT_DEG = 60.0
TUMBLING_RADS = 4.0
_STEADY_G = 0.15
_STEADY_SINK_MS = 1.5
STEADY_RADS = 0.7


def tumbles(motion: Motion) -> Mask:
    """It has just spun quickly or been on its back, whether commanded or not."""
    return any_within(
        (length(motion.rates_rads) > TUMBLING_RADS) | (motion.tilt_deg > 90), SETTLE_S
    )


def steadiness(motion: Motion, airborne: Mask, hover: Floats, multirotor: bool) -> dict[str, Mask]:
    """For the new ticks. A signal that the log lacks rules nothing out."""
    new = slice(motion.first_new, None)
    spin_rads = length(motion.rates_rads[new])
    unfit = (motion["wingborne"][new] == 1) | (motion.tilt_deg[new] > UPRIGHT_DEG)
    unfit |= spin_rads > TUMBLING_RADS
    if multirotor:
        unfit |= motion.collective[new] < _MIN_COLLECTIVE_SHARE * hover
    cruising = throughout(airborne, SETTLE_S)[new] & ~unfit
    busy = (np.abs(motion.force_g[new] - 1) > _STEADY_G) | (spin_rads > STEADY_RADS)
    busy |= np.abs(motion.sink_ms[new]) > _STEADY_SINK_MS
    return {CRUISING: cruising, STEADY: cruising & ~busy}
