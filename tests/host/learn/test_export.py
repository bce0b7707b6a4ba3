import numpy as np
import pytest
import torch
from torch import nn

from rotorwatch.errors import RotorwatchError
from rotorwatch.learn.cascade.paper.gradnorm import GradNorm
from rotorwatch.learn.export import check_graph, export_graph
from rotorwatch.learn.recipe import load_recipe
from rotorwatch.learn.task import ExportGraph
from tools.experiments import RECIPES
from tools.experiments.rivals import ExperimentTask


class Toy(nn.Module):
    def __init__(self, thin):
        super().__init__()
        self.layer, self.thin = nn.Linear(4, 1), thin

    def forward(self, values, masks):
        return self.layer(self.thin(values[:, None], masks))[..., 0]


def toy(thin):
    rng = np.random.default_rng(0)
    return ExportGraph(
        Toy(thin),
        {"values": ("batch", 4), "masks": (6, 4)},
        {"samples": ("batch", 6)},
        lambda size: {"values": rng.random((size, 4), "f"), "masks": rng.random((6, 4), "f")},
        spread=lambda outputs: outputs["samples"].std(axis=1).mean(),
    )


def test_a_graph_that_differs_from_torch_is_refused():
    graph = toy(torch.mul)
    content, checks = export_graph(graph)
    assert checks["largest_difference_from_torch"] < 1e-6
    graph.module.layer.bias.data += 0.01
    with pytest.raises(RotorwatchError, match=r"differs from torch's by 0\.01"):
        check_graph(content, graph)


@pytest.mark.parametrize(
    ("thin", "cause"),
    [
        (lambda values, masks: values * masks * len(values), "in a batch of 1"),
        (lambda values, masks: values * (masks >= 0), "no uncertainty"),
        (lambda values, masks: values.expand(-1, 6, -1), "ignores its input masks"),
    ],
)
def test_an_export_that_lost_something_is_refused(thin, cause):
    with pytest.raises(RotorwatchError, match=cause):
        export_graph(toy(thin))


def test_gradnorm_gives_the_harder_pull_the_smaller_weight():
    shared, balance = torch.ones(2, requires_grad=True), GradNorm(2)
    for _ in range(800):
        balance(torch.stack((shared[0], 9 * shared[1] - 8)), shared)
    assert balance.weights.tolist() == pytest.approx([0.9, 0.1], abs=0.01)


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_experiment_can_learn_in_all_its_layers(path):
    task = ExperimentTask(load_recipe(path))
    classes = torch.arange(4)
    batch = {
        "windows": torch.randn(8, *task.fed_as.input_shapes()["windows"][1:]),
        "views": torch.arange(8).reshape(4, 2),
        "vehicle": classes.clamp(max=2),
        "actuator": classes,
        "kind": classes,
        "severity": torch.full((4,), 0.3),
    }
    task.loss(batch).backward()
    assert all(weights.grad is not None for weights in task.network.parameters())
