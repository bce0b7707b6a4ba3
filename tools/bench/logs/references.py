"""What each format's reference library makes of a log, in Rotorwatch's units and axes."""

import contextlib
import io
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from orangebox import Parser
from pymavlink import mavutil
from pyulog import ULog
from scipy.spatial.transform import Rotation

from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    ATTITUDE_CMD,
    GRAVITY_MS2,
    GYRO,
    MOTORS,
    POSITION,
    RATE_CMD,
    VELOCITY,
    Flight,
    Floats,
)

# For each signal, its times on the log's own clock and its values.
Expected = dict[str, tuple[Floats, Floats]]
_FLIP = np.array([[1], [-1], [-1]])  # forward-left-up to forward-right-down


def _named(names: Sequence[str], time_s: ArrayLike, columns: Any) -> Expected:
    pairs = zip(names, columns, strict=False)
    return {name: (np.asarray(time_s, float), np.asarray(x, float)) for name, x in pairs}


def parse_ulog(path: Path) -> ULog:
    return ULog(str(path))


def parse_with_pymavlink(path: Path) -> dict[str, list[Any]]:
    messages = defaultdict(list)
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        log = mavutil.mavlink_connection(str(path))
        while (message := log.recv_msg()) is not None:
            messages[message.get_type()].append(message)
        log.close()
    return messages


def parse_blackbox(path: Path) -> tuple[Parser, list[Any]]:
    parser = Parser.load(str(path))
    return parser, [frame.data for frame in parser.frames()]


def parse_crazyflie(path: Path) -> dict[str, Floats]:
    """There is no packaged library, so this is the format's description, record by record."""
    stream = io.BytesIO(path.read_bytes()[3:-4])

    def number() -> int:
        return int.from_bytes(stream.read(2), "little")

    def word() -> str:
        return b"".join(iter(lambda: stream.read(1), b"\0")).decode()

    kinds = {}
    for _ in range(number()):
        key, _ = number(), word()
        kinds[key] = [word() for _ in range(number())]
    columns = defaultdict(list)
    while key_bytes := stream.read(2):
        variables = kinds[int.from_bytes(key_bytes, "little")]
        record = struct.Struct("<Q" + "".join(v[-2] for v in variables))
        stamp, *values = record.unpack(stream.read(record.size))
        if "motor.m1(I)" in variables:
            for name, value in zip(["time(Q)", *variables], [stamp, *values], strict=True):
                columns[name[:-3]].append(value)
    return {name: np.array(values, float) for name, values in columns.items()}


def ulog_signals(log: ULog) -> Expected:
    topics = {d.name: d.data for d in log.data_list if d.multi_id == 0}

    def take(names: Sequence[str], topic: str, fields: Sequence[str]) -> Expected:
        data = topics.get(topic)
        return _named(names, data["timestamp"] / 1e6, [data[f] for f in fields]) if data else {}

    attitude = topics["vehicle_attitude"]
    turns = Rotation.from_quat(np.array([attitude[f"q[{n}]"] for n in (1, 2, 3, 0)]).T)
    return {
        **take(ACCEL, "sensor_combined", [f"accelerometer_m_s2[{n}]" for n in range(3)]),
        **take(GYRO, "sensor_combined", [f"gyro_rad[{n}]" for n in range(3)]),
        **_named(ATTITUDE, attitude["timestamp"] / 1e6, turns.as_euler("xyz").T),
        **take(RATE_CMD, "vehicle_rates_setpoint", ("roll", "pitch", "yaw")),
        **take(("down_m", "vd_ms"), "vehicle_local_position", ("z", "vz")),
        **take(MOTORS, "actuator_motors", [f"control[{n}]" for n in range(4)]),
    }


def _columns(rows: list[Any], fields: str) -> Floats:
    return np.array([[getattr(row, field) for row in rows] for field in fields.split()], float)


def dataflash_signals(messages: dict[str, list[Any]]) -> Expected:
    def take(names: Sequence[str], kind: str, fields: str, scale: float = 1.0) -> Expected:
        rows = [m for m in messages[kind] if not getattr(m, "I", 0) and not getattr(m, "C", 0)]
        time_s = [getattr(m, "TimeUS", 0) / 1e6 or m.TimeMS / 1e3 for m in rows]
        return _named(names, time_s, _columns(rows, fields) * scale) if rows else {}

    return {
        **take((*ACCEL, *GYRO), "IMU", "AccX AccY AccZ GyrX GyrY GyrZ"),
        **take((*ATTITUDE, *ATTITUDE_CMD), "ATT", "Roll Pitch Yaw DesRoll DesPitch", np.pi / 180),
        **take((*POSITION, *VELOCITY), "EKF1", "PN PE PD VN VE VD"),
        **take((*POSITION, *VELOCITY), "XKF1", "PN PE PD VN VE VD"),
        **take(("battery_v",), "CURR", "Volt", 0.01),
        **take(("battery_v",), "BAT", "Volt"),
    }


