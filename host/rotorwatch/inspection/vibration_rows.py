"""The rows on vibration, clipping and each propeller."""

import math
from collections.abc import Container, Mapping

import numpy as np

from rotorwatch.detectors.orders.inputs import MIN_IMU_HZ, MIN_SPEED_HZ
from rotorwatch.detectors.orders.search import MIN_SEARCH_S
from rotorwatch.detectors.orders.traces import STRONGEST_OVER_NEXT, reported_ratios
from rotorwatch.detectors.rules.limits import limit_for
from rotorwatch.detectors.vibe.figure import FLOOR_MS2
from rotorwatch.finding import Kind, actuator_in_words, describe_all
from rotorwatch.flight import ACCEL, GYRO, MOTORS, RPM, Floats
from rotorwatch.inspection import missing
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import MissingData
from rotorwatch.inspection.result import Row, Standing, Subject
from rotorwatch.statement import PAST_A_BOUNDARY, SHAKING, Code

_RMS_MIN_RATE_HZ = 45.0  # under it, a tick holds too few samples to vary
_FROZEN_MS2 = 1e-4
_WATCH_RATIO = 2.0  # one aircraft's healthy days differ by up to 1.7 times


def vibration(checked: CheckedFlight) -> Row | MissingData:
    standing, parts, numbers = Standing.MEASURED, [], {}
    limit, levels_ms2 = limit_for(checked.setup), checked.trace("rules.vibration")
    is_dead = len(levels_ms2) > 2 and (
        np.median(levels_ms2) < FLOOR_MS2 or np.median(np.abs(np.diff(levels_ms2))) < 1e-9
    )
    if (ratio := _times_healthy(checked, by_own_figure=not is_dead)) is not None:
        standing = Standing.WATCH if ratio >= _WATCH_RATIO else Standing.OK
        parts.append(f"{ratio:.1f} times the healthy level")
        numbers["times_healthy"] = ratio
    if limit and len(levels_ms2) and not is_dead:
        usual_ms2, highest_ms2 = float(np.median(levels_ms2)), float(levels_ms2.max())
        # The note covers the worst IMU, and the trace only the primary one.
        if caution := checked.remark(Code.OVER_CAUTION):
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
    elif len(rates_rads := checked.trace("vibration.gyro_rads")):
        numbers["rms_deg_s"] = math.degrees(np.median(rates_rads))
        parts.append(f"{numbers['rms_deg_s']:.1f} °/s RMS on the gyro")
    elif len(rms_ms2 := _accel_rms_ms2(checked)):
        numbers["rms_ms2"] = float(np.median(rms_ms2))
        parts.append(f"{numbers['rms_ms2']:.2f} m/s² RMS")
    if not parts and is_dead:
        return MissingData("the vibration figure is frozen, or shows no turning rotors")
    if not parts:
        has_means = limit or _fastest_hz(checked, ACCEL) >= _RMS_MIN_RATE_HZ
        return missing.no_figure(checked) if has_means else missing.no_vibration(checked.setup)
    if rougher := checked.alarm((Code.ROUGHER,)):
        parts.append(f"it rose {rougher.values['times_before']:.1f} times during the flight")
    standing = Standing.BAD if checked.alarm(SHAKING) else standing
    return Row(Subject.VIBRATION, standing, "; ".join(parts), numbers)


def _times_healthy(checked: CheckedFlight, *, by_own_figure: bool) -> float | None:
    """Prefers the alarm's own ratio, so that the user reads only one."""
    if alarm := checked.alarm(PAST_A_BOUNDARY):
        return float(alarm.values["times_healthy"])
    methods = ("vibration", "vibe") if by_own_figure else ("vibration",)
    traces = (checked.trace(f"{method}.times_healthy") for method in methods)
    return next((float(np.median(trace)) for trace in traces if len(trace)), None)


def _accel_rms_ms2(checked: CheckedFlight) -> Floats:
    if len(rms_ms2 := checked.trace("vibration.accel_ms2")):
        return rms_ms2
    is_fast = _fastest_hz(checked, ACCEL) >= _RMS_MIN_RATE_HZ
    rms_ms2 = checked.trace("rules.shake_ms2")
    return rms_ms2[rms_ms2 > _FROZEN_MS2] if is_fast else np.empty(0)


