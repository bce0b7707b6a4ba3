"""Why a subject could not be checked, and the logging setting that would allow it."""

from dataclasses import dataclass, field

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.vibration.sources import how_to_log_faster
from rotorwatch.inspection.checked_flight import CheckedFlight

_LONG_ENOUGH_S = 10
_ON_THE_AIRCRAFT = "check the log on the aircraft, which holds more"


@dataclass(frozen=True)
class MissingData:
    why: str
    remedy: str | None = None


@dataclass(frozen=True)
class _NotLogged:
    why: str
    settings: dict[str, str] = field(default_factory=dict)  # by autopilot

    def __call__(self, setup: Setup) -> MissingData:
        info = setup.info
        if info.source == "board":
            return MissingData("the board has only an IMU", "check the autopilot's log too")
        is_telemetry = info.system_id is not None
        remedy = _ON_THE_AIRCRAFT if is_telemetry else self.settings.get(info.autopilot or "")
        return MissingData(self.why, remedy)


# The flight may come from a table that holds only one of a log's topics.
_PX4_DEFAULT = "check a whole .ulg, logged with bit 0 of SDLOG_PROFILE set"
_ARDUPILOT_IMU = "set bit 7 (IMU) of LOG_BITMASK, in a release that logs VIBE"

no_commands = _NotLogged(
    "the log has no motor commands",
    {
        "ardupilot": "set bit 10 (RC output) of LOG_BITMASK",
        "px4": _PX4_DEFAULT,
        "betaflight": "set blackbox_disable_motors = OFF",
        "crazyflie": "list motor.m1 to motor.m4 in config.txt",
    },
)
no_throttle = _NotLogged(
    "the log has no throttle",
    {"ardupilot": "set bit 13 (RC input-output) of LOG_BITMASK", "px4": _PX4_DEFAULT},
)
no_vibration = _NotLogged(
    "the log has no vibration figure, and no IMU fast enough for one",
    {
        "ardupilot": _ARDUPILOT_IMU,
        "px4": _PX4_DEFAULT,
        "betaflight": "set blackbox_disable_gyro = OFF",
        "crazyflie": "list acc.x, acc.y and acc.z in config.txt",
    },
)
no_clip_count = _NotLogged(
    "the log does not count clipped samples",
    {"ardupilot": _ARDUPILOT_IMU, "px4": _PX4_DEFAULT},
)
no_voltage = _NotLogged(
    "the log has no battery voltage",
    {
        "ardupilot": "set BATT_MONITOR",
        "px4": "set BAT1_SOURCE",
        "betaflight": "set blackbox_disable_bat = OFF",
        "crazyflie": "list pm.vbat in config.txt",
    },
)
no_esc_speeds = _NotLogged(
    "the log has no speeds from the ESCs",
    {
        "ardupilot": "set SERVO_BLH_BDMASK, with ESCs that have bidirectional DShot",
        "px4": "set DSHOT_BIDIR_EN, with ESCs that have bidirectional DShot",
        "betaflight": "set dshot_bidir = ON, in Betaflight 4.5 or later",
    },
)
no_messages = _NotLogged("the log has no messages from the autopilot")

NO_AIRFRAME = MissingData(
    "the log does not tell where the motors sit", "name the frame with --airframe"
)
STOPPED = MissingData("its signal stopped or froze in the air")
TOO_SHORT = MissingData("it flew too briefly", "fly for half a minute or more")


def no_figure(checked: CheckedFlight) -> MissingData:
    """The reason when the log has the signal, but it gave no figure."""
    is_long = len(checked.trace("rules.steady")) >= _LONG_ENOUGH_S
    return STOPPED if is_long else TOO_SHORT


def slow_imu(setup: Setup) -> MissingData:
    return MissingData(
        "the IMU is not logged fast enough to show each rotor", how_to_log_faster(setup)
    )
