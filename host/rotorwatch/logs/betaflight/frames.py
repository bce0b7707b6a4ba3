"""One blackbox recording's frames as columns, decoded by orangebox and guarded against damage."""

import contextlib
import logging
import math
import re
import tempfile
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats

_HEADER = re.compile(rb"(?:H [^\n]{0,4000}\n){1,2000}")
_NOT_ASCII = re.compile(rb"[^\n -~]")
_INTERVALS = re.compile(rb"^H ([IP]) interval:(.*)$", re.MULTILINE)
# With other intervals orangebox may count for ever.
_SOUND_INTERVAL = re.compile(rb"([1-9]\d{0,3}/)?\d{1,4}")
_FIELDS = re.compile(
    r"time|vbatLatest|[Bb]aroAlt|flightModeFlags|failsafePhase|GPS_(numSat|altitude)"
    r"|(gyroADC|gyroUnfilt|accSmooth|setpoint|motor|eRPM|axis[PIDF]|GPS_coord)\[\d\]"
    r"|debug\[[0-2]\]"
)
_END_OF_LOG = b"End of log"

logging.getLogger("orangebox").addHandler(logging.NullHandler())


@dataclass
class Frames:
    headers: dict[str, Any]
    columns: dict[str, Floats]
    lost_frames: int
    cut_short: bool

    def __getitem__(self, name: str) -> Floats:
        """All NaN for a field that was not logged."""
        return self.columns.get(name, np.full(len(self.columns["time"]), np.nan))

    def vector(self, name: str) -> Floats:
        return np.array([self[f"{name}[{axis}]"] for axis in range(3)])

    def setting(self, name: str, default: float = math.nan, index: int = 0) -> float:
        value: Any = self.headers.get(name)
        values = value if isinstance(value, list) else [value]
        known = index < len(values) and isinstance(values[index], int | float)
        return float(values[index]) if known and abs(values[index]) < 2**32 else default


def decode(recording: bytes) -> Frames | None:
    """None if the header is damaged or no frame follows it."""
    from orangebox import Parser

    header = _HEADER.match(recording)
    if not header or not all(
        _SOUND_INTERVAL.fullmatch(v) for _, v in _INTERVALS.findall(header[0])
    ):
        return None
    body = recording[header.end() :].rstrip(b"\xff")  # erased flash
    body = body[body.find(b"I") :] if b"I" in body else b""
    if not body:
        return None
    with tempfile.TemporaryDirectory() as folder:  # orangebox reads only files
        path = Path(folder, "recording.bbl")
        path.write_bytes(_NOT_ASCII.sub(b"?", header[0]) + body)
        try:
            parser = Parser.load(str(path))
        except Exception:  # on bad input it raises whatever Python does
            return None
    names = {n: i for i, n in enumerate(parser.field_names) if _FIELDS.fullmatch(str(n))}
    if "time" not in names:
        return None
    values, is_key = array("d"), array("b")
    for frame in _frames(parser, body):
        with contextlib.suppress(IndexError, TypeError, OverflowError):
            # A slow field is "" until its first frame.
            values += array(
                "d", [math.nan if (v := frame.data[i]) == "" else v for i in names.values()]
            )
            is_key.append(frame.type.value == "I")
    table = np.frombuffer(values).reshape(-1, len(names))
    whole = _in_whole_groups(table[:, list(names).index("time")], np.frombuffer(is_key, np.bool_))
    if not whole.any():
        return None
    columns = {name: table[whole, index] for index, name in enumerate(names)}
    return Frames(parser.headers, columns, int((~whole).sum()), _END_OF_LOG not in body)


def _frames(parser: Any, body: bytes) -> Iterator[Any]:
    """Where orangebox gives up, set it going again at the next key frame."""
    position = 0
    while position >= 0:
        parser.reader.seek(position)
        try:
            yield from parser.frames()
        except Exception:
            position = body.find(b"I", max(position + 1, parser.reader.tell()))
        else:
            return


def _in_whole_groups(time_us: Floats, is_key: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Each frame builds on the one before, so a lost one spoils all from key frame to key frame."""
    group = np.cumsum(is_key)
    sizes = np.bincount(group, minlength=1)
    if len(time_us) < 2:
        return group > 0
    steps_us = np.diff(time_us, prepend=time_us[0])
    uneven = ~is_key & ((steps_us <= 0) | (steps_us > 20 * np.median(steps_us[1:])))
    usual = np.bincount(sizes[group]).argmax()  # the size of the group that most frames are in
    sound = sizes == usual
    sound[-1] = sizes[-1] <= usual
    sound[0] = sound[group[uneven]] = False
    return sound[group]
