"""Method `vibe`: the autopilot's own vibration figure, against the aircraft's healthy one.

The autopilot takes that figure from its raw samples, so it shows the rotors in a log or on a link
that is far too slow for the samples themselves.
"""

from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.vibe.detector import NAME, VibeDetector
from rotorwatch.detectors.vibe.learning import calibrate
from rotorwatch.finding import Evidence

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.BALANCE


def start(setup: Setup) -> VibeDetector:
    return VibeDetector(setup)
