"""Method `orders`: each rotor's own once-a-turn vibration, by order tracking."""

from rotorwatch.detectors.base import Detector, Setup, parse_section
from rotorwatch.detectors.orders.calibration import calibrate
from rotorwatch.detectors.orders.detector import OrdersDetector
from rotorwatch.detectors.orders.section import NAME, OrdersSection
from rotorwatch.detectors.orders.survey import RotorSurvey
from rotorwatch.finding import Evidence

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.BALANCE


def start(setup: Setup) -> Detector:
    if setup.section is None:
        return RotorSurvey(setup)
    return OrdersDetector(setup, parse_section(OrdersSection, setup.section))
