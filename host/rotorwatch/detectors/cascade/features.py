"""The network's inputs, and where they may be trusted.

A weak motor leaves a residual in lift, roll, pitch and yaw at once. Wind, a payload and a tired
battery leave other patterns. Each motor sees these in its own frame, so all can share weights.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rotorwatch.detectors.cascade.baseline import (
    DRAG_FORWARD,
    DRAG_RIGHT,
    INERTIA,
    LEAD_TICKS,
    Baseline,
    Motion,
    commanded_thrust,
)
from rotorwatch.detectors.cascade.rows import FORCE, FORCE_SQUARED, RATES, Ring
from rotorwatch.flight import Floats
from rotorwatch.statement import Code

Singles = NDArray[np.float32]
Inputs = Literal["physics", "paper"]

# Each motor's features, with the size that the network sees as 1. "Rise" is about the axis
# that lifts this motor, and "twist" about its arm; signs follow its spin.
PHYSICS = {
    "commanded_thrust": 0.2,
    "lift_residual": 0.05,
    "felt_thrust": 0.1,
    "rise_residual": 0.05,
    "twist_residual": 0.05,
    "yaw_residual": 0.025,
    "share_lost": 0.1,
    "extra_shake": 0.02,
    "lift_by_air": 0.1,
    "drag_along_arm": 0.1,
    "drag_across_arm": 0.1,
    "rise_rate": 0.5,
    "twist_rate": 0.5,
    "yaw_rate": 0.5,
    "rise_turning": 2.0,
    "yaw_turning": 1.0,
    "rise_by_drag": 0.05,
    "yaw_by_drag": 0.025,
    "yaw_by_drag_doubt": 0.015,
    "yaw_by_off_centre": 0.03,
    "yaw_by_inertia": 0.05,
    "shake": 0.03,
    "hover_share": 0.1,
    "weight_share": 0.05,
    "command": 0.3,
}
_COLUMN = {name: column for column, name in enumerate(PHYSICS)}
_LARGEST = 30.0

MAX_TILT_RATE_RADS = 6.0
MAX_YAW_RATE_RADS = 12.0
MAX_DRAG_G = 1.2
_RESTING_RADS = 0.04
LIFT_RANGE_G = (0.3, 2.2)
# Commanded thrust over lift. Below it the ground bears the weight; above it, a tether does.
THRUST_RANGE = (0.55, 2.5)

# Why a tick cannot be judged, by its code in `Features.doubt`.
DOUBTS = (None, Code.LIFT_UNRELATED, Code.OUT_OF_RANGE, Code.INPUT_FROZEN, Code.INPUT_MISSING)
GROUNDED, VIOLENT, FROZEN, MISSING = 1, 2, 3, 4


@dataclass(frozen=True)
class Features:
    """One entry for each row from LEAD_TICKS on."""

    physics: Singles  # (vehicles, ticks, motors, PHYSICS), and zero where there is doubt
    doubt: NDArray[np.int8]  # (vehicles, ticks)
    rows: Floats

    def inputs(self, kind: Inputs) -> Singles:
        """Shape (vehicles, ticks, `input_width`)."""
        if kind == "physics":
            return self.physics.reshape(*self.doubt.shape, -1)
        return np.delete(self.rows, FORCE_SQUARED, axis=2).astype(np.float32)

    def doubts(self, kind: Inputs) -> NDArray[np.int8]:
        """The paper's inputs need every column; the others do without a position."""
        if kind == "physics":
            return self.doubt
        return np.where(np.isnan(self.rows).any(axis=2), np.int8(MISSING), self.doubt)


def windows_of(series: NDArray[Any], window: int) -> NDArray[Any]:
    """A view (vehicles, ticks, ...) as (vehicles, first tick, window, ...)."""
    return np.moveaxis(sliding_window_view(series, window, axis=1), -1, 2)


