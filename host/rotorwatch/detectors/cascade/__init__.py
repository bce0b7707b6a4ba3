"""Method `cascade`: a network tells which motor is at fault, in what way and how badly.

docs/cascade.md tells how.
"""

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.base import CalibrationData, Detector, Setup
from rotorwatch.detectors.cascade.detector import CascadeDetector
from rotorwatch.detectors.cascade.network import ResidualClassifier, classifier_for
from rotorwatch.detectors.cascade.prediction import NAME
from rotorwatch.detectors.cascade.section import thrust_section
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import StandsAside

__all__ = ["EVIDENCE", "NAME", "calibrate", "start", "thrust_section"]

EVIDENCE = None  # `normal` rests on the model whose residuals it reads


def start(setup: Setup) -> Detector:
    # A user's bad model is an error whatever the log; the shipped one loads only if needed.
    make_classifier = classifier_for(find_model(NAME, setup.models)) if setup.models else None
    airframe, source = setup.info.airframe, setup.started.get(anomaly.NAME)
    if not (isinstance(source, ResidualDetector) and airframe and airframe.motors):
        raise StandsAside("it needs a multirotor's motor commands")
    if source.groups.keys().isdisjoint(("gyro", "attitude")):
        raise StandsAside("the log has neither a gyro nor the attitude at a useful rate")
    classifier = (
        make_classifier(setup) if make_classifier else ResidualClassifier(lambda: find_model(NAME))
    )
    return CascadeDetector(source, classifier, airframe.motor_names, setup.tracer)


def calibrate(data: CalibrationData) -> None:
    """It needs nothing but the profile of the thrust model."""
    if data.models:
        classifier_for(find_model(NAME, data.models))
