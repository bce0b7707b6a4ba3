"""The members: small networks computed side by side, whose weights all motors share.

Every weight has the member as its first axis, and members share none.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from rotorwatch.detectors.ensemble.history import CONTEXT_WIDTH, HORIZON_WIDTH, HORIZONS_S
from rotorwatch.learn.recipe import RecipeTable

_HORIZONS = len(HORIZONS_S) + 1


class Sizes(RecipeTable):
    members: int = Field(ge=2, le=100)
    filters: int = Field(ge=1, le=256)
    width: int = Field(ge=2, le=1024)
    start_from_shipped: bool = False  # in place of random weights


class _MemberLinear(nn.Module):
    """From (members, rows, inputs) to (members, rows, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, inputs, outputs) * inputs**-0.5)
        self.bias = nn.Parameter(torch.randn(members, 1, outputs) * 0.1)

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias


class Members(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.members, self.filters, self.width = members, filters, width = (
            sizes.members,
            sizes.filters,
            sizes.width,
        )
        self.horizon = _MemberLinear(members, HORIZON_WIDTH + CONTEXT_WIDTH, 2 * filters)
        self.first = _MemberLinear(members, 2 * filters * _HORIZONS, width)
        self.second, self.motor = (
            _MemberLinear(members, width, width),
            _MemberLinear(members, width, 2),
        )
        self.harmless = _MemberLinear(members, width, 1)

    def predict(self, history: Tensor) -> tuple[Tensor, Tensor]:
        """The classes' logits and each motor's loss, with the members first."""
        motors = history.shape[1]
        horizons = history[..., :-CONTEXT_WIDTH].reshape(-1, _HORIZONS, HORIZON_WIDTH)
        context = history[..., -CONTEXT_WIDTH:].reshape(-1, 1, CONTEXT_WIDTH)
        rows = torch.cat((horizons, context.expand(-1, _HORIZONS, -1)), dim=2).flatten(0, 1)
        hidden = torch.relu(self.horizon(rows)).reshape(
            self.members, -1, 2 * self.filters * _HORIZONS
        )
        hidden = torch.relu(self.first(hidden))
        hidden = hidden + torch.relu(self.second(hidden))
        odds, loss = self.motor(hidden).reshape(self.members, -1, motors, 2).unbind(3)
        harmless = self.harmless(hidden).reshape(self.members, -1, motors).amax(2, keepdim=True)
        return torch.cat((torch.zeros_like(harmless), harmless, 2 * odds), dim=2), 0.15 + loss / 10

    def forward(self, history: Tensor) -> tuple[Tensor, Tensor]:
        logits, loss = self.predict(history)
        return logits.softmax(dim=2).transpose(0, 1), loss.transpose(0, 1)
