"""A blackbox header does not hold the mixer, but the frames show it at work."""

import numpy as np

from rotorwatch.airframe import MAX_MOTORS, Airframe
from rotorwatch.flight import Floats
from rotorwatch.logs.betaflight.frames import Frames
from rotorwatch.logs.vehicle.layouts import RotorPlacement, from_rotors, layout, unsupported
from rotorwatch.logs.vehicle.outputs import NO_LAYOUT

_USUAL = ("quad-x-betaflight", "quad-x-betaflight-reversed")
_MIN_FRAMES = 500
_MIN_EXPLAINED = 0.8


def airframe_of(frames: Frames, motors: list[Floats]) -> tuple[Airframe | None, tuple[str, ...]]:
    """The airframe, and what had to be assumed for it."""
    if "rotorflight" in frames.header.text("Firmware revision").lower():
        return unsupported("helicopter"), ()
    if not motors:
        return None, ()
    if not 4 <= len(motors) <= MAX_MOTORS:
        return unsupported(f"aircraft with {len(motors)} motor(s)"), ()
    if fitted := _fitted(frames, np.array(motors).T):
        usual = (layout(name) for name in _USUAL if layout(name).same_layout(fitted))
        return next(usual, fitted), ()
    if len(motors) > 4:
        return None, (NO_LAYOUT,)
    return layout(_USUAL[0]), ("The log does not show the mixer; took Betaflight's default.",)


def _fitted(frames: Frames, motors: Floats) -> Airframe | None:
    """How far each motor moves for the controller's roll, pitch and yaw demands."""
    demands = np.nansum([frames.vector(f"axis{term}") for term in "PIDF"], axis=0).T
    unclipped = ((motors > 0) & (motors < 1)).all(axis=1)
    demands, motors = demands[unclipped], motors[unclipped]
    if len(motors) < _MIN_FRAMES or np.linalg.matrix_rank(demands) < 3:
        return None
    spread = motors - motors.mean(axis=1, keepdims=True)
    gains = np.linalg.lstsq(demands, spread)[0]
    if (
        not np.square(spread - demands @ gains).sum()
        < (1 - _MIN_EXPLAINED) * np.square(spread).sum()
    ):
        return None
    # Its axes are forward-left-up: a positive demand lifts the left and the rear, and turns left.
    roll, pitch, yaw = gains / np.abs(gains).max(axis=1, keepdims=True)
    return from_rotors(
        [RotorPlacement(-p, -r, 0.0, y < 0) for r, p, y in zip(roll, pitch, yaw, strict=True)]
    )
