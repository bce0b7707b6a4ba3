"""A worn battery: more internal resistance, and little capacity."""

import numpy as np

from rotorwatch.sim.batch import zeros
from rotorwatch.sim.effects.effect import Effect
from rotorwatch.sim.multirotor import Loads
from rotorwatch.sim.scenario import STEP_S

_FALL_S = 60.0


class PackEffect(Effect):
    def _prepare(self) -> None:
        self._sag, self._fall = self._each("sag"), self._each("fall")
        self._used = zeros(len(self._craft))
        self._parts.battery.wear = self._wear = zeros(len(self._parts.bare))

    def act(self, time_s: float, loads: Loads) -> None:
        power = (self._own(loads.thrust_n).mean(axis=0) / self._craft.hover_thrust_n) ** 1.5
        self._used = np.minimum(self._used + power * (STEP_S / _FALL_S), 1.0)
        self._wear[self._vehicles] = self._sag * power + self._fall * self._used
