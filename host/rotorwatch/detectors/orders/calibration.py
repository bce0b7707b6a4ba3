"""Learns the rotors' speed law and the healthy level of their spectral lines."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.detectors.base import CalibrationData, Setup, parse_section
from rotorwatch.detectors.orders.inputs import BATTERY, TrackingInputs, inputs_of
from rotorwatch.detectors.orders.isolation import THRESHOLD, LineIsolator, reference_powers
from rotorwatch.detectors.orders.lines import axis_levels, demodulate, power_of, unmix
from rotorwatch.detectors.orders.plausibility import esc_speeds_implausible
from rotorwatch.detectors.orders.search import MIN_SEARCH_S, find_law
from rotorwatch.detectors.orders.section import NAME, LineBaseline, OrdersSection, SpeedLaw
from rotorwatch.detectors.orders.tracker import trial_scales
from rotorwatch.detectors.orders.windows import ImuWindows, cut_windows, length_s_for
from rotorwatch.detectors.signals.switches import AIRBORNE
from rotorwatch.errors import CannotCalibrate
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import MOTORS, NO_SAMPLES, Flight, Floats
from rotorwatch.imu_filters import changed_filter
from rotorwatch.profile import Section
from rotorwatch.statement import Code, Statement

_MAX_SPAN_S = 120.0  # of each flight; over more, an unlogged battery would smear the lines
_MAX_FLIGHTS_SEARCHED = 3
_POLE_TOLERANCE = 0.03  # relative; neighbouring pole counts differ by 5% or more
_MIN_OVER_NOISE = 0.5  # mean line power over the noise floor; below it the search has fitted noise
_FAINT_SHARE = 0.5  # of a rotor's reference power; a weaker line is reported as faint
_NO_LINES = (
    "no vibration follows the rotors' speeds. That takes an IMU with little filtering, and "
    "half a minute of flight with turns and climbs"
)


def calibrate(data: CalibrationData) -> Section | None:
    flights = sorted(data.healthy, key=lambda flight: -np.diff(_span_s(flight))[0])
    setups = [Setup(flight.info, flight.rates_hz) for flight in flights]
    if not any(setup.is_multirotor for setup in setups):
        return None
    previous = parse_section(OrdersSection, data.previous) if data.previous else None
    known = {each.law.source: each for each in (previous.baselines if previous else ())}
    sources = inputs_of(setups[0], *((previous.axes, previous.rate_hz) if previous else ()))
    filters = (previous and previous.filters) or flights[0].info.imu_filters
    flights = [each for each in flights if not changed_filter(filters, each.info.imu_filters)]
    for inputs in sources:
        usable = [flight for flight in flights if inputs.are_in(flight)]
        if inputs.source == "esc":
            usable = [
                f
                for f in usable
                if not esc_speeds_implausible(f.signals, inputs.rotors, _span_s(f), {})
            ]
        if baseline := _learn(inputs, usable, known.get(inputs.source)):
            known[inputs.source] = baseline
    if not known:
        raise CannotCalibrate(_NO_LINES)
    baselines = [known[source] for source in ("esc", "commands") if source in known]
    data.learnt[NAME] = _summary(baselines[0])
    section = OrdersSection(
        rate_hz=sources[0].rate_hz, filters=filters, axes=sources[0].axes, baselines=baselines
    )
    return section.model_dump(mode="json")


def _span_s(flight: Flight) -> tuple[float, float]:
    """The span to learn from: the first part of the longest airborne interval."""
    switch = flight.signals.get(AIRBORNE, NO_SAMPLES)
    durations_s = np.diff(switch.time_s, append=flight.end_s) * switch.values
    if not durations_s.any():
        return flight.start_s, flight.start_s
    start_s = float(switch.time_s[durations_s.argmax()])
    return start_s, start_s + min(float(durations_s.max()), _MAX_SPAN_S)


def _learn(
    inputs: TrackingInputs, flights: Sequence[Flight], baseline: LineBaseline | None
) -> LineBaseline | None:
    others = list(flights)
    for flight in flights[:_MAX_FLIGHTS_SEARCHED]:
        if baseline is None and (found := find_law(flight.signals, inputs, _span_s(flight))):
            law, windows = found
            baseline = _measured(law, windows, axis_levels(windows, windows.turns(law)))
            power = power_of(baseline.covariances)[: inputs.rotors].mean()
            is_above_noise = power >= _MIN_OVER_NOISE * baseline.floor
            if not is_above_noise or _scale_in(windows, baseline, has_battery=True) is None:
                baseline = None
            else:
                others = [other for other in flights if other is not flight]
    for flight in others:
        baseline = baseline and _extended(baseline, inputs, flight)
    return baseline


def _measured(law: SpeedLaw, windows: ImuWindows, axis_units: Floats) -> LineBaseline:
    first, *others = (
        demodulate(block, block.turns(law), axis_units, harmonics=True)
        for block in windows.blocks()
    )
    sums = sum(others, first)
    lines = unmix(sums.leakage, sums.measured)[0].swapaxes(0, 1)
    return LineBaseline(
        law=law,
        flown_s=float(sums.seconds),
        usual_hz=tuple(sums.speeds_hz),
        axis_units=tuple(axis_units),
        levels=tuple(np.exp(sums.log_levels[0, : len(law.gains_hz)] / sums.seconds)),
        floor=float(sums.floor / sums.seconds),
        lines=lines.reshape(len(lines), -1).round(3).tolist(),
    )


def _scale_in(windows: ImuWindows, baseline: LineBaseline, *, has_battery: bool) -> float | None:
    """The speed scale that a check would estimate, or None if it would not lock on the lines."""
    scales, flank = trial_scales(baseline, has_battery=has_battery)
    first, *others = (
        demodulate(block, block.turns(baseline.law), np.array(baseline.axis_units), scales)
        for block in windows.blocks()
    )
    reading = LineIsolator(baseline, scales, flank).read(sum(others, first))
    return reading.scale if reading.is_locked else None


def _extended(baseline: LineBaseline, inputs: TrackingInputs, flight: Flight) -> LineBaseline:
    length_s = length_s_for(float(np.mean(baseline.usual_hz)))
    windows = cut_windows(flight.signals, inputs, _span_s(flight), length_s)
    if not windows or windows.seconds < MIN_SEARCH_S or inputs.rotors != len(baseline.usual_hz):
        return baseline
    if (scale := _scale_in(windows, baseline, has_battery=flight.has(BATTERY))) is None:
        return baseline
    new = _measured(baseline.law.scaled(scale), windows, np.array(baseline.axis_units))
    weights = (baseline.flown_s, new.flown_s)
    means = {
        name: np.average([getattr(baseline, name), getattr(new, name)], 0, weights)
        .round(6)
        .tolist()
        for name in ("usual_hz", "levels", "floor", "lines")
    }
    return LineBaseline.model_validate({**dict(baseline), **means, "flown_s": sum(weights)})


def _summary(baseline: LineBaseline) -> Statement:
    law, rotors = baseline.law, len(baseline.usual_hz)
    logged_share = 1 / (60 * law.gains_hz[0])
    is_miscounted = law.source == "esc" and abs(logged_share - 1) > _POLE_TOLERANCE
    is_faint = power_of(baseline.covariances)[:rotors] < _FAINT_SHARE * reference_powers(baseline)
    faint = " and ".join(actuator_in_words(MOTORS[rotor]) for rotor in np.flatnonzero(is_faint))
    return Code.LEARNT_LINES(
        flown_s=baseline.flown_s,
        slowest_rpm=round(60 * min(baseline.usual_hz), -1),
        fastest_rpm=round(60 * max(baseline.usual_hz), -1),
        source=Code.BY_ESCS() if law.source == "esc" else Code.BY_COMMANDS(),
        poles=Code.POLES_WRONG(share=logged_share) if is_miscounted else None,
        times=THRESHOLD,
        faint=Code.FAINT_LINES(motors=faint) if faint else None,
    )
