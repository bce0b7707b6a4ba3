"""Training examples, augmented with what real aircraft have and the simulator lacks.

The residual is linear in each effect, so they are added to a flight's record: real noise, slow
disturbances, another day's trim, model error, a load, and an injected fault.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from rotorwatch.detectors.cascade.prediction import KINDS
from rotorwatch.detectors.cascade.residuals import (
    EDGES_S,
    FIRST_MOTOR,
    HARMLESS,
    HEALTHY,
    ResidualRecord,
    inputs_of,
)
from rotorwatch.detectors.signals.windows import Lag, ticks
from rotorwatch.finding import Kind
from rotorwatch.flight import Floats
from rotorwatch.learn.cascade.flights import LabelledRecord
from rotorwatch.sim import Fault

Examples = dict[str, NDArray[np.generic]]

EXAMPLES_PER_DRAW = 10  # examples taken from each augmented flight
_INJECTED_SHARE, _LOADED_SHARE = 0.4, 0.25  # shares of the healthy flights
_INJECTED_LOSS = (0.06, 0.6)
_MIN_LOSS = 0.04  # a growing loss is labelled neither healthy nor faulty below this
_DETECTABLE_S = 0.06  # over the severity: how long a fault must have lasted to be sampled
_RUN_DOWN_S = 0.3
_NOISELESS_SHARE = 0.35  # the share of flights that get no added noise
_LONGEST_S = EDGES_S[0] + 4


def draw_examples(
    labelled: LabelledRecord, real: Sequence[LabelledRecord], rng: np.random.Generator
) -> Examples:
    """Inputs with their `target` class, `kind` and `severity`. `real` flights supply noise."""
    labelled = _cropped(labelled, rng)
    if rng.random() > _NOISELESS_SHARE:
        labelled = replace(labelled, record=_with_noise(labelled.record, real, rng))
    if labelled.fault is None and labelled.disturbed_s == math.inf:
        if (draw := rng.random()) < _INJECTED_SHARE:
            labelled = _with_fault(labelled, rng)
        elif draw < _INJECTED_SHARE + _LOADED_SHARE:
            labelled = _with_load(labelled, rng)
    record, fault = labelled.record, labelled.fault
    time_s = np.arange(len(record)) / record.rate_hz
    target = np.where(time_s > labelled.disturbed_s, HARMLESS, HEALTHY)
    weight = record.usable * (record.usable.cumsum() > record.rate_hz / 2) * 1.0
    weight *= time_s < labelled.lost_control_s + 0.5
    severity = np.zeros(len(record))
    if fault:
        age_s = time_s - fault.start_s
        # A rotor that is spinning down is labelled with its final loss.
        ramp_s = fault.ramp_s * (fault.ramp_s > _RUN_DOWN_S)
        severity += fault.severity * _ramp(record, fault.start_s, ramp_s)
        size = abs(1 - fault.severity) + 0.1 if fault.kind is Kind.LOCK else fault.severity
        detectable = (age_s > min(_DETECTABLE_S / size, 0.5)) & (
            severity >= min(_MIN_LOSS, fault.severity)
        )
        target[detectable] = FIRST_MOTOR + int(fault.actuator.removeprefix("motor")) - 1
        # Oversample the first seconds: they matter most, and a dead motor's flight has no more.
        weight *= np.where(age_s < 0, 0.6, detectable * (1 + 2 / (0.2 + np.abs(age_s))))
    if not weight.any():
        return {}
    ends = rng.choice(len(record), EXAMPLES_PER_DRAW, p=weight / weight.sum())
    return {
        **inputs_of(record, ends),
        "target": target[ends],
        "kind": np.full(EXAMPLES_PER_DRAW, KINDS.index(Kind(fault.kind)) if fault else 0),
        "severity": severity[ends].astype(np.float32),
    }


def _cropped(labelled: LabelledRecord, rng: np.random.Generator) -> LabelledRecord:
    """A random crop, so that some faults begin before the network's history."""
    record, fault = labelled.record, labelled.fault
    duration_s = min(len(record) / record.rate_hz, labelled.lost_control_s)
    latest_s = max(duration_s - (4 if rng.random() < 0.25 else _LONGEST_S), 0)
    first = round(rng.uniform(0, latest_s) * record.rate_hz)
    cut_s = first / record.rate_hz
    return LabelledRecord(
        record[first : first + ticks(_LONGEST_S, record.rate_hz)],
        fault and replace(fault, start_s=fault.start_s - cut_s),
        labelled.disturbed_s - cut_s,
        labelled.lost_control_s - cut_s,
    )


def _ramp(record: ResidualRecord, start_s: float, ramp_s: float) -> Floats:
    return ((np.arange(len(record)) / record.rate_hz - start_s) / max(ramp_s, 1e-6)).clip(0, 1)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _compensated(record: ResidualRecord, disturbance: Floats) -> ResidualRecord:
    """Adds the thrust with which the autopilot would cancel an unmeasured lift and torque."""
    thrust = record.thrust - np.linalg.pinv(record.mixer) @ disturbance * record.hover
    return replace(record, thrust=np.maximum(thrust, 0))


