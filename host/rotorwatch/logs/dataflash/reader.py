"""Makes flights of a DataFlash log."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import Flight, FlightInfo
from rotorwatch.logs.dataflash import binary, text
from rotorwatch.logs.dataflash.clock import Clock
from rotorwatch.logs.dataflash.events import add_events, add_switches
from rotorwatch.logs.dataflash.imu import add_imu, first_instance
from rotorwatch.logs.dataflash.messages import Messages
from rotorwatch.logs.dataflash.motion import add_attitude, add_position
from rotorwatch.logs.recording import LOST_HEADER, MAX_FLIGHTS, Recording, next_start_s
from rotorwatch.logs.records import mapped
from rotorwatch.logs.vehicle import ardupilot
from rotorwatch.logs.vehicle.outputs import Parameters, VehicleConfig, commands, motor_on
from rotorwatch.logs.vehicle.wing import WingborneEstimator, only_hovers

_LONGEST_LINE = 4096
_TEXT_FORMAT = re.compile(rb"FMT,")
_FIRMWARE = re.compile(r"(?:Ardu|APM:)(Copter|Plane|Rover|Sub)|(Blimp|AntennaTracker) V")
_KINDS = {"sub": "submarine", "antennatracker": "antenna tracker"}
_KIND_MARKS = {"Q_ENABLE": "plane", "TECS_CLMB_MAX": "plane", "CRUISE_SPEED": "rover"}
_FRAME = re.compile(r"Frame: ([A-Z_6]+)")
_CHANNEL = re.compile(r"(?:C|Ch|Chan|Mot)(\d{1,2})")


def read(path: Path) -> list[Flight]:
    with mapped(path) as content:
        if binary.MARK in content[:65536] and not _TEXT_FORMAT.search(content[:4096]):
            return _flights(binary.scan(content), "ArduPilot DataFlash")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(_LONGEST_LINE), "")
        return _flights(text.scan(lines), "ArduPilot DataFlash text")


def _flights(runs: Iterable[Messages], format_name: str) -> list[Flight]:
    flights: list[Flight] = []
    undefined = False
    for messages in islice(runs, MAX_FLIGHTS):
        flights += _run(messages, format_name, next_start_s(flights))
        undefined |= not messages.tables or messages.skipped_bytes > _LONGEST_LINE
    if undefined and not flights:
        raise RotorwatchError(f"is a damaged ArduPilot log: {LOST_HEADER}")
    return flights


def _run(messages: Messages, format_name: str, first_at_s: float) -> list[Flight]:
    parameters = _parameters(messages)
    texts = [*messages.banner, *messages["MSG"].texts("Message"), *messages["VER"].texts("FWS")]
    kind = _kind(texts, parameters)
    vehicle = ardupilot.describe(parameters, kind, _frame_class(texts, messages))
    clock = Clock(messages, fast_attitude=bool(int(parameters.get("LOG_BITMASK", 0)) & 1))
    recording = Recording()
    recording.note_damage(messages.skipped_bytes, cut_short=messages.cut_short)
    filters = add_imu(recording, messages, clock, parameters)
    add_attitude(recording, messages, clock, parameters, plane=kind == "plane" and not vehicle.vtol)
    origin = add_position(recording, messages, clock)
    _add_outputs(recording, messages, clock, vehicle)
    _add_power(recording, messages, clock, vehicle)
    add_switches(recording, messages, clock)
    add_events(recording, messages, clock, kind)
    if vehicle.vtol:
        _add_wingborne(recording, parameters)
    recording.quality += filter(None, [clock.note])
    info = FlightInfo(
        format_name,
        "autopilot",
        "ardupilot",
        aircraft=next(filter(None, map(ardupilot.serial_in, texts)), None),
        airframe=vehicle.airframe,
        origin=origin,
        quality=vehicle.notes,
        imu_filters=filters,
    )
    return recording.flights(info, first_at_s=first_at_s)


def _parameters(messages: Messages) -> Parameters:
    """The last value of each. Frame and output settings cannot change in the air."""
    table = messages["PARM"]
    pairs = zip(table.texts("Name"), table["Value"].tolist(), strict=True)
    return {name: value for name, value in pairs if math.isfinite(value)}


def _kind(texts: list[str], parameters: Parameters) -> str:
    if firmware := next(filter(None, map(_FIRMWARE.match, texts)), None):
        name = (firmware[1] or firmware[2]).lower()
        return _KINDS.get(name, name)
    return next((kind for mark, kind in _KIND_MARKS.items() if mark in parameters), "copter")


def _frame_class(texts: list[str], messages: Messages) -> int | None:
    """For firmware without FRAME_CLASS: the start-up message, or else the outputs in use."""
    if frame := next(filter(None, map(_FRAME.match, texts)), None):
        return ardupilot.FRAME_CLASSES.get(frame[1])
    if "MOT" in messages.tables:  # which has a field for each motor, even if it has no rows
        return ardupilot.FLAT_CLASSES.get(len(messages.tables["MOT"].codes))
    table = messages["RCOU"]
    outputs = [table[f] for f in table.codes if _CHANNEL.fullmatch(f) and len(table) > 1]
    # Motors rise and fall with the first one; a gimbal or the landing gear does not.
    alike = [np.array_equal(x, outputs[0]) or np.corrcoef(x, outputs[0])[0, 1] > 0 for x in outputs]
    return ardupilot.FLAT_CLASSES.get([*alike, False].index(False))


def _add_outputs(
    recording: Recording, messages: Messages, clock: Clock, vehicle: VehicleConfig
) -> None:
    wanted = {channel.number for channel in vehicle.channels}
    for name in ("RCOU", "RCO2", "RCO3", "MOT"):
        table = messages[name]
        fields = {int(match[1]): f for f in table.codes if (match := _CHANNEL.fullmatch(f))}
        raw = {number: table[fields[number]] for number in wanted & fields.keys()}
        recording.add_named(clock.of(table), commands(vehicle.channels, raw))


def _add_wingborne(recording: Recording, parameters: Parameters) -> None:
    modes = [event for event in recording.events if event.kind == "mode"]
    wingborne = WingborneEstimator().update(recording.signals, modes, parameters)
    recording.add(("wingborne",), wingborne.time_s, (wingborne.values,))
    # Without the lift motors' commands there is only the mode to go by.
    cruising = [not only_hovers(mode.text) for mode in modes]
    recording.add(("wingborne",), [mode.time_s for mode in modes], (cruising,))


def _add_power(
    recording: Recording, messages: Messages, clock: Clock, vehicle: VehicleConfig
) -> None:
    battery = messages["BAT"] or messages["CURR"]
    rows = first_instance(battery)
    volts = battery["Volt"][rows] * (0.01 if battery.codes.get("Volt") in ("h", "H") else 1.0)
    recording.add_battery(clock.of(battery)[rows], volts)
    # An ESC is numbered by the output that drives it.
    shared = messages["ESC"]
    outputs = shared.either("Instance", "I") + 1
    escs = {}
    for output, motor in motor_on(vehicle.channels).items():
        table = shared or messages[f"ESC{output}"]
        rows = outputs == output if shared else np.ones(len(table), bool)
        escs[motor] = clock.of(table)[rows], [table[f][rows] for f in ("RPM", "Curr", "Temp")]
    recording.add_escs(escs)
