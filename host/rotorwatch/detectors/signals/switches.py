"""The switches that the signals layer adds to a stream. Each is 0 or 1, and holds until changed."""

from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, MOTORS, PLANE_OUTPUTS, POSITION, VELOCITY

AIRBORNE = "airborne"
CRUISING = "cruising"  # carried by its own power, upright, and clear of take-off
STEADY = "steady"  # cruising at about 1 g, with no quick turn, climb or descent

# Validity flags, each for a group of signals. While it is 0 they must not be used.
COMMANDS_ALIVE, GYRO_ALIVE, ACCEL_ALIVE = "commands_alive", "gyro_alive", "accel_alive"
PATH_VALID, ATTITUDE_VALID = "path_valid", "attitude_valid"
SENSORS = {COMMANDS_ALIVE: (*MOTORS, *PLANE_OUTPUTS), GYRO_ALIVE: GYRO, ACCEL_ALIVE: ACCEL}
ESTIMATES = {PATH_VALID: (*POSITION, *VELOCITY), ATTITUDE_VALID: ATTITUDE}
VALIDITY_FLAGS = SENSORS | ESTIMATES

DERIVED = (AIRBORNE, CRUISING, STEADY, *VALIDITY_FLAGS)
