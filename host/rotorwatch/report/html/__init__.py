"""Self-contained HTML pages: `page` and `charts` serve any page, the rest is `check --report`."""

from rotorwatch.report.html.flight_section import FlightSection, flight_section_of
from rotorwatch.report.html.report import Report

__all__ = ["FlightSection", "Report", "flight_section_of"]
