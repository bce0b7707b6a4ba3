"""Method `rules`: crashes and fixed limits, which need no profile. It never says `normal`."""

from rotorwatch.detectors.base import CalibrationData, Detector, Setup
from rotorwatch.detectors.rules.detector import NAME, RulesDetector

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = None


def start(setup: Setup) -> Detector:
    return RulesDetector(setup)


def calibrate(data: CalibrationData) -> None:
    """The rules learn nothing."""
