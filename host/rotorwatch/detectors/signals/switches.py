"""The switches that the signals layer adds to a stream. Each is 0 or 1, and holds until changed."""

from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, MOTORS, PLANE_OUTPUTS, POSITION, VELOCITY

AIRBORNE = "airborne"
CRUISING = "cruising"  # carried by its own power, upright, and clear of take-off
STEADY = "steady"  # cruising at about 1 g, with no quick turn, climb or descent

# Each of these vouches for a group of signals. While it is 0 they are not to be used.
COMMANDS_ALIVE, GYRO_ALIVE, ACCEL_ALIVE = "commands_alive", "gyro_alive", "accel_alive"
PATH_BELIEVED, ATTITUDE_BELIEVED = "path_believed", "attitude_believed"
SENSORS = {COMMANDS_ALIVE: (*MOTORS, *PLANE_OUTPUTS), GYRO_ALIVE: GYRO, ACCEL_ALIVE: ACCEL}
ESTIMATES = {PATH_BELIEVED: (*POSITION, *VELOCITY), ATTITUDE_BELIEVED: ATTITUDE}
VOUCHERS = SENSORS | ESTIMATES

DERIVED = (AIRBORNE, CRUISING, STEADY, *VOUCHERS)
