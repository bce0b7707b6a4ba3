"""The output of pyulog's `ulog2csv`: one file a topic, named LOG_TOPIC_INSTANCE.csv."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import ACCEL, GYRO, FlightInfo
from rotorwatch.logs.options import ReadOptions
from rotorwatch.logs.table.headings import normalised, recognise

INFO = FlightInfo("PX4 ulog2csv", source="autopilot", autopilot="px4")

_TOPIC = re.compile(r"_((?:actuator|battery|esc|estimator|sensor|vehicle)_[a-z_]+)_\d+$")
_SENSOR_COMBINED_FIELD = re.compile(r"(accelerometerms2|gyrorad)\d")
# Their fields are a bare x, y and z: only the file's name tells of what.
_VECTOR_TOPICS = {
    "sensor_accel": ACCEL,
    "vehicle_acceleration": ACCEL,
    "sensor_gyro": GYRO,
    "vehicle_angular_velocity": GYRO,
}
_AXES = {"x": 0, "y": 1, "z": 2, "xyz0": 0, "xyz1": 1, "xyz2": 2}


def options_for(stem: str, names: Sequence[str], options: ReadOptions) -> ReadOptions | None:
    """How to read it, or None if it is no such file."""
    words, topic = [normalised(name) for name in names], _TOPIC.search(stem)
    if "timestamp" in words and any(map(_SENSOR_COMBINED_FIELD.fullmatch, words)):
        return replace(options, time_unit=options.time_unit or "us")
    if options.columns or not topic or words[:1] != ["timestamp"]:
        return None
    if "timestampsample" not in words and recognise(names[1:]):
        return None  # someone's own table, with a name that only looks like a topic
    if topic[1] not in _VECTOR_TOPICS:
        raise RotorwatchError(
            f"is the PX4 topic {topic[1]}, which cannot be judged alone; "
            "give the .ulg file itself, or its sensor_combined CSV"
        )
    fields = (_VECTOR_TOPICS[topic[1]][_AXES[word]] if word in _AXES else "-" for word in words[1:])
    return replace(options, columns=("time_us", *fields))
