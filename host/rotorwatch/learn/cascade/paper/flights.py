"""Simulated formations as rows of the paper's signals, with their truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.residuals import Singles
from rotorwatch.detectors.cascade.windows.network import Indices
from rotorwatch.detectors.cascade.windows.ring import PLACE, RATE_HZ, Ring
from rotorwatch.detectors.signals.steadiness import TUMBLING_RADS
from rotorwatch.flight import ATTITUDE, GYRO, Floats
from rotorwatch.learn.cascade.scenarios import (
    FLIGHT_S,
    PATTERNS,
    draw_fault,
    new_seed,
    simulate_ignoring_overflow,
)
from rotorwatch.sim import STEP_HZ, Fault, Formation, Mission, Multirotors, Run, Scenario, Wind


@dataclass(frozen=True)
class FormationFlights:
    """Consecutive groups of vehicles, with at most one fault in a group."""

    group: int
    time_s: Floats  # (ticks,)
    inputs: Singles  # (vehicles, ticks, width)
    in_range: NDArray[np.bool_]  # (vehicles, ticks)
    # For each vehicle. Motor and kind count from 1, as the heads' classes do; 0 is none.
    motor: Indices
    kind: Indices
    severity: Floats
    onset_s: Floats
    lost_control_s: Floats

    def windows(self, window: int, stride: int = 1) -> "LabelledWindows":
        end_s = self.time_s[window - 1 :: stride]
        return LabelledWindows(
            inputs=_windows_of(self.inputs, window)[:, ::stride],
            places=self.inputs[:, window - 1 :: stride, PLACE].astype(float),
            in_range=_windows_of(self.in_range, window)[:, ::stride].min(axis=2),
            controlled=end_s < self.lost_control_s[:, None],
            faulty_share=np.clip((end_s - self.onset_s[:, None]) * RATE_HZ / window, 0, 1),
        )


@dataclass(frozen=True)
class LabelledWindows:
    """Each field starts with the axes (vehicles, windows)."""

    inputs: Singles
    places: Floats
    in_range: NDArray[np.bool_]
    controlled: NDArray[np.bool_]
    faulty_share: Floats  # of the window's length, after the onset


def _windows_of(series: NDArray[Any], window: int) -> NDArray[Any]:
    """A view (vehicles, ticks, ...) as (vehicles, first tick, window, ...)."""
    return np.moveaxis(sliding_window_view(series, window, axis=1), -1, 2)


def rows_of(run: Run, names: tuple[str, ...]) -> Singles:
    """As `Grid` would give them from its second tick on, for all vehicles at once."""
    steps = run.stack(names)[:, 1:]
    each = round(STEP_HZ / RATE_HZ)
    steps = steps[:, : steps.shape[1] // each * each].reshape(len(run), -1, each, len(names))
    return np.where(np.isin(names, ATTITUDE), steps[:, :, -1], steps.mean(axis=2))


def fly(craft: Multirotors, wind: Wind, group: int, rng: np.random.Generator) -> FormationFlights:
    """One flight of them all, with one fault in each group."""
    count, ring = len(craft), Ring.of(craft.airframe)
    faults: list[Fault | None] = [None] * count
    for number in range(count // group):
        faults[number * group + rng.integers(group)] = draw_fault(craft.airframe, number, rng)
    mission = Mission(list(rng.choice(PATTERNS, count)))
    formation = Formation(group) if group > 1 else None
    craft = craft.scattered(new_seed(rng))
    run = simulate_ignoring_overflow(
        Scenario(craft, FLIGHT_S, new_seed(rng), mission, wind, faults, formation)
    )
    rows = np.nan_to_num(rows_of(run, ring.signals), nan=1e6).clip(-1e6, 1e6)
    truth = np.array(
        [
            (1 + ring.names.index(f.actuator), 1 + KINDS.index(f.kind), f.severity, f.start_s)
            if f
            else (0, 0, 0.0, np.inf)
            for f in faults
        ]
    ).T
    return FormationFlights(
        group=group,
        time_s=np.arange(1, rows.shape[1] + 1) / RATE_HZ,
        inputs=rows,
        in_range=np.linalg.norm(rows[..., np.isin(ring.signals, GYRO)], axis=2) < TUMBLING_RADS,
        motor=truth[0].astype(np.int64),
        kind=truth[1].astype(np.int64),
        severity=truth[2],
        onset_s=truth[3],
        lost_control_s=run.truth.lost_control_s,
    )
