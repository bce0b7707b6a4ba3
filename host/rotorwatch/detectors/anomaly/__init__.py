"""Names the faulty actuator from healthy flights alone. docs/anomaly.md tells how."""

from types import ModuleType
from typing import Any, Literal

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly import plane, rotor
from rotorwatch.detectors.anomaly.detector import Judge, LearningDetector, ProfileDetector
from rotorwatch.detectors.anomaly.explain import NAME
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import Intake, Samples
from rotorwatch.detectors.anomaly.novelty import Stored
from rotorwatch.detectors.anomaly.windows import ticks
from rotorwatch.detectors.base import Detector, Lesson, Setup, parse_section
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.profile import Section

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.THRUST

_SELF_TAUGHT_MARGIN = 1.25  # a flight's first seconds show less than a whole flight does


class _Envelope(Stored):
    version: Literal[1] = 1
    airframe: Airframe
    model: dict[str, Any]


def _known(airframe: Airframe | None) -> tuple[Airframe, ModuleType]:
    if airframe is None:
        raise StandsAside("the airframe is not known; name it with --airframe")
    return airframe, plane if airframe.kind == "plane" else rotor


def _opened(section: Section, airframe: Airframe, family: ModuleType) -> Any:
    envelope = parse_section(_Envelope, section)
    if not envelope.airframe.same_layout(airframe):
        raise StandsAside(
            f"the profile's airframe is {envelope.airframe.name}, and the log's {airframe.name}"
        )
    return parse_section(family.Section, envelope.model)


def start(setup: Setup) -> Detector:
    airframe, family = _known(setup.info.airframe)
    groups, rate_hz = family.reading(airframe, setup.rates_hz)
    graph = SignedGraph.of(airframe)
    if setup.section is not None:
        section = _opened(setup.section, airframe, family)
        examiner, rate_hz = family.examiner_for(airframe, section, groups, rate_hz)
        return ProfileDetector(
            Intake(groups, rate_hz), Judge(examiner, graph, rate_hz, setup.tracer)
        )

    def learn(samples: Samples) -> Judge | None:
        try:
            section = family.learn(airframe, [samples], groups, rate_hz)
        except CannotCalibrate:
            return None
        examiner, _ = family.examiner_for(airframe, section, groups, rate_hz, _SELF_TAUGHT_MARGIN)
        judge = Judge(examiner, graph, rate_hz, setup.tracer)
        judge.warm_up(samples)
        return judge

    lessons = [ticks(lesson_s, rate_hz) for lesson_s in family.LESSONS_S]
    return LearningDetector(Intake(groups, rate_hz), learn, lessons)


def calibrate(lesson: Lesson) -> Section:
    airframe, family = _known(lesson.healthy[0].info.airframe)
    flights = [flight for flight in lesson.healthy if flight.has("airborne")]
    every_rates = [flight.rates_hz for flight in flights or lesson.healthy]
    shared = set.intersection(*map(set, every_rates))
    groups, rate_hz = family.reading(airframe, {n: min(r[n] for r in every_rates) for n in shared})
    if not flights:
        raise CannotCalibrate("no flight shows the aircraft in the air")
    previous = _opened(lesson.previous, airframe, family) if lesson.previous else None
    section = family.calibrate(airframe, flights, groups, rate_hz, previous, lesson.accept_rougher)
    return _Envelope(airframe=airframe, model=section.model_dump()).model_dump(mode="json")