def input_names(kind: Inputs, ring: Ring) -> list[str]:
    """The variables that attention weighs. Those of `physics` come once for each motor."""
    if kind == "physics":
        return list(PHYSICS)
    names = list(ring.signals(with_pose=True))
    del names[FORCE_SQUARED]
    return names


def input_width(kind: Inputs, ring: Ring) -> int:
    return len(input_names(kind, ring)) * (len(ring) if kind == "physics" else 1)


def compute_features(rows: Floats, baseline: Baseline, ring: Ring) -> Features:
    real = rows.dtype
    motion = Motion.of(rows)
    commands = rows[..., ring.columns]
    thrust, spin_up = commanded_thrust(
        commands, baseline.hover_command, baseline.exponent, baseline.lag_s, ring
    )
    modes = thrust @ ring.unmixer.astype(real)
    torque_residual = motion.torque(baseline.terms, spin_up) - modes[..., 1:]
    by_drag = motion.torque_of_drag(baseline.terms)
    drag_doubt = ((motion.drag @ baseline.drag_doubt.astype(real)) * motion.drag) @ np.ones(
        (2, 1), real
    )
    air_lift = (baseline.air_lift[:, None].astype(real) * motion.drag_squared)[..., None]
    lift_residual = motion.lift[..., None] - air_lift - modes[..., :1]

    cos, sin, spins = np.cos(ring.angles_rad), np.sin(ring.angles_rad), ring.spins
    nothing = np.zeros(len(ring))
    rise = np.array([-sin, cos, nothing], real)
    twist = np.array([cos * spins, sin * spins, nothing], real)
    yaw = np.array([nothing, nothing, spins], real)
    yaw_residual = torque_residual @ yaw
    hover = baseline.hover_command ** baseline.exponent[:, None]
    hover = (hover / hover.mean(axis=1, keepdims=True) - 1).astype(real)
    # Unequal hover thrusts hint at where the mass lies, and drag yaws the body about that point.
    off_centre = hover @ np.array([-sin, cos], real).T
    shake = motion.shake[..., None]
    values = {
        "commanded_thrust": thrust - 1,
        "lift_residual": lift_residual,
        "felt_thrust": thrust - 1 + lift_residual + torque_residual @ ring.mixer[1:].astype(real),
        "rise_residual": torque_residual @ rise,
        "twist_residual": torque_residual @ twist,
        "yaw_residual": yaw_residual,
        "share_lost": -len(ring) * yaw_residual / np.maximum(thrust, 0.3),
        "drag_along_arm": motion.drag @ np.array([cos, sin], real),
        "drag_across_arm": motion.drag @ np.array([-sin * spins, cos * spins], real),
        "rise_rate": motion.rates @ rise,
        "twist_rate": motion.rates @ twist,
        "yaw_rate": motion.rates @ yaw,
        "rise_turning": motion.turning @ rise,
        "yaw_turning": motion.turning @ yaw,
        "rise_by_drag": by_drag @ rise,
        "yaw_by_drag": by_drag @ yaw,
        "yaw_by_drag_doubt": np.sqrt(np.abs(drag_doubt)),
        "yaw_by_off_centre": (motion.drag @ off_centre[..., None]) * yaw[2],
        "yaw_by_inertia": (motion.turning * baseline.terms[:, None, :, INERTIA].astype(real)) @ yaw,
        "lift_by_air": air_lift,
        "shake": shake,
        "extra_shake": shake - baseline.shake[:, None, None].astype(real),
        "hover_share": hover[:, None],
        "weight_share": _weight_shares(baseline, ring)[:, None],
        "command": commands[:, LEAD_TICKS:] - 0.5,
    }
    physics = np.empty((len(PHYSICS), *thrust.shape), np.float32)
    for column, (name, unit) in enumerate(PHYSICS.items()):
        physics[column] = values[name] / unit
    np.clip(physics, -_LARGEST, _LARGEST, out=physics)
    doubt = _doubts(rows, motion, modes[..., 0], ring)
    physics[:, doubt > 0] = 0
    return Features(np.moveaxis(physics, 0, -1), doubt, rows[:, LEAD_TICKS:])


