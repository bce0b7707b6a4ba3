"""The one fit of a multirotor, from healthy flights or from a flight's own beginning."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.rotor.parameters import (
    UNKNOWN_GAIN_SD,
    USUAL_EXPONENT,
    Airflow,
    Dynamics,
    RotorParameters,
)
from rotorwatch.detectors.anomaly.rotor.response import Response, ResponseModel
from rotorwatch.detectors.signals.curves import USUAL_SPEED_POWER, power_law
from rotorwatch.detectors.signals.windows import Flags, Lag, band, box, inner, ticks
from rotorwatch.flight import GRAVITY_MS2, Floats

CLEAR_OF_GROUND_S = 0.75
_WELL_EXPLAINED = 0.8
_LAGS_S = (0.016, 0.025, 0.037, 0.051, 0.07, 0.095, 0.135)
_DELAYS_S = (0.0, 0.005, 0.01, 0.02, 0.035)
# The shortest and longest time of the movements that are fitted, in tilt and in yaw.
_BANDS_S = (((0.08, 0.6), (0.25, 1.5)), ((0.2, 2.0), (0.8, 3.0)))
_MIN_GAIN_SD = 0.12
_UNLIKE_AXES = 0.25  # a multirotor rolls much as it pitches
_EXCITING_AIRFLOW_G = 0.04
_SLOW_S = 1.5


def cruising(samples: Samples, rate_hz: float) -> Flags:
    """Clear of each end of a stretch, since a touchdown is only told after it."""
    return inner(samples.cruising & samples.alive["motors"], ticks(CLEAR_OF_GROUND_S, rate_hz))


def fit(
    airframe: Airframe, flights: Sequence[Samples], rate_hz: float, command_period_s: float
) -> RotorParameters:
    """Each flight must have cruised. What they never excited keeps its prior and its variance."""
    samples = Samples.join(flights)
    mask = cruising(samples, rate_hz)
    logs = [
        np.log(
            np.maximum(box(f.values["motors"], ticks(0.5, rate_hz))[:, cruising(f, rate_hz)], 1e-3)
        )
        for f in flights
    ]
    found = RotorParameters(
        trims=[np.median(each - each.mean(axis=0), axis=1).round(5).tolist() for each in logs],
        flown_s=round(mask.sum() / rate_hz, 2),
        hover=round(float(np.exp(np.median(np.hstack(logs).mean(axis=0)))), 4),
        dynamics=Dynamics.usual(len(airframe.motors)),
        exponent=_exponent(samples, mask, rate_hz),
    )

    def respond(**changes: object) -> Response:
        parameters = found.model_copy(update=changes)
        return ResponseModel(airframe, parameters, rate_hz, command_period_s).respond(samples)

    bare = respond(dynamics=found.dynamics.model_copy(update={"lag_s": 1e-4, "delay_s": -1.0}))
    if (moving := mask & bare.has_rates).sum() > 2 * rate_hz:
        timing = _timing(bare, moving, rate_hz, command_period_s)
        response = respond(dynamics=found.dynamics.model_copy(update=timing))
        found = found.model_copy(
            update={"dynamics": _dynamics(found.dynamics, timing, response, moving, rate_hz)}
        )
    return found.model_copy(update=_airflow(respond(), samples, mask, rate_hz))


def _exponent(samples: Samples, mask: Flags, rate_hz: float) -> float:
    """From the rotors' speeds, whose square the thrust is, or else from how the lift follows the
    commands. A still hover says nothing, and keeps the prior."""
    usual = USUAL_EXPONENT
    if "speeds" in samples.values:
        length = ticks(_SLOW_S, rate_hz)
        rows = np.array((samples.values["motors"], samples.values["speeds"]))
        turning = samples.alive["speeds"] & (rows > 0).all(axis=(0, 1))
        if (usable := box(mask & turning, length) > 0.999).sum() > length:
            commands, speeds = np.log(box(rows, length)[..., usable])
            power, sd = power_law(commands, speeds, rate_hz, *USUAL_SPEED_POWER)
            if sd < USUAL_SPEED_POWER[1] / 2:
                return float(np.clip(2 * power, 0.5, 3))
    if "accel" not in samples.values:
        return usual
    output = Lag(0.05, rate_hz)(np.sqrt((samples.values["motors"] ** 2).mean(axis=0)))
    rows = box(np.array([output, -samples.values["accel"][2] / GRAVITY_MS2]), ticks(0.1, rate_hz))
    logs, fits = np.log(np.maximum(rows, 0.02)), []
    for short_s, long_s in ((0.15, 0.6), (0.6, 2.0)):
        (output_var, both), (_, lift_var) = np.cov(band(logs, rate_hz, short_s, long_s)[:, mask])
        explained = both * abs(both) / (output_var * lift_var + 1e-24)
        fits.append((explained, np.sqrt(lift_var / (output_var + 1e-12))))
    explained, slope = fits[0] if fits[0][0] > _WELL_EXPLAINED else max(fits)
    trust = np.clip((explained - 0.5) / (_WELL_EXPLAINED - 0.5), 0, 1)
    # Noise and gusts only flatten the plain slope, so even a poor fit gives a lower bound.
    slope_sd = np.sqrt(lift_var / (output_var + 1e-12) * rate_hz / mask.sum())
    at_least = min(both / (output_var + 1e-12) - slope_sd, 2.0)
    return round(float(max(trust * np.clip(slope, 1, 2.2) + (1 - trust) * usual, at_least)), 3)


def _excitation(turning: Floats, rate_hz: float) -> Floats:
    """A weight that favours manoeuvres. Between them the controller reacts to its gyro's noise,
    and a fit would identify the controller in place of the aircraft."""
    length = ticks(0.5, rate_hz)
    smooth = box(box(turning, ticks(0.15, rate_hz)), ticks(0.1, rate_hz))
    energy = box(np.append((smooth**2).sum(axis=0), np.zeros(length)), length)
    return np.sqrt(np.abs(energy[length * 2 // 3 :][: turning.shape[1]]))


def _timing(
    bare: Response, mask: Flags, rate_hz: float, command_period_s: float
) -> dict[str, float]:
    """The lag and delay at which the torque best matches the angular acceleration."""
    torque, turning = (
        band(box(rows, ticks(0.04, rate_hz)), rate_hz, 0.06, 0.5)
        for rows in (bare.commanded[1:3], bare.turning_rads2[:2])
    )
    weight = _excitation(bare.turning_rads2[:2], rate_hz) * mask
    turning, matches = turning * weight, {}
    energy = np.einsum("at,at->", turning, turning)
    for lag_s in _LAGS_S:
        for delay_s in _DELAYS_S:
            late_s = delay_s + 1 / rate_hz - command_period_s / 2
            lag = Lag(max(lag_s + min(late_s, 0.0), 1e-4), rate_hz, max(late_s, 0.0) * rate_hz)
            lagged = lag(torque) * weight
            size = np.sqrt(np.einsum("at,at->", lagged, lagged) * energy)
            matches[lag_s, delay_s] = np.einsum("at,at->", lagged, turning) / (size + 1e-18)
    best = max(matches, key=lambda key: matches[key])
    return {"lag_s": best[0], "delay_s": best[1]} if matches[best] > 0.6 else {}


class _Axis(NamedTuple):
    log_inertia: float
    sd: float
    damping: float = 0.0
    spin_up: float = 0.0

    def with_prior(self, log_inertia: float, sd: float) -> "_Axis":
        trust = sd**2 / (sd**2 + self.sd**2)
        mean = log_inertia + trust * (self.log_inertia - log_inertia)
        return _Axis(mean, float(self.sd * np.sqrt(trust)), *(trust * x for x in self[2:]))


def _dynamics(
    usual: Dynamics, timing: dict[str, float], response: Response, mask: Flags, rate_hz: float
) -> Dynamics:
    own = [_fit_axis(axis, response, mask, rate_hz) for axis in range(3)]
    priors = np.log(usual.inertia)
    best = min(own[:2], key=lambda axis: axis.sd).with_prior(priors[0], UNKNOWN_GAIN_SD)
    tilt = [
        best
        if axis.sd == min(own[0].sd, own[1].sd)
        else axis.with_prior(best.log_inertia, np.hypot(best.sd, _UNLIKE_AXES))
        for axis in own[:2]
    ]
    # A large aircraft is slow about every axis.
    axes = [
        *tilt,
        own[2].with_prior(priors[2] + (best.log_inertia - priors[0]) / 2, UNKNOWN_GAIN_SD),
    ]
    return Dynamics.model_validate(
        dict(
            **timing,
            inertia=tuple(round(float(np.exp(axis.log_inertia)), 6) for axis in axes),
            damping=tuple(round(axis.damping, 6) for axis in axes),
            spin_up=round(axes[2].spin_up, 6),
            gain_sd=(round(max(axes[0].sd, axes[1].sd), 3), round(axes[2].sd, 3)),
        )
    )


def _fit_axis(axis: int, response: Response, mask: Flags, rate_hz: float) -> _Axis:
    """The commands are regressed on the motion, since the loop is closed."""
    torque = response.commanded[axis + 1] / np.median(
        response.commanded[0, mask] / len(response.thrust)
    )
    rows = [torque, response.turning_rads2[axis], response.rates_rads[axis]]
    rows += [-response.spin_up] if axis == 2 else []
    weight = _excitation(response.turning_rads2[axis, None], rate_hz)
    fits = [_Axis(0.0, 1e3)]
    for short_s, long_s in _BANDS_S[axis == 2]:
        banded = band(box(np.array(rows), ticks(short_s / 2, rate_hz)), rate_hz, short_s, long_s)
        torque, *causes = (banded * weight)[:, mask]
        gains = np.linalg.lstsq(np.transpose(causes), torque, rcond=1e-9)[0]
        # Inertia and damping are positive, so a negative gain is the controller's.
        kept = gains > 0
        if not kept[0]:
            continue
        gains[kept], gains[~kept] = (
            np.linalg.lstsq(np.transpose(causes)[:, kept], torque, rcond=1e-9)[0],
            0.0,
        )
        inertial = np.sum((gains[0] * causes[0]) ** 2)
        trust = inertial / (inertial + np.sum((torque - gains @ causes) ** 2) + 1e-18)
        if gains[0] > 0:
            # Noise in the motion shrinks its gain, and a gust that the autopilot answers does not.
            inertia = gains[0] / np.sqrt(trust)
            few = (1 + 10 * long_s * rate_hz / mask.sum()) ** 0.5
            sd = np.hypot(_MIN_GAIN_SD, 0.35 * few * np.sqrt(1 - trust) / trust**1.25)
            fits.append(
                _Axis(float(np.log(inertia)), float(sd), *np.maximum(gains[1:], 0.0).tolist())
            )
    return min(fits, key=lambda fitted: fitted.sd)


def _airflow(
    response: Response, samples: Samples, mask: Flags, rate_hz: float
) -> dict[str, object]:
    """The torque that the airflow puts on it, and how far the slow residuals wander."""
    length = ticks(_SLOW_S, rate_hz)
    source = next((key for key in ("accel", "lean") if key in samples.values), None)
    means: dict[Any, Any] = (
        {source: tuple(np.median(response.airflow_g[:, mask], axis=1).round(4).tolist())}
        if source
        else {}
    )
    mask = box(mask, length) > 0.9999
    if mask.sum() < length:
        return {"airflow": Airflow(means=means)}
    slow = box(np.concatenate((response.commanded, response.measured, response.airflow_g)), length)[
        :, mask
    ]
    residual = slow[5:8] - slow[1:4] * np.maximum(slow[4], 0.1) / np.maximum(slow[0], 0.1)
    # Offsets between flights are already in the trims.
    flights = np.cumsum(np.diff(samples.time_s, prepend=np.inf) < 0)[mask]
    stretches = np.split(
        np.vstack((residual, slow[8:])), np.flatnonzero(np.diff(flights)) + 1, axis=1
    )
    residual, airflow = np.split(
        np.hstack([s - s.mean(axis=1, keepdims=True) for s in stretches]), [3]
    )
    found = Airflow(means=means)
    if source == "accel":
        seen, ridge = airflow.var(axis=1), (_EXCITING_AIRFLOW_G / 2) ** 2
        tilting = (residual[:2] * airflow).mean(axis=1) / (seen + ridge)
        # Drag off the centre of mass also yaws it, whichever way the air comes.
        yawing = np.linalg.solve(
            np.cov(airflow) + ridge * np.eye(2), (airflow * residual[2]).mean(axis=1)
        )
        torques = np.vstack((np.diag(tilting), yawing))
        residual -= torques @ airflow
        known = seen / (seen + _EXCITING_AIRFLOW_G**2)
        found = Airflow(
            means=means, torque=torques.round(4).tolist(), known=known.round(3).tolist()
        )
    wander = 1.48 * np.median(np.abs(residual), axis=1)
    return {
        "airflow": found,
        "wander": (round(float(wander[:2].max()), 4), round(float(wander[2]), 4)),
    }
