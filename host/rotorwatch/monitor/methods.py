"""The detectors that a check runs."""

from rotorwatch.detectors import anomaly, cascade, drive, ensemble, rules, vibration
from rotorwatch.detectors.base import Method

METHODS: tuple[Method, ...] = (vibration, rules, anomaly, drive, cascade, ensemble)
