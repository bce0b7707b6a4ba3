"""PX4's frame and output parameters: control allocation from 1.13 on, and mixers before it."""

from dataclasses import replace

import numpy as np

from rotorwatch.airframe import MAX_MOTORS
from rotorwatch.flight import Floats
from rotorwatch.logs.vehicle import mav_types
from rotorwatch.logs.vehicle.layouts import RotorPlacement, from_rotors, layout, unsupported
from rotorwatch.logs.vehicle.outputs import (
    DEFAULT_PULSE_US,
    NO_LAYOUT,
    Channel,
    Parameters,
    VehicleConfig,
    motor_channels,
)

# With control allocation a channel's number is that of its output function.
MOTOR_FUNCTION = 100
SERVO_FUNCTION = 200
DSHOT_RANGE = (0.0, 1999.0)
CAN_RANGE = (0.0, 8191.0)
_MAX_ROTORS = 12
_MAX_OUTPUTS = 16
_MAX_TIMERS = 8
_DSHOT_TIMERS = (-8, -7, -6, -5, -4, -3, -2)

# By CA_AIRFRAME.
_PLANE = 1
_VTOLS = (2, 3)
_MULTIROTORS = (0, 8, 9, *_VTOLS)
_OTHERS = {4: "tailsitter", 5: "rover", 6: "rover", **dict.fromkeys((10, 11, 12), "helicopter")}
# By SYS_AUTOSTART: single airframes, then each family's thousand.
_AUTOSTARTS = {
    **dict.fromkeys((1001, 1100, 10015, 10016, 10017, 10018), "quad-x"),
    **dict.fromkeys((4040, 4041), "quad-x-reversed"),
    **dict.fromkeys((4900, 4901), "quad-x-clockwise"),
}
_FAMILIES = {
    2: "plane",
    3: "plane",
    4: "quad-x",
    5: "quad-plus",
    6: "hexa-x",
    7: "hexa-plus",
    8: "octo-x",
    9: "octo-plus",
    11: "y6b",
    12: "octo-quad-x",
}
_STANDARD_VTOL = 2
_STANDARD_PLANE = 2100


def has_allocation(parameters: Parameters) -> bool:
    return "CA_ROTOR_COUNT" in parameters and parameters.get("SYS_CTRL_ALLOC", 1) != 0


def describe(parameters: Parameters, mav_type: int | None = None) -> VehicleConfig:
    """With control allocation the channels are functions, from 0 or -1 to 1; see `on_pins`."""
    mav_type = int(parameters.get("MAV_TYPE", mav_type or 0))
    if has_allocation(parameters):
        return _allocated(parameters)
    if mav_type in mav_types.OTHERS:
        return VehicleConfig(unsupported(mav_types.OTHERS[mav_type]))
    return _mixed(parameters, mav_type)


def has_dshot(parameters: Parameters, bank: str) -> bool:
    return any(parameters.get(f"{bank}_TIM{n}") in _DSHOT_TIMERS for n in range(_MAX_TIMERS))


def on_pins(vehicle: VehicleConfig, parameters: Parameters, bank: str) -> tuple[Channel, ...]:
    """An allocated vehicle's channels as the pins of one bank, such as "PWM_MAIN", carry them."""
    dshot = has_dshot(parameters, bank)
    channels = []
    for pin in range(1, _MAX_OUTPUTS + 1):
        for channel in vehicle.channels:
            if channel.number != parameters.get(f"{bank}_FUNC{pin}"):
                continue
            low = parameters.get(f"{bank}_MIN{pin}", DEFAULT_PULSE_US[0])
            high = parameters.get(f"{bank}_MAX{pin}", DEFAULT_PULSE_US[1])
            sign = -1 if int(parameters.get(f"{bank}_REV", 0)) >> (pin - 1) & 1 else 1
            if channel.centre is not None:
                centre, weight = (low + high) / 2, channel.weight * sign
                channels.append(Channel(pin, channel.signal, low, high, centre, weight))
            elif dshot:
                idle = parameters.get("DSHOT_MIN", 0.055) * DSHOT_RANGE[1]
                channels.append(Channel(pin, channel.signal, idle, DSHOT_RANGE[1]))
            else:
                channels.append(Channel(pin, channel.signal, low, high))
    return tuple(channels)


def with_range(channels: tuple[Channel, ...], limits: tuple[float, float]) -> tuple[Channel, ...]:
    return tuple(replace(channel, low=limits[0], high=limits[1]) for channel in channels)


def output_signal(thrust: Floats, parameters: Parameters) -> Floats:
    """What PX4 sends a motor for a thrust from 0 to 1, by its own quadratic model."""
    factor = parameters.get("THR_MDL_FAC", 0.0)
    if not 1e-3 < factor <= 1:
        return thrust
    linear = (1 - factor) / (2 * factor)
    return np.sqrt(linear**2 + np.maximum(thrust, 0) / factor) - linear


