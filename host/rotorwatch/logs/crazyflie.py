"""Crazyflie SD-card logs. The firmware's axes are forward-left-up."""

import math
import re
import struct
import zlib
from array import array
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import FileError
from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    ATTITUDE_CMD,
    GRAVITY_MS2,
    GYRO,
    MOTORS,
    POSITION,
    RATE_CMD,
    RPM,
    VELOCITY,
    Flight,
    FlightInfo,
)
from rotorwatch.logs.recording import Recording
from rotorwatch.logs.records import Buffer, gather, mapped

_DEG = math.pi / 180
_CRC_BYTES = 4
_CLOCKS = {1: ("<u4", 1e-3), 2: ("<u8", 1e-6)}  # by the file's version
_EVENT = re.compile(rb"(..)[^\0]{0,64}\0(..)", re.DOTALL)
_VARIABLE = re.compile(rb"([^\0]{1,64})\(([bBhHiIqQefd])\)\0")


def _group(
    names: tuple[str, ...], pattern: str, parts: str, *scales: float
) -> dict[str, tuple[str, float]]:
    rows = zip(names, parts.split(), scales, strict=False)
    return {pattern.format(part): (name, scale) for name, part, scale in rows}


# Each variable's signal and scale, the preferred source first. The firmware's pitch is already
# positive nose up. `stateEstimate.a*` is missing on purpose: it is in the world's frame.
_SIGNALS = {
    **_group(ACCEL, "acc.{}", "x y z", GRAVITY_MS2, -GRAVITY_MS2, -GRAVITY_MS2),
    **_group(GYRO, "gyro.{}", "x y z", _DEG, -_DEG, -_DEG),
    **_group(ATTITUDE, "stateEstimate.{}", "roll pitch yaw", _DEG, _DEG, -_DEG),
    **_group(ATTITUDE, "stabilizer.{}", "roll pitch yaw", _DEG, _DEG, -_DEG),
    **_group(ATTITUDE_CMD, "controller.{}", "roll pitch yaw", _DEG, _DEG, -_DEG),
    **_group(RATE_CMD, "controller.{}Rate", "roll pitch yaw", _DEG, _DEG, -_DEG),
    **_group(POSITION, "stateEstimate.{}", "x y z", 1, -1, -1),
    **_group(POSITION, "stateEstimateZ.{}", "x y z", 1e-3, -1e-3, -1e-3),
    **_group(VELOCITY, "stateEstimate.v{}", "x y z", 1, -1, -1),
    **_group(VELOCITY, "stateEstimateZ.v{}", "x y z", 1e-3, -1e-3, -1e-3),
    **_group(MOTORS, "motor.m{}", "1 2 3 4", *[1 / 65535] * 4),
    **_group(MOTORS, "pwm.m{}_pwm", "1 2 3 4", *[1 / 65535] * 4),
    **_group(RPM, "rpm.m{}", "1 2 3 4", 1, 1, 1, 1),
    "pm.vbat": ("battery_v", 1.0),
    "pm.vbatMV": ("battery_v", 1e-3),
}


@dataclass
class _EventType:
    size: int  # of a whole record
    variables: dict[str, tuple[int, str]] = field(default_factory=dict)  # offset and dtype
    offsets: "array[int]" = field(default_factory=lambda: array("q"))


def read(path: Path) -> list[Flight]:
    recording = Recording()
    with mapped(path) as content:
        clock, tick_s = _CLOCKS[content[1]]
        types, position = _header(path, content, 2 + np.dtype(clock).itemsize)
        skipped, left = _index(content, position, types)
        recording.note_damage(skipped, cut_short=left != _CRC_BYTES)
        checksum = int.from_bytes(content[-_CRC_BYTES:], "little")
        if left == _CRC_BYTES and zlib.crc32(content[:-_CRC_BYTES]) != checksum:
            recording.quality.append("The log is damaged: its checksum is wrong.")
        busiest_first = sorted(types.values(), key=lambda kind: -len(kind.offsets))
        for kind in busiest_first:
            offsets = np.frombuffer(kind.offsets, np.int64)
            wanted = [(*_SIGNALS[v], *kind.variables[v]) for v in _SIGNALS if v in kind.variables]
            recording.add(
                [name for name, *_ in wanted],
                gather(content, offsets + 2, clock) * tick_s,
                (gather(content, offsets + at, t).astype(float) * k for _, k, at, t in wanted),
            )
    info = FlightInfo(
        "Crazyflie SD log", "autopilot", "crazyflie", airframe=load_airframe("quad-x-clockwise")
    )
    return recording.flights(info)


def _header(path: Path, content: Buffer, prefix_bytes: int) -> tuple[dict[bytes, _EventType], int]:
    damaged = FileError(path, "is a Crazyflie log whose header is damaged or cut short")
    types, position = {}, 5
    for _ in range(int.from_bytes(content[3:5], "little")):
        if not (event := _EVENT.match(content, position)):
            raise damaged
        kind = types[event[1]] = _EventType(prefix_bytes)
        position = event.end()
        for _ in range(int.from_bytes(event[2], "little")):
            if not (variable := _VARIABLE.match(content, position)):
                raise damaged
            code = "<" + variable[2].decode()
            kind.variables[variable[1].decode("latin-1")] = (kind.size, code)
            kind.size += struct.calcsize(code)
            position = variable.end()
    if not types:
        raise damaged
    return types, position


def _index(content: Buffer, position: int, types: dict[bytes, _EventType]) -> tuple[int, int]:
    """Note where each record starts. Returns the bytes skipped, and those left at the end."""
    skipped, lost, size = 0, False, len(content)
    while size - position > _CRC_BYTES:
        kind = types.get(content[position : position + 2])
        end = position + kind.size if kind else 0
        if end > size:
            break
        # After damage an id may match by chance, so the next record must confirm it.
        if kind and (not lost or content[end : end + 2] in types):
            kind.offsets.append(position)
            position, lost = end, False
        else:
            position, skipped, lost = position + 1, skipped + 1, True
    return skipped, size - position
