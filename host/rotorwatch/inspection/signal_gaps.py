"""Qualifies or drops a row whose signals were missing or frozen for part of the flight."""

import math
from dataclasses import replace

import numpy as np

from rotorwatch.flight import ACCEL, ENERGY, GYRO, MOTORS, OWN_VIBRATION, RPM, Signal, aligned
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import STOPPED, MissingData
from rotorwatch.inspection.result import Row, Standing, Subject

_MAX_GAP_SHARE, _MAX_GAP_S = 0.1, 3
_FROZEN_S = 5
# How long these may stay constant: a coarsely quantised voltage, and a cumulative count.
_HOLDS_S = {"battery_v": 60, "clip_count": math.inf}


def qualify_for_gaps(checked: CheckedFlight, row: Row) -> Row | MissingData:
    names = list(filter(checked.setup.has, _signals_of(checked, row)))
    if not names or row.standing is Standing.BAD:
        return row
    flown_s = sum(
        max(math.floor(min(end_s, checked.upset_s)) - math.ceil(start_s), 0)
        for start_s, end_s in checked.airborne_s
    )
    gap_s = flown_s - _valid_s(checked, names)
    if gap_s <= max(_MAX_GAP_SHARE * flown_s, _MAX_GAP_S):
        return row
    if gap_s == flown_s and row.standing is not Standing.WATCH:
        return STOPPED
    return replace(
        row,
        standing=Standing.MEASURED if row.standing is Standing.OK else row.standing,
        text=f"{row.text}; its signal was missing or frozen for {gap_s} of {flown_s} s",
        numbers={**row.numbers, "blind_s": gap_s},
    )


def _signals_of(checked: CheckedFlight, row: Row) -> tuple[str, ...]:
    match row.subject:
        case Subject.VIBRATION if "usual_ms2" in row.numbers:
            return OWN_VIBRATION
        case Subject.CLIPPING:
            return OWN_VIBRATION if checked.setup.has("clip_count") else ACCEL
        case Subject.VIBRATION | Subject.PROPELLERS:
            return ENERGY if checked.setup.has(ENERGY[2]) else (*ACCEL, *GYRO)
        case Subject.MOTOR_BALANCE | Subject.YAW_TRIM | Subject.THRUST_MARGIN:
            return MOTORS if checked.setup.is_multirotor else ()
        case Subject.BATTERY:
            return ("battery_v",)
        case Subject.ESCS:
            return RPM
    return ()


def _valid_s(checked: CheckedFlight, names: list[str]) -> int:
    """The airborne seconds in which all these signals are present, and at least one changes."""
    time_s, rows = aligned([checked.each_second(name) for name in names])
    runs = (np.abs(np.diff(rows, prepend=np.inf)).max(axis=0) > 1e-9).cumsum()
    is_alive = np.bincount(runs)[runs] < min(_HOLDS_S.get(name, _FROZEN_S) for name in names)
    return int(checked.in_flight(Signal(time_s, is_alive.astype(float))).sum())
