"""Method `orders`: each rotor's own once-a-turn vibration, by order tracking."""

from rotorwatch.detectors.base import Detector, Setup, parse_section
from rotorwatch.detectors.orders.calibration import calibrate
from rotorwatch.detectors.orders.detector import OrdersDetector
from rotorwatch.detectors.orders.section import NAME, OrdersSection
from rotorwatch.detectors.orders.survey import RotorSurvey
from rotorwatch.errors import StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.imu_filters import changed_filter
from rotorwatch.statement import Code

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.BALANCE


def start(setup: Setup) -> Detector:
    if setup.section is None:
        return RotorSurvey(setup)
    section = parse_section(OrdersSection, setup.section)
    if change := changed_filter(section.filters, setup.info.imu_filters):
        raise StandsAside(str(Code.OTHER_FILTERS(change=change)))
    return OrdersDetector(setup, section)
