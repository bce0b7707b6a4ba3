"""The rows on vibration, clipping and each propeller."""

import math

import numpy as np

from rotorwatch.detectors.orders.inputs import MIN_IMU_HZ, MIN_SPEED_HZ
from rotorwatch.detectors.orders.search import MIN_SEARCH_S
from rotorwatch.detectors.orders.traces import STRONGEST_OVER_NEXT, reported_ratios
from rotorwatch.detectors.rules.limits import limit_for
from rotorwatch.detectors.vibe.figure import FLOOR_MS2
from rotorwatch.finding import Kind, describe_all
from rotorwatch.flight import ACCEL, GYRO, MOTORS, RPM, Floats
from rotorwatch.inspection import lacks
from rotorwatch.inspection.case import Case
from rotorwatch.inspection.lacks import Lack
from rotorwatch.inspection.sheet import Row, Standing, Subject
from rotorwatch.statement import PAST_A_BOUNDARY, SHAKING, Code

_SHAKE_MIN_RATE_HZ = 45.0  # under it, a tick holds too few samples to vary
_FROZEN_MS2 = 1e-4
_ROUGHER_TIMES = 2.0  # one aircraft's healthy days differ by up to 1.7 times


def vibration(case: Case) -> Row | Lack:
    standing, parts, numbers = Standing.MEASURED, [], {}
    limit, levels_ms2 = limit_for(case.setup), case.trace("rules.vibration")
    is_dead = len(levels_ms2) > 2 and (
        np.median(levels_ms2) < FLOOR_MS2 or np.median(np.abs(np.diff(levels_ms2))) < 1e-9
    )
    if (times := _times_healthy(case, by_own_figure=not is_dead)) is not None:
        standing = Standing.WATCH if times >= _ROUGHER_TIMES else Standing.OK
        parts.append(f"{times:.1f} times the healthy level")
        numbers["times_healthy"] = times
    if limit and len(levels_ms2) and not is_dead:
        usual_ms2, highest_ms2 = float(np.median(levels_ms2)), float(levels_ms2.max())
        # The note is on the worst of its IMUs, and the curve on the one that it flies by.
        if caution := case.remark(Code.OVER_CAUTION):
            highest_ms2 = max(highest_ms2, caution.values["level_ms2"])
        if caution or usual_ms2 > limit.caution_ms2:
            standing = Standing.WATCH
        elif standing is Standing.MEASURED:
            standing = Standing.OK
        parts.append(
            f"{usual_ms2:.1f} m/s², and up to {highest_ms2:.1f}, against {limit.owner} limit of "
            f"{limit.limit_ms2:g} (caution from {limit.caution_ms2:.3g})"
        )
        numbers |= {"usual_ms2": usual_ms2, "highest_ms2": highest_ms2}
        numbers |= {"caution_ms2": limit.caution_ms2, "limit_ms2": limit.limit_ms2}
    elif len(rates_rads := case.trace("vibration.gyro_rads")):
        numbers["rms_deg_s"] = math.degrees(np.median(rates_rads))
        parts.append(f"{numbers['rms_deg_s']:.1f} °/s RMS on the gyro")
    elif len(shakes_ms2 := _shakes_ms2(case)):
        numbers["rms_ms2"] = float(np.median(shakes_ms2))
        parts.append(f"{numbers['rms_ms2']:.2f} m/s² RMS")
    if not parts and is_dead:
        return Lack("the vibration figure is frozen, or shows no turning rotors")
    if not parts:
        has_means = limit or _fastest_hz(case, ACCEL) >= _SHAKE_MIN_RATE_HZ
        return lacks.no_figure(case) if has_means else lacks.no_vibration(case.setup)
    if rougher := case.alarm((Code.ROUGHER,)):
        parts.append(f"it rose {rougher.values['times_before']:.1f} times during the flight")
    standing = Standing.BAD if case.alarm(SHAKING) else standing
    return Row(Subject.VIBRATION, standing, "; ".join(parts), numbers)


