"""Motor and surface commands and ESC telemetry from a ULog."""

from collections.abc import Iterator

import numpy as np

from rotorwatch.airframe import MAX_MOTORS
from rotorwatch.flight import Floats
from rotorwatch.logs.recording import Recording
from rotorwatch.logs.ulog.topics import Topics, TopicTable
from rotorwatch.logs.vehicle import px4
from rotorwatch.logs.vehicle.outputs import Channel, Parameters, VehicleConfig, commands

TOPICS = (
    *("actuator_motors", "actuator_servos", "actuator_outputs", "actuator_controls_0"),
    *("actuator_armed", "esc_status"),
)
_BANKS = ("PWM_MAIN", "PWM_AUX", "UAVCAN_EC")
_LONGEST_PULSE_US = 2500
_KELVIN_ABOVE = 200  # some ESC drivers passed on DroneCAN's kelvins
_ZERO_CELSIUS_K = 273.15
_STOPS = ("lockdown", "manual_lockdown", "kill", "force_failsafe", "termination")


def add_actuators(
    recording: Recording, topics: Topics, parameters: Parameters, vehicle: VehicleConfig
) -> None:
    if px4.has_allocation(parameters):
        _add_allocated(recording, topics, parameters, vehicle)
        banks = [px4.on_pins(vehicle, parameters, bank) for bank in _BANKS]
        # Nothing says which instance is which bank, so only a lone bank can be placed.
        channels = max(banks, key=len) if sum(map(bool, banks)) == 1 else ()
    else:
        channels = vehicle.channels
        if vehicle.airframe and vehicle.airframe.kind == "plane":
            controls = topics["actuator_controls_0"]
            names = ("aileron", "elevator", "rudder", "throttle")
            recording.add(names, controls.time_s, np.clip(controls.vector("control", 4), -1, 1))
    _add_outputs(recording, topics, channels)
    _add_escs(recording, topics["esc_status"])


def _add_allocated(
    recording: Recording, topics: Topics, parameters: Parameters, vehicle: VehicleConfig
) -> None:
    motors, servos = topics["actuator_motors"], topics["actuator_servos"]
    stopped = _stopped(topics["actuator_armed"], motors.time_s)
    raw = {
        # NaN is PX4's command to stop, unless the motor never had any other.
        function: np.where(stopped | np.isnan(thrust), 0.0, px4.output_signal(thrust, parameters))
        for function, thrust in enumerate(motors.vector("control", 8), px4.MOTOR_FUNCTION + 1)
        if np.isfinite(thrust).any()
    }
    recording.add_named(motors.time_s, commands(vehicle.channels, raw))
    raw = dict(enumerate(servos.vector("control", 8), px4.SERVO_FUNCTION + 1))
    recording.add_named(servos.time_s, commands(vehicle.channels, raw))


def _stopped(arming: TopicTable, time_s: Floats) -> Floats:
    """The controllers go on asking for thrust while the outputs are disarmed or killed."""
    if not arming:
        return np.zeros(len(time_s), bool)
    stopped = (arming["armed"] == 0) | np.any([arming[flag] == 1 for flag in _STOPS], axis=0)
    return stopped[np.maximum(np.searchsorted(arming.time_s, time_s, side="right") - 1, 0)]


def _add_outputs(recording: Recording, topics: Topics, channels: tuple[Channel, ...]) -> None:
    """From the instance on which most of these channels move."""
    if all(channel.signal in recording.signals for channel in channels):
        return
    instances = [
        (topic, {channel.number: topic[f"output[{channel.number - 1}]"] for channel in channels})
        for topic in topics.instances("actuator_outputs")
    ]
    if not instances:
        return
    topic, raw = max(instances, key=lambda pair: sum(np.ptp(v) > 0 for v in pair[1].values()))
    if np.quantile(np.nan_to_num(list(raw.values())), 0.95) > _LONGEST_PULSE_US:
        channels = px4.with_range(channels, px4.CAN_RANGE)
    recording.add_named(topic.time_s, commands(channels, raw))


def esc_slots(status: TopicTable) -> Iterator[tuple[str, int]]:
    """How the fields of each ESC in `esc_status` start, and its motor's number."""
    for slot in range(MAX_MOTORS if status else 0):
        stem = f"esc[{slot}]."
        function = np.median(status[stem + "actuator_function"])
        motor = int(function) - px4.MOTOR_FUNCTION if function > 0 else slot + 1
        if 1 <= motor <= MAX_MOTORS:
            yield stem, motor


def _add_escs(recording: Recording, status: TopicTable) -> None:
    escs = {}
    for stem, motor in esc_slots(status):
        rpm, current, heat = (status[f"{stem}esc_{x}"] for x in ("rpm", "current", "temperature"))
        if np.median(heat) > _KELVIN_ABOVE:
            heat = np.where(heat > 0, heat - _ZERO_CELSIUS_K, np.nan)
        stamps = status[stem + "timestamp"]
        silent = (stamps == 0) & stamps.any()
        columns = [np.where(silent, np.nan, column) for column in (np.abs(rpm), current, heat)]
        escs[motor] = status.time_s, columns
    recording.add_escs(escs)
