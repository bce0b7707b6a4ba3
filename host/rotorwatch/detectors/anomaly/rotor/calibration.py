"""From the fit to a profile: its noise and threshold, what it adds to, and what it can see."""

from collections.abc import Callable

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly import spot
from rotorwatch.detectors.anomaly.detector import MARGIN, support_of
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.novelty import Novelty
from rotorwatch.detectors.anomaly.residuals import Model
from rotorwatch.detectors.anomaly.rotor.explanations import LEAST_LOSS, TILT, TURN, YAW
from rotorwatch.detectors.anomaly.rotor.isolation import QUICK
from rotorwatch.detectors.anomaly.rotor.model import STEADY_THRESHOLDS, THRESHOLD
from rotorwatch.detectors.anomaly.rotor.parameters import Parameters
from rotorwatch.detectors.anomaly.rotor.steady import day_variance
from rotorwatch.detectors.anomaly.rotor.steps import STEADY, SUDDEN
from rotorwatch.detectors.signals.windows import sustained, ticks
from rotorwatch.errors import NotHealthy
from rotorwatch.finding import actuator_in_words
from rotorwatch.flight import Floats
from rotorwatch.statement import Code, Statement

_RISK = 1e-5  # of a tick past the threshold
_FARTHEST_TAIL = 1.2  # times the highest seen, since a short flight extrapolates wildly
_ROUGHER_DAY = 1.2
_USUAL_PEAK, _LEAST_MISFIT = 1.8, 0.4  # in standard deviations, once in 200 ticks of real flight
_UNLIKE_SIGMAS = 4.5
_WELL_FITTED_SD, _WELL_KNOWN = 0.4, 0.3


def tuned(
    parameters: Parameters,
    model_of: Callable[[Parameters], Model],
    samples: Samples,
    rate_hz: float,
) -> Parameters:
    """With the noise of these healthy flights, SPOT's threshold, and HBOS's histograms."""
    heard = model_of(parameters).measure(samples)
    assert heard.calm is not None
    weight = heard.calm.sum(axis=-1)
    noise = _ROUGHER_DAY * np.sqrt(
        (heard.mean[SUDDEN] ** 2 * heard.calm).sum(axis=-1) / (weight + 1e-9)
    )
    noise *= weight > 0.2 * rate_hz  # zero where no stretch was calm enough to estimate it
    busy = np.abs(heard.mean / np.sqrt(heard.variance))[:2, TILT, samples.cruising]
    misfit = np.clip(np.quantile(busy, 0.995) / _USUAL_PEAK, _LEAST_MISFIT, 1.0)
    if not noise[0].all():
        misfit = 1.0
    update = {
        "noise": [tuple(row) for row in noise.round(4).tolist()],
        "misfit": round(float(misfit), 2),
    }
    parameters = parameters.model_copy(update=update)
    model = model_of(parameters)
    residuals = model.measure(samples)
    sigmas, lead = support_of(model, residuals, model.thresholds / 4)
    held = [
        sustained(each, ticks(scale.hold_s, rate_hz) + 1)
        for each, scale in zip(
            np.where(lead > MARGIN, sigmas, 0.0), model.scales[SUDDEN], strict=False
        )
    ]
    faultlike = np.max(held, axis=0)[samples.cruising]
    threshold = min(spot.threshold(faultlike, _RISK), _FARTHEST_TAIL * faultlike.max())
    novelty = Novelty.fit(residuals.record[QUICK], np.flatnonzero(samples.cruising), rate_hz)
    return parameters.model_copy(
        update={"threshold": round(float(threshold), 2), "novelty": novelty}
    )


def merged(old: Parameters, new: Parameters) -> Parameters:
    """Every flight's trims, the better fit of each part, and the noise of the rougher."""
    flown_s = old.flown_s + new.flown_s
    better = min(old, new, key=lambda each: sum(each.dynamics.gain_sd))
    hovers = [each.hover for each in (old, new) if each.hover]
    noise = np.max([each.noise for each in (old, new) if each.noise], axis=0)
    update = {
        "trims": [*old.trims, *new.trims],
        "flown_s": flown_s,
        "hover": float(np.mean(hovers)),
        "airflow": max(old.airflow, new.airflow, key=lambda each: sum(each.known)),
        "wander": tuple(np.maximum(old.wander, new.wander).tolist()),
        "noise": [tuple(row) for row in noise.tolist()],
        "misfit": max(old.misfit, new.misfit),
        "threshold": max(old.threshold, new.threshold),
        "novelty": new.novelty,
    }
    return better.model_copy(update=update)


def refuse_unlike(airframe: Airframe, parameters: Parameters) -> None:
    """A flight with a weak motor would widen the day-to-day variance, and hide such faults."""
    trims, marks = np.array(parameters.trims), airframe.mixer()[TURN]
    for flight in reversed(range(len(trims)) if len(trims) > 1 else ()):
        rest = parameters.model_copy(update={"trims": np.delete(trims, flight, axis=0).tolist()})
        extra = parameters.exponent * marks @ (trims[flight] - np.mean(rest.trims, axis=0))
        weights = marks / day_variance(airframe, rest)[TURN, None]
        sigmas = extra @ weights / np.sqrt((marks * weights).sum(axis=0))
        if sigmas.max() > _UNLIKE_SIGMAS:
            motor = airframe.motor_names[int(sigmas.argmax())]
            raise NotHealthy(
                f"{actuator_in_words(motor)} ({airframe.position_of(motor)}) works much harder in "
                "one of these flights than in the rest"
            )


def summary(airframe: Airframe, parameters: Parameters, variance: Floats) -> Statement:
    """`variance` is each scale's usual one, as (scales, axes)."""
    mark = airframe.mixer()[:, 0]
    thresholds = np.array(
        [max(THRESHOLD, parameters.threshold)] * SUDDEN.stop + [*STEADY_THRESHOLDS]
    )
    variance = variance[: len(thresholds)]
    found = thresholds / np.sqrt((mark[TURN] ** 2 / variance[:, TURN]).sum(axis=1))
    lack = np.maximum(np.maximum(found, np.sqrt(MARGIN * variance[:, YAW])), LEAST_LOSS)
    # In the end the autopilot has made up for it, and the lack is a share of more command.
    sudden, steady = lack[:4].min(), (lack / (1 + lack))[STEADY:].min()
    if parameters.dynamics.gain_sd[0] > _WELL_FITTED_SD:
        advice = Code.SHARPEN_RESPONSE()
    elif min(parameters.airflow.known) < _WELL_KNOWN:
        advice = Code.SHARPEN_AIRFLOW()
    else:
        advice = Code.SHARPEN_DAYS()
    at_once = Code.SEES_AT_ONCE(loss=sudden) if sudden < 1 else None
    return Code.LEARNT_MOTORS(
        flown_s=parameters.flown_s, at_once=at_once, steady=steady, advice=advice
    )