def _with_noise(
    record: ResidualRecord, real: Sequence[LabelledRecord], rng: np.random.Generator
) -> ResidualRecord:
    motors, measured, moved = len(record.thrust), record.measured.copy(), record.moved
    if rng.random() < 0.4:
        moved = moved * np.exp(rng.normal(0, 0.35, 2))[[0, 0, 1], None]
        measured[1:] += moved - record.moved
    if rng.random() < 0.4:
        measured[1:] += rng.normal(0, _log_uniform(0.1, 1.0, rng), (3, 2)) @ record.airflow_g
    if real and rng.random() < 0.4:
        measured += _real_noise(record, real[int(rng.integers(len(real)))].record, rng)
    disturbance = np.zeros((4, len(record)))
    if rng.random() < 0.7:
        disturbance += _turbulence(record, rng)
    if rng.random() < 0.3:
        disturbance += _gust(record, rng)
    if not record.is_own:
        drift = record.mixer @ rng.normal(0, _log_uniform(0.005, 0.05, rng), motors)
        rest = rng.standard_t(5, 4) * [0.05 * motors, 0.04, 0.04, 0.01 * motors] * rng.random()
        disturbance += (drift + rest)[:, None]
        record = replace(record, thrust=record.thrust * np.exp(rng.normal(0, 0.12)))  # the battery
    return _compensated(replace(record, measured=measured, moved=moved), disturbance)


def _real_noise(record: ResidualRecord, real: ResidualRecord, rng: np.random.Generator) -> Floats:
    """A real flight's residual, with random signs. A short one is extended by reflection."""
    at = rng.integers(2 * len(real)) + np.arange(len(record)) * real.rate_hz / record.rate_hz
    at = at.astype(np.intp) % (2 * len(real))
    real = real[np.minimum(at, 2 * len(real) - 1 - at)]
    signs = np.append(1, rng.choice((-1, 1), 3))[:, None]
    return real.residual * real.usable * signs * _log_uniform(0.25, 1.2, rng)


def _turbulence(record: ResidualRecord, rng: np.random.Generator) -> Floats:
    """Unmeasured turbulence: low-pass noise in bursts, partly correlated between the axes."""
    slow_hz, count = 10, math.ceil(len(record) / record.rate_hz * 10) + 2
    pole = np.exp(-1 / (slow_hz * _log_uniform(0.3, 8, rng)))
    white = rng.standard_normal((6, count))
    smooth = lfilter([np.sqrt(1 - pole**2)], [1, -pole], white, zi=pole * white[:, -1:])[0]
    own, shared, bursts = np.split(smooth, (4, 5))
    sizes = (
        _log_uniform(0.01, 0.3, rng) * np.array([2.0, *[rng.uniform(0.15, 0.9)] * 2, 1.0])[:, None]
    )
    slow = (0.8 * own + shared * rng.normal(0, 0.6, (4, 1))) * np.exp(0.4 * bursts - 0.16) * sizes
    at = np.arange(len(record)) * slow_hz / record.rate_hz
    return np.array([np.interp(at, np.arange(count), row) for row in slow])


def _gust(record: ResidualRecord, rng: np.random.Generator) -> Floats:
    """A gust of a few seconds, sometimes in the very direction of a weak motor."""
    direction = rng.normal(0, 0.6, 4) * [1.5, 1, 1, 2]
    if rng.random() < 0.4:
        direction = direction / 3 - record.mixer[:, rng.integers(len(record.thrust))]
    length_s = rng.uniform(2, 9)
    start_s = rng.uniform(-length_s / 2, len(record) / record.rate_hz)
    shape = np.sin(np.pi * _ramp(record, start_s, length_s)) ** 2
    return np.outer(direction * _log_uniform(0.08, 0.8, rng), shape)


def _onset(record: ResidualRecord, rng: np.random.Generator) -> tuple[float, float]:
    """When a change begins, which may be long ago, and how long it takes."""
    if rng.random() < 0.2 and not record.is_own:
        return -60.0, 0.0
    ramp_s = rng.choice((0.0, rng.uniform(0, 0.5), rng.uniform(0, 10)), p=(0.6, 0.25, 0.15))
    return rng.uniform(0.15, 0.8) * len(record) / record.rate_hz, ramp_s


def _with_fault(labelled: LabelledRecord, rng: np.random.Generator) -> LabelledRecord:
    record = labelled.record
    motor, (start_s, ramp_s) = int(rng.integers(len(record.thrust))), _onset(record, rng)
    fault = Fault(
        f"motor{motor + 1}",
        Kind.EFFICIENCY_LOSS,
        _log_uniform(*_INJECTED_LOSS, rng),
        start_s,
        ramp_s,
    )
    loss = fault.severity * Lag(0.04, record.rate_hz)(_ramp(record, start_s, ramp_s))
    thrust = record.thrust.copy()
    thrust[motor] /= 1 - loss
    record = replace(record, thrust=thrust)
    if rng.random() < 0.3:
        # A shorter propeller spins faster for the same thrust, and a bent one drags more.
        deficit = loss * thrust[motor] / record.hover
        yaw = -record.mixer[3, motor] * deficit * (_log_uniform(0.7, 1.8, rng) - 1)
        record = _compensated(record, np.eye(4)[3, :, None] * yaw)
    return replace(labelled, record=record, fault=fault)


def _with_load(labelled: LabelledRecord, rng: np.random.Generator) -> LabelledRecord:
    """A load, often right on an arm, or a twist. Neither moves both the tilt and the yaw."""
    record = labelled.record
    angle, arms = rng.uniform(0, 2 * np.pi), record.mixer[1:3].T
    tilt = -arms[rng.integers(len(arms))] if rng.random() < 0.5 else (np.cos(angle), np.sin(angle))
    load = np.array([rng.uniform(-2.5, 0.7), *tilt, rng.normal(0, 0.1)])
    twist = np.array([0, *rng.normal(0, 0.07, 2), rng.choice((-1.5, 1.5))])
    disturbance = (twist if rng.random() < 0.25 else load) * _log_uniform(0.05, 0.7, rng)
    start_s, ramp_s = _onset(record, rng)
    disturbance = disturbance[:, None] * Lag(0.04, record.rate_hz)(_ramp(record, start_s, ramp_s))
    return replace(labelled, record=_compensated(record, disturbance), disturbed_s=start_s)
