"""Cuts the IMU's samples into short tapered windows, each sample at its own time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rotorwatch.detectors.orders.inputs import SWITCHES, TrackingInputs
from rotorwatch.detectors.orders.section import SpeedLaw
from rotorwatch.detectors.orders.speeds import SpeedGrid, speed_grid_of, turns_at
from rotorwatch.detectors.signals.switches import CRUISING
from rotorwatch.flight import NO_SAMPLES, Floats, Signal, aligned

BLOCK_S = 4.7  # evaluated at a time, from take-off on; three then finish within 15 s

# Speeds from commands are good to about 1%, which is half a turn of phase error in a window of this
# many turns.
_WINDOW_TURNS = 60.0
_LENGTH_RANGE_S = (0.25, 0.8)
_HOP = 0.5  # of a window
_MAX_SAMPLES_HZ = 450.0  # a faster IMU gets fewer windows, which bounds the work
_MOTION_HZ = 20.0  # the high-pass corner; rigid-body motion lies below it
_MIN_FILLED = 0.6  # of the samples that a window should have
_MAX_READING = 1e4  # no IMU reads more, in SI units


@dataclass(frozen=True)
class ImuWindows:
    """A window with fewer samples than the longest is padded with a taper of 0."""

    time_s: Floats  # (windows, samples)
    taper: NDArray[np.float32]  # sums to 2, so that a sine's amplitude comes out as it is
    values: NDArray[np.float32]  # (windows, samples, axes), high-passed
    speed_grid: SpeedGrid
    step_s: float  # between samples, where none is lost
    taps: int  # of the high-pass filter
    hop_s: float  # the flight time that each window stands for

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def seconds(self) -> float:
        return len(self) * self.hop_s

    def take(self, chosen: NDArray[np.intp]) -> Self:
        return replace(
            self, time_s=self.time_s[chosen], taper=self.taper[chosen], values=self.values[chosen]
        )

    def thinned(self, most: int) -> Self:
        return self.take(np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int))

    def blocks(self) -> Iterator[Self]:
        """Grouped as in a check, since a window is weighted against the others of its block."""
        numbers = (self.time_s[:, -1] - self.time_s[0, 0]) // BLOCK_S
        return (self.take(np.flatnonzero(numbers == number)) for number in np.unique(numbers))

    def turns(self, law: SpeedLaw) -> Floats:
        """Each rotor's since its window began, (windows, rotors, samples)."""
        return turns_at(law, self.speed_grid, self.time_s)

    def gain(self, frequency_hz: Floats) -> Floats:
        """The high-pass filter's, aliasing included."""
        cycles = frequency_hz * self.step_s
        angle = (np.pi * (np.abs(cycles - cycles.round()) + 1e-6)).astype(np.float32)
        return 1 - (np.sin(angle * self.taps) / (self.taps * np.sin(angle))) ** 2


def length_s_for(speed_hz: float) -> float:
    return float(np.clip(_WINDOW_TURNS / speed_hz, *_LENGTH_RANGE_S))


def cut_windows(
    signals: Mapping[str, Signal],
    inputs: TrackingInputs,
    span_s: tuple[float, float],
    length_s: float,
) -> ImuWindows | None:
    """The windows that end within the span, while cruising and with every signal alive."""
    reach_s = (span_s[0] - length_s - 1 / _MOTION_HZ, span_s[1] + 1 / _MOTION_HZ)
    time_s, rows = aligned([signals.get(n, NO_SAMPLES).between(*reach_s) for n in inputs.axes])
    hop_s = length_s * max(_HOP, inputs.rate_hz / _MAX_SAMPLES_HZ)
    ends_s = hop_s * np.arange(*(np.floor(edge_s / hop_s) + 1 for edge_s in span_s))
    edges_s = np.stack([ends_s - length_s, ends_s])
    first, last = time_s.searchsorted(edges_s)
    filled = (last - first) / (inputs.rate_hz * length_s)
    usable = (filled >= _MIN_FILLED) & (filled <= 1 / _MIN_FILLED)
    for name in SWITCHES:
        switch = signals.get(name, NO_SAMPLES)
        before, after = switch.time_s.searchsorted(edges_s, "right")
        usable &= (before == after) & (np.append(name != CRUISING, switch.values)[before] == 1)
    if not usable.any():
        return None
    speed_grid = speed_grid_of(signals, inputs.speed_names, *span_s)
    unknown = np.append(0, (~speed_grid.is_known).cumsum())[speed_grid.time_s.searchsorted(edges_s)]
    if not (usable := usable & (unknown[0] == unknown[1])).any():
        return None
    first, last, starts_s = first[usable, None], last[usable, None], edges_s[0, usable, None]
    indices = first + np.arange((last - first).max())
    is_sample, indices = indices < last, np.minimum(indices, last - 1)
    taper = np.sin(np.pi * (time_s[indices] - starts_s) / length_s) ** 2 * is_sample
    taps = round(inputs.rate_hz / _MOTION_HZ)
    return ImuWindows(
        time_s=time_s[indices],
        taper=(2 * taper / (taper.sum(axis=1, keepdims=True) + 1e-9)).astype(np.float32),
        values=_high_passed(rows.clip(-_MAX_READING, _MAX_READING), taps).T.astype(np.float32)[
            indices
        ],
        speed_grid=speed_grid,
        step_s=usual_step_s(time_s),
        taps=taps,
        hop_s=hop_s,
    )


def _high_passed(rows: Floats, taps: int) -> Floats:
    """Subtracts a triangular moving average, which has zero phase."""
    kernel = np.convolve(np.ones(taps), np.ones(taps)) / taps**2
    padded = np.pad(rows, ((0, 0), (taps - 1, taps - 1)), "edge")
    return rows - np.array([np.convolve(row, kernel, "valid") for row in padded])


def usual_step_s(time_s: Floats) -> float:
    """The mean sample period, without the gaps of lost samples."""
    steps_s = np.diff(time_s)
    middle = len(steps_s) // 2
    return float(steps_s[steps_s < 1.5 * np.partition(steps_s, middle)[middle]].mean())


def ticks_of(steps_s: Floats, usual_s: float) -> NDArray[np.intp]:
    """The sample periods in each step: one if the sample is only late, more if some were lost."""
    return np.maximum(np.rint(steps_s / usual_s - 0.2), 1).astype(np.intp)
