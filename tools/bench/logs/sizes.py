"""The memory that a very large log takes. These are nearly all IMU, the worst case."""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rotorwatch.flight import ACCEL, GYRO, Flight, Signal
from rotorwatch.logs import read_log
from rotorwatch.monitor.verdict import judge
from tools.bench.processes import spread
from tools.log_writers import DataFlashWriter, ULogWriter, telemetry

_LOG_BYTES = 500 * 10**6
_RATE_HZ = 1000
_BLOCK = 100_000
_RANDOM = np.random.default_rng(4)


def _noise(rows: int, columns: int = 3) -> np.ndarray:
    return _RANDOM.standard_normal((rows, columns), np.float32)


def _ulog(size: int) -> Iterator[bytes]:
    count, log = size // 37, ULogWriter()
    fields = {"gyro_rad": _noise(count), "accelerometer_m_s2": _noise(count)}
    log.topic("sensor_combined", np.arange(count) / _RATE_HZ, fields)
    yield from log.parts()


def _ulog_fifo(size: int) -> Iterator[bytes]:
    count, log = size // 2 // 225, ULogWriter()
    time_s = 1 + np.arange(count) / _RATE_HZ
    samples = np.tile((_noise(1000, 32) * 100).astype("i2"), (count // 1000 + 1, 1))[:count]
    fields = {"timestamp_sample": (time_s * 1e6).astype("u8"), "dt": 125, "scale": 0.01}
    for sensor in ("accel", "gyro"):
        batches = {**fields, "samples": 8, "x": samples, "y": samples, "z": samples}
        log.topic(f"sensor_{sensor}_fifo", time_s, batches)
    yield from log.parts()


def _imu_messages(count: int) -> DataFlashWriter:
    log = DataFlashWriter("ArduCopter V4.5.7", {"FRAME_CLASS": 1, "FRAME_TYPE": 1})
    names = [sensor + axis for sensor in ("Gyr", "Acc") for axis in "XYZ"]
    columns = dict(zip(names, _noise(_BLOCK, 6).T.astype(float).round(6), strict=True))
    for first in range(0, count, _BLOCK):
        stamps = (first + np.arange(_BLOCK)) * 1_000_000 // _RATE_HZ
        log.add("IMU", "QBffffff", {"TimeUS": stamps, "I": 0, **columns})
    return log


def _tlog(size: int) -> Iterator[bytes]:
    """The same 100 s over and over, as after so many restarts."""
    time_s = np.arange(_BLOCK) / _RATE_HZ
    columns = zip((*ACCEL, *GYRO), _noise(_BLOCK, 6).T, strict=True)
    messages = telemetry(Flight({name: Signal.of(time_s, values) for name, values in columns}))
    packets = [(round(at_s * 1e6), bytes(message.get_msgbuf())) for at_s, message in messages]
    for block in range(size // sum(8 + len(packet) for _, packet in packets) + 1):
        start_us = 1_700_000_000_000_000 + block * _BLOCK * 1_000_000 // _RATE_HZ
        yield b"".join(struct.pack(">Q", start_us + at_us) + packet for at_us, packet in packets)


MAKERS: dict[str, Callable[[int], Iterator[bytes]]] = {
    "ULog": _ulog,
    "ULog with FIFO": _ulog_fifo,
    "DataFlash": lambda size: _imu_messages(size // 36).parts(),
    "DataFlash text": lambda size: map(str.encode, _imu_messages(size // 82).lines()),
    "tlog": _tlog,
}


def check_mb(kind: str) -> int:
    """The peak of reading and judging such a log, in a process that does nothing else."""
    with TemporaryDirectory() as folder:
        spread(partial(_write, kind, path := Path(folder, "large")))
        return spread(partial(_peak_mb, path))


def _write(kind: str, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(MAKERS[kind](_LOG_BYTES))


def _peak_mb(path: Path) -> int:
    import resource  # POSIX only, and tests that run anywhere import this file

    for flight in read_log(path):
        judge(flight, None)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
