"""The chart of a crash: the few signals that explain it, on one screen."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rotorwatch.finding import Cause, Finding
from rotorwatch.flight import ACCEL, GRAVITY_MS2, MOTORS, Floats, Signal
from rotorwatch.report.html.charts import Curve, Lane, curve_of
from rotorwatch.statement import Code

_DEGREES = 180 / np.pi
_MAX_LANES = 5


def crash_lanes(signals: Mapping[str, Signal], findings: Sequence[Finding]) -> list[Lane]:
    """The signal that shows the cause comes first."""
    lanes = []
    causes = {finding.crash.cause for finding in findings if finding.crash}
    if Cause.POWER in causes and (battery := signals.get("battery_v")):
        lanes.append(Lane([curve_of(battery)], "battery", unit="V"))
    if any(f.code is Code.SPINNING for f in findings) and (yaw := signals.get("gz_rads")):
        lanes.append(Lane([curve_of(yaw, scale=_DEGREES)], "yaw rate", unit="°/s"))
    if (height := height_line(signals)) is not None:
        lanes.append(Lane([height], "height", unit="m", include=(0, 1)))
    lanes += _commands(signals)
    lanes += attitude_lanes(signals)
    if axes := [signals[name] for name in ACCEL if signals.get(name)]:
        force_g = np.linalg.norm(_on_one_clock(axes), axis=0) / GRAVITY_MS2
        lanes.append(Lane([Curve("", axes[0].time_s, force_g)], "force", unit="g", include=(0, 2)))
    return lanes[:_MAX_LANES]


def height_line(signals: Mapping[str, Signal]) -> Curve | None:
    down = signals.get("down_m")
    return Curve("", down.time_s, down.values[0] - down.values, "area") if down else None


def attitude_lanes(signals: Mapping[str, Signal]) -> Iterator[Lane]:
    for axis in ("roll", "pitch"):
        if angle := signals.get(f"{axis}_rad"):
            asked = signals.get(f"{axis}_cmd_rad")
            behind = [curve_of(asked, "setpoint", "faint", _DEGREES)] if asked else []
            yield Lane([*behind, curve_of(angle, scale=_DEGREES)], axis, unit="°", include=(-5, 5))


def _commands(signals: Mapping[str, Signal]) -> Iterator[Lane]:
    if motors := [signals[name] for name in MOTORS if signals.get(name)]:
        percent, time_s = 100 * _on_one_clock(motors), motors[0].time_s
        lines = [
            Curve("lowest motor", time_s, percent.min(axis=0), "dashed"),
            Curve("", time_s, percent.max(axis=0)),
        ]
        yield Lane(lines, "highest motor", unit="%", include=(0, 100))
    elif throttle := signals.get("throttle"):
        yield Lane([curve_of(throttle, scale=100)], "throttle", unit="%", include=(0, 100))


def _on_one_clock(signals: Sequence[Signal]) -> Floats:
    """Resampled at the first signal's times, with NaN outside each signal's own span."""
    time_s = signals[0].time_s
    return np.array([np.interp(time_s, s.time_s, s.values, np.nan, np.nan) for s in signals])
