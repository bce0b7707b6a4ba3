"""Learns a plane's models and thresholds from healthy flight."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from rotorwatch.detectors.anomaly import spot
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import Samples
from rotorwatch.detectors.anomaly.novelty import Novelty
from rotorwatch.detectors.anomaly.plane.envelope import Envelope
from rotorwatch.detectors.anomaly.plane.model import PlaneModel, settling_ticks
from rotorwatch.detectors.anomaly.plane.terms import (
    RECIPES,
    TERMS,
    TESTS,
    Dynamics,
    NodeModel,
    Recipe,
    Terms,
    groups_of,
)
from rotorwatch.detectors.signals.windows import Flags, Ticks, box, inner, sustained, ticks
from rotorwatch.flight import Floats

LEAST_FLIGHT_S = 15.0
_USUAL_SERVO_LAG_S = 0.035
_SERVO_LAGS_S = (0.002, 0.02, _USUAL_SERVO_LAG_S, 0.055, 0.085, 0.125)
_SLOWEST_CRUISE_MS = 5.0
_INDEPENDENT_S = 1.0  # residuals this far apart are independent
_FORESEEN_S, _FORETELLING_S = 0.05, (0.01, 0.06, 0.14, 0.24)
_DOUBT_SIGMAS = 2.0
_MISFIT = 0.12  # the share by which each term may be off on another day
_MISFIT_WITHOUT_AIRSPEED = 0.35
_MISFIT_UNTRIED, _TELLING_COMMAND = 0.5, 0.02
# What a full deflection gives a small plane, in rad/s², and full throttle, in g.
_USUAL_UNITS = {"pitch": 25.0, "yaw": 6.0, "thrust": 0.4}
_RISK = 1e-4
_LEAST_REACH = (5.6, 4.7, 4.5, 7.0, 2.0, 3.5)
_MARGIN = 1.1
# It takes about this long to meet the rare moments of a healthy flight, with and without outputs.
_RARE_S = {True: 10.0, False: 60.0}


def cruise_of(samples: Samples) -> float | None:
    """The usual airspeed, if the sensor worked."""
    flown = samples.flown > 0
    if "airspeed" not in samples.values or not flown.any():
        return None
    cruise_ms = float(np.median(samples.values["airspeed"][0, flown]))
    works = samples.alive["airspeed"][flown].mean() > 0.9 and cruise_ms > _SLOWEST_CRUISE_MS
    return round(cruise_ms, 2) if works else None


def possible(groups: Collection[str]) -> list[Recipe]:
    return [recipe for recipe in RECIPES if groups_of((recipe.target, *recipe.terms)) <= {*groups}]


def servo_lag_s(samples: Samples, rate_hz: float) -> float:
    """Gusts hardly hide the elevator's effect, so it shows the servos' lag best."""
    errors, cruise_ms = {}, cruise_of(samples)
    for recipe in (recipe for recipe in possible(samples.values) if recipe.node == "pitch"):
        for lag_s in _SERVO_LAGS_S:
            if fitted := _fit_node(recipe, samples, rate_hz, cruise_ms, lag_s):
                errors[lag_s] = fitted[1]
    return min(errors, key=lambda lag_s: errors[lag_s], default=_USUAL_SERVO_LAG_S)


def fit_dynamics(
    graph: SignedGraph, samples: Samples, rate_hz: float, cruise_ms: float | None, lag_s: float
) -> Dynamics | None:
    recipes = [recipe for recipe in possible(samples.values) if recipe.commanded or not cruise_ms]
    nodes = [fit[0] for r in recipes if (fit := _fit_node(r, samples, rate_hz, cruise_ms, lag_s))]
    if not nodes:
        return None
    dynamics = Dynamics(
        rate_hz=rate_hz,
        flown_s=round(np.count_nonzero(samples.flown) / rate_hz, 1),
        cruise_ms=cruise_ms,
        servo_lag_s=lag_s,
        nodes=nodes,
    )
    return fit_limits(graph, dynamics, samples)


def _fit_node(
    recipe: Recipe, samples: Samples, rate_hz: float, cruise_ms: float | None, lag_s: float
) -> tuple[NodeModel, float] | None:
    """The model and its error. What the flight never excited keeps a wide variance."""
    names = [*recipe.terms, *(n for n in recipe.optional if groups_of([n]) <= {*samples.values})]
    names = [name for name in names if cruise_ms or name != "pressure" or "one" not in names]
    names.append(recipe.target)
    rows, moment = Terms(names, cruise_ms, lag_s, rate_hz).make(samples)
    good = Envelope(rate_hz).holds(samples, moment.pace)
    good &= samples.flown > settling_ticks(recipe.commanded, rate_hz)
    good &= np.all([samples.alive[group] for group in groups_of(names)], axis=0)
    good = inner(good, ticks(1.0, rate_hz))
    if good.sum() < LEAST_FLIGHT_S * rate_hz:
        return None
    length = ticks(recipe.smooth_s, rate_hz)
    foreseen = _foreseen(rows, np.flatnonzero(good), rate_hz) if recipe.node == "yaw" else None
    rows = box(box(rows, length), length)[:, np.flatnonzero(good)[:: max(length // 3, 1)]]

    # Gusts roll a wing and the aileron answers, so a fit of the response to the aileron learns
    # the autopilot. The aileron that a commanded roll takes is the aircraft's own.
    explained, stress = len(rows) - 1, np.ones(rows.shape[1])
    if recipe.node == "roll":
        rate = np.abs(rows[names.index("roll_rate")])
        explained, stress = 0, np.sqrt(box(np.append(rate, np.zeros(4)), 9)[4:] + 0.01)
    weighted = rows * stress / stress.mean()
    fitted = weighted if foreseen is None else foreseen
    weights, root = _regress(fitted, explained, good.sum() / rate_hz)
    error = float(np.std(weights @ weighted))
    root *= error

    unit = 1.0
    sense: Literal[-1, 0, 1] = 0
    if recipe.node == "roll":
        sense = 1 if weights[names.index("roll_rate")] < 0 else -1
        unit = -sense
    elif recipe.commanded:
        full = np.zeros(len(weights))
        full[: 6 if recipe.node == "thrust" else 1] = 1.0
        effect = float(-full @ weights)
        sure = abs(effect) > 3 * np.linalg.norm(root @ full)
        unit, sense = abs(effect) if sure else _USUAL_UNITS[recipe.node], 1 if effect > 0 else -1
    ends = np.cumsum([TERMS[name].count for name in names])[:-1]
    owners = ends.searchsorted(np.arange(len(weights)), side="right")
    terms = weights * (owners == np.arange(len(ends))[:, None])
    misfit = _MISFIT_WITHOUT_AIRSPEED if recipe.commanded and not cruise_ms else _MISFIT
    if recipe.commanded:
        # A flight that hardly moved the command identifies the autopilot more than the aircraft.
        misfit += _MISFIT_UNTRIED / (1 + (rows[0].std() / _TELLING_COMMAND) ** 2)
    doubt = np.linalg.qr(np.vstack((_DOUBT_SIGMAS * root, misfit * terms))).R
    model = NodeModel(
        node=recipe.node,
        terms=names,
        weights=_rounded(weights / unit),
        doubt=[_rounded(row) for row in doubt / unit],
        sense=sense,
        noise=[1e-6] * TESTS,
        reach=list(_LEAST_REACH),
    )
    return model, error


def _foreseen(rows: Floats, at: Ticks, rate_hz: float) -> Floats:
    """The part of each row that its past predicts (two-stage least squares).

    Sensor noise is not predictable. Left in, it reaches the rudder through the autopilot,
    and a plain fit then finds a rudder that does next to nothing.
    """
    length = ticks(_FORESEEN_S, rate_hz)
    smooth = box(rows, length)
    ages = sorted({length + 1 + ticks(age_s, rate_hz) for age_s in _FORETELLING_S})
    past = np.concatenate([smooth[:-1, np.maximum(at - age, 0)] for age in ages])
    return np.linalg.lstsq(past.T, smooth[:, at].T, rcond=1e-6)[0].T @ past


def _regress(rows: Floats, explained: int, flown_s: float) -> tuple[Floats, Floats]:
    """Weights that leave one row less what the others explain, and a root of their covariance
    for an error of 1."""
    target, causes = rows[explained], np.delete(rows, explained, axis=0)
    scale = np.maximum(np.sqrt((causes**2).mean(axis=1)), 0.02)
    scaled = causes / scale[:, None]
    gram = scaled @ scaled.T / len(target) + 1e-5 * np.eye(len(causes))
    weights = np.linalg.solve(gram, scaled @ target / len(target)) / scale
    root = np.linalg.inv(np.linalg.cholesky(gram)) / scale * (_INDEPENDENT_S / flown_s) ** 0.5
    return np.insert(-weights, explained, 1.0), np.insert(root, explained, 0.0, axis=1)


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.6g}") for value in values]


def fit_limits(graph: SignedGraph, dynamics: Dynamics, samples: Samples) -> Dynamics | None:
    """Thresholds by DSPOT on the level that each test sustains, in multiples of the roughness."""
    examiner = PlaneModel(graph, dynamics, dynamics.nodes)
    record, _ = examiner.take(samples)
    seen, valid = examiner.changes()
    counts = valid.sum(axis=-1)
    noise = np.sqrt((seen**2).sum(axis=-1) / np.maximum(counts, 1)) + 1e-3
    nodes = [
        model.model_copy(update={"noise": _rounded(own)})
        for model, own in zip(dynamics.nodes, noise.T, strict=True)
    ]
    sizes = examiner.sizes(seen) - np.array([examiner.slack(test) / 2 for test in examiner.tests])
    sizes /= PlaneModel(graph, dynamics, nodes).roughness(seen, valid)
    kept = []
    for index, model in enumerate(nodes):
        seen_s = counts[1:, index].min() / dynamics.rate_hz
        if seen_s < 0.4 * LEAST_FLIGHT_S:
            continue
        reach = [
            _reach(sustained(size, test.hold), own, least)
            for test, size, own, least in zip(
                examiner.tests, sizes[:, index], valid[:, index], _LEAST_REACH, strict=True
            )
        ]
        unseen = np.sqrt(1 + _RARE_S[model.sense != 0] / seen_s)
        ends = np.flatnonzero(valid[1, index])
        novelty = Novelty.fit(record[index, None], ends, dynamics.rate_hz)
        kept.append(
            model.model_copy(
                update={"reach": _rounded(np.array(reach) * unseen), "novelty": novelty}
            )
        )
    return dynamics.model_copy(update={"nodes": kept}) if kept else None


def _reach(held: Floats, valid: Flags, least: float) -> float:
    if not valid.any():
        return 2 * least
    highest = float(held[valid].max())
    return max(least, _MARGIN * highest, min(spot.threshold(held[valid], _RISK), 1.5 * highest))


def merge(graph: SignedGraph, old: Dynamics, new: Dynamics, samples: Samples) -> Dynamics:
    """The models from the longer flights, with thresholds that are quiet on both."""
    shown = {*samples.values}
    if new.flown_s > old.flown_s and len(new.nodes) >= len(old.nodes):
        kept, other = new, old.nodes
    else:
        testable = old.model_copy(update={"nodes": [m for m in old.nodes if m.groups <= shown]})
        tested = fit_limits(graph, testable, samples) if testable.nodes else None
        kept, other = old, tested.nodes if tested else []
    nodes = []
    for model in kept.nodes:
        twin = next(
            (m for m in other if m.terms[0] == model.terms[0] and m.node == model.node), model
        )
        noise, reach = np.maximum([model.noise, model.reach], [twin.noise, twin.reach]).tolist()
        nodes.append(model.model_copy(update={"noise": noise, "reach": reach}))
    return kept.model_copy(update={"nodes": nodes})