def _allocated(parameters: Parameters) -> VehicleConfig:
    kind = int(parameters.get("CA_AIRFRAME", 0))
    if kind == _PLANE:
        throttle = Channel(MOTOR_FUNCTION + 1, "throttle", 0.0, 1.0)
        return VehicleConfig(layout("plane"), (throttle, *_surfaces(parameters)))
    if kind not in _MULTIROTORS:
        return VehicleConfig(unsupported(_OTHERS.get(kind, f"PX4 airframe of kind {kind}")))
    stems = [f"CA_ROTOR{n}_" for n in range(min(int(parameters["CA_ROTOR_COUNT"]), _MAX_ROTORS))]
    lifting = [stem for stem in stems if parameters.get(stem + "AZ", -1) < -0.5]
    if lifting != stems[: len(lifting)]:
        return VehicleConfig(unsupported("aircraft whose lift motors are not its first"))
    functions = range(MOTOR_FUNCTION + 1, MOTOR_FUNCTION + 1 + len(lifting))
    channels = motor_channels(functions, 0.0, 1.0)
    if not all(stem + key in parameters for stem in lifting for key in ("PX", "PY", "KM")):
        return VehicleConfig(None, channels[:MAX_MOTORS], (NO_LAYOUT,), kind in _VTOLS)
    airframe = from_rotors(
        [
            RotorPlacement(
                parameters[stem + "PX"],
                parameters[stem + "PY"],
                parameters.get(stem + "PZ", 0.0),
                parameters[stem + "KM"] > 0,
            )
            for stem in lifting
        ]
    )
    return VehicleConfig(airframe, channels if airframe.motors else (), vtol=kind in _VTOLS)


def _surfaces(parameters: Parameters) -> list[Channel]:
    return [
        Channel(SERVO_FUNCTION + 1 + n, signal, -1.0, 1.0, 0.0, weight)
        for n in range(min(int(parameters.get("CA_SV_CS_COUNT", 0)), _MAX_OUTPUTS))
        for signal, axis in (("aileron", "R"), ("elevator", "P"), ("rudder", "Y"))
        if (weight := parameters.get(f"CA_SV_CS{n}_TRQ_{axis}", 0.0))
    ]


def _mixed(parameters: Parameters, mav_type: int) -> VehicleConfig:
    autostart = int(parameters.get("SYS_AUTOSTART", 0))
    name = _AUTOSTARTS.get(autostart, _FAMILIES.get(autostart // 1000))
    low, high = (
        next((v for key in keys if (v := parameters.get(key, 0)) > 0), default)
        for keys, default in zip(
            (("PWM_MAIN_MIN", "PWM_MIN"), ("PWM_MAIN_MAX", "PWM_MAX")),
            DEFAULT_PULSE_US,
            strict=True,
        )
    )
    if parameters.get("DSHOT_CONFIG", 0) > 0:
        low, high = DSHOT_RANGE
    if mav_type in mav_types.VTOLS:
        pins = [int(digit) for digit in str(abs(int(parameters.get("VT_MOT_ID", 1234))))]
        if parameters.get("VT_TYPE") != _STANDARD_VTOL or len(pins) != 4:
            return VehicleConfig(
                unsupported("VTOL whose motor layout is not in the log"), vtol=True
            )
        note = "The log does not say where this VTOL's lift motors sit; took them as quad-x."
        return VehicleConfig(layout("quad-x"), motor_channels(pins, low, high), (note,), vtol=True)
    if name == "plane" or mav_type == mav_types.PLANE:
        return VehicleConfig(
            layout("plane"), _standard_plane() if autostart == _STANDARD_PLANE else ()
        )
    if name == "quad-x" and parameters.get("MOT_ORDERING") == 1:
        name = "quad-x-betaflight"
    if name:
        airframe = layout(name)
        return VehicleConfig(
            airframe, motor_channels(range(1, len(airframe.motors) + 1), low, high)
        )
    count = mav_types.MOTOR_COUNTS.get(mav_type, 0)
    assumed = f"The log does not say which outputs drive the motors; took the first {count}."
    notes = (assumed, NO_LAYOUT) if count else ()
    return VehicleConfig(None, motor_channels(range(1, count + 1), low, high), notes)


def _standard_plane() -> tuple[Channel, ...]:
    low, high = DEFAULT_PULSE_US
    surfaces = ((1, "aileron"), (2, "elevator"), (4, "rudder"))
    return (
        *(Channel(pin, signal, low, high, (low + high) / 2) for pin, signal in surfaces),
        Channel(3, "throttle", low, high),
    )
