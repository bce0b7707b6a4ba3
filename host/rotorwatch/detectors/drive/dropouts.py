"""Detects dropouts in an ESC's speed: a stopped motor, a desync, or failed telemetry.

The autopilot's response tells them apart. If the thrust is really gone, it commands that motor far
above what torque balance would allow a working one.
"""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry, motor_median
from rotorwatch.detectors.signals.windows import Difference, Flags, Hold, Lag, Past, Streak, ticks

_DROPOUT_SHARE = 0.4  # of the lowest speed that its command should give
_SPIN_UP_S = 0.3  # a command counts once it has stood this long, plus one sample period
_ABOVE_IDLE = 0.5  # of the motors' usual command
_AVERAGING_S = 2.0
_THRUST_EXPONENT = 1.5  # thrust goes with the command to this power
_RESPONSE_HOLD_S = 0.5  # the response is looked for until this long after the speed is back
_RESPONSE_WINDOW_S = 0.15  # the response's averaging time
# Thresholds on the thrust deficit: the share of a motor's commanded thrust that torque balance
# shows to be missing. They are for a stop, and for a desync as a rise and in standard deviations.
# The most lopsided healthy aircraft of the field benchmark has 0.5.
_STOPPED_DEFICIT, _DESYNC_DEFICIT, _DESYNC_SIGMAS = 0.7, 0.55, 5.0
_PERSISTENCE_S = 1.0
_HOLD_OFF_S = 30.0  # no desync is reported this soon after an earlier dropout


@dataclass(frozen=True)
class Dropouts:
    """Each is (motors, ticks)."""

    in_dropout: Flags  # its speed is gone, or has only just come back
    stopped: Flags
    desynced: Flags  # the autopilot responded to a dropout that has been brief so far
    telemetry_failed: Flags  # no response for so long that only the telemetry can have failed


class DropoutTest:
    def __init__(self, airframe: Airframe, period_s: float) -> None:
        torques = airframe.mixer()[1:]
        self._deficit_matrix = torques.T @ torques / (torques**2).sum(axis=0)[:, None]
        self._held, self._usual = Hold(), Lag(_AVERAGING_S, RATE_HZ)
        self._spin_up = ticks(_SPIN_UP_S + period_s, RATE_HZ)
        self._driven, self._dropped = Streak(), Streak()
        self._recent_dropouts = Past(ticks(_RESPONSE_HOLD_S, RATE_HZ))
        self._thrusts = Past(ticks(_PERSISTENCE_S, RATE_HZ))
        self._past = Past(ticks(2 * _AVERAGING_S + _RESPONSE_HOLD_S, RATE_HZ))
        self._step, self._ends = Difference(), Past(ticks(_HOLD_OFF_S, RATE_HZ))
        self._dead, self._still_lifting = Streak(), Streak()

    def update(self, now: Telemetry) -> Dropouts:
        command = self._held(now.command, np.isfinite(now.command)).clip(0)
        others_rpm = motor_median(now.speed_rpm)
        usual_command, usual_rpm = self._usual(np.nan_to_num([motor_median(command), others_rpm]))
        driven = self._driven(command > _ABOVE_IDLE * usual_command) > self._spin_up
        # Below the usual command, a speed is never less than in proportion to it.
        share = np.minimum(command / np.maximum(usual_command, 1e-3), 1.0)
        min_rpm = share * np.minimum(usual_rpm, others_rpm)
        dropped = now.flying & driven & (now.speed_rpm < _DROPOUT_SHARE * min_rpm)
        dropped_for = self._dropped(dropped)
        in_dropout = (
            self._recent_dropouts.extend(dropped).mean(ticks(_RESPONSE_HOLD_S, RATE_HZ)) > 1e-6
        )

        thrusts = self._thrusts.extend(command**_THRUST_EXPONENT)
        brief, lasting = (
            self._deficit_matrix @ thrust / np.maximum(thrust, thrust.mean(axis=0) + 1e-6)
            for thrust in (
                thrusts.mean(ticks(s, RATE_HZ)) for s in (_RESPONSE_WINDOW_S, _PERSISTENCE_S)
            )
        )
        # The deficit's mean and variance before the dropout are those of trim and manoeuvres.
        length, age = ticks(2 * _AVERAGING_S, RATE_HZ), ticks(_RESPONSE_HOLD_S, RATE_HZ)
        past = self._past.extend(np.vstack((brief, brief**2, now.cruising))).mean(length, age)
        count = len(brief)
        mean, square = past[:count], past[count:-1]
        limit = mean + np.maximum(
            _DESYNC_DEFICIT, _DESYNC_SIGMAS * np.sqrt(np.abs(square - mean**2))
        )
        limit = np.where(past[-1] > 0.5, limit, np.inf)
        desynced = in_dropout & (dropped_for <= ticks(_PERSISTENCE_S, RATE_HZ)) & (brief > limit)
        ended = self._ends.extend(self._step(in_dropout.astype(float)) < 0)
        desynced &= ended.mean(ticks(_HOLD_OFF_S, RATE_HZ)) < 1e-6

        is_dead = dropped & (lasting > _STOPPED_DEFICIT)
        persistence = ticks(_PERSISTENCE_S, RATE_HZ)
        return Dropouts(
            in_dropout,
            self._dead(is_dead) > persistence,
            desynced,
            self._still_lifting(dropped & ~is_dead & now.cruising) > 2 * persistence,
        )
