"""What a report says in words: the headline, what to do, and how a crash unfolded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rotorwatch.detectors.orders.traces import usual_times
from rotorwatch.finding import (
    Cause,
    Crash,
    Finding,
    Kind,
    State,
    Suspect,
    actuator_in_words,
    describe_all,
)
from rotorwatch.flight import MOTORS, Event
from rotorwatch.monitor.conclusion import decisive
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.wording import ADVICE, evidence_of, twist_advice
from rotorwatch.statement import SHAKING, Code

_AFTERMATH_S = 10.0
_MOST_LATER_ERRORS = 5
_MOST_CRASHES = 5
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
_HEADLINES: dict[Code | None, str] = {
    Code.CLIPPING: "the accelerometer clips",
    Code.NEVER_FLEW: "it never left the ground",
    Code.QUIETER_THAN_PROFILE: "far smoother than its profile",
    Code.OTHER_AIRFRAME: "it could not be judged",
    Code.ENDS_IN_A_FALL: "the recording ends in a fall",
    Code.ENDS_IN_A_TUMBLE: "the recording ends in a tumble",
}
_FOR_A_MOTOR: dict[Kind | None, str] = {
    Kind.FLUCTUATION: "look for a loose connector, a bad solder joint or a failing ESC",
    Kind.LOCK: "check its ESC and its signal wire",
    Kind.IMBALANCE: "look for a chipped, cracked or dirty blade, then for a bent shaft",
}
_FOR_ANY_MOTOR = "look for a chipped, bent or loose propeller, and feel for a rough bearing"
_FOR_A_SURFACE = "look for damage, play or a jam in the surface, its linkage and its servo"


def crashes(findings: Sequence[Finding], events: Sequence[Event]) -> list[Crash]:
    """Each finding of a crash retells it from the start, so the last one is the fullest."""
    fullest = {f.crash.upset_s: (f.time_s, f.crash) for f in findings if f.crash}
    told = []
    for last_s, crash in list(fullest.values())[:_MOST_CRASHES]:
        errors: dict[str, float] = {}
        for event in events:
            if event.kind == "error" and 0 < event.time_s - last_s < _AFTERMATH_S:
                errors.setdefault(event.text, event.time_s)
        later = [(t, Code.AUTOPILOT_EVENT(kind="error", text=text)) for text, t in errors.items()]
        told.append(replace(crash, events=(*crash.events, *later[:_MOST_LATER_ERRORS])))
    return told


def dissent(result: Result) -> list[Finding]:
    return join_suspects(result.accusations, None)[1]


def standings(result: Result) -> dict[str, str]:
    """Whether each accused part is a `suspect`, or only a `candidate` in a tie."""
    candidates = {name: "candidate" for each in result.suspects for name in each.candidates}
    return candidates | {each.actuator: "suspect" for each in result.suspects if each.actuator}


def rotor_vibration(result: Result) -> dict[str, float]:
    """Each rotor's usual amplitude over the healthy one; or, where it is accused, that figure."""
    times = usual_times(result.traces)
    for suspect in (finding.suspect for finding in result.accusations):
        if times and suspect.kind is Kind.IMBALANCE and suspect.severity:
            times |= dict.fromkeys(suspect.accused, suspect.severity)
    return times


def headline(result: Result, told: Sequence[Crash]) -> str:
    kinds = {finding.suspect.kind for finding in result.findings}
    mishaps = {Kind.LOSS_OF_CONTROL: "control lost", Kind.IMPACT: "impact"}
    mishap = ", then ".join(words for kind, words in mishaps.items() if kind in kinds)
    if result.suspects:
        named = describe_all(result.suspects)
        is_told = any(suspect.kind in mishaps for suspect in result.suspects)
        return f"{named}; {mishap}" if mishap and not is_told else named
    if mishap:
        cause = told[0].cause if told else None
        return f"{mishap}; likely cause: {cause}" if cause in _AFTER_A_CRASH else mishap
    if result.findings:
        code = decisive(result.findings).code
        return "strong vibration" if code in SHAKING else _HEADLINES.get(code, "a propulsion fault")
    if result.verdict is State.NORMAL:
        return "it flew as on its healthy flights"
    return _HEADLINES.get(result.conclusion.code, "nothing found, but not proven healthy")


def reasons(result: Result) -> list[str]:
    """For the verdict and for the suspect, without what the page says in a place of its own."""
    if result.conclusion.code is Code.NO_PROFILE:
        return [f"Nothing found, but {result.conclusion.values['lack']}."]
    if not result.findings:
        return [result.reason]
    told = [decisive(result.findings)]
    for suspect in result.suspects:
        if not suspect.parts & told[0].suspect.parts:
            told += [f for f in result.accusations if f.suspect.parts & suspect.parts][:1]
    told.sort(key=lambda finding: finding.time_s)
    several = len(result.suspects) > 1
    return [f"At {f.time_s:.1f} s: {evidence_of(f) if several else f.evidence}" for f in told]


def steps(result: Result, told: Sequence[Crash]) -> list[str]:
    advice, airframe = [ADVICE[result.verdict]], result.info.airframe
    is_plane = airframe is not None and airframe.kind == "plane"
    if is_plane and result.verdict is State.FAULTY:
        advice = ["Fly home, and inspect the aircraft before the next flight."]
    elif any(finding.suspect.kind is Kind.IMPACT for finding in result.findings):
        advice = ["Do not fly again before an inspection."]
    cause = told[0].cause if told else None
    if result.suspect and result.suspect.accused and cause is Cause.FLIP_AT_TAKE_OFF:
        advice.append(f"{_AFTER_A_CRASH[cause]} Start with {result.suspect.names()}.")
    elif result.suspects:
        advice += [*_inspections(result.suspects), *twist_advice(result.suspects)]
    elif cause in _AFTER_A_CRASH:
        advice.append(_AFTER_A_CRASH[cause])
    elif result.findings and not told:
        parts = "the engine and every surface" if is_plane else "every propeller, motor and mount"
        advice.append(f"No single part can be named, so check {parts}.")
    return advice


def wants_a_profile(result: Result) -> bool:
    return result.conclusion.code is Code.NO_PROFILE


def _inspections(suspects: Sequence[Suspect]) -> Iterator[str]:
    """Parts that need the same look share a sentence."""
    parts: dict[str, list[str]] = {}
    for suspect in suspects:
        for name in suspect.accused:
            what = _FOR_A_MOTOR.get(suspect.kind, _FOR_ANY_MOTOR)
            parts.setdefault(what if name in (*MOTORS, "engine") else _FOR_A_SURFACE, []).append(
                name
            )
    for index, (what, names) in enumerate(parts.items()):
        listed = " and ".join(map(actuator_in_words, dict.fromkeys(names)))
        opening = "Then" if index else "Start with"
        yield f"{opening} {'' if names[0] in MOTORS else 'the '}{listed}: {what}."
