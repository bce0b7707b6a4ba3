"""The outputs of the paper's network, and the Monte Carlo summary that is exported."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.windows.network import EMPTY_SLOT

# Each kind's severity is learnt about its middle, in tenths.
_MIDDLE_SEVERITY = (0.2, 0.12, 1.0)
_SEVERITY_UNIT = 0.1
_MASKED_LOGIT = -1e4


class PaperOutputs(NamedTuple):
    """All but `attention` have the shape (views, samples, classes or kinds)."""

    vehicle: Tensor  # logits
    actuator: Tensor
    kind: Tensor
    severity: Tensor
    severity_noise: Tensor  # the expected absolute error
    attention: Tensor  # (views, variables)


def as_severity(raw: Tensor) -> tuple[Tensor, Tensor]:
    """A head's 2 x KINDS outputs as severities and their expected errors."""
    size, noise = raw.split(len(KINDS), dim=-1)
    severity = size * _SEVERITY_UNIT + size.new_tensor(_MIDDLE_SEVERITY)
    return severity, _SEVERITY_UNIT * (nn.functional.softplus(noise - 1) + 0.005)


def slot_bias(views: Tensor) -> Tensor:
    """Added to the slots' logits, it rules out the empty ones. Shape (views, 1, slots)."""
    return (views == EMPTY_SLOT).float().unsqueeze(1) * _MASKED_LOGIT


class MonteCarlo(nn.Module):
    """Gives the fields of `WindowOutputs`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, views: Tensor, masks: Tensor) -> tuple[Tensor, ...]:
        outputs: PaperOutputs = self.network(windows, views, masks)
        return (
            *(logits.softmax(dim=2).mean(dim=1) for logits in outputs[:3]),
            outputs.severity.mean(dim=1),
            outputs.severity.std(dim=1),
            # The standard deviation of a normal error with this mean absolute size.
            outputs.severity_noise.mean(dim=1) * (torch.pi / 2) ** 0.5,
            outputs.attention,
        )
