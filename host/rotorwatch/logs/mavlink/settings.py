"""What a vehicle has reported over MAVLink: its type, parameters, identity and origin."""

import copy
import math
import struct
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

from rotorwatch.flight import Origin
from rotorwatch.logs.geography import origin_at
from rotorwatch.logs.mavlink.dialect import Message
from rotorwatch.logs.vehicle import ardupilot, forwarding, mav_types, px4, px4_drivers
from rotorwatch.logs.vehicle.outputs import Channel, Driver, VehicleConfig

MAX_PARAMETERS = 10_000
PORTS, OUTPUTS_A_PORT = (0, 1), 16  # of SERVO_OUTPUT_RAW
_AUTOPILOTS: dict[int, Literal["px4", "ardupilot"]] = {3: "ardupilot", 12: "px4"}
_REAL32 = 9
_STREAMING_S = 3.0
_PINS = range(1, 9)
_PINS_IN_ORDER = {f"PWM_MAIN_FUNC{pin}": float(px4.MOTOR_FUNCTION + pin) for pin in _PINS}
_PINS_ASSUMED = "The autopilot did not say which outputs drive the motors; took them in order."
_PX4_MODES = {
    1: "MANUAL",
    2: "ALTCTL",
    3: "POSCTL",
    5: "ACRO",
    6: "OFFBOARD",
    7: "STABILIZED",
    8: "RATTITUDE",
    10: "TERMINATION",
}
_PX4_AUTO = 4
_PX4_AUTO_MODES = {2: "TAKEOFF", 3: "LOITER", 4: "MISSION", 5: "RTL", 6: "LAND", 8: "FOLLOW"}


