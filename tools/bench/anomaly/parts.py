"""The method's parts against their references: the features' ranking, HBOS and SPOT."""

import time
from collections.abc import Callable
from importlib import import_module

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from rotorwatch.detectors.anomaly import spot
from rotorwatch.detectors.anomaly.features import FEATURES, information_gain
from rotorwatch.detectors.anomaly.graph import ROTOR_RESPONSES
from rotorwatch.detectors.anomaly.hbos import BINS, Hbos, fit_edges
from rotorwatch.detectors.anomaly.intake import read_whole
from rotorwatch.detectors.anomaly.novelty import KEPT_FEATURES, feature_rows
from rotorwatch.detectors.anomaly.rotor import Multirotor
from rotorwatch.detectors.signals import conditioned
from rotorwatch.detectors.signals.windows import Flags
from rotorwatch.flight import Floats
from rotorwatch.sim.run import Run
from tools.bench import Count, Figures, count_of
from tools.bench.anomaly.fleet import Fleet

COLUMNS = [f"{response} {feature}" for response in ROTOR_RESPONSES for feature in FEATURES]
_KEPT = [COLUMNS.index(f"{axis} {name}") for axis in ("roll", "pitch") for name in KEPT_FEATURES]
_RISK = 1e-3

Labels = NDArray[np.int64]


def _record(fleet: Fleet, run: Run, index: int) -> tuple[Floats, Flags]:
    """The briefest residuals, and where the aircraft cruised."""
    flight = conditioned(run.flight(index))
    stored = fleet.profile(index).section("anomaly", flight.info.source)
    assert stored is not None
    aircraft = Multirotor(fleet.aircraft.airframe, flight.rates_hz)
    model = aircraft.design(aircraft.open(stored["model"], stored["version"]))(())
    samples = read_whole(flight, aircraft.groups, aircraft.rate_hz)
    return model.measure(samples).mean[0], samples.cruising


def windows(fleet: Fleet, run: Run, flights: int) -> tuple[Floats, Floats, Labels]:
    """Features of the calibration flights, then of healthy and faulty windows of other flights."""
    taught, rows, labels = [], [], []
    for index in range(len(fleet.profiles)):
        residuals, cruising = _record(fleet, fleet.healthy, index)
        ends = np.flatnonzero(cruising)[200:-200:30]
        taught.append(feature_rows(residuals, ends, 100, FEATURES))
    for index, fault in enumerate(run.truth.faults[:flights]):
        assert fault is not None
        if (onset_s := run.truth.onset_s[index]) < run.time_s[-1] - 1:
            start, onset = round(100 * fault.start_s), round(100 * onset_s)
            ends = np.array([start - 80, start - 45, start - 10, onset + 10, onset + 20])
            rows.append(feature_rows(_record(fleet, run, index)[0], ends, 100, FEATURES))
            labels += [0, 0, 0, 1, 1]
    return np.concatenate(taught), np.concatenate(rows), np.array(labels)


def kept_among_the_best(rows: Floats, labels: Labels) -> Count:
    """The product's features among as many of the greatest information gain."""
    best = np.argsort([information_gain(column, labels) for column in rows.T])[-len(_KEPT) :]
    return count_of(index in best for index in _KEPT)


def _cpu_s(call: Callable[[], object], repeats: int) -> float:
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def scorers(taught: Floats, rows: Floats, labels: Labels) -> Figures:
    taught, rows = taught[:, _KEPT], rows[:, _KEPT]
    others = {"HBOS": {"n_bins": BINS}, "KNN": {}, "LOF": {}, "CBLOF": {"random_state": 0}}

    def pyod(name: str) -> Callable[[Floats], Floats]:
        model = getattr(import_module(f"pyod.models.{name.lower()}"), name)(**others[name])
        return model.fit(taught).decision_function

    def measured(score: Callable[[Floats], Floats]) -> Figures:
        scores = score(rows)
        faulty, healthy = scores[labels == 1], scores[labels == 0]
        return {
            "auc": float(mannwhitneyu(faulty, healthy).statistic / len(faulty) / len(healthy)),
            "one_row_us": 1e6 * _cpu_s(lambda: score(rows[:1]), 300),
        }

    ours = Hbos(fit_edges(taught)).score
    return {"ours": measured(ours), **{name: measured(pyod(name)) for name in others}}


def thresholds(taught: Floats) -> Figures:
    """At worst. Each is fitted on half of a stream; the rate is the rest's share above ours."""
    rng, libspot = np.random.default_rng(0), import_module("libspot")
    features = taught[:, _KEPT]
    streams = (
        rng.standard_normal(100_000),
        rng.exponential(size=100_000),
        rng.standard_t(5, 100_000),
        rng.permutation(Hbos(fit_edges(features)).score(features)),
    )
    differences, rates = [], []
    for stream in streams:
        fitted, held_out = np.array_split(stream, 2)
        reference = libspot.Spot(q=_RISK, level=spot.LEVEL, max_excess=len(fitted) // 25)
        reference.fit(fitted)
        ours = spot.threshold(fitted, _RISK)
        differences.append(abs(ours / reference.anomaly_threshold - 1))
        rates.append(float((held_out > ours).mean()))
    return {"difference": max(differences), "rate": max(rates)}
