"""ArduPilot's frame and output parameters, and its flight modes, from version 3.0 on."""

import re
from dataclasses import replace

from rotorwatch.airframe import MAX_MOTORS, Airframe
from rotorwatch.logs.vehicle.layouts import layout, unsupported
from rotorwatch.logs.vehicle.outputs import (
    DEFAULT_PULSE_US,
    NO_LAYOUT,
    Channel,
    Parameters,
    VehicleConfig,
    motor_channels,
)

_OUTPUTS = range(1, 33)
_FIRST_MOTOR_FUNCTION = 33
_THROTTLE_FUNCTIONS = (70, 73, 74)
_SURFACE_FUNCTIONS = {
    4: {"aileron": 1},
    19: {"elevator": 1},
    21: {"rudder": 1},
    24: {"aileron": 1},  # flaperons: the mixer gives the flap's part opposite signs
    25: {"aileron": 1},
    77: {"aileron": -1, "elevator": 1},  # elevons, left and right
    78: {"aileron": 1, "elevator": 1},
    79: {"rudder": 1, "elevator": 1},  # a V-tail, left and right
    80: {"rudder": -1, "elevator": 1},
}
_FIXED_PLANE_FUNCTIONS = {1: 4, 2: 19, 3: 70, 4: 21}  # before Plane 3.8
# By MOT_PWM_TYPE. The last two are scaled to each output's own range, one of them about its trim.
_DSHOT_TYPES, _PWM_RANGE, _PWM_ANGLE = (4, 5, 6, 7), 8, 9

# By FRAME_CLASS, then FRAME_TYPE.
_FRAMES = {
    1: {
        0: "quad-plus",
        1: "quad-x",
        2: "quad-x",
        3: "quad-x-reversed",
        6: "quad-plus-reversed",
        12: "quad-x-betaflight",
        13: "quad-x-dji",
        14: "quad-x-clockwise",
        18: "quad-x-betaflight-reversed",
        19: "y4",
    },
    2: {0: "hexa-plus", 1: "hexa-x", 3: "hexa-h", 13: "hexa-x-dji", 14: "hexa-x-clockwise"},
    3: {
        0: "octo-plus",
        1: "octo-x",
        2: "octo-v",
        3: "octo-h",
        13: "octo-x-dji",
        14: "octo-x-clockwise",
        15: "octo-i",
    },
    4: {
        0: "octo-quad-plus",
        1: "octo-quad-x",
        2: "octo-quad-x",
        3: "octo-quad-x-reversed",
        12: "octo-quad-x-betaflight",
        14: "octo-quad-x-clockwise",
        18: "octo-quad-x-betaflight-reversed",
    },
    5: {**dict.fromkeys(range(10), "y6a"), 10: "y6b", 11: "y6f"},
}
_MOTOR_COUNTS = {1: 4, 2: 6, 3: 8, 4: 8, 5: 6}
FLAT_CLASSES = {4: 1, 6: 2, 8: 3}  # by the number of motors
_OTHER_CLASSES = {
    **dict.fromkeys((6, 11, 13), "helicopter"),
    7: "tricopter",
    8: "single copter",
    9: "coaxial copter",
    10: "tailsitter",
    12: "multirotor with 12 motors",
    14: "multirotor with 10 motors",
}
# Before Copter 3.5 the class was compiled in, and only the start-up message names it.
FRAME_CLASSES = {
    "QUAD": 1,
    "HEXA": 2,
    "OCTA": 3,
    "OCTA_QUAD": 4,
    "OCTAQUAD": 4,
    "Y6": 5,
    "HELI": 6,
    "TRI": 7,
    "SINGLE": 8,
    "COAX": 9,
}
_MODES = {
    "copter": "STABILIZE ACRO ALT_HOLD AUTO GUIDED LOITER RTL CIRCLE POSITION LAND OF_LOITER "
    "DRIFT - SPORT FLIP AUTOTUNE POSHOLD BRAKE THROW AVOID_ADSB GUIDED_NOGPS SMART_RTL FLOWHOLD "
    "FOLLOW ZIGZAG SYSTEMID AUTOROTATE AUTO_RTL TURTLE",
    "plane": "MANUAL CIRCLE STABILIZE TRAINING ACRO FBWA FBWB CRUISE AUTOTUNE - AUTO RTL LOITER "
    "TAKEOFF AVOID_ADSB GUIDED INITIALISING QSTABILIZE QHOVER QLOITER QLAND QRTL QAUTOTUNE QACRO "
    "THERMAL LOITER_ALT_QLAND AUTOLAND",
}
_SERIAL = re.compile(r"\S+ +([0-9A-F]{8}) ([0-9A-F]{8}) ([0-9A-F]{8})")


