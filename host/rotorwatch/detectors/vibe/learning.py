"""Learns the baseline from healthy flights."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotorwatch.detectors.base import CalibrationData, Setup, parse_section
from rotorwatch.detectors.vibe.detector import NAME, PERSISTENCE_S
from rotorwatch.detectors.vibe.figure import (
    FLOOR_MS2,
    RATE_HZ,
    FigureResampler,
    Owner,
    log_codes,
    owner_of,
)
from rotorwatch.detectors.vibe.section import MIN_YELLOW_MS2, VibeBaseline, throttle_gains
from rotorwatch.detectors.vibration.throttle import CLOSED, ThrottleCurve, joined
from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.flight import Flight
from rotorwatch.profile import Section
from rotorwatch.statement import Code
from rwboard.learning import MIN_AIRBORNE_S

# Times the usual level. Healthy flights of the field logs stay at up to 2.3 times another's, and a
# cut propeller gives 4 to 6 in the rotors' plane. The vertical also follows airspeed and wash.
_YELLOW_RATIOS: dict[Owner, tuple[float, ...]] = {"ardupilot": (3.0, 2.5), "px4": (2.5,)}
_ABOVE_PEAK = 1.25  # yellow is at least this many times the flight's highest sustained level
_MAX_PEAK_RATIO = 4.0  # a sustained peak this many times the median suggests damage in flight
_MAX_DAY_RATIO = 2.0  # one aircraft's days differ by up to 1.7 times


def calibrate(data: CalibrationData) -> Section | None:
    baseline = parse_section(VibeBaseline, data.previous) if data.previous else None
    learnt, refusals = {}, []
    for index, flight in enumerate(data.healthy):
        setup = Setup(flight.info, flight.rates_hz)
        try:
            if owner := owner_of(setup):
                learnt[index] = _learn(flight, FigureResampler(setup, owner), owner)
        except CannotCalibrate as refusal:
            refusals.append(refusal)
    if not learnt:
        if refusals:
            raise refusals[0]
        return None
    # The smoothest first, so that a refusal falls on the rough flight.
    order = sorted(learnt, key=lambda index: learnt[index].usual_ms2)
    baseline = baseline or learnt[order.pop(0)]
    for index in order:
        if learnt[index].owner != baseline.owner:
            raise CannotCalibrate(str(Code.OTHER_FIGURE()))
        usual_ms2 = np.maximum(baseline.usual_ms2, MIN_YELLOW_MS2 / _MAX_DAY_RATIO)
        rougher = max(learnt[index].usual_ms2 / usual_ms2)
        if rougher > _MAX_DAY_RATIO and not data.accept_rougher:
            raise NotHealthy(str(Code.FIGURE_ROUGHER(times=rougher)), index)
        baseline = _merged(baseline, learnt[index])
    data.learnt[NAME] = Code.LEARNT_OWN_FIGURE(
        flown_s=baseline.flown_s,
        throttles=baseline.by_throttle and baseline.by_throttle.span(),
        level_ms2=baseline.usual_ms2[-1],
        where=Code.IN_THE_ROTORS_PLANE() if len(baseline.usual_ms2) > 1 else None,
        yellow_ms2=max(baseline.yellow_ms2[-1], MIN_YELLOW_MS2),
        lasting_s=PERSISTENCE_S,
    )
    return baseline.model_dump(exclude_none=True)


def _learn(flight: Flight, figure: FigureResampler, owner: Owner) -> VibeBaseline:
    parts = zip(*map(figure.update, flight.chunks()), strict=True)
    _, airborne, throttle, levels_ms2 = map(np.concatenate, parts)
    flown = (airborne == 1) & np.isfinite(levels_ms2[:, 0])
    throttle, levels_ms2 = throttle[flown], levels_ms2[flown]
    curve = ThrottleCurve.learn(throttle, log_codes(levels_ms2), RATE_HZ)
    powered = ~(throttle <= CLOSED) | (curve is None)
    if powered.sum() < MIN_AIRBORNE_S * RATE_HZ:
        raise CannotCalibrate(str(Code.FIGURE_TOO_SHORT(least_s=MIN_AIRBORNE_S)))
    if np.median(levels_ms2[powered, 0]) < 2 * FLOOR_MS2:
        raise CannotCalibrate(str(Code.FIGURE_SHOWS_NOTHING()))
    levels_ms2 = np.maximum(levels_ms2, FLOOR_MS2) / throttle_gains(curve, throttle)
    usual_ms2 = np.median(levels_ms2[powered], axis=0)
    windows = sliding_window_view(levels_ms2, round(PERSISTENCE_S * RATE_HZ), axis=0)
    peak_ms2 = windows.min(axis=2).max(axis=0)
    if (peak_ms2 > np.maximum(_MAX_PEAK_RATIO * usual_ms2, MIN_YELLOW_MS2)).any():
        raise CannotCalibrate(str(Code.FIGURE_UNEVEN(times=_MAX_PEAK_RATIO)))
    yellow_ms2 = np.maximum(usual_ms2 * _YELLOW_RATIOS[owner], _ABOVE_PEAK * peak_ms2)
    return VibeBaseline(
        owner=owner,
        flown_s=round(len(throttle) / RATE_HZ),
        usual_ms2=usual_ms2.round(3).tolist(),
        yellow_ms2=yellow_ms2.round(3).tolist(),
        by_throttle=curve,
    )


def _merged(old: VibeBaseline, new: VibeBaseline) -> VibeBaseline:
    """Takes the higher boundary, but the lower usual level, so that slow wear cannot add up."""
    return VibeBaseline(
        owner=old.owner,
        flown_s=old.flown_s + new.flown_s,
        usual_ms2=np.minimum(old.usual_ms2, new.usual_ms2).tolist(),
        yellow_ms2=np.maximum(old.yellow_ms2, new.yellow_ms2).tolist(),
        by_throttle=joined(old.by_throttle, new.by_throttle),
    )
