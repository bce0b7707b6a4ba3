"""What the turning rotors add to a fast IMU log: their lines, and broadband vibration.

It is added after the flight, since an autopilot filters it out of its control loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import RotorwatchError
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, CURRENT, GYRO, RPM, Flight, Floats, Signal
from rotorwatch.sim.aircraft import Multirotors
from rotorwatch.sim.equipment import ACCEL_RANGE_MS2, GYRO_RANGE_RADS
from rotorwatch.sim.run import Run
from rotorwatch.sim.scenario import Fault

Complexes = NDArray[np.complex128]

ESC_SIGNALS = RPM + CURRENT

_FINE_HZ = 2000.0  # broadband vibration reaches to half of this
_DAMPING = 0.1  # of the frame's resonance, as a share of critical
_FLEXING = 0.3  # how far each rotor's path to each axis deviates from a rigid frame's
_IMBALANCE_SPREAD = 0.3  # standard deviation of the logarithm, among healthy propellers
_DAY_SPREAD = 0.1  # the same, from flight to flight
_BLADE_PASS = 0.5  # of the typical once-a-turn line
_IMBALANCE_PER_BROADBAND = 2.5  # a typical line's amplitude over the broadband level
_RANGES = np.repeat((ACCEL_RANGE_MS2, GYRO_RANGE_RADS), 3)[:, None]


@dataclass(frozen=True)
class Imu:
    """How it is logged. Whatever the filter leaves above half the rate is aliased."""

    rate_hz: float = 200.0
    filter_hz: float | None = None  # the corner of a second-order Butterworth low-pass

    def response(self, frequency_hz: Floats) -> Complexes:
        return _second_order(frequency_hz / (self.filter_hz or np.inf), np.sqrt(0.5))


@dataclass(frozen=True)
class Structure:
    """One aircraft's structural response: each rotor's vibration at the IMU, at hover speed."""

    once_a_turn: Complexes  # (motors, 6), in m/s² and rad/s
    blade_pass: Complexes
    resonance_hz: float

    def response(self, frequency_hz: Floats) -> Complexes:
        """A rigid frame plus one mode, which about triples the amplitude at resonance."""
        return 1 + 0.5 * _second_order(frequency_hz / self.resonance_hz, _DAMPING)


def draw_structure(craft: Multirotors, seed: int) -> Structure:
    """Of a batch's first aircraft."""
    rng, motors = np.random.default_rng(seed), craft.airframe.motors
    shape = (len(motors), 6)

    def scatter() -> Complexes:
        return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)

    # An unbalanced rotor's force lies in its own plane, and rotates with it.
    pull = np.array([(1, 1j if motor.spin == "ccw" else -1j, 0) for motor in motors])
    hubs_m = craft.arm_m[0] * np.array([(m.forward, m.right, -0.1) for m in motors])
    turning = np.cross(hubs_m - craft.centre_m[:, 0], pull) / craft.inertia_kgm2[:, 0]
    rigid = np.hstack([pull, turning * craft.mass_kg[0] / (2j * np.pi * craft.hover_hz[0])])
    typical = np.repeat([1.0, np.abs(rigid[:, 3:]).mean()], 3)
    size_ms2 = _IMBALANCE_PER_BROADBAND * craft.imu_vibration[0, 0]
    imbalance = np.exp(_IMBALANCE_SPREAD * rng.normal(size=(len(motors), 1)))
    return Structure(
        once_a_turn=size_ms2 * imbalance * (rigid + _FLEXING * typical * scatter()),
        blade_pass=size_ms2 * _BLADE_PASS * typical * scatter(),
        resonance_hz=float(craft.hover_hz[0] * rng.uniform(0.5, 1.6)),
    )


def shaken(
    run: Run,
    vehicle: int,
    structure: Structure,
    imu: Imu,
    faults: Sequence[Fault] | None = None,
    beside: Flight | None = None,
) -> Flight:
    """A vehicle's log with its IMU at `imu`'s rate. `faults` replace the run's own imbalances.

    The other signals are those of `beside`, such as a thinned `run.flight`; or else all but the
    ESC telemetry, which the run must have.
    """
    craft, flight = run.scenario.aircraft.take(vehicle), run.flight(vehicle)
    if not (isinstance(craft, Multirotors) and flight.has(RPM[0])):
        raise RotorwatchError("rotor vibration takes a multirotor that flew with `esc_telemetry`")
    rng = np.random.default_rng((run.scenario.seed, vehicle))
    first, last = (round(edge_s * imu.rate_hz) for edge_s in (flight.start_s, flight.end_s))
    time_s = np.arange(first, last + 1) / imu.rate_hz

    def fine(names: Sequence[str]) -> Floats:
        return np.array([np.interp(time_s, run.time_s, flight.signals[n].values) for n in names])

    speeds_hz = fine(RPM[: len(craft.actuators)]) / 60
    pulls = (speeds_hz / craft.hover_hz) ** 2
    turns = (speeds_hz.cumsum(axis=1) - speeds_hz / 2) / imu.rate_hz
    turns += rng.uniform(size=(len(turns), 1))
    imbalance = _imbalance(
        craft, run.truth.all_faults[vehicle] if faults is None else faults, time_s
    )
    imbalance *= np.exp(_DAY_SPREAD * rng.normal(size=(len(turns), 1)))
    values = fine(ACCEL + GYRO)
    values += _broadband(len(time_s), structure, imu, rng) * craft.imu_vibration * pulls.mean(0)
    for order, paths, sizes in (
        (1, structure.once_a_turn, pulls * imbalance),
        (2, structure.blade_pass, pulls),
    ):
        response = structure.response(order * speeds_hz) * imu.response(order * speeds_hz)
        values += (paths.T @ (sizes * response * np.exp(2j * np.pi * order * turns))).real
    rows = values.clip(-_RANGES, _RANGES).round(5)
    fast = {name: Signal(time_s, row) for name, row in zip(ACCEL + GYRO, rows, strict=True)}
    beside = beside or run.flight(vehicle, without=ESC_SIGNALS)
    return replace(beside, signals={**beside.signals, **fast})


def _second_order(frequency_share: Floats, damping: float) -> Complexes:
    return np.asarray(1 / (1 - frequency_share**2 + 2j * damping * frequency_share), complex)


def _imbalance(craft: Multirotors, faults: Sequence[Fault], time_s: Floats) -> Floats:
    """Each rotor's imbalance, as a multiple of its healthy one."""
    times = np.ones((len(craft.actuators), len(time_s)))
    for fault in faults:
        if fault.kind is Kind.IMBALANCE:
            grown = ((time_s - fault.start_s) / max(fault.ramp_s, 1e-9)).clip(0, 1)
            times[craft.actuators.index(fault.actuator)] += (fault.severity - 1) * grown
    return times


def _broadband(count: int, structure: Structure, imu: Imu, rng: np.random.Generator) -> Floats:
    """White noise of size 1 through the frame and the filter, then thinned to the log's rate."""
    every = max(1, round(_FINE_HZ / imu.rate_hz))
    size = 1 << (count * every).bit_length()
    frequency_hz = np.fft.rfftfreq(size, 1 / (every * imu.rate_hz)).astype(float)
    spectrum = np.fft.rfft(rng.standard_normal((6, size), np.float32))
    response = structure.response(frequency_hz) * imu.response(frequency_hz)
    return np.fft.irfft(spectrum * response)[:, : count * every : every]
