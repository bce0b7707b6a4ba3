"""Which of PX4's output drivers has which motors.

Each driver takes the next instance of `actuator_outputs` as it starts, and that is the `port` of
SERVO_OUTPUT_RAW. They start in this order: the I/O chip, DShot if a timer is set to it, the
processor's own PWM, and DroneCAN. Only the first two are ever streamed.
"""

from dataclasses import replace

from rotorwatch.logs.vehicle import px4
from rotorwatch.logs.vehicle.outputs import Driver, Parameters, VehicleConfig, motor_on

_PINS = range(1, 17)
_MOTOR_FUNCTIONS = range(px4.MOTOR_FUNCTION + 1, px4.MOTOR_FUNCTION + 13)
_CAN_WITH_ESCS = 3  # UAVCAN_ENABLE
_MAIN, _AUX, _CAN, _GAZEBO = "PWM_MAIN", "PWM_AUX", "UAVCAN_EC", "SIM_GZ_EC"


def names_outputs(parameters: Parameters) -> bool:
    banks = (_MAIN, _AUX, _GAZEBO)
    return any(f"{bank}_FUNC{pin}" in parameters for bank in banks for pin in _PINS[:8])


def drivers(vehicle: VehicleConfig, parameters: Parameters, *, first_streams: bool) -> list[Driver]:
    """By instance. A driver with nothing to drive is silent, so `first_streams` tells whether a
    board whose MAIN outputs are unused has the I/O chip that its firmware allows for."""

    def driver(name: str, bank: str, *, has_escs: bool = False) -> Driver:
        channels = px4.on_pins(vehicle, parameters, bank)
        slots = {pin - 1: motor for pin, motor in motor_on(channels).items() if has_escs}
        return Driver(name, channels, slots)

    if parameters.get(f"{_GAZEBO}_FUNC1"):
        return [driver("Gazebo ESC", _GAZEBO, has_escs=True), driver("Gazebo servo", "SIM_GZ_SV")]
    found, bank = [], _MAIN
    if any(f"{_AUX}_FUNC{pin}" in parameters for pin in _PINS):
        bank = _AUX
        in_use = any(parameters.get(f"{_MAIN}_FUNC{pin}") for pin in _PINS)
        if parameters.get("SYS_USE_IO", 1) and (in_use or not first_streams):
            found.append(driver("MAIN", _MAIN))
    own = driver(bank.removeprefix("PWM_"), bank)
    found += _split(own, parameters, bank) if px4.has_dshot(parameters, bank) else [own]
    if parameters.get("UAVCAN_ENABLE", 0) >= _CAN_WITH_ESCS:
        found.append(driver("DroneCAN", _CAN, has_escs=True))
    return _each_signal_once(found)


def esc_motors(found: list[Driver], version: tuple[int, ...] | None) -> dict[int, int]:
    """The motor in each place of ESC_STATUS and ESC_INFO; none if that is not certain.

    Up to 1.16 the places are the driver's, and from 1.18 on the motors' own. 1.17 may be either.
    """
    by_driver = next((dict(driver.escs) for driver in found if driver.escs), {})
    motors = {motor for driver in found for motor in motor_on(driver.channels).values()}
    by_motor = {motor - 1: motor for motor in motors}
    if version and version >= (1, 18):
        return by_motor
    if max(by_driver, default=0) >= 4 and not (version and version >= (1, 16)):
        return {}  # each later batch repeats the first four ESCs
    return by_driver if by_driver == by_motor or (version and version < (1, 17)) else {}


def _split(own: Driver, parameters: Parameters, bank: str) -> list[Driver]:
    """DShot takes the motors, and PWM the servos. Each sends 0 for the other's pins."""
    motors = tuple(channel for channel in own.channels if channel.centre is None)
    servos = tuple(channel for channel in own.channels if channel.centre is not None)
    pins = [pin for pin in _PINS if parameters.get(f"{bank}_FUNC{pin}") in _MOTOR_FUNCTIONS]
    slots = {pins.index(pin): motor for pin, motor in motor_on(motors).items()}
    return [Driver(f"{own.name} DShot", motors, slots), replace(own, channels=servos)]


def _each_signal_once(found: list[Driver]) -> list[Driver]:
    """An airframe's defaults often stay on MAIN when the motors are moved elsewhere."""
    taken: set[str] = set()
    kept = []
    for driver in found:
        channels = tuple(channel for channel in driver.channels if channel.signal not in taken)
        taken.update(channel.signal for channel in channels)
        kept.append(replace(driver, channels=channels))
    return kept