def _times_healthy(case: Case, *, by_own_figure: bool) -> float | None:
    """The alarm's own figure where there is one, so that the user reads a single one."""
    if alarm := case.alarm(PAST_A_BOUNDARY):
        return float(alarm.values["times_healthy"])
    methods = ("vibration", "vibe") if by_own_figure else ("vibration",)
    traces = (case.trace(f"{method}.times_healthy") for method in methods)
    return next((float(np.median(trace)) for trace in traces if len(trace)), None)


def _shakes_ms2(case: Case) -> Floats:
    if len(shakes_ms2 := case.trace("vibration.accel_ms2")):
        return shakes_ms2
    is_fast = _fastest_hz(case, ACCEL) >= _SHAKE_MIN_RATE_HZ
    shakes_ms2 = case.trace("rules.shake_ms2")
    return shakes_ms2[shakes_ms2 > _FROZEN_MS2] if is_fast else np.empty(0)


def _fastest_hz(case: Case, names: tuple[str, ...]) -> float:
    return max(case.setup.rates_hz.get(name, 0.0) for name in names)


def clipping(case: Case) -> Row | Lack:
    setup = case.setup
    # Betaflight's filter would round a clipped sample off.
    shows_rails = setup.info.accel_range_ms2 and setup.info.autopilot != "betaflight"
    note, alarm = case.remark(Code.CLIPPED_IN_THE_AIR), case.alarm((Code.CLIPPING,))
    if not (note or setup.has("clip_count") or (shows_rails and setup.has(*ACCEL))):
        return lacks.no_clip_count(setup)
    if not note:
        return Row(Subject.CLIPPING, Standing.OK, "none in the air", {"clips": 0})
    clips = note.values["clips"]
    text = f"the accelerometer hit the end of its range {_counted(clips)} in the air"
    return Row(Subject.CLIPPING, Standing.BAD if alarm else Standing.WATCH, text, {"clips": clips})


def _counted(clips: int) -> str:
    return "once" if clips == 1 else f"{clips:,} times"


def propellers(case: Case) -> Row | Lack:
    if times := reported_ratios(case.traces, case.findings):
        # A suspect that is weak as well is told as weak, so the findings are asked.
        is_accused = any(finding.suspect.kind is Kind.IMBALANCE for finding in case.findings)
        each = ", ".join(f"{value:.1f}" for value in times.values())
        text = f"1 to {len(times)} shake {each} times their healthy level"
        standing = Standing.WATCH if max(times.values()) >= _ROUGHER_TIMES else Standing.OK
        return Row(Subject.PROPELLERS, Standing.BAD if is_accused else standing, text, times)
    if accused := case.accused_of(Kind.IMBALANCE):
        return Row(Subject.PROPELLERS, Standing.BAD, describe_all(accused))
    # Less is lost in the noise.
    if not (lead := case.trace(STRONGEST_OVER_NEXT).max(initial=0.0)) >= 1:
        return _why_no_lines(case)
    numbers = {"times_next": lead}
    note = case.remark(Code.LINE_STANDS_OUT)
    who = f"that of {note.values['motor']}" if note else "the roughest"
    text = f"{who} shakes {lead:.1f} times as hard as the next"
    return Row(Subject.PROPELLERS, Standing.WATCH if note else Standing.MEASURED, text, numbers)


def _why_no_lines(case: Case) -> Lack:
    setup = case.setup
    if not setup.is_multirotor:
        return lacks.no_commands(setup)
    if _fastest_hz(case, ACCEL + GYRO) < MIN_IMU_HZ:
        return lacks.slow_imu(setup)
    if _fastest_hz(case, MOTORS + RPM) < MIN_SPEED_HZ:
        return Lack("the motor commands are logged too seldom", lacks.no_commands(setup).remedy)
    if len(case.trace("rules.steady")) < 2 * MIN_SEARCH_S:
        return lacks.TOO_SHORT
    return Lack("the IMU does not show the rotors apart", lacks.slow_imu(setup).remedy)