def _fastest_hz(checked: CheckedFlight, names: tuple[str, ...]) -> float:
    return max(checked.setup.rates_hz.get(name, 0.0) for name in names)


def clipping(checked: CheckedFlight) -> Row | MissingData:
    setup = checked.setup
    # Betaflight's filter would round a clipped sample off.
    shows_saturation = setup.info.accel_range_ms2 and setup.info.autopilot != "betaflight"
    note, alarm = checked.remark(Code.CLIPPED_IN_THE_AIR), checked.alarm((Code.CLIPPING,))
    if not (note or setup.has("clip_count") or (shows_saturation and setup.has(*ACCEL))):
        return missing.no_clip_count(setup)
    if not note:
        return Row(Subject.CLIPPING, Standing.OK, "none in the air", {"clips": 0})
    clips = note.values["clips"]
    text = f"the accelerometer hit the end of its range {_counted(clips)} in the air"
    return Row(Subject.CLIPPING, Standing.BAD if alarm else Standing.WATCH, text, {"clips": clips})


def _counted(clips: int) -> str:
    return "once" if clips == 1 else f"{clips:,} times"


def propellers(checked: CheckedFlight) -> Row | MissingData:
    if ratio := reported_ratios(checked.traces, checked.findings):
        # The merged suspects list a motor that is also weak as weak, so read the findings.
        imbalances = [f.suspect for f in checked.findings if f.suspect.kind is Kind.IMBALANCE]
        rough = {motor for suspect in imbalances for motor in suspect.actuators}
        rough |= {motor for motor, times in ratio.items() if times >= _WATCH_RATIO}
        standing = Standing.BAD if imbalances else Standing.WATCH if rough else Standing.OK
        return Row(Subject.PROPELLERS, standing, _ratios_in_words(ratio, rough), ratio)
    if suspects := checked.suspects_of_kind(Kind.IMBALANCE):
        return Row(Subject.PROPELLERS, Standing.BAD, describe_all(suspects))
    # Less is lost in the noise.
    if not (lead := checked.trace(STRONGEST_OVER_NEXT).max(initial=0.0)) >= 1:
        return _why_no_lines(checked)
    numbers = {"times_next": lead}
    note = checked.remark(Code.LINE_STANDS_OUT)
    who = f"that of {note.values['motor']}" if note else "the roughest"
    text = f"{who} shakes {lead:.1f} times as hard as the next"
    return Row(Subject.PROPELLERS, Standing.WATCH if note else Standing.MEASURED, text, numbers)


def _ratios_in_words(ratio: Mapping[str, float], rough: Container[str]) -> str:
    """Names the rough propellers, the worst first, and gives one bound for the rest."""
    ranked = sorted(ratio, key=ratio.__getitem__, reverse=True)
    named = [motor for motor in ranked if motor in rough]
    others = [ratio[motor] for motor in ranked if motor not in rough]
    if not named:
        return f"none shakes more than {others[0]:.1f} times as hard as when healthy"
    worst, *rest = named
    parts = [
        f"the one on {actuator_in_words(worst)} shakes {ratio[worst]:.1f} times as hard as when "
        "healthy",
        *(f"{ratio[motor]:.1f} times on {actuator_in_words(motor)}" for motor in rest),
    ]
    if others:
        parts.append(f"at most {others[0]:.1f} times on the rest")
    return "; ".join(parts)


def _why_no_lines(checked: CheckedFlight) -> MissingData:
    setup = checked.setup
    if not setup.is_multirotor:
        return missing.no_commands(setup)
    if _fastest_hz(checked, ACCEL + GYRO) < MIN_IMU_HZ:
        return missing.slow_imu(setup)
    if _fastest_hz(checked, MOTORS + RPM) < MIN_SPEED_HZ:
        return MissingData(
            "the motor commands are logged too seldom", missing.no_commands(setup).remedy
        )
    if len(checked.trace("rules.steady")) < 2 * MIN_SEARCH_S:
        return missing.TOO_SHORT
    return MissingData("the IMU does not show the rotors apart", missing.slow_imu(setup).remedy)