def tlog_signals(messages: dict[str, list[Any]]) -> Expected:
    def take(names: Sequence[str], kind: str, fields: str, tick_s: float) -> Expected:
        stamps, *columns = _columns(messages[kind], fields)
        return _named(names, stamps * tick_s, columns)

    pulses = take(MOTORS, "SERVO_OUTPUT_RAW", "time_usec servo1_raw servo2_raw servo3_raw", 1e-6)
    return {
        **take((*ACCEL, *GYRO), "HIGHRES_IMU", "time_usec xacc yacc zacc xgyro ygyro zgyro", 1e-6),
        **take(ATTITUDE, "ATTITUDE", "time_boot_ms roll pitch yaw", 1e-3),
        **take((*POSITION, *VELOCITY), "LOCAL_POSITION_NED", "time_boot_ms x y z vx vy vz", 1e-3),
        **{name: (time_s, us / 1000 - 1) for name, (time_s, us) in pulses.items()},
    }


def blackbox_signals(parsed: tuple[Parser, list[Any]]) -> Expected:
    parser, frames = parsed

    def take(*fields: str) -> Floats:
        return np.array([[f[i] for f in frames] for i in map(parser.field_names.index, fields)])

    def vector(name: str, size: int = 3) -> Floats:
        return take(*(f"{name}[{n}]" for n in range(size)))

    time_s = take("time")[0] / 1e6
    return {
        **_named(ACCEL, time_s, vector("accSmooth") * _FLIP * GRAVITY_MS2 / 2048),
        **_named(GYRO, time_s, np.radians(vector("gyroADC") * _FLIP)),
        **_named(MOTORS, time_s, (vector("motor", 4) - 48) / 1999),
        **_named(("battery_v",), time_s, take("vbatLatest") / 100),
    }


def crazyflie_signals(columns: dict[str, Floats]) -> Expected:
    time_s = columns["time"] / 1e6
    return {
        **_named(MOTORS, time_s, [columns[f"motor.m{n}"] / 65535 for n in range(1, 5)]),
        **_named(POSITION, time_s, [columns[f"stateEstimate.{a}"] for a in "xyz"] * _FLIP),
        **_named(VELOCITY, time_s, [columns[f"stateEstimate.v{a}"] for a in "xyz"] * _FLIP),
        **_named(("roll_rad",), time_s, [np.radians(columns["stateEstimate.roll"])]),
    }


REFERENCES: dict[str, tuple[Callable[[Path], Any], Callable[[Any], Expected]]] = {
    ".ulg": (parse_ulog, ulog_signals),
    ".bin": (parse_with_pymavlink, dataflash_signals),
    ".log": (parse_with_pymavlink, dataflash_signals),
    ".tlog": (parse_with_pymavlink, tlog_signals),
    ".bfl": (parse_blackbox, blackbox_signals),
    ".bbl": (parse_blackbox, blackbox_signals),
    "": (parse_crazyflie, crazyflie_signals),
}


def agreement(flights: list[Flight], expected: Expected) -> Iterator[tuple[str, float]]:
    """For each signal, the share of the reference's samples that we have, equal and on time."""
    zero_s = None
    for name, (time_s, values) in expected.items():
        parts = [flight.signals[name] for flight in flights if name in flight.signals]
        if not parts:
            yield name, 0.0
            continue
        own_s = np.concatenate([part.time_s for part in parts])
        own = np.concatenate([part.values for part in parts])
        zero_s = time_s[-1] - own_s[-1] if zero_s is None else zero_s
        rows = np.minimum(np.searchsorted(own_s, time_s - zero_s - 1e-5), len(own) - 1)
        error = own[rows] - values
        if name.endswith("_rad"):
            error = np.angle(np.exp(1j * error))
        equal = (np.abs(error) < 1e-4) & (np.abs(own_s[rows] + zero_s - time_s) < 1e-5)
        yield name, float(equal[np.isfinite(values)].mean())
