"""Makes a flight of each recording in a blackbox file. The firmware's axes are forward-left-up."""

import contextlib
import math
import re
import struct
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from rotorwatch.airframe import MAX_MOTORS
from rotorwatch.errors import FileError
from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    GRAVITY_MS2,
    GYRO,
    MOTORS,
    POSITION,
    RATE_CMD,
    RAW_GYRO,
    Event,
    Flight,
    FlightInfo,
    Floats,
    Origin,
)
from rotorwatch.imu_filters import filters_among, in_the_chip
from rotorwatch.logs.betaflight.airframe import airframe_of
from rotorwatch.logs.betaflight.frames import Frames, decode
from rotorwatch.logs.betaflight.header import Header
from rotorwatch.logs.geography import local_m, origin_at
from rotorwatch.logs.recording import MAX_FLIGHTS, Recording, next_start_s
from rotorwatch.logs.records import mapped
from rotorwatch.logs.reports import mode_change
from rotorwatch.logs.rotations import euler_rad

MAX_RECORDING_BYTES = 128 * 1024**2
_START = re.compile(rb"H Product:Blackbox")
_TO_BODY = np.array([[1.0], [-1.0], [-1.0]])
_FULL_SCALE = 32767
_GYRO_RANGE_RADS = math.radians(2000)
_DSHOT_ZERO, _PULSE_ZERO_US = 48.0, 1000.0
# The RPM filter takes its speeds from bidirectional DShot, and is off without it.
_GYRO_FILTERS = re.compile(
    r"gyro_(hardware_lpf|lpf|lowpass|notch|rpm_notch)|dyn_notch_|rpm_(filter|notch)_|dshot_bidir"
)
_DYNAMIC_FILTER_BIT = 29
_ARM_BOX = 1
_MODE_BOXES = ("ACRO", "ANGLE", "HORIZON", "ANGLE")  # by the two bits after the arming one
_MIN_SATELLITES = 5
_SMOOTHED_FRAMES = 128  # many turns of a rotor, at any logging rate
_SHORTEST_FLIGHT_S = 1.0  # less is a flick of the arming switch
_INAV = (
    "is an INAV blackbox log, which Rotorwatch cannot read: its fields, units and flight modes "
    "are not Betaflight's"
)


def read(path: Path) -> list[Flight]:
    flights: list[Flight] = []
    empty = 0
    with mapped(path) as content:
        starts = [match.start() for match in islice(_START.finditer(content), MAX_FLIGHTS)]
        for start, end in pairwise((*starts, len(content))):
            if end - start > MAX_RECORDING_BYTES:
                raise FileError(path, "holds a recording larger than the limit of 128 MB")
            header = Header(recording := content[start:end])
            if header.text("Firmware revision").upper().startswith("INAV"):
                raise FileError(path, _INAV)
            frames = decode(header, recording)
            flights += _flights(frames, next_start_s(flights)) if frames else []
            empty += frames is None
    if not flights:
        raise FileError(path, "is a Betaflight blackbox log with no frames, or a damaged header")
    # Only now, so that the stubs keep their places on the file's clock.
    kept = [flight for flight in flights if flight.duration_s >= _SHORTEST_FLIGHT_S] or flights
    notes = []
    if stubs := len(flights) - len(kept):
        notes.append(f"Recordings left out for lasting under a second: {stubs}.")
    if empty:
        notes.append(
            f"{empty} of the file's {len(starts)} recordings have no frames, or a damaged header."
        )
    return [replace(f, info=replace(f.info, quality=(*f.info.quality, *notes))) for f in kept]


def _flights(frames: Frames, first_at_s: float) -> list[Flight]:
    recording = Recording()
    recording.note_damage(0, cut_short=frames.cut_short)
    if frames.lost_frames:
        recording.quality.append(f"Left out {frames.lost_frames} frames beside damage or a pause.")
    time_s = np.unwrap(frames["time"], period=2**32) * 1e-6
    ms2_per_count = GRAVITY_MS2 / (frames.header.setting("acc_1G") or math.nan)
    _add_imu(recording, frames, time_s, ms2_per_count)
    _add_attitude(recording, frames, time_s)
    motors = _motors(frames)
    recording.add(MOTORS, time_s, motors)
    rpm_per_count = 200 / (frames.header.setting("motor_poles") or math.nan)  # a count is 100 eRPM
    speeds = (frames[f"eRPM[{n}]"] * rpm_per_count for n in range(MAX_MOTORS))
    recording.add_escs({motor: (time_s, [rpm]) for motor, rpm in enumerate(speeds, 1)})
    # Version 4 went from tenths to hundredths of a volt, in the header as in the frames.
    volts_per_count = 0.01 if frames.header.setting("vbatcellvoltage") > 100 else 0.1
    if (
        frames.header.setting("vbatref", 0) * volts_per_count < 70
    ):  # before 3.1 it was an ADC's reading
        recording.add_battery(time_s, frames["vbatLatest"] * volts_per_count)
    origin = _add_position(recording, frames, time_s)
    _add_state(recording, frames, time_s)
    with contextlib.suppress(ValueError, OverflowError):  # year 0 when the clock was never set
        start = datetime.fromisoformat(frames.header.text("Log start datetime"))
        recording.utc_at_zero_s = start.replace(tzinfo=start.tzinfo or UTC).timestamp() - time_s[0]
    airframe, notes = airframe_of(frames, motors)
    is_filtered, filters = "gyroUnfilt[0]" not in frames.columns, _gyro_filters(frames.header)
    info = FlightInfo(
        "Betaflight blackbox",
        "autopilot",
        "betaflight",
        aircraft=_identity(frames.header),
        airframe=airframe,
        origin=origin,
        accel_range_ms2=_FULL_SCALE * ms2_per_count if ms2_per_count > 0 else None,
        gyro_range_rads=_GYRO_RANGE_RADS,
        gyro_filtered=is_filtered,
        quality=notes,
        imu_filters=filters if is_filtered else in_the_chip(filters),
    )
    return recording.flights(info, first_at_s=first_at_s)


