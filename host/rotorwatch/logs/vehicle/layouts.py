"""The motor layouts that the autopilots' frame settings stand for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rotorwatch.airframe import MAX_MOTORS, Airframe, Motor, built_in_airframes, load_airframe

_SAME_ARM_DEG = 3.0
# Those that are no built-in airframe. Motor 1 first: degrees clockwise from the nose, then R for
# a rotor that turns clockwise seen from above or L, and _ for the lower of a coaxial pair.
_LAYOUTS = {
    "hexa-plus": "0R 180L -120R 60L -60L 120R",
    "hexa-h": "90R -90L -45R 135L 45L -135R",
    "hexa-x-dji": "30L -30R -90L -150R 150L 90R",
    "hexa-x-clockwise": "30L 90R 150L -150R -90L -30R",
    "octo-plus": "0R 180R 45L 135L -45L -135L -90R 90R",
    "octo-v": "-68R 114R -114L 153L -45L 68L 45R -153R",
    "octo-h": "45R -135R 72L 135L -45L -108L -72R 108R",
    "octo-i": "-162R 18R -135L -18L 162L 45L 135R -45R",
    "octo-x-dji": "22.5L -22.5R -67.5L -112.5R -157.5L 157.5R 112.5L 67.5R",
    "octo-x-clockwise": "22.5L 67.5R 112.5L 157.5R -157.5L -112.5R -67.5L -22.5R",
    "octo-quad-plus": "0L -90R 180L 90R -90L_ 0R_ 90L_ 180R_",
    "octo-quad-x-clockwise": "45L 45R_ 135R 135L_ -135L -135R_ -45R -45L_",
    "octo-quad-x-betaflight": "135R 45L -135L -45R 135L_ 45R_ -135R_ -45L_",
    "y4": "45L 180R 180L_ -45R",
    "y6a": "60L_ -60R -60L_ 180R 60R 180L_",
    "y6b": "60R 60L_ 180R 180L_ -60R -60L_",
    "y6f": "180L 60L -60L 180R_ 60R_ -60R_",
}
_REVERSED = "-reversed"


@dataclass(frozen=True)
class RotorPlacement:
    forward: float
    right: float
    down: float
    counter_clockwise: bool


def layout(name: str) -> Airframe:
    """A layout by name; with the suffix "-reversed", every rotor turns the other way."""
    if name.endswith(_REVERSED):
        motors = tuple(
            motor.model_copy(update={"spin": "cw" if motor.spin == "ccw" else "ccw"})
            for motor in layout(name.removesuffix(_REVERSED)).motors
        )
        return Airframe(name=name, motors=motors)
    if name not in _LAYOUTS:
        return load_airframe(name)
    words = _LAYOUTS[name].split()
    angles = [math.radians(float(word.rstrip("RL_"))) for word in words]
    rotors = [
        RotorPlacement(math.cos(angle), math.sin(angle), "_" in word, "L" in word)
        for angle, word in zip(angles, words, strict=True)
    ]
    return Airframe(name=name, motors=_motors(rotors))


def from_rotors(rotors: Sequence[RotorPlacement]) -> Airframe:
    """The airframe with these rotors, under a built-in one's name where it has that layout."""
    if not 4 <= len(rotors) <= MAX_MOTORS:
        return unsupported(f"multirotor with {len(rotors)} motors")
    if not all(1e-3 < math.hypot(rotor.forward, rotor.right) < 1e3 for rotor in rotors):
        return unsupported("multirotor with a motor at its centre")
    own = Airframe(name=f"custom, {len(rotors)} motors", motors=_motors(rotors))
    alike = (name for name in built_in_airframes() if load_airframe(name).same_layout(own))
    return own.model_copy(update={"name": next(alike, own.name)})


def unsupported(what: str) -> Airframe:
    return Airframe(name=what, kind="other")


def _motors(rotors: Sequence[RotorPlacement]) -> tuple[Motor, ...]:
    angles = [math.degrees(math.atan2(rotor.right, rotor.forward)) for rotor in rotors]
    arms = [math.hypot(rotor.forward, rotor.right) for rotor in rotors]
    motors = []
    for index, rotor in enumerate(rotors):
        stack = sorted(
            (other.down, n)
            for n, other in enumerate(rotors)
            if abs((angles[n] - angles[index] + 180) % 360 - 180) < _SAME_ARM_DEG
        )
        motors.append(
            Motor(
                angle_deg=round(angles[index], 1),
                spin="ccw" if rotor.counter_clockwise else "cw",
                arm=max(0.001, round(arms[index] / max(arms), 3)),
                deck=None if len(stack) != 2 else "upper" if stack[0][1] == index else "lower",
            )
        )
    return tuple(motors)
