"""The detectors that a check runs."""

from rotorwatch.detectors import anomaly, cascade, drive, ensemble, rules, vibe, vibration
from rotorwatch.detectors.base import Method

METHODS: tuple[Method, ...] = (vibration, vibe, rules, anomaly, drive, cascade, ensemble)
