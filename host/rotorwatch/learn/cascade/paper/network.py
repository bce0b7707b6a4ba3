"""The paper's own network, with a switch for each part that its ablations remove.

Its convolutions run over a fixed number of slots, nearest neighbour first; an empty slot is
zeros. The paper gives no hidden sizes, so the recipe's are ours.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.windows.network import EMPTY_SLOT
from rotorwatch.detectors.cascade.windows.ring import PLACE
from rotorwatch.learn.cascade.paper.outputs import PaperOutputs, as_severity, slot_bias

_SPACING_M = 10.0
_ATTENTION_WIDTH = 16


class Head(nn.Module):
    """Two hidden layers, each under dropout."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.out = nn.Linear(width, outputs)

    def forward(self, inputs: Tensor, masks: Tensor) -> Tensor:
        first, second = masks.split(self.second.in_features, dim=2)
        outputs: Tensor = self.out(relu(self.second(relu(self.first(inputs)) * first)) * second)
        return outputs


class Heads(nn.Module):
    """Vehicle, actuator, kind, then a branch for each kind's severity."""

    def __init__(self, inputs: int, width: int, slots: int, motors: int, cascaded: bool) -> None:
        super().__init__()
        self.width, self.cascaded = width, cascaded
        self.classifiers = nn.ModuleList()
        for classes in (1 + slots, 1 + motors, 1 + len(KINDS)):
            self.classifiers.append(Head(inputs, width, classes))
            inputs += classes if cascaded else 0
        self.branches = nn.ModuleList(Head(inputs, width, 2) for _ in KINDS)
        self.mask_width = 2 * width * (len(self.classifiers) + len(self.branches))

    def forward(self, shared: Tensor, views: Tensor, masks: Tensor) -> tuple[Tensor, ...]:
        own_masks = iter(masks.split(2 * self.width, dim=2))
        known = shared.unsqueeze(1) + torch.zeros_like(masks[..., :1])
        logits: list[Tensor] = []
        for head in self.classifiers:
            scores = head(known, next(own_masks))
            logits.append(scores if logits else scores + pad(slot_bias(views), (1, 0)))
            if self.cascaded:
                known = torch.cat((known, logits[-1].softmax(dim=2)), dim=2)
        sizes = torch.stack([branch(known, next(own_masks)) for branch in self.branches], dim=3)
        return (*logits, *as_severity(sizes.flatten(2)))


class FormationNetwork(nn.Module):
    """A trunk over (views, ticks, slots, variables) under the paper's heads.

    Dropout is the `masks` input, (views or 1, samples, mask_width), because onnxruntime drops
    Dropout nodes. It acts in the heads alone, so the trunk runs once for all samples.
    """

    def __init__(
        self, variables: int, slots: int, motors: int, width: int, head: int, cascaded: bool = True
    ) -> None:
        super().__init__()
        self.slots = slots
        self.mean, self.sd = nn.Buffer(torch.zeros(variables)), nn.Buffer(torch.ones(variables))
        self.last_shared = nn.Linear(width, width)  # where GradNorm compares the gradients
        self.heads = Heads(width, head, slots, motors, cascaded)
        self.mask_width = self.heads.mask_width

    def trunk(self, stacked: Tensor) -> tuple[Tensor, Tensor]:
        """Features (views, width), and the attention (views, variables)."""
        raise NotImplementedError

    def adapt_to(self, windows: Tensor) -> None:
        self.mean.copy_(windows.mean(dim=(0, 1)))
        self.sd.copy_(windows.std(dim=(0, 1)) + 1e-3)
        self.mean[PLACE], self.sd[PLACE] = 0.0, _SPACING_M

    def forward(self, windows: Tensor, views: Tensor, masks: Tensor) -> PaperOutputs:
        empty = torch.full_like(views[:, :1], EMPTY_SLOT).expand(-1, self.slots)
        filled = torch.cat((views, empty), dim=1)[:, : self.slots]
        stacked = ((windows - self.mean) / self.sd)[filled.clamp(min=0)].transpose(1, 2)
        place = stacked[..., PLACE] - stacked[:, :, :1, PLACE]
        stacked = torch.cat((place, stacked[..., PLACE.stop :]), dim=3)
        features, attention = self.trunk(stacked * (filled != EMPTY_SLOT)[:, None, :, None])
        vehicle, *others = self.heads(relu(self.last_shared(features)), filled, masks)
        actuator, kind, severity, noise = others
        asked = vehicle[..., : 1 + views.shape[1]]
        return PaperOutputs(asked, actuator, kind, severity, noise, attention)


class PaperNetwork(FormationNetwork):
    def __init__(
        self,
        variables: int,
        slots: int,
        motors: int,
        *,
        filters: int,
        memory: int,
        head: int,
        attention: bool,
        kernels: tuple[int, ...],
        gru: bool,
        cascaded: bool,
    ) -> None:
        super().__init__(variables, slots, motors, memory, head, cascaded)
        scalar = (nn.Linear(1, _ATTENTION_WIDTH), nn.ReLU(), nn.Linear(_ATTENTION_WIDTH, 1))
        self.attention = nn.Sequential(*scalar, nn.Sigmoid()) if attention else None
        self.scales = nn.ModuleList(nn.Conv2d(1, filters, k, padding=k // 2) for k in kernels)
        if kernels:
            fuse = nn.Conv2d(len(kernels) * filters, filters, 1)
            self.fuse = nn.Sequential(fuse, nn.BatchNorm2d(filters), nn.ReLU())
        self.compress = nn.Linear(slots * variables * (filters if kernels else 1), memory)
        self.gru = nn.GRU(memory, memory, batch_first=True) if gru else None

    def trunk(self, stacked: Tensor) -> tuple[Tensor, Tensor]:
        pooled = stacked.mean(dim=(1, 2))
        weights = torch.ones_like(pooled)
        if self.attention is not None:
            weights = self.attention(pooled.unsqueeze(2)).squeeze(2)
        planes = (stacked * weights[:, None, None]).flatten(0, 1).unsqueeze(1)
        if self.scales:
            planes = self.fuse(relu(torch.cat([scale(planes) for scale in self.scales], dim=1)))
        steps = self.compress(planes.flatten(1))
        steps = steps.reshape(-1, int(stacked.shape[1]), self.compress.out_features)
        return steps.mean(dim=1) if self.gru is None else self.gru(steps)[1][0], weights
