"""Which MAVLink messages give which signals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    ATTITUDE_CMD,
    GRAVITY_MS2,
    GYRO,
    OWN_VIBRATION,
    POSITION,
    RATE_CMD,
    VELOCITY,
    Floats,
)
from rotorwatch.logs.mavlink.dialect import Message
from rotorwatch.logs.mavlink.position import GLOBAL, LOCAL
from rotorwatch.logs.mavlink.settings import OUTPUTS_A_PORT, PORTS, VehicleSettings
from rotorwatch.logs.recording import battery_v
from rotorwatch.logs.rotations import euler_rad, wrapped_rad
from rotorwatch.logs.vehicle.outputs import commands, esc_signals, motor_on

Row = Callable[[Message], Sequence[float] | None]
Convert = Callable[[Floats, VehicleSettings], Mapping[str, Floats]]

_ARMED_FLAG = 128
_ON_GROUND = 1
_VTOL_HOVERING = 3
_UNKNOWN_VOLTAGE = 0xFFFF
_IGNORE_RATES = (1, 2, 4)
_IGNORE_ATTITUDE = 128
_NO_TEMPERATURE = 0x7FFF
_SERVOS = [f"servo{n}_raw" for n in range(1, OUTPUTS_A_PORT + 1)]


@dataclass(frozen=True, eq=False)
class Source:
    """`row` takes the raw numbers from a message; `convert` makes signals of many such rows."""

    message: str
    subject: str  # of the sources on one subject, the first listed that is received is used
    row: Row
    convert: Convert


def _scaled(names: Sequence[str], scale: float = 1.0) -> Convert:
    return lambda columns, _: dict(zip(names, columns * scale, strict=True))


def _first_imu(quantity: str) -> Row:
    values = attrgetter(*(axis + quantity for axis in "xyz"))
    # Not getattr: where there is no such field, `id` is the number of the message itself.
    return lambda message: None if vars(message).get("id") else values(message)


def _attitude(quaternion: Floats, _: VehicleSettings) -> Mapping[str, Floats]:
    return dict(zip(ATTITUDE, euler_rad(*quaternion), strict=True))


def _target_row(m: Message) -> Sequence[float]:
    return (m.type_mask, *m.q, m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate)


def _target(columns: Floats, _: VehicleSettings) -> Mapping[str, Floats]:
    ignored = columns[0].astype(np.int64)
    values = (*euler_rad(*columns[1:5]), *columns[5:])
    bits = (*[_IGNORE_ATTITUDE] * 3, *_IGNORE_RATES)
    return {
        name: np.where(ignored & bit, np.nan, value)
        for name, value, bit in zip((*ATTITUDE_CMD, *RATE_CMD), values, bits, strict=True)
    }


def _navigation(columns: Floats, _: VehicleSettings) -> Mapping[str, Floats]:
    return dict(zip(ATTITUDE_CMD, wrapped_rad(columns), strict=False))


def _global_row(m: Message) -> Sequence[float] | None:
    place = (m.lat * 1e-7, m.lon * 1e-7, m.alt * 1e-3, m.relative_alt * 1e-3)
    return (*place, m.vx * 0.01, m.vy * 0.01, m.vz * 0.01) if m.lat or m.lon else None


def _outputs(port: int) -> Source:
    def row(message: Message) -> Sequence[float] | None:
        # MAVLink 1 has only eight.
        return [getattr(message, name, 0) for name in _SERVOS] if message.port == port else None

    def convert(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
        first = 1 + port * OUTPUTS_A_PORT if settings.autopilot == "ardupilot" else 1
        return commands(settings.channels(port), dict(enumerate(columns, first)))

    return Source("SERVO_OUTPUT_RAW", f"outputs {port}", row, convert)


def _measured(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _speeds(rpm: Floats, other_reading: Floats) -> Floats:
    """Of four ESCs. Zero means "not measured", unless that ESC or two others report values."""
    return np.where((rpm > 0) | (other_reading > 0) | ((rpm > 0).sum(axis=0) >= 2), rpm, np.nan)


def _by_motor(
    motors: Mapping[int, int], first: int, quantities: Sequence[Floats | None]
) -> dict[str, Floats]:
    """The speeds, currents and temperatures of the four ESCs from place `first` on."""
    return {
        name: values[place - first]
        for place, motor in motors.items()
        if first <= place < first + 4
        for name, values in zip(esc_signals(motor), quantities, strict=True)
        if values is not None
    }


def _ardupilot_escs(first: int) -> Source:
    def convert(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
        rpm, centiamps, heat = np.split(columns, 3)
        quantities = (_speeds(rpm, heat), _measured(centiamps * 0.01), _measured(heat))
        return _by_motor(motor_on(settings.channels(0)), first, quantities)

    name = f"ESC_TELEMETRY_{first}_TO_{first + 3}"
    return Source(name, name, lambda m: (*m.rpm, *m.current, *m.temperature), convert)


def _px4_escs(first: int) -> Source:
    def row(m: Message) -> Sequence[float] | None:
        return (*map(abs, m.rpm), *m.voltage, *m.current) if m.index == first else None

    def convert(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
        rpm, volts, amps = np.split(columns, 3)
        quantities = (_speeds(rpm, volts), _measured(amps), None)
        return _by_motor(settings.px4_esc_motors, first, quantities)

    return Source("ESC_STATUS", f"ESC speeds {first}", row, convert)


def px4_esc_info_motors(settings: VehicleSettings) -> Mapping[int, int]:
    """ESC_INFO went on repeating its first batch after ESC_STATUS was fixed."""
    motors, is_fixed = settings.px4_esc_motors, (settings.version or ()) >= (1, 18)
    return motors if is_fixed or max(motors, default=0) < 4 else {}


def _px4_esc_heat(first: int) -> Source:
    def convert(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
        heat = _measured(np.where(columns == _NO_TEMPERATURE, 0, columns * 0.01))
        return _by_motor(px4_esc_info_motors(settings), first, (None, None, heat))

    subject = f"ESC temperatures {first}"
    return Source(
        "ESC_INFO", subject, lambda m: m.temperature if m.index == first else None, convert
    )


def _vibration(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
    """The stream has joined the three IMUs' counters into one by now."""
    if settings.autopilot == "px4":  # whose x and y are figures of the gyro
        return {"px4_vibration_ms2": columns[2], "clip_count": columns[3]}
    return dict(zip((*OWN_VIBRATION[:3], "clip_count"), columns, strict=True))


