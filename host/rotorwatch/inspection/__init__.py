"""The post-flight inspection: rows of figures from any log, with a profile or without."""

from rotorwatch.inspection.result import Inspection, Row, Standing, Subject, Unchecked

__all__ = ["Inspection", "Row", "Standing", "Subject", "Unchecked"]
