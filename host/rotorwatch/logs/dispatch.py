"""Tells a log's format by its content and hands it to that format's reader."""

import re
import stat
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.errors import FileError, reading
from rotorwatch.flight import MAX_DURATION_S, Flight
from rotorwatch.logs import capture
from rotorwatch.logs.options import ReadOptions
from rotorwatch.logs.recording import LOST_HEADER
from rotorwatch.logs.vehicle.outputs import NO_LAYOUT

MAX_FILE_BYTES = 4 * 1024**3
_HEAD_BYTES = 64 * 1024
_DEFAULTS = ReadOptions()

# What each format's first bytes hold, and the module whose `read(path)` takes it. Modules are
# imported on demand, since some of their libraries take long to load.
_SIGNATURES = {
    "crazyflie": re.compile(rb"\A\xbc[\x01\x02]\x00"),
    "ulog": re.compile(rb"\AULog\x01\x12\x35|\x00F\w+:uint64_t timestamp;"),
    "betaflight": re.compile(rb"H Product:Blackbox"),
    "dataflash": re.compile(
        rb"\xa3\x95\x80..(FMT\0BBnNZ|[A-Z]\w{3}[A-Za-z]{2})"
        rb"|FMT, *\d{1,3}, *\d{1,3},",
        re.DOTALL,
    ),
    # A time stamp, and then a packet at the very start or a heartbeat anywhere.
    "mavlink": re.compile(
        rb"\A\x00[\x00-\x0f].{6}[\xfd\xfe]"
        rb"|\x00[\x03-\x0e].{6}(\xfd\x09[\0\1]\0...\0\0\0|\xfe\x09...\0)",
        re.DOTALL,
    ),
}
# Records, many of which tell a log that has lost its beginning.
_DATAFLASH_RECORD = re.compile(
    rb'\xa3\x95[^\0\n]{0,32}\0|^"?(?:ATT|CTUN|RCOU|PARM|[XNE]KF1)"?[,;\t]', re.MULTILINE
)
_ULOG_RECORD = re.compile(rb"[\0-\3]D.\0.{5}\0\0\0", re.DOTALL)
_MANY_RECORDS = 20
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # an XLS, whose own records can look like a ULog's
_FORMAT_NAMES = {
    "crazyflie": "a Crazyflie log",
    "ulog": "a PX4 ULog",
    "betaflight": "a Betaflight blackbox log",
    "dataflash": "an ArduPilot log",
    "mavlink": "a MAVLink telemetry log",
}
_NO_SAMPLES = "holds no IMU, attitude, position or motor samples"


def read_log(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> list[Flight]:
    """Every flight in the file, at least one. Raises FileError with the cause otherwise."""
    path = Path(path)
    # Damaged bytes make NaNs and overflows, which the readers go on to leave out.
    with reading(path), np.errstate(all="ignore"):
        flights = _read(path, options)
    flights = [flight for flight in flights if flight.signals]
    if not flights:
        raise FileError(path, _NO_SAMPLES)
    if max(flight.duration_s for flight in flights) > MAX_DURATION_S:
        raise FileError(path, f"spans more than the limit of {MAX_DURATION_S / 3600:.0f} hours")
    if options.airframe is None:
        return flights
    return [_with_airframe(flight, options.airframe) for flight in flights]


def _with_airframe(flight: Flight, airframe: Airframe) -> Flight:
    quality = tuple(note for note in flight.info.quality if note != NO_LAYOUT)
    info = replace(flight.info, airframe=airframe, overridden_airframe=flight.info.airframe)
    return replace(flight, info=replace(info, quality=quality))


def _read(path: Path, options: ReadOptions) -> list[Flight]:
    head = _head(path)
    if capture.matches(head):
        return capture.read(path, options)
    module = next((name for name, mark in _SIGNATURES.items() if mark.search(head)), None)
    if module is None and len(_DATAFLASH_RECORD.findall(head)) >= _MANY_RECORDS:
        module = "dataflash"  # whose formats may come again further on
    if module:
        if flights := import_module(f"{__package__}.{module}").read(path):
            return flights
        raise FileError(path, f"is {_FORMAT_NAMES[module]} that {_NO_SAMPLES}")
    if not head.startswith(_COMPOUND_FILE) and len(_ULOG_RECORD.findall(head)) >= _MANY_RECORDS:
        raise FileError(path, f"is a damaged PX4 ULog: {LOST_HEADER}")
    return import_module(f"{__package__}.table").read(path, options)


def _head(path: Path) -> bytes:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise FileError(path, "is a folder; name the logs in it")
    if not stat.S_ISREG(status.st_mode):
        raise FileError(path, "is a device or a pipe; save the log to a file first")
    if not status.st_size:
        raise FileError(path, "is empty")
    if status.st_size > MAX_FILE_BYTES:
        raise FileError(path, f"is larger than the limit of {MAX_FILE_BYTES // 1024**3} GB")
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
