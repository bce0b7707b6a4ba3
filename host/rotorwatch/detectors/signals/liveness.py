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
    length,
    mean_over,
    range_over,
)
from rotorwatch.detectors.signals.switches import ACCEL_ALIVE, COMMANDS_ALIVE, GYRO_ALIVE, SENSORS
from rotorwatch.flight import MOTORS, Floats

_REPEAT_S = 0.5
_REPEAT_SAMPLES = 4
_SLOWEST_HZ = 2.0
_SURFACES_REST_S = 2.0  # a stable plane needs no correction for a while
_SAME = 1e-9  # the mean of equal samples may differ from them by rounding
# From one tick to the next; several steps of what MAVLink rounds each to.
_NOISE = {COMMANDS_ALIVE: 0.004, GYRO_ALIVE: 0.004, ACCEL_ALIVE: 0.03}
# No controller leaves such a change of rate unanswered, and none of command goes without effect.
_TELLING_RADS, _TELLING_COMMAND = 0.05, 0.05


class Liveness:
    def __init__(self, rates_hz: Mapping[str, float], *, multirotor: bool) -> None:
        groups = dict(SENSORS)
        if multirotor:
            groups[COMMANDS_ALIVE] = MOTORS
        self._groups = {
            switch: _Group(switch, present, min(rates_hz[name] for name in present))
            for switch, names in groups.items()
            if (present := [name for name in names if name in rates_hz])
        }

    def update(self, motion: Motion) -> dict[str, Mask]:
        """For the new ticks, each switch that the recording has signals for."""
        commands = self._groups.get(COMMANDS_ALIVE)
        steering = commands.names if commands else ()
        return {switch: group.alive(motion, steering) for switch, group in self._groups.items()}


class _Group:
    def __init__(self, switch: str, names: Sequence[str], rate_hz: float) -> None:
        self.names, self._switch = names, switch
        self._surfaces = switch == COMMANDS_ALIVE and names[0] not in MOTORS
        least_s = _SURFACES_REST_S if self._surfaces else _REPEAT_S
        self._repeat_s = max(least_s, _REPEAT_SAMPLES / max(rate_hz, _SLOWEST_HZ))
        self._frozen = np.zeros(len(names), bool)

    def alive(self, motion: Motion, commands: Sequence[str]) -> Mask:
        values, new = motion.stack(self.names), slice(motion.first_new, None)
        same = np.abs(values[new] - values[motion.first_new - 1 : -1]) < _SAME
        arrives = ~np.isnan(values[new].sum(axis=1))
        if not same.any():
            self._frozen[:] = False
            return arrives
        repeats = (range_over(values, self._repeat_s) < _SAME) & (
            np.abs(values - ago(values, self._repeat_s)) < _SAME
        )
        caught = repeats[new]
        if caught.any():
            caught = caught & self._should_move(motion, values, repeats, commands)[new]
        # Each channel is frozen if it was caught later than it last changed.
        order = np.arange(1, len(same) + 1)[:, None]
        caught_at = np.maximum.accumulate(np.where(caught, order, np.where(self._frozen, 0, -2)))
        frozen = caught_at > np.maximum.accumulate(np.where(same, -1, order))
        self._frozen = frozen[-1]
        return arrives & ~frozen.any(axis=1)

    def _should_move(
        self, motion: Motion, values: Floats, repeats: Mask, commands: Sequence[str]
    ) -> Mask:
        together = repeats.all(axis=1, keepdims=True)
        if self._switch == GYRO_ALIVE:
            swing = range_over(motion.stack(commands or MOTORS[:1]), self._repeat_s)
            stirred = np.ptp(swing, axis=1) + swing.min(axis=1) > _TELLING_COMMAND
        else:
            stirred = length(range_over(motion.rates_rads, self._repeat_s)) > _TELLING_RADS
        if self._surfaces:
            return together & stirred[:, None]
        bends = np.abs(np.diff(values, 2, axis=0, prepend=np.full((2, len(self.names)), np.nan)))
        # One step is no noise, however large.
        noise = _NOISE[self._switch]
        noisy = mean_over(np.minimum(bends, 2 * noise), self._repeat_s) > noise
        should = ago(noisy.astype(np.float64), self._repeat_s) == 1
        should |= noisy.any(axis=1, keepdims=True) | (together & stirred[:, None])
        if self._switch == COMMANDS_ALIVE:
            # The highest or the lowest motor may be resting on its limit.
            inside = (values > values.min(axis=1, keepdims=True)) & (
                values < values.max(axis=1, keepdims=True)
            )
            should &= inside | together
        return should
