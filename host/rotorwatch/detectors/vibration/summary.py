"""What `calibrate` tells of a vibration section."""

import math

from rotorwatch.detectors.vibration.section import Extras
from rotorwatch.detectors.vibration.units import rms_of, times
from rotorwatch.statement import Code, Statement
from rwboard.boundaries import FAILURE, FAULTY, HOLD_BLOCKS, Boundaries, weigh


def summary(boundaries: Boundaries, extras: Extras) -> Statement:
    curve, level = extras.by_throttle, boundaries.healthy[2]
    sensor = Code.VERTICAL_SHAKE(axis="xyz"[boundaries.up_axis], rms_ms2=rms_of(level, 2))
    caveat = Code.QUIET_SENSOR() if boundaries.lines[0].hold_blocks > HOLD_BLOCKS else None
    if extras.gyro_alone:
        sensor, caveat = Code.YAW_SHAKE(rms_deg_s=math.degrees(rms_of(level, 5))), None
    if extras.gyro_alone == "filtered":
        caveat = Code.FILTERED_GYRO(remedy=Code.LOG_THE_RAW_GYRO())
    return Code.LEARNT_VIBRATION(
        flown_s=boundaries.flown_s,
        rate_hz=boundaries.rate_hz,
        throttles=curve and curve.span(),
        sensor=sensor,
        yellow=_place(boundaries, FAULTY),
        red=_place(boundaries, FAILURE),
        caveat=caveat,
    )


def _place(boundaries: Boundaries, state: int) -> Statement:
    lines = [line for line in boundaries.lines if line.state == state]
    if not lines[-1].estimated:
        return Code.FITTED_BOUNDARY()
    above = min(line.limit - weigh(line.weights, boundaries.healthy) for line in lines)
    return (Code.ESTIMATED_RED if state == FAILURE else Code.BOUNDARY)(times_healthy=times(above))
