"""Ways in which a signal dies, written into a sound recording."""

from dataclasses import replace

import numpy as np
from scipy.signal import butter, lfilter

from rotorwatch.flight import ACCEL, GYRO, Signal

IMU = (*ACCEL, *GYRO)
DEATHS = ("stops", "freezes", "zeros")


def changed(flight, names, change):
    own = {name: change(signal) for name, signal in flight.signals.items() if name in names}
    return replace(flight, signals={**flight.signals, **own})


def dead(flight, names, how, from_s, until_s=np.inf):
    def die(signal):
        gone = (signal.time_s > from_s) & (signal.time_s <= until_s)
        if how == "stops":
            return Signal(signal.time_s[~gone], signal.values[~gone])
        last = signal.values[max(0, gone.argmax() - 1)] if how == "freezes" else 0.0
        return Signal(signal.time_s, np.where(gone, last, signal.values))

    return changed(flight, names, die)


def without(flight, names):
    return replace(flight, signals={n: s for n, s in flight.signals.items() if n not in names})


def only(flight, names):
    return without(flight, flight.signals.keys() - set(names))


def thinned(flight, every, names=None):
    return changed(
        flight, names or flight.signals, lambda s: Signal(s.time_s[::every], s.values[::every])
    )


def filtered(flight, cutoff_hz, order=2):
    def low_pass(signal):
        coefficients = butter(order, cutoff_hz, fs=signal.rate_hz)
        first = signal.values[0]
        return Signal(signal.time_s, first + lfilter(*coefficients, signal.values - first))

    return changed(flight, IMU, low_pass)


def later(flight, after_s, by_s):
    """A gap in every signal."""
    return changed(
        flight, flight.signals, lambda s: Signal(s.time_s + by_s * (s.time_s > after_s), s.values)
    )
