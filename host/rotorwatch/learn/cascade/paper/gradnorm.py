"""GradNorm: weights several losses so that their gradients on the shared layers are equal."""

import torch
from torch import Tensor, nn

_ALPHA = 0.1  # how much larger a slowly learning task's gradient may be
_RATE = 0.05
_STEPS_PER_UPDATE = 8  # an update costs a backward pass through the heads for each task
_MIN_WEIGHT = 0.08  # so that a task that is nearly learnt still gets some gradient


class GradNorm(nn.Module):
    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.full((tasks,), 1 / tasks))
        self.first_losses = nn.Buffer(torch.ones(tasks))
        self.steps = nn.Buffer(torch.zeros((), dtype=torch.int64))

    def forward(self, losses: Tensor, shared: Tensor) -> Tensor:
        """The weighted sum of `losses`, whose gradients are compared on the parameter `shared`."""
        if self.steps == 0:
            # A task that the first batch lacks starts with no more than the others' mean.
            first = losses.detach()
            self.first_losses.copy_(torch.where(first > 0, first, first.mean()))
            self._set_weights(1 / self.first_losses)
        elif self.steps % _STEPS_PER_UPDATE == 0:
            self._rebalance(losses, shared)
        self.steps.add_(1)
        return losses @ self.weights

    def _rebalance(self, losses: Tensor, shared: Tensor) -> None:
        gradients = [torch.autograd.grad(loss, shared, retain_graph=True)[0] for loss in losses]
        norms = self.weights * torch.stack([gradient.norm() for gradient in gradients])
        targets = norms.mean() * (losses.detach() / self.first_losses) ** _ALPHA
        # A step on (log pull - log target)^2, taken in log weight so that weights stay positive.
        ratio = torch.where(norms > 0, targets / norms, 1.0)
        self._set_weights(self.weights * ratio.clamp(0.2, 5.0) ** _RATE)

    def _set_weights(self, weights: Tensor) -> None:
        weights = (weights / weights.sum()).clamp(min=_MIN_WEIGHT)
        self.weights.copy_(weights / weights.sum())
