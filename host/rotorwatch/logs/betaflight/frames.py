"""One blackbox recording's frames as columns, guarded against damage."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import Floats
from rotorwatch.logs.betaflight.encodings import Ints
from rotorwatch.logs.betaflight.framing import Packed, find_frames
from rotorwatch.logs.betaflight.header import FieldLayout, Header

_FIELDS = re.compile(
    r"time|vbatLatest|[Bb]aroAlt|flightModeFlags|failsafePhase|GPS_(numSat|altitude)"
    r"|(gyroADC|gyroUnfilt|accSmooth|imuQuaternion|setpoint|motor|eRPM|axis[PIDF])\[\d\]"
    r"|GPS_(coord|home)\[[01]\]|debug\[[0-2]\]"
)
_END_OF_LOG = b"E\xffEnd of log"
_KEY, _BETWEEN, _SLOW, _GPS, _HOME = "IPSGH"
_DATA_VERSION = 2
_LONGEST_GROUP = 1024  # frames; the firmware writes a key frame every 32 ms
_PAUSE_STEPS = 20


class _Predictor(IntEnum):
    ZERO = 0
    PREVIOUS = 1
    STRAIGHT_LINE = 2
    MEAN_OF_TWO = 3
    MIN_THROTTLE = 4
    FIRST_MOTOR = 5
    HOME = 7
    MID_PULSE = 8
    BATTERY_REFERENCE = 9
    MIN_MOTOR = 11


@dataclass
class Frames:
    header: Header
    columns: dict[str, Floats]
    lost_frames: int
    cut_short: bool

    def __getitem__(self, name: str) -> Floats:
        """All NaN for a field that was not logged."""
        return self.columns.get(name, np.full(len(self.columns["time"]), np.nan))

    def vector(self, name: str) -> Floats:
        return np.array([self[f"{name}[{axis}]"] for axis in range(3)])


def decode(header: Header, recording: bytes) -> Frames | None:
    """None if the header is damaged or no frame follows it."""
    kinds = (_KEY, _BETWEEN, _SLOW, _GPS, _HOME)
    layouts = {kind: layout for kind in kinds if (layout := header.layout(kind))}
    if header.setting("Data version") != _DATA_VERSION or not {_KEY, _BETWEEN} <= layouts.keys():
        return None
    body, end, _ = recording[header.size_bytes :].partition(_END_OF_LOG)
    body = body if end else body.rstrip(b"\xff")  # erased flash
    packed = find_frames(body, layouts, _FIELDS)
    if _KEY not in packed or "time" not in packed[_KEY].fields or not len(packed[_KEY].places):
        return None
    groups = _Groups(header, layouts, packed)
    if (time_us := groups.column("time")) is None or not groups.judge_by(time_us):
        return None
    columns = {
        name: values[groups.kept].astype(np.float64)
        for name in packed[_KEY].fields
        if (values := groups.column(name)) is not None
    }
    columns["time"] %= 2**32
    columns |= _held_columns(layouts, packed, groups)
    return Frames(header, columns, groups.frame_count - len(columns["time"]), not end)


class _Groups:
    """Each key frame with the frames that build on it. A lost one spoils all of its group."""

    def __init__(
        self, header: Header, layouts: dict[str, FieldLayout], packed: dict[str, Packed]
    ) -> None:
        self._header, self._layouts, self._keys = header, layouts, packed[_KEY]
        nothing = np.empty(0, np.int32)
        self._others = packed.get(_BETWEEN) or Packed(
            nothing.astype(np.int64), dict.fromkeys(self._keys.fields, nothing)
        )
        firsts = self._others.places.searchsorted(self._keys.places)
        sizes = np.diff(firsts, append=len(self._others.places)) + 1
        self.frame_count = len(self._keys.places) + len(self._others.places)
        # The size of the group that most frames are in.
        usual = min(int(np.bincount(sizes, weights=sizes).argmax()), _LONGEST_GROUP)
        self._is_whole = sizes == usual
        self._is_whole[-1] = sizes[-1] <= usual
        # (whole groups, frames of each), from here on.
        self.kept = np.arange(usual) < sizes[self._is_whole, None]
        self._rows = firsts[self._is_whole, None] + np.arange(usual - 1)

    def _stacked(self, keys: NDArray, others: NDArray) -> Ints:
        return np.column_stack(
            (keys[self._is_whole], np.append(others, 0).take(self._rows, mode="clip"))
        ).astype(np.int64)

    def column(self, name: str) -> Ints | None:
        """None for a field that is predicted in a way that no known firmware has."""
        index = self._layouts[_KEY].names.index(name)
        if (keys := self._key_values(name, self._layouts[_KEY].predictors[index])) is None:
            return None
        values = self._stacked(keys, self._others.fields[name])
        match self._layouts[_BETWEEN].predictors[index]:
            case _Predictor.ZERO:
                return values
            case _Predictor.PREVIOUS:
                return values.cumsum(axis=1)
            case _Predictor.STRAIGHT_LINE:
                values[:, 1:] = values[:, 1:].cumsum(axis=1)
                return values.cumsum(axis=1)
            case _Predictor.MEAN_OF_TWO:
                values = np.asfortranarray(values)
                for frame in range(1, values.shape[1]):
                    both = values[:, frame - 1] + values[:, max(frame - 2, 0)]
                    values[:, frame] += (both + (both < 0)) >> 1  # C rounds towards zero
                return values
        return None

    def _key_values(self, name: str, predictor: int) -> Ints | None:
        values, setting = self._keys.fields[name].astype(np.int64), self._header.setting
        if predictor == _Predictor.FIRST_MOTOR and name != "motor[0]":
            layout = self._layouts[_KEY]
            if "motor[0]" not in layout.names:
                return None
            first = self._key_values("motor[0]", layout.predictors[layout.names.index("motor[0]")])
            return None if first is None else values + first
        offsets: dict[int, float] = {
            _Predictor.ZERO: 0,
            _Predictor.MIN_THROTTLE: setting("minthrottle"),
            _Predictor.MID_PULSE: 1500,
            _Predictor.BATTERY_REFERENCE: setting("vbatref"),
            _Predictor.MIN_MOTOR: setting("motorOutput"),
        }
        offset = offsets.get(predictor, np.nan)
        return None if np.isnan(offset) else values + int(offset)

    def judge_by(self, time_us: Ints) -> bool:
        """Leaves out the groups whose clock stumbles, and tells whether any are left."""
        steps_us, is_step = np.diff(time_us, axis=1), self.kept[:, 1:]
        if is_step.any():
            odd = (steps_us <= 0) | (steps_us > _PAUSE_STEPS * np.median(steps_us[is_step]))
            self.kept &= ~(odd & is_step).any(axis=1, keepdims=True)
        return bool(self.kept.any())

    @property
    def places(self) -> Ints:
        return self._stacked(self._keys.places, self._others.places)[self.kept]

    def vouch_for(self, places: Ints) -> NDArray[np.bool_]:
        """Damaged bytes may pass for a slow frame too, so those of a spoilt group do not count."""
        is_sound = self._is_whole.copy()
        is_sound[self._is_whole] = self.kept[:, 0]
        return np.append(True, is_sound)[self._keys.places.searchsorted(places)]


def _held_columns(
    layouts: dict[str, FieldLayout], packed: dict[str, Packed], groups: _Groups
) -> dict[str, Floats]:
    """The slow and the GPS fields, as they last were at each main frame."""

    def held(kind: str, values: NDArray, places: Ints) -> Floats:
        own = packed[kind].places
        sound = groups.vouch_for(own)
        return np.append(np.nan, values[sound])[own[sound].searchsorted(places)]

    columns, places = {}, groups.places
    for kind in packed.keys() & (_SLOW, _GPS):
        predictors = dict(zip(layouts[kind].names, layouts[kind].predictors, strict=True))
        for name, values in packed[kind].fields.items():
            home = packed[_HOME].fields if _HOME in packed else {}
            origin = home.get(name.replace("coord", "home"))
            if predictors[name] == _Predictor.HOME and origin is not None:
                from_home = values + held(_HOME, origin, packed[kind].places)
                columns[name] = held(kind, from_home, places)
            elif predictors[name] == _Predictor.ZERO and name != "time":
                columns[name] = held(
                    kind, values.view(np.uint32 if kind == _SLOW else np.int32), places
                )
    return columns
