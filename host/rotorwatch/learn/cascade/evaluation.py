"""Scores an exported model on fresh flights. Needs no torch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.cascade import windows
from rotorwatch.detectors.cascade.network import classifier_for
from rotorwatch.detectors.cascade.prediction import KINDS, Prediction
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.flight import Chunk
from rotorwatch.learn.cascade import scenarios, scores
from rotorwatch.learn.cascade.flights import fit_thrust_model, resampled
from rotorwatch.learn.cascade.scenarios import (
    SCORING,
    WINDS_MS,
    new_seed,
    simulate_ignoring_overflow,
)
from rotorwatch.learn.cascade.scores import Row, WindowScores
from rotorwatch.learn.cascade.whole_flights import Checker, whole_flights
from rotorwatch.sim import Fault, Mission, Scenario

OTHER_AIRFRAMES = ("hexa-x", "octo-x", "octo-quad-x")
_STRIDE_S, _WINDOW_S = 0.5, 1.0


def _airframes(model: OnnxModel) -> list[Airframe]:
    if windows.NAME in model.card.inputs:
        return [windows.WindowNetwork(model).settings.airframe]
    return [load_airframe(name) for name in ("quad-x", *OTHER_AIRFRAMES)]


def window_scores(
    model: OnnxModel,
    airframe: Airframe,
    winds_ms: Sequence[float],
    count: int,
    rng: np.random.Generator,
) -> list[WindowScores]:
    """At each wind, the network's output at every half second of `count` flights, ungated."""
    craft, make_reader = scenarios.draw_multirotors(airframe, count, rng), classifier_for(model)
    calm = simulate_ignoring_overflow(Scenario(craft, scenarios.CALIBRATION_S, new_seed(rng)))
    profiles = [fit_thrust_model(*resampled(calm.flight(n))) for n in range(count)]
    total = count * len(winds_ms)
    faults = [scenarios.draw_fault(airframe, n, rng) for n in range(total)]
    run = simulate_ignoring_overflow(
        Scenario(
            craft.take(np.arange(total) % count).scattered(new_seed(rng)),
            scenarios.FLIGHT_S,
            new_seed(rng),
            Mission(rng.choice(scenarios.PATTERNS, total).tolist()),
            scenarios.paper_wind(np.repeat(winds_ms, count), total, rng),
            faults,
        )
    )

    def entries(number: int) -> Iterator[tuple[Any, ...]]:
        flight, fault, profile = run.flight(number), faults[number], profiles[number % count]
        assert profile is not None
        samples, reader = resampled(flight)[1], make_reader(Setup(flight.info, flight.rates_hz))
        reader.take(Chunk(flight.end_s, flight.signals))
        for time_s in np.arange(
            1.5 * _WINDOW_S, min(flight.end_s, run.truth.lost_control_s[number]), _STRIDE_S
        ):
            if not 0 < time_s - fault.start_s < _WINDOW_S and (
                opinion := reader.predict(profile, samples[: round(time_s * profile.rate_hz)])
            ):
                yield _entry(opinion, fault if time_s > fault.start_s else None, airframe)

    by_wind = [
        [e for n in numbers for e in entries(n)] for numbers in np.arange(total).reshape(-1, count)
    ]
    return [WindowScores(*map(np.array, zip(*each, strict=True))) for each in by_wind]


def _entry(opinion: Prediction, fault: Fault | None, airframe: Airframe) -> tuple[Any, ...]:
    """The fields of `WindowScores`."""
    probabilities = np.append(1 - opinion.motors.sum(), opinion.motors)
    is_faulty = probabilities[0] < 0.5
    predicted = (
        int(is_faulty),
        is_faulty * (1 + opinion.motor),
        is_faulty * (1 + opinion.kinds.argmax()),
    )
    if fault is None:
        return (0, 0, 0), predicted, probabilities[predicted[1]], np.nan, np.nan
    motor, kind = airframe.motor_names.index(fault.actuator), KINDS.index(fault.kind)
    error = abs(opinion.severities[kind] - fault.severity) if opinion.motor == motor else np.nan
    return (
        (1, 1 + motor, 1 + kind),
        predicted,
        probabilities[predicted[1]],
        error,
        opinion.severity_sds[kind],
    )


def _by_wind(
    airframe: Airframe, winds_ms: Sequence[float], scored: Sequence[WindowScores]
) -> list[Row]:
    return [
        {"airframe": airframe.name, "wind_ms": wind_ms, "view": "own", **scores.accuracy(each)}
        for wind_ms, each in zip(winds_ms, scored, strict=True)
    ]


def summary(model: OnnxModel, count: int) -> dict[str, Any]:
    """The short form, for a card."""
    airframe, rng = _airframes(model)[0], np.random.default_rng((SCORING, 0))
    return {
        "by_wind": _by_wind(
            airframe, WINDS_MS, window_scores(model, airframe, WINDS_MS, count, rng)
        )
    }


def evaluate(model: OnnxModel, count: int, seed: int) -> dict[str, Any]:
    """Further airframes fly in the strongest wind only."""
    (first, *others), rng = _airframes(model), np.random.default_rng((SCORING, seed, 1))
    checker, few = Checker((model.path,)), len(KINDS) * -(-count // (3 * len(KINDS)))
    scored = window_scores(model, first, WINDS_MS, count, rng)
    by_wind, whole = (
        _by_wind(first, WINDS_MS, scored),
        whole_flights(checker, first, WINDS_MS, few, rng),
    )
    for airframe in others:
        by_wind += _by_wind(
            airframe, WINDS_MS[-1:], window_scores(model, airframe, WINDS_MS[-1:], few, rng)
        )
        whole += whole_flights(checker, airframe, WINDS_MS[-1:], few, rng)
    everything, winds = WindowScores.joined(scored), list(zip(WINDS_MS, scored, strict=True))
    return {
        "model": f"{model.path.name} ({model.card.digest})",
        "faults": {kind.value: list(span) for kind, span in scenarios.SEVERITIES.items()},
        "whole_flights": whole,
        "by_wind": by_wind,
        "severity_error_by_kind": [
            {"wind_ms": w, **scores.severity_by_kind(each)} for w, each in winds
        ],
        "confusion": {
            "vehicle": scores.confusion(everything, "vehicle", ["none", "self"]),
            "actuator": scores.confusion(everything, "actuator", ["none", *first.motor_names]),
            "kind": scores.confusion(everything, "kind", ["none", *(k.value for k in KINDS)]),
        },
        "uncertainty": [
            {"wind_ms": w, **scores.uncertainty_calibration(each)} for w, each in winds
        ],
        "error_propagation": scores.propagation(everything),
    }
