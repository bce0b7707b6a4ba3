"""Signal conditioning that all detectors share.

It decides which sensors are alive, which estimates are valid, ground or air, and how steady the
flight is. Each answer is a switch (see `switches`) that is added to the stream, and that `Grid`
obeys.
"""

from rotorwatch.detectors.signals.layer import SignalLayer, conditioned

__all__ = ["SignalLayer", "conditioned"]
