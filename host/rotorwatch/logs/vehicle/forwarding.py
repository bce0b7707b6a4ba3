"""Finds the autopilot's ports that do not forward a companion's messages."""

from collections.abc import Iterator
from typing import NamedTuple

from rotorwatch.logs.vehicle.outputs import Parameters

_MAVLINK_PROTOCOLS = (1, 2, 43)  # the last is for high latency
_NO_FORWARD_BIT, _OLD_NO_FORWARD_BIT = 1, 10
_PX4_PORTS = {101: "TELEM 1", 102: "TELEM 2", 103: "TELEM 3", 104: "TELEM 4", 1000: "Ethernet"}


class Barrier(NamedTuple):
    port: str
    remedy: str
    is_telemetry: bool  # TELEM1 or TELEM2; another port may well be private on purpose


def ardupilot_barriers(parameters: Parameters) -> Iterator[Barrier]:
    """MAVn counts the ports that speak MAVLink, from 1 for the first. Before 4.7 it has none."""
    ports = [n for n in range(10) if parameters.get(f"SERIAL{n}_PROTOCOL") in _MAVLINK_PROTOCOLS]
    for channel, port in enumerate(ports, 1):
        name, bit = f"MAV{channel}_OPTIONS", _NO_FORWARD_BIT
        if name not in parameters:
            name, bit = f"SERIAL{port}_OPTIONS", _OLD_NO_FORWARD_BIT
        if (options := int(parameters.get(name, 0))) >> bit & 1:
            yield Barrier(f"SERIAL{port}", f"set {name} to {options & ~(1 << bit)}", port in (1, 2))


def px4_barriers(parameters: Parameters) -> Iterator[Barrier]:
    for instance in range(3):
        port = int(parameters.get(f"MAV_{instance}_CONFIG", 0))
        if port and parameters.get(f"MAV_{instance}_FORWARD") == 0:
            name = _PX4_PORTS.get(port, f"MAVLink instance {instance}")
            yield Barrier(name, f"set MAV_{instance}_FORWARD to 1", port in (101, 102))
