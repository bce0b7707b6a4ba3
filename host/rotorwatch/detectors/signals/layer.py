"""Adds the switches to a stream."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.estimator import EstimateValidator
from rotorwatch.detectors.signals.liveness import Liveness
from rotorwatch.detectors.signals.motion import FlagHistory, Motion, MotionHistory
from rotorwatch.detectors.signals.phase import PhaseDetector, can_tell_phase
from rotorwatch.detectors.signals.steadiness import steadiness, tumbles
from rotorwatch.detectors.signals.switches import (
    ACCEL_ALIVE,
    AIRBORNE,
    CRUISING,
    DERIVED,
    ESTIMATES,
    GYRO_ALIVE,
    SENSORS,
    VALIDITY_FLAGS,
)
from rotorwatch.flight import ATTITUDE_CMD, Chunk, Flight, Floats, Signal, joined_signals
from rotorwatch.statement import Statement

_SIGNALS = frozenset(
    (
        *(name for group in VALIDITY_FLAGS.values() for name in group),
        *(*ATTITUDE_CMD[:2], "airspeed_ms", "armed", "landed", "wingborne"),
    )
) - {"yaw_rad"}
_HISTORY_S = 5.0
_RUNNING_COMMAND = 0.25  # a mean command above any idle


class SignalLayer:
    """Passes on the given `airborne` switch if the signals cannot tell ground from air."""

    def __init__(self, setup: Setup) -> None:
        self.detects_phase = can_tell_phase(setup)
        self._motion: Motion | None = None
        self._phase = PhaseDetector(setup) if self.detects_phase else None
        given = () if self.detects_phase else (AIRBORNE,)
        rates_hz = {**setup.rates_hz, **dict.fromkeys(given, 0.0)}
        self._history = MotionHistory((*_SIGNALS, *given), rates_hz, _HISTORY_S)
        self._liveness = Liveness(setup.rates_hz, multirotor=setup.is_multirotor)
        self._estimator = EstimateValidator(setup.rates_hz)
        self._flags = {switch: FlagHistory() for switch in (*VALIDITY_FLAGS, AIRBORNE)}
        self._multirotor = setup.is_multirotor
        self._latest: dict[str, float] = {}

    def update(self, chunk: Chunk) -> Chunk:
        signals = {n: s for n, s in chunk.signals.items() if n not in DERIVED}
        if not self.detects_phase:
            signals[AIRBORNE] = chunk[AIRBORNE]
        if motion := self._history.update(signals, chunk.end_s):
            time_s = motion.time_s[motion.first_new :]
            for name, values in self._switches(motion).items():
                signals[name] = self._changes(name, time_s, np.asarray(values, np.float64))
        return replace(chunk, signals=signals)

    @property
    def is_tumbling(self) -> bool:
        return self._motion is not None and bool(tumbles(self._motion)[-1])

    def notes(self) -> Iterator[Statement]:
        return self._estimator.notes()

    def _switches(self, raw: Motion) -> Mapping[str, np.ndarray]:
        switches = self._liveness.update(raw)
        live = raw
        for switch in switches.keys() & (GYRO_ALIVE, ACCEL_ALIVE):
            live = live.without(SENSORS[switch], self._flags[switch].extend(raw, ~switches[switch]))
        switches |= self._estimator.update(live)
        motion = raw
        for switch in switches.keys() & ESTIMATES.keys():
            invalid = self._flags[switch].extend(raw, ~switches[switch])
            motion = motion.without(ESTIMATES[switch], invalid)
        self._motion = motion
        phase: dict[str, Floats] = {}
        if self._phase:
            phase[AIRBORNE], hover = self._phase.update(motion, switches.get(GYRO_ALIVE))
        else:
            hover = np.full(len(raw) - raw.first_new, np.nan)
        airborne = phase.get(AIRBORNE, raw[AIRBORNE][raw.first_new :]) == 1
        switches |= steadiness(
            motion, self._flags[AIRBORNE].extend(raw, airborne), hover, self._multirotor
        )
        # Any estimate is lost in a tumble, and none matters with the motors off.
        relevant = switches[CRUISING] | (
            ~airborne & (raw.collective[raw.first_new :] > _RUNNING_COMMAND)
        )
        self._estimator.count(raw.time_s[raw.first_new :], switches, relevant)
        return {**switches, **phase}

    def _changes(self, name: str, time_s: Floats, values: Floats) -> Signal:
        before = np.concatenate(((self._latest.get(name, np.nan),), values[:-1]))
        self._latest[name] = values[-1]
        changed = (values != before) & ~np.isnan(values)
        return Signal(time_s[changed], values[changed])


def conditioned(flight: Flight) -> Flight:
    """The whole flight with its switches. With an IMU alone it has no `airborne`."""
    layer = SignalLayer(Setup(flight.info, flight.rates_hz))
    chunks = map(layer.update, flight.chunks())
    switches = joined_signals({name: chunk[name] for name in DERIVED} for chunk in chunks)
    return replace(flight, signals={**flight.signals, **switches})
