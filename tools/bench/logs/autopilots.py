"""PX4's and ArduPilot's own alarm rules, applied to a log. None: it lacks the rule's signals.

The autopilots run these on raw samples at 1 kHz and more. On a 200 Hz log they read lower.
"""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from rotorwatch.detectors.signals.motion import MotionHistory, throughout
from rotorwatch.flight import ACCEL, Flight, Floats


def _low_pass(values: Floats, weight: float) -> Floats:
    return lfilter([weight], [1, weight - 1], values - values[0], axis=0) + values[0]


def _weight(cutoff_hz: float, rate_hz: float) -> float:
    return 1 / (1 + rate_hz / (2 * np.pi * cutoff_hz))


def _on_accel(level: Callable[[Floats, float], Floats], limit_ms2: float) -> "Rule":
    def rule(flight: Flight) -> bool | None:
        if not flight.has(*ACCEL):
            return None
        accel = np.column_stack([flight.signals[axis].values for axis in ACCEL])
        return bool(level(accel, flight.signals["az_ms2"].rate_hz).max() > limit_ms2)

    return rule


def imbalance(accel: Floats, rate_hz: float) -> Floats:
    count = round(0.1 * rate_hz)
    spread = accel[: len(accel) // count * count].reshape(-1, count, 3).std(axis=1)
    metric = (spread[:, 0] + spread[:, 1]) / 2 - spread[:, 2]
    return _low_pass(np.append(0.0, metric), 0.1 / (5.0 + 0.1))


def flight_review(accel: Floats, rate_hz: float) -> Floats:
    return _low_pass(np.append(0.0, np.linalg.norm(np.diff(accel, axis=0), axis=1)), 0.01)


def vibe(accel: Floats, rate_hz: float) -> Floats:
    fast = accel - _low_pass(accel, _weight(5.0, rate_hz))
    return np.sqrt(_low_pass(fast**2, _weight(2.0, rate_hz)).clip(0))


def thrust_loss(flight: Flight) -> bool | None:
    """No scored log holds a tilt setpoint, so the tilt stands in for the target's and its error."""
    if not flight.has("motor1", "vd_ms", "roll_rad"):
        return None
    history = MotionHistory(flight.signals, flight.rates_hz, keep_s=1.0)
    motion = history.update(flight.signals, flight.end_s)
    if motion is None:
        return None
    exhausted = (motion.collective >= 0.9) | (motion.motors.max(axis=1) >= 0.99)
    return bool(throughout(exhausted & (motion.sink_ms > 0) & (motion.tilt_deg <= 15), 1.0).any())


Rule = Callable[[Flight], bool | None]
RULES: dict[str, Rule] = {
    "PX4 imbalanced propeller": _on_accel(imbalance, 30.0),
    "PX4 Flight Review, amber": _on_accel(flight_review, 4.905),
    "PX4 Flight Review, red": _on_accel(flight_review, 9.81),
    "ArduPilot VIBE over 30": _on_accel(vibe, 30.0),
    "ArduPilot thrust loss": thrust_loss,
}
