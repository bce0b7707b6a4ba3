"""A speed that drops out: the motor has stopped or lost its timing, or else its telemetry has.

Only the autopilot's answer tells which. It drives a motor that gives nothing far harder than the
balance of the aircraft would let it drive one that lifts.
"""

from dataclasses import dataclass

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.drive.telemetry import RATE_HZ, Telemetry, middle
from rotorwatch.detectors.signals.windows import Difference, Flags, Hold, Lag, Past, Streak, ticks

_DROPPED = 0.4  # of the least speed that its command should give
_SPIN_UP_S = 0.3  # a command counts once it has stood this long, and for a sample's age besides
_ABOVE_IDLE = 0.5  # of the motors' usual command
_USUAL_S = 2.0
_THRUST_POWER = 1.5
_ANSWER_S = 0.5  # after the speed is back
_ANSWERING_S = 0.15
# In shares of its commanded thrust that the others' commands show it not to give. The most
# lopsided healthy aircraft of the field benchmark has 0.5.
_NOT_LIFTING, _ANSWER, _ANSWER_SIGMAS = 0.7, 0.55, 5.0
_LASTING_S = 1.0
_DISTRUST_S = 30.0  # after a dropout that needed no answer


@dataclass(frozen=True)
class Dropouts:
    """Each is (motors, ticks)."""

    silent: Flags  # its speed is gone, or has only just come back
    stopped: Flags
    stumbled: Flags  # the autopilot had to answer a dropout, which may yet end
    unanswered: Flags  # for so long that it can only be the telemetry


class DropoutTest:
    def __init__(self, airframe: Airframe, period_s: float) -> None:
        torques = airframe.mixer()[1:]
        self._unbalance = torques.T @ torques / (torques**2).sum(axis=0)[:, None]
        self._held, self._usual = Hold(), Lag(_USUAL_S, RATE_HZ)
        self._spin_up = ticks(_SPIN_UP_S + period_s, RATE_HZ)
        self._driven, self._dropped = Streak(), Streak()
        self._lately, self._thrusts = (
            Past(ticks(_ANSWER_S, RATE_HZ)),
            Past(ticks(_LASTING_S, RATE_HZ)),
        )
        self._past = Past(ticks(2 * _USUAL_S + _ANSWER_S, RATE_HZ))
        self._step, self._ends = Difference(), Past(ticks(_DISTRUST_S, RATE_HZ))
        self._dead, self._alive = Streak(), Streak()

    def update(self, now: Telemetry) -> Dropouts:
        command = self._held(now.command, np.isfinite(now.command)).clip(0)
        others_rpm = middle(now.speed_rpm)
        usual_command, usual_rpm = self._usual(np.nan_to_num([middle(command), others_rpm]))
        driven = self._driven(command > _ABOVE_IDLE * usual_command) > self._spin_up
        # Below the usual command, a speed is never less than in proportion to it.
        share = np.minimum(command / np.maximum(usual_command, 1e-3), 1.0)
        least_rpm = share * np.minimum(usual_rpm, others_rpm)
        dropped = now.flying & driven & (now.speed_rpm < _DROPPED * least_rpm)
        dropped_for = self._dropped(dropped)
        silent = self._lately.extend(dropped).mean(ticks(_ANSWER_S, RATE_HZ)) > 1e-6

        thrusts = self._thrusts.extend(command**_THRUST_POWER)
        brief, lasting = (
            self._unbalance @ thrust / np.maximum(thrust, thrust.mean(axis=0) + 1e-6)
            for thrust in (thrusts.mean(ticks(s, RATE_HZ)) for s in (_ANSWERING_S, _LASTING_S))
        )
        # What it took before the dropout is the aircraft's trim, and its pilot's liveliness.
        length, age = ticks(2 * _USUAL_S, RATE_HZ), ticks(_ANSWER_S, RATE_HZ)
        past = self._past.extend(np.vstack((brief, brief**2, now.cruising))).mean(length, age)
        count = len(brief)
        mean, square = past[:count], past[count:-1]
        limit = mean + np.maximum(_ANSWER, _ANSWER_SIGMAS * np.sqrt(np.abs(square - mean**2)))
        limit = np.where(past[-1] > 0.5, limit, np.inf)
        stumbled = silent & (dropped_for <= ticks(_LASTING_S, RATE_HZ)) & (brief > limit)
        ended = self._ends.extend(self._step(silent.astype(float)) < 0)
        stumbled &= ended.mean(ticks(_DISTRUST_S, RATE_HZ)) < 1e-6

        is_dead = dropped & (lasting > _NOT_LIFTING)
        longer = ticks(_LASTING_S, RATE_HZ)
        return Dropouts(
            silent,
            self._dead(is_dead) > longer,
            stumbled,
            self._alive(dropped & ~is_dead & now.cruising) > 2 * longer,
        )