def describe(parameters: Parameters, kind: str, frame_class: int | None = None) -> VehicleConfig:
    """`kind` is "copter", "plane", or the name of something else. Parameters win over hints."""
    if kind == "plane" and parameters.get("Q_ENABLE", 0) > 0:
        if parameters.get("Q_TAILSIT_ENABLE", 0) > 0:
            return VehicleConfig(unsupported("tailsitter"), vtol=True)
        return _multirotor(parameters, "Q_", "Q_M_", None)
    if kind == "plane":
        return VehicleConfig(layout("plane"), _plane_channels(parameters))
    if kind != "copter":
        return VehicleConfig(unsupported(kind))
    if "H_COL_MAX" in parameters:
        return VehicleConfig(unsupported("helicopter"))
    return _multirotor(parameters, "", "MOT_", frame_class)


def mode_name(kind: str, number: int) -> str:
    names = dict(enumerate(_MODES.get(kind, "").split()))
    return names[number] if names.get(number, "-") != "-" else f"mode {number}"


def serial_in(text: str) -> str | None:
    """The processor's serial number, from the start-up message that names the board."""
    match = _SERIAL.fullmatch(text.strip())
    return "".join(match.groups()).lower() if match else None


def names_outputs(parameters: Parameters) -> bool:
    return bool(_functions(parameters))


def denies_motors(parameters: Parameters) -> bool:
    """Whether outputs have functions but none is a motor. Motors are then taken in order."""
    motors = {*range(_FIRST_MOTOR_FUNCTION, _FIRST_MOTOR_FUNCTION + MAX_MOTORS)}
    functions = _functions(parameters).values()
    return bool(functions) and motors.union(_THROTTLE_FUNCTIONS).isdisjoint(functions)


def _multirotor(parameters: Parameters, frame: str, motors: str, hint: int | None) -> VehicleConfig:
    vtol = bool(frame)
    frame_class = int(parameters.get(f"{frame}FRAME_CLASS", hint or 0))
    if frame_class in _OTHER_CLASSES:
        return VehicleConfig(unsupported(_OTHER_CLASSES[frame_class]), vtol=vtol)
    frame_type = parameters.get(f"{frame}FRAME_TYPE", parameters.get("FRAME"))
    airframe = _airframe(frame_class, frame_type)
    low, high, notes = _motor_range(parameters, motors)
    channels = tuple(
        Channel(number, f"motor{motor}", low, high)
        for number, function in _functions(parameters).items()
        if 1 <= (motor := function - _FIRST_MOTOR_FUNCTION + 1) <= MAX_MOTORS
    )
    if not channels and not vtol:
        channels = motor_channels(range(1, _MOTOR_COUNTS.get(frame_class, 0) + 1), low, high)
    if parameters.get(f"{motors}PWM_TYPE") in (_PWM_RANGE, _PWM_ANGLE):
        about_trim = parameters[f"{motors}PWM_TYPE"] == _PWM_ANGLE
        channels = tuple(_in_own_range(c, parameters, about_trim=about_trim) for c in channels)
    if airframe and len(airframe.motors) > 4 and f"{frame}FRAME_CLASS" not in parameters:
        notes += (f"The log has no FRAME_CLASS; took the frame as {airframe.name}.",)
    if channels and airframe is None:
        notes += (NO_LAYOUT,)
    return VehicleConfig(airframe, channels, notes if channels else (), vtol)


