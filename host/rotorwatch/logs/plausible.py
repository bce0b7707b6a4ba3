"""The largest magnitude that each signal can have. Beyond it, a value is damage to the file."""

import math

from rotorwatch import flight

_LIMITS = (
    (flight.ACCEL, 250 * flight.GRAVITY_MS2),
    ((*flight.GYRO, *flight.RAW_GYRO, *flight.RATE_CMD), 100.0),
    ((*flight.ATTITUDE, *flight.ATTITUDE_CMD), 2 * math.pi),
    (flight.POSITION, 1e7),
    ((*flight.VELOCITY, "airspeed_ms"), 1000.0),
    ((*flight.MOTORS, *flight.PLANE_OUTPUTS, *flight.SWITCHES), 1.0),
    (flight.RPM, 1e6),
    ((*flight.CURRENT, *flight.ESC_TEMPERATURE, "battery_v"), 1000.0),
    ((*flight.OWN_VIBRATION, flight.WORST_VIBRATION), 5000.0),
    (("clip_count",), 2.0**34),
)
_LARGEST = {name: limit for names, limit in _LIMITS for name in names}


def largest_value(name: str) -> float:
    return _LARGEST[name]
