"""Builds each subject's row, or gives the reason why it could not be checked."""

from collections.abc import Callable

from rotorwatch.inspection import electrics, messages, motors, vibration_rows
from rotorwatch.inspection.advice import advice
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import MissingData
from rotorwatch.inspection.result import Inspection, Row, Subject, Unchecked
from rotorwatch.inspection.signal_gaps import qualify_for_gaps
from rotorwatch.statement import Code

_ROW_BUILDERS: dict[Subject, Callable[[CheckedFlight], Row | MissingData]] = {
    Subject.VIBRATION: vibration_rows.vibration,
    Subject.CLIPPING: vibration_rows.clipping,
    Subject.PROPELLERS: vibration_rows.propellers,
    Subject.MOTOR_BALANCE: motors.motor_balance,
    Subject.YAW_TRIM: motors.yaw_trim,
    Subject.THRUST_MARGIN: motors.thrust_margin,
    Subject.BATTERY: electrics.battery,
    Subject.ESCS: electrics.escs,
    Subject.WARNINGS: messages.warnings,
}
_MULTIROTOR_ONLY = (Subject.PROPELLERS, Subject.MOTOR_BALANCE, Subject.YAW_TRIM, Subject.ESCS)
_COVERED_BY = {
    Code.OVER_CAUTION: Subject.VIBRATION,
    Code.CLIPPED_IN_THE_AIR: Subject.CLIPPING,
    Code.LINE_STANDS_OUT: Subject.PROPELLERS,
    Code.UNEVEN: Subject.MOTOR_BALANCE,
    Code.ESC_DRIFTS: Subject.ESCS,
}


def inspect(checked: CheckedFlight) -> Inspection:
    rows: dict[Subject, Row] = {}
    unchecked: dict[MissingData, list[Subject]] = {}
    for subject in _subjects(checked):
        found = _ROW_BUILDERS[subject](checked)
        found = qualify_for_gaps(checked, found) if isinstance(found, Row) else found
        if isinstance(found, Row):
            rows[subject] = found
        else:
            unchecked.setdefault(found, []).append(subject)
    return Inspection(
        rows=list(rows.values()),
        unchecked=[
            Unchecked(tuple(own), reason.why, reason.remedy) for reason, own in unchecked.items()
        ],
        advice=list(advice(checked, list(rows.values()))),
        notes=[str(note) for note in checked.remarks if _COVERED_BY.get(note.code) not in rows],
    )


def _subjects(checked: CheckedFlight) -> list[Subject]:
    if not checked.airborne_s or checked.conclusion.code is Code.OTHER_AIRFRAME:
        return []
    return [each for each in Subject if not (checked.setup.is_plane and each in _MULTIROTOR_ONLY)]
