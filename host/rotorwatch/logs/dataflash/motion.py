"""Attitude, position and their like from a DataFlash log."""

import numpy as np

from rotorwatch.flight import ATTITUDE, ATTITUDE_CMD, POSITION, RATE_CMD, VELOCITY, Origin
from rotorwatch.logs.dataflash.clock import Clock
from rotorwatch.logs.dataflash.imu import first_instance
from rotorwatch.logs.dataflash.messages import GPS_FIX, Messages, MessageTable
from rotorwatch.logs.geography import local_m, origin_at
from rotorwatch.logs.recording import Recording
from rotorwatch.logs.rotations import wrapped_rad
from rotorwatch.logs.vehicle.outputs import Parameters

_AXES = ("Roll", "Pitch", "Yaw")
_GPS_EPOCH_S = 315_964_800
_WEEK_S = 7 * 86_400
_LEAP_SECONDS = ((1_483_228_800, 18), (1_435_708_800, 17), (0, 16))  # each from this Unix time


def add_attitude(
    recording: Recording, messages: Messages, clock: Clock, parameters: Parameters, plane: bool
) -> None:
    table = messages["ATT"]
    # Recent Copter keeps ATT at 10 Hz. A QuadPlane writes ANG only while it hovers.
    if not table or (len(messages["ANG"]) > len(table) and "Q_ENABLE" not in parameters):
        table = messages["ANG"]
    time_s = clock.of(table)
    recording.add(ATTITUDE, time_s, (wrapped_rad(table[axis]) for axis in _AXES))
    targets = [table.either("DesRoll", "RollIn"), table.either("DesPitch", "PitchIn")]
    if not plane:  # a plane has no heading setpoint, and logs 0
        targets.append(table.either("DesYaw", "NavYaw"))
    recording.add(ATTITUDE_CMD, time_s, map(wrapped_rad, targets))
    for name in ("XKF1", "NKF1", "EKF1"):
        estimate = messages[name]
        rows = first_instance(estimate)
        angles = (wrapped_rad(estimate[axis][rows]) for axis in _AXES)
        recording.add(ATTITUDE, clock.of(estimate)[rows], angles)
    rates = messages["RATE"]
    # Copter 3.4 went from centidegrees to degrees, and renamed this gain as it did.
    degrees = 0.01 if "RATE_RLL_P" in parameters else 1.0
    recording.add(
        RATE_CMD, clock.of(rates), (np.radians(rates[a + "Des"] * degrees) for a in "RPY")
    )


def add_position(recording: Recording, messages: Messages, clock: Clock) -> Origin | None:
    """From the estimator, or else from the GPS and the barometer. Returns the origin."""
    for name in ("XKF1", "NKF1", "EKF1"):
        estimate = messages[name]
        rows = first_instance(estimate)
        columns = (estimate[quantity + axis][rows] for quantity in "PV" for axis in "NED")
        recording.add((*POSITION, *VELOCITY), clock.of(estimate)[rows], columns)
    origin = _stated_origin(messages["ORGN"])
    control = messages["CTUN"]
    height, climb = control.either("Alt", "BarAlt", "BAlt"), control.either("CRt", "CRate")
    climb_scale = 1.0 if control.codes.get("CRt") == "f" else 0.01
    recording.add(("down_m", "vd_ms"), clock.of(control), (-height, -climb * climb_scale))
    for name, field, signal, sign in (
        ("BARO", "Alt", "down_m", -1),
        ("ARSP", "Airspeed", "airspeed_ms", 1),
    ):
        table = messages[name]
        rows = first_instance(table)
        recording.add_measured((signal,), clock.of(table)[rows], (sign * table[field][rows],))
    gps = messages["GPS"]
    rows = first_instance(gps) & (gps["Status"] >= GPS_FIX)
    if not rows.any():
        return origin
    time_s = clock.of(gps)[rows]
    latitude, longitude, altitude = (gps[field][rows] for field in ("Lat", "Lng", "Alt"))
    origin = origin or origin_at(*(np.median(x[:5]) for x in (latitude, longitude, altitude)))
    if origin:
        recording.add(POSITION, time_s, local_m(origin, latitude, longitude, altitude))
    speed, course = gps["Spd"][rows], np.radians(gps["GCrs"][rows])
    recording.add(
        VELOCITY, time_s, (speed * np.cos(course), speed * np.sin(course), gps["VZ"][rows])
    )
    gps_s = gps.either("GWk", "Week") * _WEEK_S + gps.either("GMS", "TimeMS") * 1e-3
    zero_s = float(np.median(gps_s[rows] - time_s)) + _GPS_EPOCH_S
    recording.utc_at_zero_s = next(
        (zero_s - n for since, n in _LEAP_SECONDS if zero_s > since), None
    )
    return origin


def _stated_origin(table: MessageTable) -> Origin | None:
    rows = np.flatnonzero(table["Type"] == 0)  # 1 is home
    return origin_at(*(table[f][rows[0]] for f in ("Lat", "Lng", "Alt"))) if len(rows) else None
