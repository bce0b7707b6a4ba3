"""Tells whether the sensors and the commands are alive: they arrive, and none is frozen.

A repeated value proves nothing by itself, since a calm hover rounds to the same one for seconds.
A channel is frozen when it repeats while something else shows that it should not, and it stays
frozen until it changes.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rotorwatch.detectors.signals.motion import (
    Mask,
    Motion,
    ago,
    change_over,
    length,
    mean_over,
    range_over,
    share_over,
)
from rotorwatch.detectors.signals.phase import MAX_IDLE_COMMAND
from rotorwatch.detectors.signals.switches import ACCEL_ALIVE, COMMANDS_ALIVE, GYRO_ALIVE, SENSORS
from rotorwatch.flight import MOTORS, Floats

_REPEAT_S, _BRIEF_REST_S, _LONG_REPEAT_S = 0.5, 1.0, 4.0
_NOISY_S = 2.0
_REPEAT_SAMPLES = 4
_MIN_RATE_HZ = 2.0
_SURFACES_REST_S = 2.0  # a stable plane may need no correction for this long
_HOVER_SPREAD, _MIN_SATURATION = 0.12, 0.75  # in command units
_EQUAL_WITHIN = 1e-9  # the mean of equal samples may differ from them by rounding
# Noise floor of a tick-to-tick change: several of MAVLink's quantisation steps.
_NOISE = {COMMANDS_ALIVE: 0.004, GYRO_ALIVE: 0.004, ACCEL_ALIVE: 0.03}
# Excitation: a controller must react to this change of rate, and an aircraft to this change of
# command.
_EXCITING_RADS, _EXCITING_COMMAND = 0.05, 0.05


class Liveness:
    def __init__(self, rates_hz: Mapping[str, float], *, multirotor: bool) -> None:
        groups = dict(SENSORS)
        if multirotor:
            groups[COMMANDS_ALIVE] = MOTORS
        self._groups = {
            switch: _SensorGroup(switch, present, min(rates_hz[name] for name in present))
            for switch, names in groups.items()
            if (present := [name for name in names if name in rates_hz])
        }

    def update(self, motion: Motion) -> dict[str, Mask]:
        """For the new ticks, each switch that the recording has signals for."""
        commands = self._groups.get(COMMANDS_ALIVE)
        steering = commands.names if commands else ()
        return {switch: group.alive(motion, steering) for switch, group in self._groups.items()}


class _SensorGroup:
    def __init__(self, switch: str, names: Sequence[str], rate_hz: float) -> None:
        self.names, self._switch = names, switch
        self._surfaces = switch == COMMANDS_ALIVE and names[0] not in MOTORS
        min_repeat_s = _SURFACES_REST_S if self._surfaces else _REPEAT_S
        self._repeat_s = max(min_repeat_s, _REPEAT_SAMPLES / max(rate_hz, _MIN_RATE_HZ))
        self._frozen = np.zeros(len(names) + 1, bool)  # each channel, then the group as a whole

    def alive(self, motion: Motion, commands: Sequence[str]) -> Mask:
        values, new = motion.stack(self.names), slice(motion.first_new, None)
        same = np.abs(values[new] - values[motion.first_new - 1 : -1]) < _EQUAL_WITHIN
        arrives = ~np.isnan(values[new].sum(axis=1))
        if not same.any():
            self._frozen[:] = False
            return arrives
        repeats = _repeats(values, self._repeat_s)
        flagged = np.column_stack((repeats, repeats.all(axis=1)))
        if flagged[new].any():
            flagged[:, -1] &= self._is_excited(motion, commands)
            flagged[:, :-1] &= self._should_jitter(values, repeats)
            if self.names[0] in MOTORS:
                # A closed throttle gives every motor the same idle, however the aircraft bounces.
                in_step = np.ptp(values, axis=1) < _EQUAL_WITHIN
                flagged[in_step & (values[:, 0] > 0) & (values[:, 0] < MAX_IDLE_COMMAND)] = False
        same = np.column_stack((same, same.all(axis=1)))
        # A channel is frozen if it was last flagged after its last change.
        order = np.arange(1, len(same) + 1)[:, None]
        flagged_at = np.maximum.accumulate(
            np.where(flagged[new], order, np.where(self._frozen, 0, -2))
        )
        frozen = flagged_at > np.maximum.accumulate(np.where(same, -1, order))
        self._frozen = frozen[-1]
        return arrives & ~frozen.any(axis=1)

    def _is_excited(self, motion: Motion, commands: Sequence[str]) -> Mask:
        """Whether there was excitation that a live group must have responded to."""
        if self._switch == COMMANDS_ALIVE:
            return length(range_over(motion.rates_rads, self._repeat_s)) > _EXCITING_RADS
        if self._switch == ACCEL_ALIVE:
            return range_over(motion.collective, self._repeat_s) > _EXCITING_COMMAND
        outputs = motion.stack(commands or MOTORS[:1])
        if motion.motor_names:
            # Collective causes no rotation.
            outputs = outputs - outputs.mean(axis=1, keepdims=True)
        return range_over(outputs, self._repeat_s).max(axis=1) > _EXCITING_COMMAND

    def _should_jitter(self, values: Floats, repeats: Mask) -> Mask:
        """The channel was noisy until it began to repeat, or another of its group still is."""
        if self._surfaces:
            return np.zeros_like(repeats)
        steps = change_over(values, 0.05)
        # Noise changes direction from tick to tick; a manoeuvre or a step does not.
        turns = np.where(steps * ago(steps, 0.05) < 0, np.abs(change_over(steps, 0.05)), 0.0)
        noise = _NOISE[self._switch]
        noisy = mean_over(np.minimum(turns, 2 * noise), _NOISY_S) > noise / 2
        should = ago(noisy.astype(np.float64), self._repeat_s) == 1
        # A signal does not go abruptly from noisy to constant, except motors that go to idle.
        rest_s = max(_BRIEF_REST_S, self._repeat_s)
        moves = np.abs(change_over(values, self._repeat_s / 3)) > _EQUAL_WITHIN
        abrupt = _repeats(values, rest_s) & (ago(share_over(moves, _BRIEF_REST_S), rest_s) >= 0.9)
        if self._switch == COMMANDS_ALIVE:
            abrupt &= ~repeats.all(axis=1, keepdims=True)
        should |= abrupt
        # One axis can be far calmer than the others, so that takes longer to tell.
        rests = _repeats(values, _LONG_REPEAT_S)
        should |= noisy.any(axis=1, keepdims=True) & rests
        if self._switch == COMMANDS_ALIVE:
            # Every motor has a part in any correction.
            steers = range_over(values, _LONG_REPEAT_S).max(axis=1) > _EXCITING_COMMAND
            should |= steers[:, None] & rests
            # The highest or lowest motor may be saturated, unless all are near the same hover.
            lowest, highest = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
            unsaturated = (lowest < values) & (values < highest)
            unsaturated |= (
                (highest - lowest < _HOVER_SPREAD)
                & (values > MAX_IDLE_COMMAND)
                & (values < _MIN_SATURATION)
            )
            should &= unsaturated | repeats.all(axis=1, keepdims=True)
        return should


def _repeats(values: Floats, duration_s: float) -> Mask:
    return range_over(values, duration_s) + np.abs(change_over(values, duration_s)) < _EQUAL_WITHIN
