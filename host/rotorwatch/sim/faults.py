"""Injects faults between each actuator's commanded output and what it delivers."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.sim.batch import Array, NoisePool, clamp, single, zeros
from rotorwatch.sim.scenario import STEP_S, TWIST, Fault, FaultKind, Scenario

ONSET_SHARE = 0.15
_LONG_AGO_S = -1e9


class Faults:
    """Outputs are (actuators, N), in hover thrusts or full deflections."""

    def __init__(self, scenario: Scenario, noise: NoisePool) -> None:
        actuators, count = scenario.aircraft.actuators, len(scenario.aircraft)
        self.of_vehicles = scenario.all_faults
        self.obeys = zeros(len(actuators), count) + 1  # falls to 0 as an actuator locks
        twisted = any(fault.kind == TWIST for faults in self.of_vehicles for fault in faults)
        self.twist_rad = zeros(len(actuators), count) if twisted else None
        # A vehicle with fewer faults fills its places in the layers with healthy actuators.
        rows = [
            list(
                dict.fromkeys(
                    [*(actuators.index(f.actuator) for f in faults), *range(len(actuators))]
                )
            )
            for faults in self.of_vehicles
        ]
        self.layers = [
            _FaultLayer(
                [faults[n] if n < len(faults) else None for faults in self.of_vehicles],
                np.array(rows)[:, n] * count + np.arange(count),
                noise,
                self.obeys,
                self.twist_rad,
            )
            for n in range(max(1, *map(len, self.of_vehicles)))
        ]

    def apply(self, time_s: float, outputs: Array, powered: Array, floating: Array | None) -> None:
        """Change `outputs` in place. `floating` is where the airflow would put each surface."""
        for layer in self.layers:
            layer.apply(time_s, outputs, powered, floating)


class _FaultLayer:
    """At most one fault a vehicle: its first, or its second, and so on."""

    def __init__(
        self,
        faults: Sequence[Fault | None],
        places: Array,
        noise: NoisePool,
        obeys: Array,
        twist_rad: Array | None,
    ) -> None:
        self.of_vehicles, count = tuple(faults), len(faults)
        self._places, self._noise, self._obeys, self._twist_rad = places, noise, obeys, twist_rad

        def each(value: Callable[[Fault], float]) -> Array:
            return single([value(fault) if fault else 0 for fault in self.of_vehicles])

        def of_kind(kind: FaultKind) -> Array:
            return each(lambda fault: fault.kind == kind)

        self._severity = each(lambda fault: fault.severity)
        # Half a step early, so that rounding never delays a sudden fault by a step.
        self._start_s = each(
            lambda f: f.start_s - STEP_S / 2 if f.start_s or f.ramp_s else _LONG_AGO_S
        )
        self._growth_hz = each(lambda fault: 1 / max(fault.ramp_s, STEP_S / 4))
        self._locked = of_kind(Kind.LOCK)
        self._lost = of_kind(Kind.EFFICIENCY_LOSS) * self._severity
        self._loose = of_kind(Kind.LOOSE) * self._severity
        self._unsteady = of_kind(Kind.FLUCTUATION) * self._severity
        self._full_twist_rad = of_kind(TWIST) * np.radians(self._severity)
        self._keep = each(lambda fault: math.exp(-STEP_S / max(fault.correlation_s, 1e-6)))
        self._drive = np.sqrt(1 - self._keep**2)
        self._flicker = noise(1, count)[0]
        self._kinds = {fault.kind for fault in self.of_vehicles if fault}

        self.severity, self.commanded, self.delivered = zeros(3, count)
        self.onset_s = np.full(count, np.inf)

    def apply(self, time_s: float, outputs: Array, powered: Array, floating: Array | None) -> None:
        self.commanded = self.delivered = commanded = outputs.take(self._places)
        if not self._kinds:
            return
        grown = clamp((time_s - self._start_s) * self._growth_hz, 0.0, 1.0)
        lost = self._lost
        if Kind.FLUCTUATION in self._kinds:
            self._flicker = self._keep * self._flicker + self._drive * self._noise(1, len(lost))[0]
            lost = np.minimum(lost + self._unsteady * self._flicker, 1.0)
        change = -lost * commanded
        if Kind.LOCK in self._kinds:
            change += self._locked * (self._severity * powered - commanded)
            self._obeys.reshape(-1)[self._places] = 1 - self._locked * grown
        if self._twist_rad is not None:
            self._twist_rad.reshape(-1)[self._places] = self._full_twist_rad * grown
        if floating is not None:
            change += self._loose * (floating.take(self._places) - commanded)
        change *= grown
        self.delivered = commanded + change
        self.severity = self._severity * grown
        outputs.reshape(-1)[self._places] = self.delivered
        self.onset_s[(np.abs(change) >= ONSET_SHARE) & (self.onset_s > time_s)] = max(time_s, 0.0)