def _gyro_filters(header: Header) -> str | None:
    settings: dict[str, object] = {**header.texts}
    if "dyn_notch_count" not in settings:  # before 4.3, a feature switched the dynamic notch on
        settings["dyn_notch_on"] = int(header.setting("features", 0)) >> _DYNAMIC_FILTER_BIT & 1
    return filters_among(settings, _GYRO_FILTERS)


def _identity(header: Header) -> str | None:
    """Profiles have always held one that is all digits without its leading zeros."""
    texts = map(header.text, ("DeviceUID", "Craft name"))
    return next(
        filter(None, (text.lstrip("0") if text.isdigit() else text for text in texts)), None
    )


def _add_attitude(recording: Recording, frames: Frames, time_s: Floats) -> None:
    """From 2025.12 on. The quaternion's first part is left out, and is never negative."""
    x, y, z = parts = frames.vector("imuQuaternion") * _TO_BODY / _FULL_SCALE
    w = np.sqrt(np.maximum(1 - np.square(parts).sum(axis=0), 0))
    recording.add_measured(ATTITUDE, time_s, euler_rad(w, x, y, z))


def _add_imu(recording: Recording, frames: Frames, time_s: Floats, ms2_per_count: float) -> None:
    recording.add_measured(ACCEL, time_s, frames.vector("accSmooth") * _TO_BODY * ms2_per_count)
    fine = math.radians(0.1 if frames.header.setting("blackbox_high_resolution", 0) else 1.0)
    bits = abs(int(frames.header.setting("gyro_scale", 0)))
    (degrees_per_count,) = struct.unpack("<f", struct.pack("<I", bits)) if bits else (math.nan,)
    for field in ("gyroUnfilt", "gyroADC"):
        recording.add(GYRO, time_s, frames.vector(field) * _TO_BODY * (fine * degrees_per_count))
    recording.add(RATE_CMD, time_s, frames.vector("setpoint") * _TO_BODY * fine)
    debug_rads = np.radians(frames.vector("debug"))
    filtered_rads = frames.vector("gyroADC") * (fine * degrees_per_count)
    if "gyroUnfilt[0]" not in frames.columns and _is_unfiltered(debug_rads, filtered_rads):
        recording.add(RAW_GYRO, time_s, debug_rads * _TO_BODY)


def _is_unfiltered(debug_rads: Floats, filtered_rads: Floats) -> bool:
    """Whether debug_mode was GYRO_SCALED, whose number differs from version to version.

    Those fields then turn as the gyro does on every axis, and shake more.
    """
    count = debug_rads.shape[1] // _SMOOTHED_FRAMES
    if count < 2:
        return False
    both = np.array((debug_rads, filtered_rads))[..., : count * _SMOOTHED_FRAMES]
    slow_debug, slow_gyro = both.reshape(2, 3, count, -1).mean(axis=3)
    follows = (slow_debug - slow_gyro).std(axis=1) < slow_gyro.std(axis=1) / 2
    debug_steps, gyro_steps = np.abs(np.diff(both)).mean(axis=(1, 2))
    return bool(follows.all() and debug_steps > 1.1 * gyro_steps)


def _motors(frames: Frames) -> list[Floats]:
    idle = frames.header.setting("motorOutput", frames.header.setting("minthrottle"))
    full = frames.header.setting("motorOutput", frames.header.setting("maxthrottle"), index=1)
    zero = min(idle, _DSHOT_ZERO if idle < 900 else _PULSE_ZERO_US)
    if not zero < full:
        return []
    names = [name for name in frames.columns if name.startswith("motor[")]
    return [np.clip((frames[name] - zero) / (full - zero), 0, 1) for name in names]


def _add_position(recording: Recording, frames: Frames, time_s: Floats) -> Origin | None:
    for field in ("BaroAlt", "baroAlt"):
        recording.add_measured(("down_m",), time_s, (frames[field] * -0.01,))
    latitude, longitude = (frames[f"GPS_coord[{n}]"] * 1e-7 for n in range(2))
    altitude = frames["GPS_altitude"] * 0.1
    # Every frame repeats the last fix.
    fresh = (np.diff([latitude, longitude], prepend=0) != 0).any(axis=0)
    rows = np.flatnonzero(fresh & (frames["GPS_numSat"] >= _MIN_SATELLITES))
    fixes = latitude[rows], longitude[rows], altitude[rows]
    origin = origin_at(*(part[0] for part in fixes)) if len(rows) else None
    if origin:
        recording.add(POSITION, time_s[rows], local_m(origin, *fixes))
    return origin


def _add_state(recording: Recording, frames: Frames, time_s: Floats) -> None:
    boxes = frames["flightModeFlags"]
    rows = np.flatnonzero(np.isfinite(boxes) & (np.diff(boxes, prepend=-1) != 0))
    flags = boxes[rows].astype(np.int64)
    # An aircraft that is armed by its sticks never sets the arming switch's bit.
    if (flags & _ARM_BOX).any():
        recording.add(("armed",), time_s[rows], (flags & _ARM_BOX,))
    modes = flags >> 1 & 3
    for index in np.flatnonzero(np.diff(modes, prepend=-1)):
        recording.events.append(mode_change(time_s[rows[index]], _MODE_BOXES[modes[index]]))
    for began_s in time_s[np.diff(frames["failsafePhase"] > 0, prepend=0) > 0]:
        recording.events.append(Event(float(began_s), "error", "Radio failsafe"))
