"""Method `ensemble`: ten networks name a quad's damaged propeller, or abstain."""

from contextlib import suppress
from math import prod

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Detector, Lesson, Setup, parse_section
from rotorwatch.detectors.ensemble.calibration import learn_baselines
from rotorwatch.detectors.ensemble.detector import EnsembleDetector
from rotorwatch.detectors.ensemble.network import NAME, Ensemble
from rotorwatch.detectors.ensemble.section import EnsembleSection
from rotorwatch.detectors.ensemble.views import Quad
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.flight import MOTORS
from rotorwatch.profile import Section

__all__ = ["EVIDENCE", "NAME", "calibrate", "quad_of", "start"]

EVIDENCE = Evidence.THRUST

LEAST_RATE_HZ = 7.5  # 10 Hz, less what a radio link loses
_LEAST_THRESHOLD = 0.15  # under it, a healthy window was accused as surely as an alarm takes


def quad_of(setup: Setup) -> Quad:
    """Raises StandsAside unless this is a quad's log with its motor commands."""
    quad = Quad.of(setup.info.airframe) if setup.info.airframe else None
    setup.require(MOTORS[:4], "commands for four motors", LEAST_RATE_HZ)
    if quad is None:
        raise StandsAside("it needs to know the airframe; give --airframe")
    if setup.has(MOTORS[4]):
        raise StandsAside("it judges quadrotors only, and the log has more than four motors")
    return quad


def start(setup: Setup) -> Detector:
    # A bad model of the user's is an error whatever the log; the shipped one loads only if needed.
    ensemble = Ensemble(find_model(NAME, setup.models)) if setup.models else None
    quad_of(setup)
    if setup.section is None:
        raise StandsAside("it needs a profile of this aircraft")
    ensemble = ensemble or Ensemble(find_model(NAME))
    section = _fitting(setup.section, ensemble, setup.info.airframe)
    if _is_mistaken(section):
        raise StandsAside("its networks accuse a motor on this aircraft's healthy flights")
    return EnsembleDetector(ensemble, section, setup.tracer)


def calibrate(lesson: Lesson) -> Section:
    flights, reason = [], "there is no healthy flight"
    for flight in lesson.healthy:
        try:
            quad = quad_of(Setup(flight.info, flight.rates_hz))
            flights.append(flight)
        except StandsAside as why:
            reason = str(why)
    if not flights or (airframe := flights[0].info.airframe) is None:
        raise CannotCalibrate(reason)
    ensemble, previous = Ensemble(find_model(NAME, lesson.models)), None
    if lesson.previous:
        with suppress(StandsAside):
            previous = _fitting(lesson.previous, ensemble, airframe)
        if previous is None:
            lesson.remarks.append(
                "The ensemble's part of the profile was of another model or layout, so it now "
                "holds these flights alone."
            )
    baselines = learn_baselines(flights, quad, ensemble, previous.baselines if previous else {})
    section = EnsembleSection(
        model=ensemble.model.card.digest, airframe=airframe, baselines=baselines
    )
    if _is_mistaken(section):
        lesson.remarks.append(
            "One motor works much harder in some of these flights than in the rest, so the "
            "ensemble will stand aside. Check that every one of them was healthy."
        )
    return section.model_dump(mode="json")


def _fitting(section: Section, ensemble: Ensemble, airframe: Airframe | None) -> EnsembleSection:
    parsed = parse_section(EnsembleSection, section)
    if parsed.model != ensemble.model.card.digest:
        raise StandsAside(
            "the profile was made with another model; give it with --model, or calibrate again"
        )
    size = prod(ensemble.settings.feature_shape)
    if any(len(baseline.mean_features) != size for baseline in parsed.baselines.values()):
        raise StandsAside("its part of the profile is damaged; calibrate again")
    if not (airframe and parsed.airframe.same_layout(airframe)):
        raise StandsAside(f"the profile is of another layout ({parsed.airframe.name})")
    return parsed


def _is_mistaken(section: EnsembleSection) -> bool:
    return all(each.entropy_threshold < _LEAST_THRESHOLD for each in section.baselines.values())
