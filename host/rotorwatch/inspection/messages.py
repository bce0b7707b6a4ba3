"""The row on the autopilot's own warnings."""

import numpy as np

from rotorwatch.flight import Event, Topic
from rotorwatch.inspection import missing
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.missing import MissingData
from rotorwatch.inspection.result import Row, Standing, Subject

_MAX_QUOTED, _MAX_CHARACTERS = 2, 80
_TOPICS_BY_PRIORITY = (Topic.PROPULSION, Topic.POWER, Topic.ESTIMATOR)


def warnings(checked: CheckedFlight) -> Row | MissingData:
    if not (events := checked.flight.events):
        return missing.no_messages(checked.setup)
    airborne = checked.is_airborne(np.array([event.time_s for event in events]))
    relevant = [
        event
        for event, is_airborne in zip(events, airborne, strict=True)
        if event.topic is Topic.PROPULSION or (is_airborne and event.kind == "error")
    ]
    if not relevant and checked.flight.info.autopilot == "betaflight":
        text = "no failsafe in the air, and Betaflight logs no other warning"
        return Row(Subject.WARNINGS, Standing.MEASURED, text, {"warnings": 0})
    if not relevant:
        return Row(Subject.WARNINGS, Standing.OK, "none in the air", {"warnings": 0})
    # A warning that repeats with another figure is the same warning.
    firsts: dict[str, Event] = {}
    for event in sorted(relevant, key=_priority):
        firsts.setdefault("".join(filter(str.isalpha, event.text[:_MAX_CHARACTERS])), event)
    quoted = [
        f'"{event.text[:_MAX_CHARACTERS].strip()}" at {event.time_s:.1f} s'
        for event in list(firsts.values())[:_MAX_QUOTED]
    ]
    more = f", and {len(relevant) - len(quoted)} more" if len(relevant) > len(quoted) else ""
    is_health_related = any(event.topic in _TOPICS_BY_PRIORITY for event in relevant)
    standing = Standing.WATCH if is_health_related else Standing.MEASURED
    return Row(Subject.WARNINGS, standing, ", ".join(quoted) + more, {"warnings": len(relevant)})


def _priority(event: Event) -> int:
    return (
        _TOPICS_BY_PRIORITY.index(event.topic) if event.topic in _TOPICS_BY_PRIORITY else len(Topic)
    )
