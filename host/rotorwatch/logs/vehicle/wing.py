"""Estimates whether a VTOL is wingborne or hovering, where the autopilot does not report it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rotorwatch.flight import MOTORS, NO_SAMPLES, Event, Floats, Signal
from rotorwatch.logs.vehicle.outputs import Parameters

_MIN_AIRSPEED_PARAMETERS = ("AIRSPEED_MIN", "ARSPD_FBW_MIN", "FW_AIRSPD_MIN")
_DEFAULT_MIN_AIRSPEED_MS = 10.0
# Shares of the minimum airspeed. At three quarters, the wing can carry half the weight.
_FAST, _SLOW, _MOVING = 0.75, 0.6, 0.3
_STOPPED, _LIFTING = 0.05, 0.2  # the lift motors' mean command; idle lies between
_STALE_S = 3.0


def only_hovers(mode: str) -> bool:
    """ArduPilot's Q modes, but for QRTL, which flies most of the way home on the wing."""
    return mode.startswith("Q") and mode != "QRTL"


class WingborneEstimator:
    """Causal, with hysteresis: a whole log and a link's chunks give the same result."""

    def __init__(self) -> None:
        self._last: dict[str, Signal] = {}
        self._wingborne = 0.0

    def update(
        self, signals: Mapping[str, Signal], events: Sequence[Event], parameters: Parameters
    ) -> Signal:
        """`wingborne`, at the times of the lift motors' commands."""
        time_s = signals.get(MOTORS[0], NO_SAMPLES).time_s

        def held(name: str) -> Floats:
            return self._held(name, signals.get(name, NO_SAMPLES), time_s, _STALE_S)

        modes = [event for event in events if event.kind == "mode"]
        hovers = Signal(
            np.array([mode.time_s for mode in modes]),
            np.array([only_hovers(mode.text) for mode in modes], np.float64),
        )
        may_cruise = self._held("mode", hovers, time_s, np.inf) != 1
        commands = np.array([held(name) for name in MOTORS])
        lift = np.nansum(commands, axis=0) / np.isfinite(commands).sum(axis=0)
        stated = (
            parameters[name] for name in _MIN_AIRSPEED_PARAMETERS if parameters.get(name, 0) > 0
        )
        min_airspeed_ms = next(stated, _DEFAULT_MIN_AIRSPEED_MS)
        speeds = (
            np.array([held("airspeed_ms"), np.hypot(held("vn_ms"), held("ve_ms"))])
            / min_airspeed_ms
        )
        # A hover in wind has airspeed alone, and so has a slow cruise against it.
        lower, higher = np.fmin(*speeds), np.fmax(*speeds)
        on_wing = may_cruise & ((lower >= _FAST) | ((lift < _STOPPED) & ~(higher < _MOVING)))
        on_motors = (lift > _LIFTING) & ~(lower >= _SLOW)
        states = np.append(self._wingborne, on_wing)
        decided = np.where(np.append(True, on_wing | on_motors), np.arange(len(states)), 0)
        states = states[np.maximum.accumulate(decided)]
        self._wingborne = states[-1]
        return Signal(time_s, states[1:])

    def _held(self, name: str, new: Signal, time_s: Floats, stale_s: float) -> Floats:
        last = self._last.get(name, Signal(np.array([-np.inf]), np.array([np.nan])))
        known_s, values = np.append(last.time_s, new.time_s), np.append(last.values, new.values)
        self._last[name] = Signal(known_s[-1:], values[-1:])
        rows = np.maximum(np.searchsorted(known_s, time_s, side="right") - 1, 0)
        return np.where(time_s - known_s[rows] <= stale_s, values[rows], np.nan)
