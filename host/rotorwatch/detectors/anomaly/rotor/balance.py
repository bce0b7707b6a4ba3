"""Learns how a healthy multirotor's motors share the work, and what the airflow does to that."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.rotor.model import Balance, Dynamics, Responder
from rotorwatch.detectors.anomaly.rotor.tolerance import Tolerance
from rotorwatch.detectors.anomaly.windows import Flags, Lag, band, box, inner, ticks
from rotorwatch.detectors.signals.steadiness import SETTLE_S
from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import GRAVITY_MS2, Floats

LEAST_FLIGHT_S = 4.0
_USUAL_EXPONENT = 1.5
_CLEAR_OF_GROUND_S = 0.75
_TELLING_AIRFLOW_G = 0.04
_WELL_EXPLAINED = 0.8
_UNLIKE_SCORE = 1.5


def cruising(samples: Samples, rate_hz: float) -> Flags:
    """Clear of each end of a stretch, since a touchdown is only told after it."""
    return inner(samples.cruising & samples.alive["motors"], ticks(_CLEAR_OF_GROUND_S, rate_hz))


def fit_balance(flights: Sequence[Samples], rate_hz: float) -> Balance:
    trims = []
    for flight in flights:
        if (mask := cruising(flight, rate_hz)).sum() >= LEAST_FLIGHT_S * rate_hz:
            outputs = box(flight.values["motors"], ticks(0.5, rate_hz))[:, mask]
            logs = np.log(np.maximum(outputs, 1e-3))
            trims.append(np.median(logs - logs.mean(axis=0), axis=1).round(5).tolist())
    if not trims:
        least_s = LEAST_FLIGHT_S + 2 * _CLEAR_OF_GROUND_S + SETTLE_S
        raise CannotCalibrate(f"it needs {least_s:g} s in the air with live motor commands")
    return Balance(trims=trims, exponent=_exponent(Samples.join(flights), rate_hz))


def _exponent(samples: Samples, rate_hz: float) -> float:
    """From how the lift follows the outputs. A still hover says nothing, and keeps the prior."""
    if "accel" not in samples.values:
        return _USUAL_EXPONENT
    output = Lag(0.05, rate_hz)(np.sqrt((samples.values["motors"] ** 2).mean(axis=0)))
    rows = box(np.array([output, -samples.values["accel"][2] / GRAVITY_MS2]), ticks(0.1, rate_hz))
    logs, mask, fits = np.log(np.maximum(rows, 0.02)), cruising(samples, rate_hz), []
    for short_s, long_s in ((0.15, 0.6), (0.6, 2.0)):
        (output_var, both), (_, lift_var) = np.cov(band(logs, rate_hz, short_s, long_s)[:, mask])
        explained = both * abs(both) / (output_var * lift_var + 1e-24)
        fits.append((explained, np.sqrt(lift_var / (output_var + 1e-12))))
    explained, slope = fits[0] if fits[0][0] > _WELL_EXPLAINED else max(fits)
    trust, slope = (
        np.clip((explained - 0.5) / (_WELL_EXPLAINED - 0.5), 0, 1),
        np.clip(slope, 1, 2.2),
    )
    # Noise and gusts only flatten the plain slope, so even a poor fit gives a lower bound.
    doubt = np.sqrt(lift_var / (output_var + 1e-12) * rate_hz / mask.sum())
    at_least = min(both / (output_var + 1e-12) - doubt, 2.0)
    return round(float(max(trust * slope + (1 - trust) * _USUAL_EXPONENT, at_least)), 3)


def fit_airflow(
    airframe: Airframe,
    balance: Balance,
    dynamics: Dynamics | None,
    samples: Samples,
    rate_hz: float,
) -> Balance:
    """Add the torque that the airflow puts on it, and how far the slow residuals wander."""
    responder = Responder(airframe, balance, dynamics, rate_hz)
    response = responder.respond(samples)
    commanded, taken = responder.balance_sheet(samples, response)
    length = ticks(1.5, rate_hz)
    mask = box(cruising(samples, rate_hz), length) > 0.9999
    if mask.sum() < length:
        raise CannotCalibrate("it was never in the air for more than a few seconds at a time")
    slow = box(np.concatenate(((taken - commanded)[1:], response.airflow)), length)
    update: dict[str, object] = {"airflow": _mean_airflow(samples, slow[3:, mask])}
    # What differs between flights is the trims' business.
    flights = np.cumsum(np.diff(samples.time_s, prepend=np.inf) < 0)[mask]
    stretches = np.split(slow[:, mask], np.flatnonzero(np.diff(flights)) + 1, axis=1)
    slow = np.hstack([stretch - stretch.mean(axis=1, keepdims=True) for stretch in stretches])
    residual, airflow = slow[:3], slow[3:]
    if "accel" in samples.values:
        seen, ridge = airflow.var(axis=1), (_TELLING_AIRFLOW_G / 3) ** 2
        tilting = (residual[:2] * airflow).mean(axis=1) / (seen + ridge)
        # Drag off the centre of mass also yaws it, whichever way the air comes.
        yawing = np.linalg.solve(
            np.cov(airflow) + ridge * np.eye(2), (airflow * residual[2]).mean(axis=1)
        )
        torques = np.vstack((np.diag(tilting), yawing))
        residual -= torques @ airflow
        update["airflow_torque"] = tuple(map(tuple, torques.round(4).tolist()))
        update["airflow_known"] = tuple((seen / (seen + _TELLING_AIRFLOW_G**2)).round(3).tolist())
    wander = 1.48 * np.median(np.abs(residual), axis=1)
    update["wander"] = (round(float(wander[:2].max()), 4), round(float(wander[2]), 4))
    return balance.model_copy(update=update)


def _mean_airflow(samples: Samples, airflow: Floats) -> dict[str, tuple[float, ...]]:
    source = next((key for key in ("accel", "lean") if key in samples.values), None)
    return {source: tuple(np.median(airflow, axis=1).round(4).tolist())} if source else {}


def merge(old: Balance, new: Balance) -> Balance:
    """Every flight's trim counts alike, and the windier flying tells of the airflow."""
    share = len(new.trims) / (len(old.trims) + len(new.trims))
    airflow = old.airflow | new.airflow
    for key in old.airflow.keys() & new.airflow.keys():
        roll, pitch = np.average([old.airflow[key], new.airflow[key]], 0, (1 - share, share))
        airflow[key] = (round(float(roll), 4), round(float(pitch), 4))
    return max(old, new, key=lambda balance: sum(balance.airflow_known)).model_copy(
        update={
            "trims": old.trims + new.trims,
            "exponent": old.exponent,
            "airflow": airflow,
            "wander": tuple(map(max, old.wander, new.wander)),
        }
    )


def refuse_unlike(airframe: Airframe, balance: Balance) -> None:
    """One damaged flight among the healthy would teach that such damage is normal."""
    trims, mixer = np.array(balance.trims), airframe.mixer()
    lone = balance.model_copy(update={"trims": balance.trims[:1]})
    tolerance = Tolerance(airframe, lone, {}, 1.0)
    for index in range(len(trims) if len(trims) > 1 else 0):
        extra = trims[index] - np.median(np.delete(trims, index, axis=0), axis=0)
        residual = -(mixer @ extra)[:, None] * balance.exponent
        scores, _ = tolerance.steady_scores(residual, (np.zeros(1),) * 2, np.zeros((3, 1)))
        if scores.max() > _UNLIKE_SCORE:
            motor = airframe.motor_names[int(scores.argmax())]
            raise NotHealthy(
                f"in one of the healthy flights {actuator_in_words(motor)} "
                f"({airframe.position_of(motor)}) works far harder than in the rest. Check it and "
                "the load; if all was well, calibrate with --force"
            )
