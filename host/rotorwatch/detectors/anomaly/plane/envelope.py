"""When a plane's residuals say nothing of its parts: on the runway, in a stall or a tumble, and
where a logged output has frozen."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.plane.terms import SUDDEN_TESTS, SURFACES
from rotorwatch.detectors.signals.windows import Flags, Hold, Past, ticks
from rotorwatch.flight import GRAVITY_MS2, Floats

_NEAR_GROUND_M = 3.0
_STALLING_PACE = 0.55
_FASTEST_RADS = 5.0
# Drag stays below the weight, even in a dive. Chosen with the real planes' logs in view.
_BRAKING_G, _BRAKING_S = 1.0, 0.04
_ROLL_OUT_S = 5.0
_MAX_DEFICIT = 2.0  # times the commanded thrust, since a dead propeller drags
LONGEST_REST_S = 0.15
_END_STOP = 0.95  # of a full deflection


def is_near_ground(samples: Samples, *, if_unknown: bool) -> Flags:
    if "height" not in samples.values:
        return np.full(len(samples), if_unknown)
    is_low = np.abs(samples.values["height"][0]) <= _NEAR_GROUND_M
    return np.where(samples.alive["height"], is_low, if_unknown)


class Envelope:
    """The flight phase learns of a touchdown only once the plane has slowed, which is too late."""

    def __init__(self, rate_hz: float) -> None:
        self._braking, self._roll_out = ticks(_BRAKING_S, rate_hz), ticks(_ROLL_OUT_S, rate_hz)
        self._force, self._braked = Past(self._braking), Past(self._roll_out)

    def holds(self, samples: Samples, pace: Floats) -> Flags:
        values, flown = samples.values, samples.flown > 0
        inside = flown & (pace > _STALLING_PACE)
        inside &= ~is_near_ground(samples, if_unknown=False)
        if "gyro" in values:
            inside &= np.abs(values["gyro"]).max(axis=0) < _FASTEST_RADS
        if "accel" in values:
            forward_g = self._force.extend(values["accel"][0] / GRAVITY_MS2).mean(self._braking)
            braked = self._braked.extend(flown & (forward_g < -_BRAKING_G))
            inside &= braked.mean(self._roll_out) < 1e-9
        return inside


class Braking:
    """An engine cannot lack much more thrust than it was asked for. The rest is a runway or an air
    brake, and as that sets in it upsets the other nodes too."""

    def __init__(self, windows: Sequence[int], rate_hz: float) -> None:
        self._windows, self._roll_out = windows, ticks(_ROLL_OUT_S, rate_hz)
        self._commanded, self._braked = Past(max(windows)), Past(self._roll_out)

    def explains(self, mean: Floats, limits: Floats, engine: int, commanded: Floats) -> Flags:
        """Which residuals to put down to it, as (tests, nodes, ticks)."""
        self._commanded.extend(np.maximum(commanded, 0.0))
        most = _MAX_DEFICIT * np.array([self._commanded.mean(window) for window in self._windows])
        explained = np.zeros(mean.shape, bool)
        explained[:, engine] = -mean[:, engine] > np.maximum(most, limits[:, engine])
        braked = self._braked.extend(explained[:SUDDEN_TESTS, engine].sum(axis=0) > 0)
        return explained | (braked.mean(self._roll_out) > 1e-9)


class OutputWatch:
    """An autopilot or a pilot answers a surface that fails. If none does, it is the log that froze.

    A throttle is left out, since a pilot may rightly hold it while the engine dies.
    """

    def __init__(self, commands: Sequence[str], rate_hz: float) -> None:
        self._commands, self._rest = commands, ticks(LONGEST_REST_S, rate_hz)
        self._frozen = Hold()

    def watch(self, samples: Samples, exceeded: Flags) -> tuple[Flags, Flags]:
        """Whether each node's output stands still, and whether one has proved frozen.

        `exceeded` is (tests, nodes, ticks). An output stays frozen until it moves.
        """
        resting = np.zeros(exceeded.shape[1:], bool)
        for node, command in enumerate(self._commands):
            if command in SURFACES:
                resting[node] = samples.held[command] > self._rest
                resting[node] &= np.abs(samples.values[command][0]) < _END_STOP
        caught = resting & exceeded.any(axis=0)
        return resting, self._frozen(caught.astype(np.float64), caught | ~resting).sum(axis=0) > 0
