"""Makes flights of a PX4 ULog."""

import contextlib
import io
import math
from pathlib import Path

import numpy as np
from pyulog import ULog

from rotorwatch.errors import FileError
from rotorwatch.flight import (
    ATTITUDE,
    ATTITUDE_CMD,
    GYRO,
    POSITION,
    RATE_CMD,
    VELOCITY,
    Event,
    Flight,
    FlightInfo,
    Origin,
)
from rotorwatch.logs.geography import origin_at
from rotorwatch.logs.recording import Recording
from rotorwatch.logs.records import mapped
from rotorwatch.logs.rotations import euler_rad
from rotorwatch.logs.ulog import actuators, imu
from rotorwatch.logs.ulog.events import events_of
from rotorwatch.logs.ulog.framing import filter_messages
from rotorwatch.logs.ulog.topics import Topics, TopicTable
from rotorwatch.logs.vehicle import px4

_TOPICS = (
    *imu.TOPICS,
    *actuators.TOPICS,
    *("vehicle_attitude", "vehicle_attitude_setpoint", "vehicle_rates_setpoint"),
    *("vehicle_local_position", "vehicle_gps_position", "sensor_gps", "airspeed_validated"),
    *("airspeed", "battery_status", "vehicle_status", "vehicle_land_detected"),
    "failure_detector_status",
)
_ARMED = 2
_FIXED_WING = 2


def read(path: Path) -> list[Flight]:
    recording = Recording()
    info, start_s = _fill(recording, path)  # apart, so that the decoded log is freed first
    return recording.flights(info, start_s=start_s)


def _fill(recording: Recording, path: Path) -> tuple[FlightInfo, float]:
    log = _decode(path, recording)
    topics = Topics(log.data_list)
    parameters = {
        name: float(value)
        for name, value in log.initial_parameters.items()
        if isinstance(value, int | float) and math.isfinite(value)
    }
    vehicle = px4.describe(parameters)
    accel_range, gyro_range = imu.add_imu(recording, topics, parameters)
    _add_attitude(recording, topics)
    # A topic's first message may date from long before the log was opened.
    firsts_s = [float(signal.time_s[0]) for signal in recording.signals.values()][:1]
    start_s = min([log.start_timestamp * 1e-6, *firsts_s])
    _add_motion(recording, topics)
    actuators.add_actuators(recording, topics, parameters, vehicle)
    _add_state(recording, topics, vehicle.vtol)
    recording.events += events_of(topics, log)
    recording.utc_at_zero_s = _utc_at_zero_s(topics["vehicle_gps_position"] or topics["sensor_gps"])
    serial = str(log.msg_info_dict.get("sys_uuid", "")).lower()
    info = FlightInfo(
        "PX4 ULog",
        "autopilot",
        "px4",
        aircraft=serial if serial.strip("0") else None,
        airframe=vehicle.airframe,
        origin=_origin(topics["vehicle_local_position"]),
        accel_range_ms2=accel_range,
        gyro_range_rads=gyro_range,
        quality=vehicle.notes,
        imu_filters=imu.filters_of(topics, parameters),
    )
    return info, start_s


def _decode(path: Path, recording: Recording) -> ULog:
    with mapped(path) as content:
        filtered = filter_messages(content, _TOPICS)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            log = ULog(filtered.stream)
    except Exception as error:  # pyulog's errors have no common root
        raise FileError(path, f"is a ULog whose header is damaged: {error}") from error
    recording.note_damage(filtered.skipped_bytes, cut_short=filtered.cut_short)
    if log.file_corruption:
        recording.quality.append("Some messages do not fit their format, and were left out.")
    if log.dropouts:
        lost_s = sum(dropout.duration for dropout in log.dropouts) / 1000
        recording.quality.append(
            f"The logger fell behind {len(log.dropouts)} time(s) and lost {lost_s:.2f} s."
        )
    if filtered.hard_fault:
        recording.events.append(Event(math.inf, "error", "The autopilot stopped on a hard fault"))
    return log


def _add_attitude(recording: Recording, topics: Topics) -> None:
    attitude, target = topics["vehicle_attitude"], topics["vehicle_attitude_setpoint"]
    recording.add(ATTITUDE, attitude.time_s, euler_rad(*attitude.vector("q", 4)))
    recording.add(GYRO, attitude.time_s, (attitude[f"{a}speed"] for a in ("roll", "pitch", "yaw")))
    recording.add(ATTITUDE_CMD, target.time_s, euler_rad(*target.vector("q_d", 4)))
    angles = (target[f"{axis}_body"] for axis in ("roll", "pitch", "yaw"))
    recording.add(ATTITUDE_CMD, target.time_s, angles)
    rates = topics["vehicle_rates_setpoint"]
    recording.add(RATE_CMD, rates.time_s, (rates[axis] for axis in ("roll", "pitch", "yaw")))


def _add_motion(recording: Recording, topics: Topics) -> None:
    local = topics["vehicle_local_position"]
    for names, value, flag in ((POSITION, "", ""), (VELOCITY, "v", "v_")):
        axes = (("x", "xy"), ("y", "xy"), ("z", "z"))
        columns = (
            np.where(local[f"{flag}{f}_valid"] == 0, np.nan, local[value + a]) for a, f in axes
        )
        recording.add(names, local.time_s, columns)
    for name in ("airspeed_validated", "airspeed"):
        topic = topics[name]
        recording.add_measured(("airspeed_ms",), topic.time_s, (topic["true_airspeed_m_s"],))


def _add_state(recording: Recording, topics: Topics, vtol: bool) -> None:
    for battery in topics.instances("battery_status"):
        recording.add_battery(battery.time_s, battery["voltage_v"])
    arming, status = topics["actuator_armed"], topics["vehicle_status"]
    recording.add(("armed",), arming.time_s, (arming["armed"],))
    if "arming_state" in status:
        recording.add(("armed",), status.time_s, (status["arming_state"] == _ARMED,))
    land = topics["vehicle_land_detected"]
    recording.add(("landed",), land.time_s, (land["landed"],))
    if vtol:
        on_wing = (status["vehicle_type"] == _FIXED_WING) | (status["is_rotary_wing"] == 0)
        recording.add(
            ("wingborne",), status.time_s, (on_wing | (status["in_transition_mode"] == 1),)
        )


def _utc_at_zero_s(gps: TopicTable) -> float | None:
    utc_s = gps["time_utc_usec"] * 1e-6
    offsets_s = (utc_s - gps.time_s)[(utc_s > 0) & (gps["fix_type"] >= 2)]
    return float(np.median(offsets_s)) if len(offsets_s) else None


def _origin(local: TopicTable) -> Origin | None:
    rows = np.flatnonzero(local["xy_global"] == 1)
    if not len(rows):
        return None
    return origin_at(*(np.median(local[f"ref_{part}"][rows]) for part in ("lat", "lon", "alt")))
