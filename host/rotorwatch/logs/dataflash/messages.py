"""A DataFlash log's messages as columns, whether the file is binary or text."""

from abc import ABC, abstractmethod
from array import array
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats

TEXT_CODES = "nNZ"
ARRAY_CODE = "a"
ARRAY_LENGTH = 32
GPS_FIX = 3
ARMED_EVENT = 10
WANTED = frozenset(
    (
        *("PARM", "MSG", "VER", "MODE", "EV", "ERR", "ARM", "STAT", "ORGN"),
        *("IMU", "ACC", "GYR", "ACC1", "GYR1", "ISBH", "ISBD", "VIBE", "ATT", "ANG", "RATE"),
        *("XKF1", "NKF1", "EKF1", "GPS", "CTUN", "BARO", "ARSP", "BAT", "CURR"),
        *("RCOU", "RCO2", "RCO3", "MOT", "ESC", *(f"ESC{n}" for n in range(1, 9))),
    )
)


class MessageTable(ABC):
    """All messages of one type."""

    def __init__(self, codes: str, names: list[str]) -> None:
        self.codes = dict(zip(names, codes, strict=False))  # each field's format character
        self.places = array("q")  # where in the file each message lies

    def __len__(self) -> int:
        return len(self.places)

    def __contains__(self, name: str) -> bool:
        return name in self.codes

    def __getitem__(self, name: str) -> Floats:
        """In the format's own units. All NaN for a field that this firmware does not have."""
        if self.codes.get(name, ARRAY_CODE) in TEXT_CODES + ARRAY_CODE:
            return np.full(len(self), np.nan)
        return self._numbers(name)

    def either(self, *names: str) -> Floats:
        """A field that has had several names."""
        return self[next((name for name in names if name in self), names[0])]

    def arrays(self, name: str) -> Floats:
        if self.codes.get(name) != ARRAY_CODE:
            return np.full((len(self), ARRAY_LENGTH), np.nan)
        return self._numbers(name)

    def texts(self, name: str) -> list[str]:
        return self._texts(name) if name in self else [""] * len(self)

    @property
    def order(self) -> NDArray[np.int64]:
        return np.frombuffer(self.places, np.int64)

    @abstractmethod
    def _numbers(self, name: str) -> Floats: ...

    @abstractmethod
    def _texts(self, name: str) -> list[str]: ...


class _Absent(MessageTable):
    def _numbers(self, name: str) -> Floats:
        return np.empty(0)

    def _texts(self, name: str) -> list[str]:
        return []


@dataclass
class Messages:
    """One run of the logger. A file holds several if logs were joined."""

    tables: dict[str, MessageTable] = field(default_factory=dict)
    banner: list[str] = field(default_factory=list)  # the lines above a text log's formats
    skipped_bytes: int = 0
    cut_short: bool = False

    def __getitem__(self, name: str) -> MessageTable:
        return self.tables.get(name) or _Absent("", [])

    @property
    def has_samples(self) -> bool:
        return any(self[name] for name in ("IMU", "ATT", "CTUN", "GPS", "RCOU"))
