"""Domain randomisation: aircraft, days and faults far more varied than the simulator's own.

A network trained on one simulator's defaults takes any other behaviour for a fault.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, Floats
from rotorwatch.sim import Fault, Run
from rotorwatch.sim.aircraft import Multirotors

_IMPERFECTIONS = (
    "centre_m",
    "battery_sag",
    "rotor_inertia_nms",
    "imu_noise",
    "imu_vibration",
    "estimate_error",
)
_GYRO_NOISE_SHARE = 0.04  # rad/s for each m/s²


class VehicleSampler:
    """Draws one value for each vehicle."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.rng, self.count = rng, count

    def between(self, low: float, high: float) -> Floats:
        return self.rng.uniform(low, high, self.count)

    def ratio(self, low: float, high: float) -> Floats:
        return np.exp(self.between(np.log(low), np.log(high)))

    def sometimes(self, chance: float, values: Floats | float, otherwise: Floats | float) -> Floats:
        return np.where(self.rng.random(self.count) < chance, values, otherwise)


def varied_aircraft(craft: Multirotors, sampler: VehicleSampler) -> Multirotors:
    """Other thrust curves, lags, yaw authority, drag, sensors and controllers."""
    expo = sampler.sometimes(0.25, sampler.between(0, 0.6), craft.thrust_expo)
    lag_s = sampler.sometimes(0.2, sampler.ratio(0.004, 0.08), craft.motor_lag_s)
    yaw = sampler.sometimes(0.25, sampler.ratio(1, 7), 1)
    authority = craft.tuned_authority_rads2.copy()
    authority[2] *= yaw
    rate_gain_hz = craft.rate_gain_hz * sampler.sometimes(0.3, sampler.between(0.6, 1.1), 1)
    rate_gain_hz[2] *= sampler.sometimes(0.25, sampler.between(1, 3), 1)
    return replace(
        craft,
        thrust_expo=expo,
        tuned_expo=np.clip(craft.tuned_expo + expo - craft.thrust_expo, 0, 1),
        motor_lag_s=lag_s,
        rate_lead_s=craft.rate_lead_s * lag_s / craft.motor_lag_s,
        torque_per_thrust_m=craft.torque_per_thrust_m * yaw,
        tuned_authority_rads2=authority,
        rotor_inertia_nms=craft.rotor_inertia_nms
        * sampler.sometimes(0.3, 0, lag_s / craft.motor_lag_s),
        rotor_drag_kgs=craft.rotor_drag_kgs * sampler.sometimes(0.3, sampler.ratio(0.3, 1.8), 1),
        rate_gain_hz=rate_gain_hz,
        # Research controllers often have no integrator.
        rate_reset_hz=craft.rate_reset_hz * sampler.sometimes(0.25, 0, 1),
        imu_vibration=craft.imu_vibration * sampler.sometimes(0.25, sampler.ratio(0.05, 4), 1),
        imu_noise=craft.imu_noise * sampler.sometimes(0.2, sampler.ratio(0.1, 10), 1),
        estimate_error=craft.estimate_error * sampler.sometimes(0.2, 0, 1),
    )


def idealised(
    craft: Multirotors, chosen: NDArray[np.bool_], sampler: VehicleSampler
) -> Multirotors:
    """Make some as research simulators have them: perfectly balanced, and flown on the true state.

    Their commands then have little excitation, so a calm flight gives a poor fit.
    """
    flawed = ~chosen
    strength_n = craft.full_thrust_n.mean(axis=0)
    power = np.where(chosen, sampler.sometimes(0.5, sampler.ratio(1, 3.5), 1), 1)
    by_speed = chosen & (sampler.between(0, 1) < 0.75)
    return replace(
        craft,
        full_thrust_n=power * (strength_n + flawed * (craft.full_thrust_n - strength_n)),
        tuned_hover=craft.tuned_hover / power,
        tuned_authority_rads2=craft.tuned_authority_rads2 * power,
        rotor_drag_kgs=craft.rotor_drag_kgs
        * np.sqrt(power)
        * np.where(chosen, sampler.ratio(0.7, 1.6), 1),
        thrust_expo=np.where(by_speed, 1, craft.thrust_expo),
        tuned_expo=np.where(by_speed, 1, craft.tuned_expo),
        **{name: getattr(craft, name) * flawed for name in _IMPERFECTIONS},
    )


def add_noise(run: Run, accel_ms2: Floats, rng: np.random.Generator) -> None:
    """Noise that is in the log, but was not in the control loop."""
    chosen = np.flatnonzero(accel_ms2)
    for name in (*ACCEL, *GYRO):
        noise = rng.standard_normal((len(chosen), len(run.time_s)), np.float32)
        noise *= accel_ms2[chosen, None] * (1 if name in ACCEL else _GYRO_NOISE_SHARE)
        run.signals[name][chosen] += noise


def with_daily_changes(craft: Multirotors, sampler: VehicleSampler) -> Multirotors:
    """Since calibration: a payload, off centre, and motors that have drifted a little."""
    drift = 1 + sampler.sometimes(0.5, 0.005, 0) * sampler.rng.standard_normal(
        craft.full_thrust_n.shape
    )
    craft = replace(craft, full_thrust_n=craft.full_thrust_n * drift)
    share = sampler.sometimes(0.15, sampler.between(0, 0.25), 0)
    return craft.with_payload(share, sampler.between(-0.2, 0.2), sampler.between(-0.2, 0.2))


def add_unmodelled_effects(run: Run, sampler: VehicleSampler) -> None:
    """Add what the simulator lacks to its log: lift from edgewise air, and other vibration."""
    drag_g = np.hypot(*(run.signals[name] for name in ACCEL[:2])).mean(axis=1) / GRAVITY_MS2
    relief = sampler.sometimes(0.3, sampler.between(0, 0.15), 0) * np.minimum(drag_g / 0.35, 1) ** 2
    scale = (1 - relief) * sampler.sometimes(0.3, sampler.between(0.94, 1.06), 1)
    for name in run.scenario.aircraft.actuators:
        run.signals[name][...] *= scale[:, None].astype(np.float32)
    add_noise(run, sampler.sometimes(0.1, sampler.ratio(0.2, 2.0), 0), sampler.rng)


def varied_fault(fault: Fault, rng: np.random.Generator) -> Fault:
    """Severities just outside the scored ranges, and some far outside, to avoid edge effects."""
    far, draw = rng.random() < 0.15, rng.random()
    start_s = 0.0 if rng.random() < 0.1 else fault.start_s
    if fault.kind is Kind.EFFICIENCY_LOSS:
        far = rng.random() < 0.3
        severity = min(0.4 + draw, 1.0) if far else 0.04 + 0.38 * draw**1.5
        # A rotor whose motor has stopped takes a moment to run down.
        ramp_s = rng.choice((0.0, rng.uniform(0, 0.3), rng.uniform(0, 8)), p=(0.7, 0.2, 0.1))
        return replace(fault, severity=severity, start_s=start_s, ramp_s=ramp_s * (start_s > 0))
    if fault.kind is Kind.LOCK:
        return replace(fault, severity=0.55 + 0.95 * draw if far else 0.82 + 0.36 * draw)
    correlation_s = rng.choice((0.0, fault.correlation_s, rng.uniform(0.01, 0.12)))
    severity = 0.25 + 0.2 * draw if far else 0.04 + 0.23 * draw**1.3
    return replace(fault, severity=severity, start_s=start_s, correlation_s=correlation_s)