def _battery(columns: Floats, _: VehicleSettings) -> Mapping[str, Floats]:
    return {"battery_v": battery_v(np.where(columns[0] == _UNKNOWN_VOLTAGE, 0, columns[0] * 1e-3))}


def _airspeed(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
    airframe = settings.vehicle.airframe
    has_wing = settings.vehicle.vtol or (airframe is not None and airframe.kind == "plane")
    return {"airspeed_ms": columns[0]} if has_wing else {}  # a copter's is its ground speed


def _flight_state(columns: Floats, settings: VehicleSettings) -> Mapping[str, Floats]:
    landed, vtol = columns
    signals = {"landed": np.where(landed > 0, landed == _ON_GROUND, np.nan)}
    if settings.vehicle.vtol:
        signals["wingborne"] = np.where(vtol > 0, vtol != _VTOL_HOVERING, np.nan)
    return signals


_MOTION = _scaled((*POSITION, *VELOCITY))
_RATES = attrgetter("rollspeed", "pitchspeed", "yawspeed")
SOURCES = (
    Source("HIGHRES_IMU", "accel", attrgetter("xacc", "yacc", "zacc"), _scaled(ACCEL)),
    Source("SCALED_IMU", "accel", _first_imu("acc"), _scaled(ACCEL, GRAVITY_MS2 * 1e-3)),
    Source("RAW_IMU", "accel", _first_imu("acc"), _scaled(ACCEL, GRAVITY_MS2 * 1e-3)),
    Source("HIGHRES_IMU", "gyro", attrgetter("xgyro", "ygyro", "zgyro"), _scaled(GYRO)),
    Source("SCALED_IMU", "gyro", _first_imu("gyro"), _scaled(GYRO, 1e-3)),
    Source("RAW_IMU", "gyro", _first_imu("gyro"), _scaled(GYRO, 1e-3)),
    Source("ATTITUDE", "gyro", _RATES, _scaled(GYRO)),
    Source("ATTITUDE_QUATERNION", "gyro", _RATES, _scaled(GYRO)),
    Source("ATTITUDE", "attitude", attrgetter("roll", "pitch", "yaw"), _scaled(ATTITUDE)),
    Source("ATTITUDE_QUATERNION", "attitude", attrgetter("q1", "q2", "q3", "q4"), _attitude),
    Source("ATTITUDE_TARGET", "target", _target_row, _target),
    Source("NAV_CONTROLLER_OUTPUT", "target", attrgetter("nav_roll", "nav_pitch"), _navigation),
    # The stream's `PositionMerger` brings these rows to one origin.
    Source(LOCAL, "position", attrgetter("x", "y", "z", "vx", "vy", "vz"), _MOTION),
    Source(GLOBAL, "position", _global_row, _MOTION),
    *map(_outputs, PORTS),
    *map(_ardupilot_escs, (1, 5, 9)),
    *map(_px4_escs, (0, 4)),
    *map(_px4_esc_heat, (0, 4)),
    Source(
        "VIBRATION",
        "vibration",
        attrgetter(*(f"vibration_{a}" for a in "xyz"), *(f"clipping_{n}" for n in range(3))),
        _vibration,
    ),
    Source("SYS_STATUS", "battery", lambda m: (m.voltage_battery,), _battery),
    Source("VFR_HUD", "airspeed", lambda m: (m.airspeed,), _airspeed),
    Source("EXTENDED_SYS_STATE", "state", attrgetter("landed_state", "vtol_state"), _flight_state),
    Source("HEARTBEAT", "armed", lambda m: (bool(m.base_mode & _ARMED_FLAG),), _scaled(("armed",))),
)
