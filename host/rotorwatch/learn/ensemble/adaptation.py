"""Domain adaptation: draws the features of simulated healthy flight towards an aircraft's own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.ensemble import quad_of
from rotorwatch.detectors.ensemble.views import SENSES, Singles, limited_to, shows, views_of
from rotorwatch.detectors.ensemble.windows import windows_of
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.flight import Flight

LEAST_WINDOWS = 3
_MOST_WINDOWS_A_FLIGHT = 1200
_KERNEL_WIDTHS = (0.25, 1.0, 4.0)  # over the mean squared distance


def views_to_adapt_to(flights: Sequence[Flight]) -> Singles:
    """The first half of each flight. The second stays unseen, for calibration's threshold."""
    views, reason = [], "they hold too few seconds of plain flight"
    for flight in flights:
        try:
            quad = quad_of(Setup(flight.info, flight.rates_hz))
        except StandsAside as why:
            reason = str(why)
            continue
        windows = windows_of(conditioned(flight), _MOST_WINDOWS_A_FLIGHT)
        windows = windows[: len(windows) // 2]
        for senses in SENSES:
            shown = shows(windows, senses)
            views.append(views_of(limited_to(windows[shown], senses), quad))
            windows = windows[~shown]
    if sum(map(len, views)) < LEAST_WINDOWS:
        raise CannotCalibrate(reason)
    return np.concatenate(views)


def discrepancy(simulated: Tensor, real: Tensor) -> Tensor:
    """The squared maximum mean discrepancy of (members, samples, features), over the members."""
    both = torch.cat((simulated, real), dim=1)
    lengths = both.square().sum(dim=-1)
    squared = (lengths[:, :, None] + lengths[:, None] - 2 * both @ both.mT).clamp(min=0)
    squared = squared / (squared.mean(dim=(1, 2), keepdim=True) + 1e-6)
    kernel = torch.stack([torch.exp(-squared / width) for width in _KERNEL_WIDTHS]).mean(dim=0)
    ours, theirs = simulated.shape[1], real.shape[1]
    signs = both.new_tensor([1 / ours] * ours + [-1 / theirs] * theirs)
    return (kernel @ signs @ signs).mean()
