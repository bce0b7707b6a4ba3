"""Scores a model on whole simulated flights that training never saw."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.base import Setup, Tracer
from rotorwatch.detectors.ensemble.detector import EnsembleDetector
from rotorwatch.detectors.ensemble.network import NAME, voter_for
from rotorwatch.detectors.model import OnnxModel
from rotorwatch.errors import FileError, StandsAside, first_problem
from rotorwatch.learn.ensemble.flights import simulated_flights
from rotorwatch.learn.real_flights import RealData
from rotorwatch.statement import Code

_SCORING = 2**31  # no recipe's seed reaches it
_NO_FAULT = ("healthy", "disturbed")
_LOSSES = {"loss of 4 to 10%": 0.1, "loss of 10 to 20%": 0.2, "loss of 20 to 40%": 1.0}


class EnsembleData(RealData):
    aircraft_per_round: int = Field(ge=8, le=20_000)
    winds_ms: tuple[float, ...] = Field(min_length=1)
    # The largest standard deviation of the log of a healthy motor's command between two days.
    most_drift: float = Field(ge=0, le=0.2)
    adaptation_weight: float = Field(ge=0, le=100)


def score(model: OnnxModel, count: int, seed: int = 1) -> dict[str, Any]:
    """On about `count` flights, by the detector's own rule, with the thrust test beside it."""
    try:
        data = EnsembleData.model_validate(model.card.recipe.get("data"))
    except ValidationError as error:
        raise FileError(model.path, f"has a damaged card: {first_problem(error)}") from error
    make_voter, rng = voter_for(model), np.random.default_rng((_SCORING, seed))
    rows: dict[str, Counter[str]] = {name: Counter() for name in (*_NO_FAULT, *_LOSSES)}
    for flown in simulated_flights(count, data.winds_ms, rng):
        airframe, fault = flown.flight.info.airframe, flown.fault
        assert airframe is not None
        source = anomaly.start(Setup(flown.flight.info, flown.flight.rates_hz, flown.section))
        assert isinstance(source, ResidualDetector)
        with suppress(StandsAside):
            networks = EnsembleDetector(
                source, make_voter(airframe), airframe.motor_names, Tracer()
            )
            findings = [
                finding
                for chunk in flown.flight.chunks()
                for detector in (source, networks)
                for finding in detector.update(chunk)
                if finding.state.is_alarm and finding.code is not Code.NETWORKS_LEAN
            ]
            case = _NO_FAULT[flown.is_disturbed]
            if fault:
                case = next(name for name, most in _LOSSES.items() if fault.severity < most)
            right, counts = {fault.actuator} if fault else set(), rows[case]
            ours = {name for f in findings if f.method == NAME for name in f.suspect.actuators}
            theirs = {name for f in findings if f.method != NAME for name in f.suspect.actuators}
            counts.update(
                flights=1,
                named=bool(ours & right),
                wrong=bool(ours - right),
                named_by_anomaly=bool(theirs & right),
                named_by_either=bool((ours | theirs) & right),
            )
    return {"whole_flights": [{"truth": name, **row} for name, row in rows.items() if row]}
