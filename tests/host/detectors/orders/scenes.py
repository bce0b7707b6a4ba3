"""A quad whose rotors' lines are written by hand, so that each test knows the truth."""

from dataclasses import replace
from functools import cache

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import orders
from rotorwatch.detectors.base import CalibrationData, Setup
from rotorwatch.flight import ACCEL, GYRO, MOTORS, RPM, Flight, FlightInfo, Signal

TAKE_OFF_S = 1.0
_SIGNATURES = np.random.default_rng(0).normal(size=(2, 4, 6, 2)) @ (1, 1j)
_SIGNATURES /= np.linalg.norm(_SIGNATURES, axis=-1, keepdims=True)


def flown(
    seed=2,
    times=(1, 1, 1, 1),
    *,
    from_s=0.0,
    seconds=36.0,
    hover_hz=130.0,
    rate_hz=200.0,
    trims=(0.50, 0.54, 0.46, 0.52),
    twins=False,
    battery=1.0,
    logged_rpm=None,
    blade_pass=0.5,
    noise=0.3,
):
    """`times` is each line's size from `from_s` on. `logged_rpm` is a share of the true speed."""
    rng = np.random.default_rng(seed)
    time_s, slow_s = np.arange(0, seconds, 1 / rate_hz), np.arange(0, seconds, 0.1)
    paces, starts = rng.uniform(0.3, 2.5, (2, 4, 3, 1))
    commands = np.array(trims)[:, None] + 0.02 * np.sin(paces * time_s + 9 * starts).sum(axis=1)
    if twins:
        commands[1] = commands[0]
    speeds_hz = hover_hz * battery * (commands / 0.5) ** 0.8
    turns = speeds_hz.cumsum(axis=1) / rate_hz + rng.uniform(size=(4, 1))
    sizes = np.where(time_s >= from_s, np.array(times)[:, None], 1) * (speeds_hz / hover_hz) ** 2
    once, twice = _SIGNATURES[:, [0, 0, 2, 3]] if twins else _SIGNATURES
    imu = (once.T @ (sizes * np.exp(2j * np.pi * turns))).real
    imu += blade_pass * (twice.T @ np.exp(4j * np.pi * turns)).real
    imu += rng.normal(0, noise, imu.shape)
    signals = {name: Signal(time_s, row) for name, row in zip(ACCEL + GYRO, imu, strict=True)}
    for motor, rpm, command, speed_hz in zip(MOTORS, RPM, commands, speeds_hz, strict=False):
        signals[motor] = Signal(slow_s, np.interp(slow_s, time_s, command))
        if logged_rpm:
            signals[rpm] = Signal(slow_s, 60 * logged_rpm * np.interp(slow_s, time_s, speed_hz))
    aloft = Signal(np.array([0.0, TAKE_OFF_S]), np.array([0.0, 1.0]))
    info = FlightInfo(airframe=load_airframe("quad-x"))
    return Flight(signals | {"airborne": aloft, "cruising": aloft}, info)


def changed(flight, **signals):
    """None takes a signal out."""
    kept = {name: each for name, each in (flight.signals | signals).items() if each is not None}
    return replace(flight, signals=kept)


@cache
def section(**how):
    return orders.calibrate(CalibrationData([flown(seed=1, **how)]))


def run(flight, learnt, chunk_s=30.0):
    detector = orders.start(Setup(flight.info, flight.rates_hz, learnt))
    findings = [finding for chunk in flight.chunks(chunk_s) for finding in detector.update(chunk)]
    return findings, detector.notes()


def suspects(flight, learnt=None):
    """Every one that was ever listed, by its motors."""
    findings, _ = run(flight, learnt or section())
    return {each.actuators: each for finding in findings for each in finding.suspects}
