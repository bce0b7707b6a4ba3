"""What every detector needs to know of a stream first, worked out once.

Which signals are alive, which estimates can be believed, ground or air, and how steady the flight
is: each is a switch (see `switches`) that is added to the stream, and that `Grid` obeys.
"""

from rotorwatch.detectors.signals.layer import SignalLayer, conditioned

__all__ = ["SignalLayer", "conditioned"]
