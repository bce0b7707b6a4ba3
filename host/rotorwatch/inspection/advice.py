"""What the operator should do after the flight."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.vibe.figure import owner_of
from rotorwatch.detectors.vibration.sources import shows_rotors
from rotorwatch.finding import Cause, Kind, State, Suspect, actuator_in_words
from rotorwatch.flight import MOTORS
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.result import Inspection, Row, Standing, Subject
from rotorwatch.statement import Code

_BY_VERDICT = {
    State.NORMAL: "Nothing to do.",
    State.FAULTY: "Inspect the aircraft before the next flight.",
    State.FAILURE: "Do not fly again before an inspection.",
    State.UNKNOWN: "This is not a clean bill of health.",
}
_AFTER_A_CRASH = {
    Cause.PROPULSION: "Check each propeller, motor and ESC, and their wiring.",
    Cause.POWER: "Check the battery, its connector and the power wiring.",
    Cause.ESTIMATOR: "Check the autopilot's sensors, their mounting and its estimator's settings.",
    Cause.COMMANDED: "Review the pilot's or the mission's last commands, and check for damage.",
    Cause.OSCILLATION: "Lower the rate gains, and look for play in the arms and mounts.",
    Cause.REVERSED_CONTROL: "Check on the ground that each control acts the right way.",
    Cause.MODE_CHANGE: "Check what that mode needs, and where the sticks stood when it began.",
    Cause.FLIP_AT_TAKE_OFF: "Check each motor's number, its direction and its propeller.",
}
_FOR_A_MOTOR: dict[Kind | None, str] = {
    Kind.FLUCTUATION: "look for a loose connector, a bad solder joint or a failing ESC",
    Kind.LOCK: "check its ESC and its signal wire",
    Kind.IMBALANCE: "look for a chipped, cracked or dirty blade, then for a bent shaft",
}
_FOR_ANY_MOTOR = "look for a chipped, bent or loose propeller, and feel for a rough bearing"
_FOR_A_DEAD_MOTOR = "look for a propeller that is gone, and then check its ESC and its wiring"
_DEAD_LOSS = 0.6  # no chip costs this much
_FOR_A_SURFACE = "look for damage, play or a jam in the surface, its linkage and its servo"
_FOR_A_TWIST = "Look for a twisted motor mount or arm: seen from the side, no propeller may lean."
_FOR_VIBRATION = "Look for a damaged propeller, a loose arm or a loose mount of the autopilot."
_FOR_WATCHED_ROWS = {
    Subject.VIBRATION: _FOR_VIBRATION,
    Subject.CLIPPING: _FOR_VIBRATION,
    Subject.PROPELLERS: "Look over the propeller that shakes most.",
    Subject.MOTOR_BALANCE: "Check where the load sits, and the hardest working motor's propeller.",
    Subject.YAW_TRIM: _FOR_A_TWIST,
    Subject.THRUST_MARGIN: "Fly lighter, to keep thrust in hand for gusts.",
    Subject.BATTERY: "Check the battery's age, its rating and its connector.",
    Subject.ESCS: "Look over that motor and its ESC.",
    Subject.WARNINGS: "Look into the autopilot's warnings.",
}
_CALIBRATE = "If you trust this flight, make it the profile: rotorwatch calibrate LOG -o PROFILE"
_MIN_CALIBRATION_S = 11  # a second more than the vibration baseline needs


def advice(checked: CheckedFlight, rows: Sequence[Row]) -> Iterator[str]:
    watched = [row.subject for row in rows if row.standing is Standing.WATCH]
    if checked.verdict.is_alarm:
        yield _BY_VERDICT[checked.verdict]
        yield from _where_to_look(checked)
    elif not checked.airborne_s:
        yield "A recording on the ground shows nothing of the aircraft's health."
    elif checked.verdict is State.UNKNOWN or not watched:
        yield _BY_VERDICT[checked.verdict]
    if not checked.verdict.is_alarm:
        yield from dict.fromkeys(_FOR_WATCHED_ROWS[subject] for subject in watched)
    if checked.conclusion.code is Code.NO_PROFILE and (step := _calibration_advice(checked)):
        yield step


def for_one_of_several(inspection: Inspection, number: int) -> Inspection:
    """Adds `--flight`, or `calibrate` could refuse the log because of another flight in it."""
    chosen = _CALIBRATE.replace("LOG", f"LOG --flight {number}")
    return replace(inspection, advice=[chosen if s == _CALIBRATE else s for s in inspection.advice])


def _calibration_advice(checked: CheckedFlight) -> str | None:
    seconds = len(checked.trace("rules.steady"))
    if not (
        anomaly.NAME in checked.started or shows_rotors(checked.setup) or owner_of(checked.setup)
    ):
        return "This log holds too little for a profile: first log what was not checked."
    if seconds < _MIN_CALIBRATION_S:
        return "This flight is too short for a profile, which takes a healthy minute or so."
    return _CALIBRATE


def _where_to_look(checked: CheckedFlight) -> Iterator[str]:
    cause = next((finding.crash.cause for finding in checked.findings if finding.crash), None)
    suspects = checked.suspects
    if suspects and suspects[0].actuators and cause is Cause.FLIP_AT_TAKE_OFF:
        yield f"{_AFTER_A_CRASH[cause]} Start with {suspects[0].names()}."
    elif suspects:
        yield from _parts_to_inspect(suspects)
        if any(suspect.kind is Kind.YAW_IMBALANCE for suspect in suspects):
            yield _FOR_A_TWIST
    elif cause in _AFTER_A_CRASH:
        yield _AFTER_A_CRASH[cause]
    elif checked.findings and not cause:
        parts = "the engine and every surface"
        parts = parts if checked.setup.is_plane else "every propeller, motor and mount"
        yield f"No single part can be named, so check {parts}."


def _parts_to_inspect(suspects: Sequence[Suspect]) -> Iterator[str]:
    """Parts that get the same advice share a sentence."""
    parts: dict[str, list[str]] = {}
    for suspect in suspects:
        for name in suspect.actuators:
            is_dead = (suspect.severity or 0.0) >= _DEAD_LOSS
            what = _FOR_A_MOTOR.get(suspect.kind, _FOR_A_DEAD_MOTOR if is_dead else _FOR_ANY_MOTOR)
            what = what if name in (*MOTORS, "engine") else _FOR_A_SURFACE
            parts.setdefault(what, []).append(name)
    for index, (what, names) in enumerate(parts.items()):
        listed = " and ".join(map(actuator_in_words, dict.fromkeys(names)))
        opening = "Then" if index else "Start with"
        yield f"{opening} {'' if names[0] in MOTORS else 'the '}{listed}: {what}."
