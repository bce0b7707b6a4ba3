"""A trained model: one ONNX file that carries its own card, run through onnxruntime."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from rotorwatch.errors import FileError, first_problem, reading
from rotorwatch.files import shipped_path

CARD_KEY = "rotorwatch.card"
CARD_VERSION = 1
MAX_FILE_BYTES = 256 * 1024 * 1024

# A name stands for an axis of any length.
Shape = tuple[int | str, ...]


class Card(BaseModel):
    version: Literal[1] = 1
    method: Literal["cascade", "ensemble"]
    # The file is the graph followed by this card. The digest also names the model in a profile.
    graph_bytes: int
    digest: str
    recipe: dict[str, Any]
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]
    settings: dict[str, Any]  # input settings, read only by its own detector
    validity: dict[str, str] = {}
    training: dict[str, Any] = {}
    figures: dict[str, Any] = {}


def digest_of(graph: bytes) -> str:
    return hashlib.sha256(graph).hexdigest()[:16]


def open_session(content: bytes) -> Any:
    """An onnxruntime session on one thread, which any number of vehicles may share."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # newer releases report home otherwise
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # what goes wrong arrives as an exception
    return onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def shapes_of(tensors: Sequence[Any]) -> dict[str, Shape]:
    return {tensor.name: tuple(size or "any" for size in tensor.shape) for tensor in tensors}


class OnnxModel:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        try:
            self._session = open_session(content)
            metadata = self._session.get_modelmeta().custom_metadata_map
        except Exception as error:  # onnxruntime's errors share no base class
            raise FileError(path, "is not an ONNX model, or is damaged or cut short") from error
        self.card = _parse_card(path, metadata.get(CARD_KEY))
        if digest_of(content[: self.card.graph_bytes]) != self.card.digest:
            raise FileError(path, "is damaged or was edited: it does not match its card's digest")
        self._inputs = shapes_of(self._session.get_inputs())
        self._outputs = [output.name for output in self._session.get_outputs()]

    def require(self, inputs: Mapping[str, Shape], outputs: Sequence[str]) -> None:
        """Refuse a graph that does not take and give what its detector expects."""
        if self._inputs != inputs or not set(outputs) <= set(self._outputs):
            raise FileError(
                self.path,
                f"has the wrong shape for a {self.card.method} model: it takes {self._inputs} and "
                f"gives {self._outputs}, but must take {dict(inputs)} and give {list(outputs)}",
            )

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float32]]:
        try:
            results = self._session.run(self._outputs, inputs)
        except Exception as error:
            raise FileError(self.path, f"does not run: {str(error).splitlines()[0]}") from error
        return dict(zip(self._outputs, results, strict=True))


def _parse_card(path: Path, text: str | None) -> Card:
    if text is None:
        raise FileError(path, "has no Rotorwatch model card; `rotorwatch train` makes models")
    try:
        fields = json.loads(text)
        if isinstance(fields, dict) and fields.get("version") != CARD_VERSION:
            raise FileError(
                path,
                f"is a version {fields.get('version')} model, and this Rotorwatch reads version "
                f"{CARD_VERSION}; upgrade Rotorwatch",
            )
        return Card.model_validate(fields)
    except ValidationError as error:
        raise FileError(path, f"has a damaged card: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"has a damaged card: {error}") from error


def load_model(path: Path | str) -> OnnxModel:
    """A file is loaded once, however many detectors ask for it."""
    path = Path(path)
    with reading(path):
        status = path.stat()
        if path.is_dir():
            raise FileError(path, "is a folder, not a model file")
        if status.st_size > MAX_FILE_BYTES:
            raise FileError(path, f"is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return _load(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _load(path: Path, _revision: tuple[int, ...]) -> OnnxModel:
    with path.open("rb") as file:
        return OnnxModel(path, file.read(MAX_FILE_BYTES))


def find_model(method: str, users_models: Sequence[Path] = ()) -> OnnxModel:
    """The user's model for this method, or else the shipped one."""
    own = [model for model in map(load_model, users_models) if model.card.method == method]
    if len(own) > 1:
        raise FileError(own[1].path, f"is a second {method} model, after {own[0].path}; give one")
    return own[0] if own else load_model(shipped_path(f"models/{method}.onnx"))
