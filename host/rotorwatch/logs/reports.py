"""What an autopilot's own reports mean. Every reader makes its events here.

A numeric code decides where there is one. A text decides otherwise.
"""

import re
from typing import Literal

from rotorwatch.flight import MOTORS, Event, Topic

_LONGEST_TEXT = 256  # no autopilot says more, and a pattern's cost grows with the text

_MODE_TOPICS = {
    Topic.RATE_MODE: re.compile(r"acro|flip|rattitude", re.I),
    Topic.STICK_MODE: re.compile(r"manual|training|stabilize$", re.I),
    Topic.KILL: re.compile(r"termination", re.I),
}

# ArduPilot's ERR message, by subsystem.
_SUBSYSTEMS: dict[float, tuple[str, Topic | None]] = {
    1: ("Main", None),
    2: ("Radio", None),
    3: ("Compass", Topic.ESTIMATOR),
    4: ("Optical flow", None),
    5: ("Radio failsafe", None),
    6: ("Battery failsafe", Topic.POWER),
    7: ("GPS failsafe", Topic.ESTIMATOR),
    8: ("Ground station failsafe", None),
    9: ("Fence failsafe", None),
    10: ("Flight mode change", None),
    11: ("GPS", Topic.ESTIMATOR),
    12: ("Crash check", None),
    13: ("Flip", None),
    14: ("Autotune", None),
    15: ("Parachute", None),
    16: ("EKF check", Topic.ESTIMATOR),
    17: ("EKF failsafe", Topic.ESTIMATOR),
    18: ("Barometer", Topic.ESTIMATOR),
    19: ("CPU", None),
    20: ("ADS-B failsafe", None),
    21: ("Terrain", None),
    22: ("Navigation", None),
    23: ("Terrain failsafe", None),
    24: ("EKF primary changed", Topic.ESTIMATOR),
    25: ("Thrust loss check", Topic.PROPULSION),
    26: ("Sensor failsafe", None),
    27: ("Leak failsafe", None),
    28: ("Pilot input", None),
    29: ("Vibration failsafe", Topic.ESTIMATOR),
    30: ("Internal error", None),
    31: ("Dead-reckoning failsafe", Topic.ESTIMATOR),
}
_CODELESS = (10, 24)  # for these, code 0 is a mode or a core, not "resolved"

# PX4's failure detector, in the order of its bits in `vehicle_status`.
PX4_FAILURES: dict[str, tuple[str, Topic | None]] = {
    "fd_roll": ("attitude failure (roll)", None),
    "fd_pitch": ("attitude failure (pitch)", None),
    "fd_alt": ("altitude failure", None),
    "fd_ext": ("external trigger", None),
    "fd_arm_escs": ("ESC failure", Topic.PROPULSION),
    "fd_battery": ("battery failure", Topic.POWER),
    "fd_imbalanced_prop": ("imbalanced propeller", Topic.PROPULSION),
    "fd_motor": ("motor failure", Topic.PROPULSION),
}

# By their bits in the `failures` of one of PX4's ESCs.
PX4_ESC_FAULTS = (
    "over current",
    "over voltage",
    "motor critical temperature",
    "over RPM",
    "control failure",
    "motor stall",
    "hardware failure",
    "motor over temperature",
    "over temperature",
    "critical temperature",
)

