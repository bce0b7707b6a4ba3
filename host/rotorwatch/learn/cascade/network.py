"""The shipped network. All motors share its weights, so it takes any number of them."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu, softplus

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.residuals import (
    BLOCKS,
    CONTEXT_WIDTH,
    EDGES_S,
    FIRST_MOTOR,
    FLICKERS,
    MEANS,
    SPREADS,
    UNIT,
    WIDTH,
)

SAMPLES = 30
_MEANS, _SPREADS = len(MEANS), slice(len(MEANS), len(MEANS) + len(SPREADS) + len(FLICKERS))
_DEFICITS, _THRUST = 4, MEANS.index("thrust")
_BY_TILT, _BY_YAW = MEANS.index("lack_by_tilt"), MEANS.index("lack_by_yaw")
_MASKED_LOGIT = -1e4


class CascadeOutputs(NamedTuple):
    """Each starts with the axes (batch, samples); the last three go on with (motors, KINDS)."""

    classes: Tensor  # logits: healthy, a harmless change, then each motor
    kinds: Tensor  # logits
    severity: Tensor
    severity_noise: Tensor  # the predicted standard deviation of its error


def squash(values: Tensor) -> Tensor:
    """Linear for small values and a square root for large ones."""
    return values / (1 + values.abs()).sqrt()


class Cascade(nn.Module):
    """A GRU reads each motor's blocks, and attention picks those before and after a change.

    The heads are cascaded, each taking the output of the one before: whether there is a fault and
    in which motor, of what kind, and how severe.
    """

    def __init__(self, filters: int, memory: int, width: int, head: int, dropout: float) -> None:
        super().__init__()
        self.head, self.dropout = head, dropout
        seconds = torch.tensor([older - newer for older, newer in pairwise(EDGES_S)])
        self.seconds = nn.Buffer(seconds[:, None])
        self.since = nn.Buffer(torch.ones(BLOCKS, BLOCKS).triu())
        self.until = nn.Buffer(torch.ones(BLOCKS, BLOCKS).tril(-1))
        self.masks = nn.Buffer(self.draw_masks(1, SAMPLES))
        self.embed = nn.Linear(WIDTH + _MEANS + _THRUST + 1, filters)
        self.age = nn.Parameter(0.1 * torch.randn(BLOCKS, filters))
        self.setting = nn.Linear(CONTEXT_WIDTH, filters)
        self.gru = nn.GRU(filters, memory, batch_first=True)
        self.query, self.key = nn.Linear(memory, filters), nn.Linear(memory, filters)
        self.attention, self.no_past = nn.Linear(filters, 3), nn.Linear(memory, 1)
        self.join = nn.Linear(memory + 3 * WIDTH + _MEANS + _DEFICITS + CONTEXT_WIDTH + 1, width)
        self.compare, self.think = nn.Linear(3 * width, width), nn.Linear(width, width)
        self.vehicle = nn.Sequential(
            nn.Linear(width, head), nn.ReLU(), nn.Linear(head, FIRST_MOTOR)
        )
        self.actuator_hidden, self.actuator = nn.Linear(width, head), nn.Linear(head, 1)
        self.kind_hidden, self.kind = nn.Linear(width + 1, head), nn.Linear(head, len(KINDS))
        self.severity_hidden = nn.Linear(width + 1 + len(KINDS), head)
        self.severity = nn.Linear(head, 2 * len(KINDS) + 2)

    def draw_masks(self, batch: int, samples: int) -> Tensor:
        """onnxruntime removes Dropout nodes, so dropout is a multiplication by these masks."""
        kept = torch.rand(batch, samples, 1, 3 * self.head) >= self.dropout
        return kept / (1 - self.dropout)

    def predict(self, residuals: Tensor, context: Tensor, masks: Tensor) -> CascadeOutputs:
        own, after, change = self._encode(residuals.flatten(0, 1), context.flatten(0, 1))
        own, after, change = (
            each.reshape(-1, residuals.shape[1], int(each.shape[1]))
            for each in (own, after, change)
        )
        others = own.mean(dim=1, keepdim=True), own.amax(dim=1, keepdim=True)
        own = own + relu(
            self.compare(torch.cat((own, *(each + 0 * own for each in others)), dim=2))
        )
        own = (own + relu(self.think(own))).unsqueeze(1)
        actuator_mask, kind_mask, severity_mask = masks.split(self.head, dim=3)

        motors = self.actuator(relu(self.actuator_hidden(own)) * actuator_mask)[..., 0]
        no_fault = self.vehicle(own.amax(dim=2)) + 0 * motors[..., :1]
        classes = torch.cat((no_fault, motors), dim=2)
        probability = (
            classes.softmax(dim=2)[..., FIRST_MOTOR:, None].mean(dim=1, keepdim=True).detach()
        )
        known = torch.cat((own, probability), dim=3)
        kinds = self.kind(relu(self.kind_hidden(known)) * kind_mask)
        known = torch.cat((known, kinds.softmax(dim=3).mean(dim=1, keepdim=True).detach()), dim=3)
        sizes, noise, blend = self.severity(
            relu(self.severity_hidden(known)) * severity_mask
        ).split(len(KINDS), dim=3)
        # The heads only correct the physical estimate: the share of thrust lost, or the thrust
        # held.
        by_tilt, by_yaw = (change[:, None, :, axis, None] for axis in (_BY_TILT, _BY_YAW))
        deficit = UNIT * (by_tilt + blend.sigmoid() * (by_yaw - by_tilt))
        thrust = 1 + UNIT * after[:, None, :, _THRUST, None]
        loss, held = deficit[..., :1] / thrust.clamp(min=0.3), thrust - deficit[..., 1:]
        severity = torch.cat((loss, 0 * loss + UNIT, held), dim=3) + UNIT * sizes
        return CascadeOutputs(classes, kinds, severity, UNIT * (softplus(noise) + 0.02))

    def _encode(self, blocks: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One motor's state, its variables since the change, and by how much they changed."""
        means, usable = blocks[..., :_MEANS], blocks[..., -1:]
        weight = usable * self.seconds
        # Each block is a candidate onset: the mean since then is compared with the mean before.
        since, until = (
            span @ (means * weight) / (span @ weight + 1e-4) for span in (self.since, self.until)
        )
        jumps = (means - pad(means, (0, 0, 2, 0))[:, :BLOCKS])[..., : _THRUST + 1]
        steps = torch.cat((_scaled(blocks), squash(since - until), squash(jumps)), dim=2)
        steps = relu(self.embed(steps) + self.age + self.setting(context).unsqueeze(1))
        states, last = self.gru(steps)
        scores = self.attention(relu(self.key(states) + self.query(last[0]).unsqueeze(1) + steps))
        scores = (scores + (weight + 1e-9).log() + _MASKED_LOGIT * (usable == 0)).transpose(1, 2)
        # A fault that is older than every block has only the profile before it.
        no_past = self.no_past(last[0]).unsqueeze(1)
        before = torch.cat((scores[:, :1], no_past), dim=2).softmax(dim=2)[:, 0]
        has_past, before = 1 - before[:, BLOCKS:], (before[:, None, :BLOCKS] @ blocks)[:, 0]
        after, recent = (scores[:, 1:].softmax(dim=2) @ blocks).unbind(dim=1)
        change = (after - before)[:, :_MEANS]
        shares = change[:, :_DEFICITS] / (1 + UNIT * after[:, _THRUST, None]).clamp(min=0.3)
        pooled = (*map(_scaled, (before, after, recent)), squash(change), squash(shares), has_past)
        return relu(self.join(torch.cat((last[0], *pooled, context), dim=1))), after, change

    def forward(self, residuals: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """The means over the Monte Carlo samples, as the model's OUTPUTS."""
        outputs = self.predict(residuals, context, self.masks)
        return (
            outputs.classes.softmax(dim=2).mean(dim=1),
            outputs.kinds.softmax(dim=3).mean(dim=1),
            outputs.severity.mean(dim=1),
            outputs.severity.std(dim=1),
            outputs.severity_noise.mean(dim=1),
        )


def _scaled(variables: Tensor) -> Tensor:
    spreads = (variables[..., _SPREADS] + 0.02).log() / 2
    return torch.cat(
        (squash(variables[..., :_MEANS]), spreads, variables[..., _SPREADS.stop :]), dim=-1
    )
