"""Statistics of each whole second in the air, for the rules on sustained levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.rules.samples import CLIPPED, SQUARE, STEP
from rotorwatch.detectors.signals.motion import RATE_HZ, Mask, Motion, ticks
from rotorwatch.detectors.signals.switches import STEADY
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, OWN_VIBRATION, WORST_VIBRATION, Floats

_STEADY_SHARE = 0.75


class Second(NamedTuple):
    """NaN means unknown. The `autopilot_` fields are the autopilot's own logged figures."""

    tick: int  # the last of the second
    time_s: float
    motors: Floats
    collective: float
    shake_ms2: float  # root mean square, of what is faster than a tick
    step_ms2: float
    clipped_share: float
    autopilot_vibe_ms2: float  # ArduPilot's, on the worst axis
    autopilot_step_ms2: float
    autopilot_worst_ms2: float  # the maximum over its IMUs
    autopilot_clips: float
    drag_forward_g: float
    drag_right_g: float
    speed_ms: float
    steady: float  # 1 if it was so for nearly all of the second
    sway_rads: float  # standard deviation of the slow rotation, which is free of gyro bias


def trace_seconds(tracer: Tracer, seconds: Sequence[Second], motors: Sequence[str]) -> None:
    """For the inspection."""
    names = ("shake_ms2", "steady", *motors)
    rows = [(s.time_s, s.shake_ms2, s.steady, *s.motors) for s in seconds]
    time_s, *columns = np.array(rows).T
    for name, values in zip(names, columns, strict=False):
        tracer.add(f"rules.{name}", time_s, values)


def whole_seconds(motion: Motion, tick_range: range, flying: Mask) -> list[Second]:
    count = ticks(1.0)
    whole = np.rint(motion.time_s[tick_range.start : tick_range.stop] * RATE_HZ) % count == 0
    ends = tick_range.start + np.flatnonzero(whole)
    if not len(ends):
        return []
    rows = ends[:, None] + np.arange(1 - count, 1)
    rows = rows[flying[rows].all(axis=1)]
    ends = rows[:, -1]

    def mean(values: Floats) -> Floats:
        return values[rows].sum(axis=1) / count

    accel = motion.stack(ACCEL)
    force = mean(accel) / GRAVITY_MS2
    # In steady flight the aircraft leans as far as the drag of the air makes it.
    leaning = -mean(motion.down)
    drag = (force if motion.has(*ACCEL) else leaning)[:, :2]
    quarters = motion.stack(GYRO)[rows].reshape(len(rows), 4, count // 4, 3).mean(axis=2)
    *vibe, own_step, autopilot_clips = OWN_VIBRATION
    columns = (
        mean(motion.collective),
        np.sqrt(np.maximum(mean(motion[SQUARE] - (accel**2).sum(axis=1)), 0.0)),
        mean(motion[STEP]),
        mean(motion[CLIPPED]),
        mean(motion.stack(vibe)).max(axis=1),
        mean(motion[own_step]),
        mean(motion[WORST_VIBRATION]),
        motion[autopilot_clips][ends],
        *drag.T,
        mean(motion.ground_speed_ms),
        mean(motion[STEADY]) >= _STEADY_SHARE,
        np.sqrt(quarters.var(axis=1).sum(axis=1)),
    )
    heads = zip(ends.tolist(), motion.time_s[ends].tolist(), mean(motion.motors), strict=True)
    return [
        Second(*head, *rest) for head, rest in zip(heads, np.array(columns).T.tolist(), strict=True)
    ]
