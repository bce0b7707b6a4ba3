"""Loads a shipped model's weights, for fine-tuning."""

import onnx
import torch

from rotorwatch.detectors.model import find_model
from rotorwatch.errors import RotorwatchError


def load_shipped(method: str, network: torch.nn.Module) -> None:
    """The export keeps each weight under its own name."""
    graph = onnx.load(find_model(method).path).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    try:
        network.load_state_dict({name: torch.tensor(stored[name]) for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise RotorwatchError(
            f"start_from_shipped needs the sizes in [network] that the shipped {method} has"
        ) from error