def _weight_shares(baseline: Baseline, ring: Ring) -> Floats:
    """How much more than its share each motor carries, by where drag says the mass lies."""
    inertia, yaw = baseline.terms[..., INERTIA], baseline.terms[:, 2]
    # A flat body's yaw inertia is that of roll and pitch together, which gives a rotor's torque.
    torque_in_arms = np.clip(inertia[:, :2].mean(axis=1) / np.maximum(inertia[:, 2], 1e-4), 0, 0.3)
    centre = torque_in_arms[:, None] * np.column_stack((yaw[:, DRAG_RIGHT], -yaw[:, DRAG_FORWARD]))
    return 2 * centre @ np.array([np.cos(ring.angles_rad), np.sin(ring.angles_rad)])


def _doubts(rows: Floats, motion: Motion, collective: Floats, ring: Ring) -> NDArray[np.int8]:
    doubt = np.zeros(motion.lift.shape, np.int8)
    load = collective / np.maximum(motion.lift, LIFT_RANGE_G[0])
    doubt[(load < THRUST_RANGE[0]) | (load > THRUST_RANGE[1])] = GROUNDED
    doubt[
        (np.hypot(motion.rates[..., 0], motion.rates[..., 1]) > MAX_TILT_RATE_RADS)
        | (np.abs(motion.rates[..., 2]) > MAX_YAW_RATE_RADS)
        | (np.hypot(motion.drag[..., 0], motion.drag[..., 1]) > MAX_DRAG_G)
        | (motion.lift < LIFT_RANGE_G[0])
        | (motion.lift > LIFT_RANGE_G[1])
    ] = VIOLENT
    # Commands may rest only while the aircraft does, as in a simulated calm.
    turning = np.abs(motion.rates).max(axis=2) > _RESTING_RADS
    unsteered = _still(rows[..., ring.columns]) & turning
    doubt[_still(rows[..., FORCE]) | _still(rows[..., RATES]) | unsteered] = FROZEN
    doubt[~np.isfinite(load + (motion.turning.sum(axis=2) + motion.drag.sum(axis=2)))] = MISSING
    return doubt


def _still(values: Floats) -> NDArray[np.bool_]:
    # A sum over the columns stands for them all, and rounding in a tick's mean is no change.
    level = values @ 1.3 ** np.arange(values.shape[-1])
    still = np.abs(np.diff(level, axis=1)) < 1e-11
    return np.asarray(sliding_window_view(still, LEAD_TICKS, axis=1).all(axis=2))


class Unrest(NamedTuple):
    """Plain evidence of a fault in each window, and the airflow that might explain it."""

    imbalance: Singles  # the share of thrust that some motor lacks, by both yaw and tilt
    jitter: Singles  # the share by which one jitters: lift that also rocks the body about it
    drag_g: Singles


def unrest(windows: Singles) -> Unrest:
    """Of windows in the shape (windows, ticks, motors, PHYSICS)."""

    def column(name: str) -> Singles:
        return windows[..., _COLUMN[name]] * np.float32(PHYSICS[name])

    motors = windows.shape[2]
    by_yaw = motors * np.abs(column("yaw_residual")[:, :, 0].mean(axis=1))
    by_tilt = motors / 2 * np.abs(column("rise_residual").mean(axis=1)).max(axis=1)
    lift, rocking = (
        np.diff(column("lift_residual"), axis=1),
        np.diff(column("rise_turning"), axis=1),
    )
    shared = (lift * rocking).mean(axis=1) / np.sqrt((rocking**2).mean(axis=1) + 1e-9)
    drag_g = np.hypot(column("drag_along_arm")[:, :, 0], column("drag_across_arm")[:, :, 0])
    return Unrest(np.minimum(by_yaw, by_tilt), motors * shared.max(axis=1), drag_g.mean(axis=1))