# Both autopilots also log what others on the link say, our own companion among them.
_RELAYED = re.compile(r"SRC=\d+/\d+:|\[mavlink: component \d+\]")
_ALL_CLEAR = re.compile(
    r"(?<!not )\b(cleared|resolved|recovered|regained|restored|deactivated|disengaged)\b"
    r"|\b(failsafe|event|compensation) (off|clear|ended)\b",
    re.I,
)
_ROUTINE = re.compile(r"^(pre-?arm|arm):|calibrat|initiali[sz]|motor test", re.I)
_PREFLIGHT = re.compile(r"preflight fail", re.I)
_KILL = re.compile(r"kill.?(switch )?engaged|emergency.stop|motorestop high|terminat", re.I)
_PROPULSION = re.compile(
    r"thrust.loss|yaw imbalance|imbalanced? prop|prop\w* imbalance|uncommanded engine stop"
    r"|\b(motor|esc|engine)s? ?#?\d*\b.{0,24}\b(fail(ed|ure)|fault|lost|loss|stall(ed)?|stuck"
    r"|offline|desync|not spinning|over.?(current|voltage|temp|heat|rpm)|critical temp"
    r"|rpm (too low|out of range))"
    r"|\blost motor",
    re.I,
)
# ArduPilot numbers an ESC by its output, so only PX4's way of naming one tells the motor.
_MOTOR = re.compile(r"(?i:thrust loss \(|\bmotor ?#?)(\d+)|\bESC(\d+)(?=:| offline| ESC)")
_TROUBLE = re.compile(
    r"crash|failsafe|error|variance|glitch|is (low|critical)|(low|critical) batt|vibration comp",
    re.I,
)
_TROUBLE_TOPICS = {
    Topic.ESTIMATOR: re.compile(
        r"ekf|estimat|glitch|variance|innovation|compass|vibration|inertial", re.I
    ),
    Topic.POWER: re.compile(r"batt|brown|voltage|power", re.I),
}


def mode_change(time_s: float, name: str) -> Event:
    return Event(float(time_s), "mode", name, _topic_of(name, _MODE_TOPICS))


def propulsion_warning(time_s: float, text: str, motor: int | None = None) -> Event:
    """`motor` counts from 1."""
    actuator = MOTORS[motor - 1] if motor and 1 <= motor <= len(MOTORS) else None
    return Event(float(time_s), "error", text, Topic.PROPULSION, actuator)


def ardupilot_error(time_s: float, subsystem: float, code: float) -> Event:
    name, topic = _SUBSYSTEMS.get(subsystem, (f"Subsystem {subsystem:.0f}", None))
    if code == 0 and subsystem not in _CODELESS:
        return Event(float(time_s), "message", f"{name}: resolved")
    return Event(float(time_s), "error", f"{name} (ERR {subsystem:.0f}-{code:.0f})", topic)


def px4_failure(time_s: float, flag: str, motor: int | None = None) -> Event:
    words, topic = PX4_FAILURES[flag]
    if motor:
        return propulsion_warning(time_s, f"Failure detector: {words} (motor {motor})", motor)
    return Event(float(time_s), "error", f"Failure detector: {words}", topic)


def px4_esc_fault(time_s: float, bit: int, motor: int) -> Event:
    return propulsion_warning(time_s, f"ESC{motor}: {PX4_ESC_FAULTS[bit]}", motor)


def relayed_text(time_s: float, text: str) -> Event:
    """Another component's text, which says nothing of what the autopilot detected."""
    return Event(float(time_s), "message", text)


def status_text(time_s: float, text: str, *, severe: bool | None = None) -> Event:
    """`severe` says whether it was sent as a warning or worse; None if the log does not tell."""
    time_s, words = float(time_s), text[:_LONGEST_TEXT]
    if _RELAYED.match(words):
        return relayed_text(time_s, text)
    if _ALL_CLEAR.search(words):
        return Event(time_s, "message", text)
    if _ROUTINE.search(words):
        return Event(time_s, _kind(severe), text)
    if _PROPULSION.search(words):
        motors = {int(motor or esc) for motor, esc in _MOTOR.findall(words)}
        return propulsion_warning(time_s, text, motors.pop() if len(motors) == 1 else None)
    if severe is None:
        severe = bool(_TROUBLE.search(words))
    if _KILL.search(words):
        return Event(time_s, _kind(severe), text, Topic.KILL)
    # A reason not to arm is no trouble in flight.
    troubled = severe and not _PREFLIGHT.search(words)
    return Event(
        time_s, _kind(severe), text, _topic_of(words, _TROUBLE_TOPICS) if troubled else None
    )


def _kind(severe: bool | None) -> Literal["error", "message"]:
    return "error" if severe else "message"


def _topic_of(text: str, patterns: dict[Topic, re.Pattern[str]]) -> Topic | None:
    return next((topic for topic, pattern in patterns.items() if pattern.search(text)), None)
