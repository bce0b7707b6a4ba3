"""Method `ensemble`: ten networks find small, lasting damage in a whole flight, or abstain.

docs/how-it-decides.md tells how.
"""

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.base import CalibrationData, Detector, Setup
from rotorwatch.detectors.ensemble.detector import EnsembleDetector
from rotorwatch.detectors.ensemble.network import NAME, voter_for
from rotorwatch.detectors.ensemble.section import command_shares
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import StandsAside

__all__ = ["EVIDENCE", "NAME", "calibrate", "command_shares", "start"]

EVIDENCE = None  # `normal` rests on the thrust model, whose residuals it reads


def start(setup: Setup) -> Detector:
    # A user's bad model is an error whatever the log; the shipped one loads only if needed.
    make_voter = voter_for(find_model(NAME, setup.models)) if setup.models else None
    airframe, source = setup.info.airframe, setup.started.get(anomaly.NAME)
    if not (isinstance(source, ResidualDetector) and airframe and airframe.motors):
        raise StandsAside("it needs a multirotor's motor commands")
    if not source.has_profile:
        raise StandsAside("it needs a profile of this aircraft")
    voter = (make_voter or voter_for(find_model(NAME)))(airframe)
    return EnsembleDetector(source, voter, airframe.motor_names, setup.tracer)


def calibrate(data: CalibrationData) -> None:
    """It needs nothing but the profile of the thrust model."""
    if data.models:
        voter_for(find_model(NAME, data.models))
