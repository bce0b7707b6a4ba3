"""A simulated aircraft's autopilot as MAVLink shows it: PX4's or ArduPilot's, quirks and all."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.flight import (
    ACCEL,
    ATTITUDE,
    ATTITUDE_CMD,
    CURRENT,
    GRAVITY_MS2,
    GYRO,
    RATE_CMD,
    RPM,
    VELOCITY,
)
from rotorwatch.flight import POSITION as PLACE
from rotorwatch.logs.mavlink.dialect import NUMBERS, Message
from rotorwatch.logs.mavlink.packets import Packer
from rotorwatch.logs.vehicle import mav_types
from rotorwatch.sim.autopilot_settings import (
    Pins,
    Px4Wiring,
    ardupilot_parameters,
    pulses,
    px4_parameters,
)
from rotorwatch.sim.run import Run
from rotorwatch.sim.scenario import STEP_HZ

Flavour = Literal["px4", "ardupilot"]
Row = Mapping[str, float]
Packets = list[bytes]

_AUTOPILOTS = {"ardupilot": 3, "px4": 12}
_VERSIONS = {"ardupilot": 0x040700FF, "px4": 0x011000FF}  # 4.7.0 and 1.16.0
_MISSION_MODES = {"px4": 4 << 16 | 4 << 24, "copter": 3, "plane": 10}
_CUSTOM_MODE, _ARMED, _ACTIVE, _STANDBY = 1, 128, 4, 3
_INT32, _REAL32 = 6, 9
_SET_MESSAGE_INTERVAL, _REQUEST_MESSAGE = 511, 512
_ACCEPTED, _DENIED, _UNSUPPORTED, _FAILED = 0, 2, 3, 4
_SURFACES = ("aileron", "elevator", "rudder")
_CURRENT_MODE = (436, 193)  # its number and its checksum's last byte; pymavlink lacks it
_SHAKE_STEPS = STEP_HZ // 2
# As on a port that nobody has asked for more. No request reaches PX4's second set of outputs.
_PX4_FIRST_HZ = {
    **dict.fromkeys(("HEARTBEAT", "SYS_STATUS", "CURRENT_MODE", "ESC_INFO"), 1.0),
    "EXTENDED_SYS_STATE": 2.0,
    "VIBRATION": 0.5,
    "SERVO_OUTPUT_RAW_1": 0.0,
}
_OTHERS_FIRST_HZ = {"px4": 10.0, "copter": 0.0, "plane": 1.0}


def _quaternion(roll_rad: float, pitch_rad: float, yaw_rad: float) -> list[float]:
    halves = (roll_rad / 2, pitch_rad / 2, yaw_rad / 2)
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return [
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    ]


def _named(fields: str, names: tuple[str, ...], row: Row) -> dict[str, float]:
    return {field: row[name] for field, name in zip(fields.split(), names, strict=True)}


class Autopilot:
    """It streams a flight, answers requests, and passes on a ground station's heartbeat."""

    def __init__(
        self,
        airframe: Airframe,
        system: int = 1,
        flavour: Flavour = "px4",
        boot_s: float = 30.0,
        wiring: Px4Wiring = Px4Wiring(),  # noqa: B008 (it is frozen)
    ) -> None:
        self.system = system
        self._airframe, self._flavour, self._boot_s = airframe, flavour, boot_s
        self._firmware = "px4" if flavour == "px4" else "copter" if airframe.motors else "plane"
        self._packer, self._station = Packer(system, 1), Packer(255, 190)
        self._recent_accel = np.empty((3, 0))
        self._streams: dict[str, Callable[[Row, float], Packets]] = {
            "HEARTBEAT": self._heartbeat,
            "HIGHRES_IMU" if flavour == "px4" else "RAW_IMU": self._imu,
            "ATTITUDE": self._attitude,
            "ATTITUDE_TARGET": self._target,
            "LOCAL_POSITION_NED": self._position,
            "SYS_STATUS": self._battery,
            "EXTENDED_SYS_STATE": self._landed,
            "VIBRATION": self._vibration,
        }
        if airframe.kind == "plane":
            self._streams["VFR_HUD"] = self._airspeed
        if self._firmware == "plane":
            self._streams["NAV_CONTROLLER_OUTPUT"] = self._navigation
        if flavour == "px4":
            self.parameters = px4_parameters(airframe, wiring)
            first, second, *_ = (*wiring.instances(airframe), Pins())
            self._streams |= {
                "SERVO_OUTPUT_RAW": partial(self._outputs, 0, first),
                "SERVO_OUTPUT_RAW_1": partial(self._outputs, 1, second),
                "ESC_STATUS": self._esc_status,
                "ESC_INFO": self._esc_info,
                "CURRENT_MODE": self._mode,
            }
        else:
            self.parameters = ardupilot_parameters(airframe)
            self._streams["SERVO_OUTPUT_RAW"] = partial(self._outputs, 0, pulses(airframe))
            self._streams["ESC_TELEMETRY_1_TO_4"] = self._esc_telemetry
        self.rates_hz = {stream: self._first_rate_hz(stream) for stream in self._streams}

    @property
    def forwards(self) -> bool:
        """Between the companion's port and the radio's, either way."""
        if self._flavour == "px4":
            return all(self.parameters.get(f"MAV_{n}_FORWARD") for n in (0, 1))
        return not any(int(self.parameters.get(f"MAV{n}_OPTIONS", 0)) & 2 for n in (2, 3))

    def stream(self, run: Run, vehicle: int = 0) -> Iterator[tuple[float, bytes]]:
        """The packets of a stretch of flight that is logged at every step, each with its time."""
        rates_hz = {stream: hz for stream, hz in self.rates_hz.items() if hz}
        loop_steps = max(1, round(STEP_HZ / self._loop_hz))
        table = np.array([values[vehicle] for values in run.signals.values()]).T
        accel = np.hstack((self._recent_accel, [run.signals[name][vehicle] for name in ACCEL]))
        for index, (time_s, values) in enumerate(zip(run.time_s.tolist(), table, strict=True)):
            self._recent_accel = accel[:, : accel.shape[1] - len(table) + index + 1]
            step = round(time_s * STEP_HZ)
            # A message is sent on the first iteration of the loop after it is due.
            due = [
                stream
                for stream, hz in rates_hz.items()
                if step % loop_steps == 0 and step * hz % STEP_HZ < loop_steps * hz
            ]
            row = dict(zip(run.signals, values.tolist(), strict=True)) if due else {}
            for stream in due:
                for packet in self._streams[stream](row, self._boot_s + time_s):
                    yield time_s, packet
        self._recent_accel = accel[:, -_SHAKE_STEPS:]

    def answer(self, message: Message) -> Packets:
        if getattr(message, "target_system", None) not in (0, self.system):
            return []
        kind = message.get_type()
        if kind == "PARAM_REQUEST_LIST":
            return [self._parameter(name) for name in self.parameters]
        if kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
            return [self._parameter(message.param_id)]
        if kind != "COMMAND_LONG":
            return []
        result, asked = _UNSUPPORTED, []
        if message.command == _SET_MESSAGE_INTERVAL:
            result = self._set_interval(message.param1, message.param2)
        elif (message.command, message.param1) == (_REQUEST_MESSAGE, NUMBERS["AUTOPILOT_VERSION"]):
            result = _ACCEPTED
            asked = self._one("AUTOPILOT_VERSION", flight_sw_version=_VERSIONS[self._flavour])
        asker = {
            "target_system": message.get_srcSystem(),
            "target_component": message.get_srcComponent(),
        }
        return asked + self._one("COMMAND_ACK", command=message.command, result=result, **asker)

    @property
    def _loop_hz(self) -> float:
        return self.parameters.get("SCHED_LOOP_RATE", math.inf)

    def _first_rate_hz(self, stream: str) -> float:
        listed_hz = _PX4_FIRST_HZ if self._flavour == "px4" else {"HEARTBEAT": 1.0}
        return listed_hz.get(stream, _OTHERS_FIRST_HZ[self._firmware])

    def _set_interval(self, number: float, interval_us: float) -> int:
        stream = next((each for each in self._streams if NUMBERS.get(each) == number), None)
        if stream is None:
            return _FAILED if self._flavour == "px4" else _DENIED
        asked_hz = 1e6 / interval_us if 0 < interval_us < math.inf else 0.0
        if asked_hz > 0.8 * self._loop_hz:
            return _DENIED
        self.rates_hz[stream] = asked_hz if interval_us else self._first_rate_hz(stream)
        return _ACCEPTED

    def _one(self, kind: str, **fields: Any) -> Packets:
        return [self._packer.pack(kind, **fields)]

    def _parameter(self, name: str) -> bytes:
        value = self.parameters[name]
        whole = isinstance(value, int)
        if whole and self._flavour == "px4":
            (value,) = struct.unpack("<f", struct.pack("<i", value))
        return self._packer.pack(
            "PARAM_VALUE",
            param_id=name.encode(),
            param_value=value,
            param_type=_INT32 if whole else _REAL32,
            param_count=len(self.parameters),
            param_index=list(self.parameters).index(name),
        )

    def _heartbeat(self, row: Row, _: float) -> Packets:
        types = {count: mav_type for mav_type, count in mav_types.MOTOR_COUNTS.items()}
        motors = len(self._airframe.motors)
        own = self._one(
            "HEARTBEAT",
            type=types.get(motors, 0) if motors else mav_types.PLANE,
            autopilot=_AUTOPILOTS[self._flavour],
            base_mode=_CUSTOM_MODE | _ARMED * bool(row["armed"]),
            custom_mode=_MISSION_MODES[self._firmware],
            system_status=_ACTIVE if row["armed"] else _STANDBY,
            mavlink_version=3,
        )
        passed_on = [self._station.pack("HEARTBEAT", type=mav_types.GROUND_STATION, autopilot=8)]
        return own + passed_on if self.forwards else own

    def _mode(self, row: Row, _: float) -> Packets:
        mode = _MISSION_MODES["px4"]
        return [self._packer.wrap(*_CURRENT_MODE, struct.pack("<IIB", mode, mode, 0))]

    def _battery(self, row: Row, _: float) -> Packets:
        return self._one("SYS_STATUS", voltage_battery=round(row["battery_v"] * 1000))

    def _landed(self, row: Row, _: float) -> Packets:
        return self._one("EXTENDED_SYS_STATE", landed_state=1 if row["landed"] else 2)

    def _airspeed(self, row: Row, _: float) -> Packets:
        return self._one("VFR_HUD", airspeed=row["airspeed_ms"])

    def _imu(self, row: Row, boot_s: float) -> Packets:
        accel, gyro = _named("xacc yacc zacc", ACCEL, row), _named("xgyro ygyro zgyro", GYRO, row)
        if self._flavour == "px4":
            return self._one("HIGHRES_IMU", time_usec=round(boot_s * 1e6), **accel, **gyro)
        accel = {field: round(ms2 / GRAVITY_MS2 * 1000) for field, ms2 in accel.items()}
        gyro = {field: round(min(max(x, -32.0), 32.0) * 1000) for field, x in gyro.items()}
        return self._one("RAW_IMU", time_usec=round(boot_s * 1e6), **accel, **gyro)

    def _vibration(self, row: Row, boot_s: float) -> Packets:
        """From the steps between the last samples; PX4 has one figure for the three axes."""
        recent = self._recent_accel[:, -_SHAKE_STEPS:]
        x, y, z = np.abs(np.diff(recent, prepend=recent[:, :1])).mean(axis=1).tolist()
        if self._flavour == "px4":
            x, y, z = 0.0, 0.0, math.hypot(x, y, z)
        levels = {"vibration_x": x, "vibration_y": y, "vibration_z": z}
        return self._one("VIBRATION", time_usec=round(boot_s * 1e6), **levels)

    def _attitude(self, row: Row, boot_s: float) -> Packets:
        fields = _named("roll pitch yaw rollspeed pitchspeed yawspeed", (*ATTITUDE, *GYRO), row)
        return self._one("ATTITUDE", time_boot_ms=round(boot_s * 1000), **fields)

    def _target(self, row: Row, boot_s: float) -> Packets:
        if self._firmware == "plane":  # which sends it only as a hovering QuadPlane
            return []
        rates = _named("body_roll_rate body_pitch_rate body_yaw_rate", RATE_CMD, row)
        q = _quaternion(*(row[name] for name in ATTITUDE_CMD))
        return self._one("ATTITUDE_TARGET", time_boot_ms=round(boot_s * 1000), q=q, **rates)

    def _navigation(self, row: Row, _: float) -> Packets:
        roll_deg, pitch_deg, _yaw_deg = (math.degrees(row[name]) for name in ATTITUDE_CMD)
        return self._one("NAV_CONTROLLER_OUTPUT", nav_roll=roll_deg, nav_pitch=pitch_deg)

    def _position(self, row: Row, boot_s: float) -> Packets:
        fields = _named("x y z vx vy vz", (*PLACE, *VELOCITY), row)
        return self._one("LOCAL_POSITION_NED", time_boot_ms=round(boot_s * 1000), **fields)

    def _outputs(self, port: int, pins: Pins, row: Row, boot_s: float) -> Packets:
        raw = {}
        for pin, (signal, low, high) in pins.items():
            share = (row[signal] + 1) / 2 if signal in _SURFACES else row[signal]
            raw[f"servo{pin}_raw"] = round(low + (high - low) * share)
        stamp_us = round(boot_s * 1e6) % 2**32
        return self._one("SERVO_OUTPUT_RAW", time_usec=stamp_us, port=port, **raw) if raw else []

    def _esc_status(self, row: Row, boot_s: float) -> Packets:
        common = {"time_usec": round(boot_s * 1e6), "voltage": row["battery_v"]}
        return [
            self._packer.pack("ESC_STATUS", index=first, rpm=rpm, current=amps, **common)
            for first, rpm, amps in _esc_batches(row)
        ]

    def _esc_info(self, row: Row, boot_s: float) -> Packets:
        """The simulator knows no temperatures."""
        common = {"time_usec": round(boot_s * 1e6), "count": len(self._airframe.motors)}
        return [self._packer.pack("ESC_INFO", index=n, **common) for n, *_ in _esc_batches(row)]

    def _esc_telemetry(self, row: Row, _: float) -> Packets:
        return [
            self._packer.pack(
                f"ESC_TELEMETRY_{first + 1}_TO_{first + 4}",
                rpm=[min(each, 0xFFFF) for each in rpm],
                current=[min(max(round(each * 100), 0), 0xFFFF) for each in amps],
            )
            for first, rpm, amps in _esc_batches(row)
        ]


def _esc_batches(row: Row) -> Iterator[tuple[int, list[int], list[float]]]:
    """Four at a time: the first one's place, the speeds and the currents."""
    for first in (0, 4):
        if RPM[first] in row:
            rpm = [round(abs(row.get(name, 0))) for name in RPM[first : first + 4]]
            yield first, rpm, [row.get(name, 0.0) for name in CURRENT[first : first + 4]]