def _airframe(frame_class: int, frame_type: float | None) -> Airframe | None:
    if frame_class == 1 and frame_type in (4, 5):
        return unsupported("quadcopter with a V-tail")
    name = None if frame_type is None else _FRAMES.get(frame_class, {}).get(int(frame_type))
    return layout(name) if name else None


def _motor_range(parameters: Parameters, prefix: str) -> tuple[float, float, tuple[str, ...]]:
    """From the pulse that stops a motor to the longest that the autopilot will ever send it."""
    ranges = [
        (parameters.get(f"{stem}MIN", 0), parameters.get(f"{stem}MAX", 0))
        for stem in (f"{prefix}PWM_", "RC3_" if prefix == "MOT_" else "Q_THR_")
    ]
    if parameters.get(f"{prefix}PWM_TYPE") in (*_DSHOT_TYPES, _PWM_RANGE, _PWM_ANGLE):
        ranges = [DEFAULT_PULSE_US]
    stated = [(low, high) for low, high in ranges if 0 < low < high]
    low, high = stated[0] if stated else DEFAULT_PULSE_US
    curve_top = parameters.get("MOT_TCRV_MAXPCT", 100) / 100
    top = parameters.get(
        f"{prefix}SPIN_MAX",
        parameters.get("MOT_THST_MAX", curve_top if parameters.get("MOT_TCRV_ENABLE") else 1.0),
    )
    notes = () if stated else ("The motors' range is not in the log; took 1000 to 2000 µs.",)
    return low, low + (high - low) * (top if 0.5 <= top <= 1 else 1.0), notes


def _in_own_range(motor: Channel, parameters: Parameters, *, about_trim: bool) -> Channel:
    """The mixer's 1000 to 2000 µs, which `motor` is given in, go out as SERVOn_MIN to _MAX."""
    low, trim, high, flipped = _servo(parameters, f"SERVO{motor.number}_")
    pulses = (low, trim if about_trim else (low + high) / 2, high)
    shares = [(us - motor.low) / (motor.high - motor.low) for us in (1000, 1500, 2000)]
    curve = tuple(zip(pulses, reversed(shares) if flipped else shares, strict=True))
    return replace(motor, low=low, high=high, curve=curve)


def _servo(parameters: Parameters, stem: str) -> tuple[float, float, float, bool]:
    """An output's shortest, middle and longest pulse, and whether it is reversed."""
    low = parameters.get(stem + "MIN", DEFAULT_PULSE_US[0])
    high = parameters.get(stem + "MAX", DEFAULT_PULSE_US[1])
    flipped = parameters.get(stem + "REVERSED", 0) > 0 or parameters.get(stem + "REV", 1) < 0
    return low, parameters.get(stem + "TRIM", (low + high) / 2), high, flipped


def _functions(parameters: Parameters) -> dict[int, int]:
    names = {number: f"SERVO{number}_FUNCTION" for number in _OUTPUTS}
    return {number: int(parameters[name]) for number, name in names.items() if name in parameters}


def _plane_channels(parameters: Parameters) -> tuple[Channel, ...]:
    functions = _functions(parameters)
    prefix = "SERVO" if functions else "RC"
    channels = []
    for number, function in (functions or _FIXED_PLANE_FUNCTIONS).items():
        low, centre, high, flipped = _servo(parameters, f"{prefix}{number}_")
        if function in _THROTTLE_FUNCTIONS:
            channels.append(Channel(number, "throttle", low, high))
        for signal, weight in _SURFACE_FUNCTIONS.get(function, {}).items():
            channels.append(
                Channel(number, signal, low, high, centre, -weight if flipped else weight)
            )
    return tuple(channels)