class VehicleSettings:
    def __init__(self) -> None:
        self.autopilot: Literal["px4", "ardupilot"] | None = None
        self.mav_type = 0
        self.parameters: dict[str, float] = {}
        self.parameter_count: int | None = None  # that the autopilot says it has
        self.serial: str | None = None
        self.version: tuple[int, ...] | None = None  # of the firmware
        self.origin: Origin | None = None
        self._first_port_s = -math.inf
        self._first_port_streams = False

    def with_parameters(self, parameters: Mapping[str, float]) -> Self:
        other = copy.copy(self)
        vars(other)["parameters"] = parameters
        other._forget_vehicle()
        return other

    @property
    def complete(self) -> bool:
        """Whether every parameter has come."""
        return self.parameter_count is not None and len(self.parameters) >= self.parameter_count

    @cached_property
    def vehicle(self) -> VehicleConfig:
        if self.autopilot != "ardupilot":
            vehicle = px4.describe(self.parameters, self.mav_type)
            if self._lacks_pins(vehicle):
                return replace(vehicle, notes=(*vehicle.notes, _PINS_ASSUMED))
            return vehicle
        frame_class = ardupilot.FLAT_CLASSES.get(mav_types.MOTOR_COUNTS.get(self.mav_type, 0))
        return ardupilot.describe(self.parameters, self._kind, frame_class)

    @cached_property
    def drivers(self) -> list[Driver]:
        """By `port` of SERVO_OUTPUT_RAW, and beyond those that are ever sent."""
        vehicle = self.vehicle
        if self.autopilot == "ardupilot":
            ports = [(channel.number - 1) // OUTPUTS_A_PORT for channel in vehicle.channels]
            placed = list(zip(vehicle.channels, ports, strict=True))
            return [Driver("SERVO", tuple(c for c, p in placed if p == port)) for port in PORTS]
        if not px4.has_allocation(self.parameters):
            return [Driver("MAIN", vehicle.channels)]
        parameters: Mapping[str, float] = self.parameters
        if _PINS_ASSUMED in vehicle.notes:
            parameters = ChainMap(self.parameters, _PINS_IN_ORDER)
        return px4_drivers.drivers(vehicle, parameters, first_streams=self._first_port_streams)

    def channels(self, port: int) -> tuple[Channel, ...]:
        return self.drivers[port].channels if port < len(self.drivers) else ()

    @property
    def guesses_outputs(self) -> bool:
        """Whether they are taken in order, as the autopilot has not said what they drive."""
        if self.autopilot == "ardupilot":
            return not ardupilot.names_outputs(self.parameters)
        return not self.parameters or _PINS_ASSUMED in self.vehicle.notes

    @property
    def driven(self) -> set[str]:
        """The signals that have an output with some travel."""
        if self.autopilot == "ardupilot" and ardupilot.denies_motors(self.parameters):
            return set()
        return {c.signal for driver in self.drivers for c in driver.channels if c.low < c.high}

    @cached_property
    def px4_esc_motors(self) -> dict[int, int]:
        return px4_drivers.esc_motors(self.drivers, self.version)

    def barriers(self) -> list[forwarding.Barrier]:
        if self.autopilot == "ardupilot":
            return list(forwarding.ardupilot_barriers(self.parameters))
        return list(forwarding.px4_barriers(self.parameters))

    def mode_name(self, mode: int) -> str:
        if self.autopilot == "ardupilot":
            return ardupilot.mode_name(self._kind, mode)
        main, sub = mode >> 16 & 0xFF, mode >> 24
        name = _PX4_AUTO_MODES.get(sub, "AUTO") if main == _PX4_AUTO else _PX4_MODES.get(main)
        return name if name and self.autopilot == "px4" else f"mode {mode}"

    def note_heartbeat(self, message: Message) -> None:
        said = _AUTOPILOTS.get(message.autopilot), message.type
        if said != (self.autopilot, self.mav_type):
            self.autopilot, self.mav_type = said
            self._forget_vehicle()

    def note_parameter(self, message: Message) -> None:
        value = message.param_value
        # PX4 puts an integer's own bytes in the float, which then reads as tiny or as NaN.
        if message.param_type != _REAL32 and not abs(value) > 1e-20:
            (value,) = struct.unpack("<i", struct.pack("<f", value))
        self.parameter_count = message.param_count
        if math.isfinite(value) and len(self.parameters) < MAX_PARAMETERS:
            self.parameters[message.param_id] = float(value)
            self._forget_vehicle()

    def note_outputs(self, message: Message, time_s: float) -> None:
        """An idle driver sends once as it starts, so streaming takes two messages."""
        if message.port == 0 and not self._first_port_streams:
            if 0 < time_s - self._first_port_s < _STREAMING_S:
                self._first_port_streams = True
                self._forget_vehicle()
            self._first_port_s = time_s

    def note_version(self, message: Message) -> None:
        """Spell the serial number as the autopilot's own logs do, so one profile serves both."""
        if message.flight_sw_version:
            self.version = tuple(message.flight_sw_version.to_bytes(4, "big")[:3])
            self._forget_vehicle()
        uid = bytes(getattr(message, "uid2", ()))
        if any(uid) and self.autopilot == "ardupilot":
            self.serial = b"".join(uid[at : at + 4][::-1] for at in (0, 4, 8)).hex()
        elif any(uid):
            self.serial = uid.hex()
        elif message.uid:
            self.serial = self.serial or f"{message.uid:016x}"

    def note_origin(self, message: Message) -> None:
        self.origin = origin_at(
            message.latitude * 1e-7, message.longitude * 1e-7, message.altitude * 1e-3
        )

    @property
    def _kind(self) -> str:
        winged = self.mav_type == mav_types.PLANE or self.mav_type in mav_types.VTOLS
        if winged or "Q_ENABLE" in self.parameters:
            return "plane"
        return mav_types.OTHERS.get(self.mav_type, "copter")

    def _lacks_pins(self, vehicle: VehicleConfig) -> bool:
        """Whether a PX4 multirotor has told where its motors sit, and nothing of its outputs."""
        if not (
            vehicle.airframe and vehicle.airframe.motors and px4.has_allocation(self.parameters)
        ):
            return False
        return not px4_drivers.names_outputs(self.parameters)

    def _forget_vehicle(self) -> None:
        for derived in ("vehicle", "drivers", "px4_esc_motors"):
            vars(self).pop(derived, None)
