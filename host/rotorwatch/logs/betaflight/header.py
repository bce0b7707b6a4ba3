"""A recording's header: its settings, and how each kind of frame is laid out."""

import contextlib
import math
import re
from dataclasses import dataclass

from rotorwatch.logs.betaflight.encodings import Encoding

_LINES = re.compile(rb"(?:H [^\n]{0,4000}\n){1,2000}")
_NOT_ASCII = re.compile(rb"[^\n -~]")
_MAX_FIELDS = 200


@dataclass(frozen=True)
class FieldLayout:
    names: list[str]
    encodings: list[Encoding]
    predictors: list[int]


class Header:
    def __init__(self, recording: bytes) -> None:
        found = _LINES.match(recording)
        self.size_bytes = found.end() if found else 0
        lines = _NOT_ASCII.sub(b"?", recording[: self.size_bytes]).decode().splitlines()
        self.texts = dict(line[2:].partition(":")[::2] for line in lines)

    def text(self, name: str) -> str:
        return self.texts.get(name, "").strip()

    def setting(self, name: str, default: float = math.nan, index: int = 0) -> float:
        with contextlib.suppress(ValueError, IndexError, OverflowError):
            text = self.text(name).split(",")[index]
            value = float(int(text, 16) if text.startswith("0x") else text)
            return value if abs(value) < 2**32 else default
        return default

    def layout(self, kind: str) -> FieldLayout | None:
        """None if the header does not describe this kind of frame, or does so wrongly."""
        names = self.text(f"Field {'I' if kind == 'P' else kind} name").split(",")
        try:
            encodings, predictors = (
                list(map(int, self.text(f"Field {kind} {part}").split(",")))
                for part in ("encoding", "predictor")
            )
            layout = FieldLayout(names, list(map(Encoding, encodings)), predictors)
        except ValueError:
            return None
        return layout if len(names) == len(encodings) == len(predictors) <= _MAX_FIELDS else None
