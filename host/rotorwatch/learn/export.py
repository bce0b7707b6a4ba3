"""From torch to ONNX, with proof that the export kept the answers and the uncertainty."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch

from rotorwatch.detectors.model import CARD_KEY, Card, Shape, open_session
from rotorwatch.errors import RotorwatchError
from rotorwatch.learn.task import ExportGraph

BATCH_SIZES = (1, 2, 7, 32)
MAX_DIFFERENCE = 1e-3
MIN_SPREAD = 1e-5
_OPSET = 17
_TRACED_BATCH = 3  # none of BATCH_SIZES, so a size frozen into the graph cannot pass


def export_graph(graph: ExportGraph) -> tuple[bytes, dict[str, Any]]:
    """The checked ONNX graph, and the results of the checks."""
    example = graph.example(_TRACED_BATCH)
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns of what might go wrong; `check_graph` measures whether it did.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph.module.eval(),
            tuple(torch.as_tensor(example[name]) for name in graph.inputs),
            content,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes={k: _free_axes(v) for k, v in {**graph.inputs, **graph.outputs}.items()},
            opset_version=_OPSET,
            dynamo=False,
            do_constant_folding=False,  # keeps the weights under their names, to train on from
        )
    return content.getvalue(), check_graph(content.getvalue(), graph)


def _free_axes(shape: Shape) -> dict[int, str]:
    return {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}


def check_graph(content: bytes, graph: ExportGraph) -> dict[str, Any]:
    session = open_session(content)
    if dropped := set(graph.inputs) - {tensor.name for tensor in session.get_inputs()}:
        raise RotorwatchError(f"the exported model ignores its input {', '.join(sorted(dropped))}")
    differences = []
    for size in BATCH_SIZES:
        example = graph.example(size)
        with torch.no_grad():
            expected = graph.module(*(torch.as_tensor(example[name]) for name in graph.inputs))
        expected = (expected,) if isinstance(expected, torch.Tensor) else expected
        outputs = dict(zip(graph.outputs, session.run(None, dict(example)), strict=True))
        for (name, got), wanted in zip(outputs.items(), expected, strict=True):
            same_shape = got.shape == wanted.shape
            differences.append(float(np.abs(got - wanted.numpy()).max()) if same_shape else np.inf)
            if not differences[-1] <= MAX_DIFFERENCE:
                raise RotorwatchError(
                    f"the exported model's {name} differs from torch's by {differences[-1]:.3g} "
                    f"in a batch of {size}"
                )
    spread = graph.spread(outputs)
    if not spread >= MIN_SPREAD:
        raise RotorwatchError("the exported model has no uncertainty: all its samples agree")
    return {
        "batch_sizes_checked": list(BATCH_SIZES),
        "largest_difference_from_torch": float(f"{max(differences):.2g}"),
        "spread_of_samples": float(f"{spread:.2g}"),
    }


def with_card(content: bytes, card: Card) -> bytes:
    """Concatenated protocol buffers merge, so the graph's bytes and digest stay unchanged."""
    tail = onnx.ModelProto()
    tail.metadata_props.add(key=CARD_KEY, value=card.model_dump_json())
    return content + bytes(tail.SerializeToString())
