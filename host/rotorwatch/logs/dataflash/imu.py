"""Accelerometer and gyro from a DataFlash log, at the highest rate that it holds."""

import re

import numpy as np
from numpy.typing import NDArray

from rotorwatch.flight import ACCEL, GYRO, OWN_VIBRATION, Floats
from rotorwatch.imu_filters import UNFILTERED, filters_among
from rotorwatch.logs.dataflash.clock import Clock
from rotorwatch.logs.dataflash.messages import ARRAY_LENGTH, Messages, MessageTable
from rotorwatch.logs.own_vibration import add_own_vibration
from rotorwatch.logs.recording import Recording, lasts_as_long, valid_times
from rotorwatch.logs.vehicle.outputs import Parameters

_INSTANCE_FIELDS = ("I", "C", "IMU", "Inst", "Instance", "instance")
_SENSOR_FRAME_OPTION = 1  # INS_LOG_BAT_OPT: sampled in the driver, before any rotation
_BATCH_POST, _BATCH_BOTH = 2, 4  # the same: after the filters, or both before and after
_RAW_POST, _RAW_BOTH = 4, 8  # INS_RAW_LOG_OPT
_FILTERS = re.compile(r"INS_((ACCEL|GYRO|MPU6K)_FILTER|(HNTCH|HNTC\d|NOTCH)_)")


def instances(table: MessageTable) -> list[NDArray[np.bool_]]:
    """The rows of each sensor, core or battery, from the lowest number up."""
    numbers = table.either(*_INSTANCE_FIELDS)
    if not np.isfinite(numbers).any():
        return [np.ones(len(table), bool)]
    kinds, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    # A rare instance number is corruption.
    return [numbers == kind for kind in kinds[counts >= counts.max() / 10]]


def first_instance(table: MessageTable) -> NDArray[np.bool_]:
    return instances(table)[0]


def add_imu(
    recording: Recording, messages: Messages, clock: Clock, parameters: Parameters
) -> str | None:
    """Returns the settings of the filters that the samples have passed."""
    batch_options = int(parameters.get("INS_LOG_BAT_OPT", 0))
    raw_options = int(parameters.get("INS_RAW_LOG_OPT", 0))
    # With both, the first instance is the one from before the filters.
    batches_filtered = batch_options & (_BATCH_POST | _BATCH_BOTH) == _BATCH_POST
    raw_filtered = raw_options & (_RAW_POST | _RAW_BOTH) == _RAW_POST
    is_filtered = False
    slow = messages["IMU"]
    rows = first_instance(slow)
    slow_s = clock.of(slow)[rows]
    for kind, (names, field) in enumerate(((ACCEL, "Acc"), (GYRO, "Gyr"))):
        raw = messages[field.upper()] or messages[field.upper() + "1"]
        raw_rows = first_instance(raw)
        raw_s = (raw["SampleUS"] * 1e-6 if "SampleUS" in raw else clock.of(raw))[raw_rows]
        if len(raw_s) > len(slow_s) and lasts_as_long(raw_s, slow_s):
            recording.add(names, raw_s, (raw[field + axis][raw_rows] for axis in "XYZ"))
            is_filtered |= raw_filtered if "INS_RAW_LOG_OPT" in parameters else batches_filtered
            continue
        time_s, columns = slow_s, [slow[field + axis][rows] for axis in "XYZ"]
        if messages["ISBH"] and not batch_options & _SENSOR_FRAME_OPTION:
            time_s, columns = _with_batches(recording, messages, kind, time_s, columns)
        is_filtered |= batches_filtered or time_s is slow_s
        recording.add(names, time_s, columns)
    if messages["ISBH"] and batch_options & _SENSOR_FRAME_OPTION:
        recording.quality.append(
            "The IMU batches are in the sensor's own axes, and were left out; "
            "clear bit 0 of INS_LOG_BAT_OPT."
        )
    _add_vibe(recording, messages["VIBE"], clock)
    return filters_among(parameters, _FILTERS) if is_filtered else UNFILTERED


def _add_vibe(recording: Recording, vibe: MessageTable, clock: Clock) -> None:
    time_s = clock.of(vibe)
    fields = dict(zip(OWN_VIBRATION, ("VibeX", "VibeY", "VibeZ"), strict=False))
    imus = [
        (
            time_s[rows],
            {name: vibe[f][rows] for name, f in (fields | {"clip_count": "Clip"}).items()},
        )
        for rows in instances(vibe)
    ]
    # Before 4.1, one message held the counters of all three.
    imus += [(time_s, {"clip_count": vibe[f"Clip{n}"]}) for n in range(3)]
    add_own_vibration(recording, imus)


def _with_batches(
    recording: Recording, messages: Messages, kind: int, slow_s: Floats, slow: list[Floats]
) -> tuple[Floats, list[Floats]]:
    """The batch sampler's bursts, with the slow samples in the pauses between them."""
    headers, data = messages["ISBH"], messages["ISBD"]
    header = np.maximum(np.searchsorted(headers.order, data.order) - 1, 0)
    wanted = first_instance(headers) & (headers["type"] == kind) & (headers["smp_rate"] > 0)
    rows = wanted[header] & (headers["N"][header] == data["N"])
    header = header[rows]
    counts = data["seqno"][rows, None] * ARRAY_LENGTH + np.arange(ARRAY_LENGTH)
    step_s = 1 / headers["smp_rate"][header, None]
    fast_s = (headers["SampleUS"][header, None] * 1e-6 + counts * step_s).ravel()
    valid = valid_times(fast_s)
    if not valid.any():
        return slow_s, slow
    fast_s = fast_s[valid]
    fast = [(data.arrays(a)[rows] / headers["mul"][header, None]).ravel()[valid] for a in "xyz"]
    edged_s = np.concatenate(((-np.inf,), fast_s, (np.inf,)))
    after = np.searchsorted(fast_s, slow_s)
    in_pause = (edged_s[after + 1] - edged_s[after] > 4 * np.median(step_s)) & valid_times(slow_s)
    recording.quality.append("The fast IMU samples come in bursts; slow ones fill the pauses.")
    time_s, *columns = (
        np.insert(bursts, after[in_pause], filling[in_pause])
        for bursts, filling in zip((fast_s, *fast), (slow_s, *slow), strict=True)
    )
    return time_s, columns
