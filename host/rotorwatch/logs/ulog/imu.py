"""Accelerometer and gyro from a ULog, at the highest rate that it holds."""

import re

import numpy as np

from rotorwatch.flight import ACCEL, GYRO, Floats
from rotorwatch.imu_filters import UNFILTERED, filters_among
from rotorwatch.logs.own_vibration import add_own_vibration
from rotorwatch.logs.recording import Recording, lasts_as_long
from rotorwatch.logs.rotations import mounting
from rotorwatch.logs.ulog.topics import Topics, TopicTable
from rotorwatch.logs.vehicle.outputs import Parameters

TOPICS = (
    *("sensor_combined", "sensor_accel_fifo", "sensor_gyro_fifo", "sensor_accel", "sensor_gyro"),
    *("vehicle_acceleration", "vehicle_angular_velocity", "vehicle_imu_status", "sensor_selection"),
)
MAX_FIFO_SAMPLES = 6_000_000  # a sensor; past it, each batch gives its mean
_FILTERS = re.compile(r"IMU_(ACCEL_CUTOFF|GYRO_(CUTOFF|NF|DNF))")
_FIFO_DEPTH = 32
_FULL_SCALE = 32767
_NO_ACCEL_SAMPLE = 0x7FFFFFFF
_FASTER = 1.5  # a raw source must have this many times the samples to be preferred


def add_imu(recording: Recording, topics: Topics, parameters: Parameters) -> list[float | None]:
    """Returns the ranges of the accelerometer and the gyro, where the log tells them."""
    combined = topics["sensor_combined"]
    ranges = [
        _add_raw(recording, names, sensor, topics, parameters, combined)
        for names, sensor in ((ACCEL, "accel"), (GYRO, "gyro"))
    ]
    fresh = combined["accelerometer_timestamp_relative"] != _NO_ACCEL_SAMPLE
    accel = (np.where(fresh, combined[f"accelerometer_m_s2[{n}]"], np.nan) for n in range(3))
    recording.add(ACCEL, combined.time_s, accel)
    recording.add(GYRO, combined.time_s, combined.vector("gyro_rad"))
    for names, name in ((ACCEL, "vehicle_acceleration"), (GYRO, "vehicle_angular_velocity")):
        topic = topics[name]
        recording.add(names, topic.time_s, topic.vector("xyz"))
    in_use = topics["sensor_selection"]["accel_device_id"][:1]
    statuses = topics.instances("vehicle_imu_status")
    statuses = sorted(statuses, key=lambda status: status["accel_device_id"][0] not in in_use)
    add_own_vibration(recording, [(s.time_s, _own_figures(s, parameters)) for s in statuses])
    return ranges


def filters_of(topics: Topics, parameters: Parameters) -> str | None:
    """Only what the controllers read is filtered. The estimator's samples are plain integrals."""
    unfiltered = ("sensor_combined", "sensor_accel_fifo", "sensor_accel")
    is_filtered = not any(topics[name] for name in unfiltered)
    return filters_among(parameters, _FILTERS) if is_filtered else UNFILTERED


def _own_figures(status: TopicTable, parameters: Parameters) -> dict[str, Floats]:
    # Before 1.13, which also renamed the coning metric, it was a change of velocity in m/s.
    in_ms = "gyro_coning_vibration" in status
    rate_hz = parameters.get("IMU_INTEG_RATE", 200.0)
    return {
        "px4_vibration_ms2": status["accel_vibration_metric"] * (rate_hz if in_ms else 1.0),
        "clip_count": np.sum(status.vector("accel_clipping"), axis=0),
    }


def _selected(topics: Topics, name: str, sensor: str) -> TopicTable:
    """The primary sensor's instance, or else the first."""
    instances = topics.instances(name)
    chosen = topics["sensor_selection"][f"{sensor}_device_id"][:1]
    in_use = (topic for topic in instances if topic["device_id"][0] in chosen)
    return next(in_use, instances[0] if instances else TopicTable())


def _add_raw(
    recording: Recording,
    names: tuple[str, ...],
    sensor: str,
    topics: Topics,
    parameters: Parameters,
    combined: TopicTable,
) -> float | None:
    """Add a driver's own samples, if they are faster than the estimator's and last as long."""
    fifo = _selected(topics, f"sensor_{sensor}_fifo", sensor)
    topic = fifo or _selected(topics, f"sensor_{sensor}", sensor)
    count = np.nansum(fifo["samples"]) if fifo else len(topic)
    if count <= _FASTER * len(combined) or not lasts_as_long(topic.time_s, combined.time_s):
        return None
    to_body = mounting(_orientation(topic, sensor, parameters))
    if to_body is None:
        return None
    if fifo:
        time_s, samples = _unpacked(recording, fifo)
    else:
        time_s = topic.either("timestamp_sample", "timestamp") * 1e-6
        samples = np.array([topic[axis] for axis in "xyz"])
    recording.add(names, time_s, to_body @ samples)
    recording.quality.append("The IMU samples are the driver's own, before calibration.")
    full_scale = float(np.quantile(fifo["scale"], 0.999)) * _FULL_SCALE if fifo else np.nan
    return full_scale if 0 < full_scale < np.inf else None


def _orientation(topic: TopicTable, sensor: str, parameters: Parameters) -> int:
    """An external sensor has a rotation of its own; one on the board has -1."""
    stem = "CAL_ACC" if sensor == "accel" else "CAL_GYRO"
    for slot in range(4):
        own = parameters.get(f"{stem}{slot}_ROT", -1)
        if own >= 0 and parameters.get(f"{stem}{slot}_ID") == topic["device_id"][0]:
            return int(own)
    return int(parameters.get("SENS_BOARD_ROT", 0))


def _unpacked(recording: Recording, fifo: TopicTable) -> tuple[Floats, Floats]:
    """A batch's `timestamp_sample` is the time of its last sample."""
    counts = np.clip(np.nan_to_num(fifo["samples"]), 0, _FIFO_DEPTH).astype(np.int64)
    last_s, step_s, scale = fifo["timestamp_sample"] * 1e-6, fifo["dt"] * 1e-6, fifo["scale"]
    slots = [
        (index, rows)
        for index in range(_FIFO_DEPTH)
        if (rows := counts > index).any() and f"z[{index}]" in fifo
    ]
    if counts.sum() > MAX_FIFO_SAMPLES:
        recording.quality.append("The raw IMU log is very long, so each batch gives its mean.")
        sums = [sum(fifo[f"{axis}[{i}]"] * rows for i, rows in slots) for axis in "xyz"]
        return last_s - step_s * (counts - 1) / 2, np.array(sums) * (scale / counts)
    starts = np.cumsum(counts) - counts
    time_s, samples = np.full(counts.sum(), np.nan), np.full((3, counts.sum()), np.nan)
    for index, rows in slots:
        places = starts[rows] + index
        time_s[places] = (last_s - step_s * (counts - 1 - index))[rows]
        samples[:, places] = [(fifo[f"{axis}[{index}]"] * scale)[rows] for axis in "xyz"]
    return time_s, samples
