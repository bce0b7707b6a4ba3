"""Schedules the network's inference, and turns its predictions into findings."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.anomaly.rotor.model import RotorModel
from rotorwatch.detectors.anomaly.scores import SCORE_HZ, DetectionScores
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.cascade.prediction import KINDS, NAME, Classifier, Prediction
from rotorwatch.detectors.cascade.residuals import EDGES_S
from rotorwatch.detectors.signals.windows import ticks
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import Chunk, Floats
from rotorwatch.statement import Code, Statement

# The network runs only for this long after the thrust test passed its threshold, so healthy flight
# costs little.
_SUSPECTED_TICKS, _PERIOD_S = ticks(2.0, SCORE_HZ), 0.5
# Inference periods after a new suspect: (up to this age, this period).
_PERIODS_S = ((0.6, 0.1), (5.0, _PERIOD_S), (math.inf, 3.0))
_LIKELY, _OTHER_KIND = 0.8, 0.95
# To raise an alarm by itself, the network's 1 - probability must stay under a limit for the hold
# time, on a fault larger than day-to-day variation. The limit is interpolated on the thrust test's
# statistic over its threshold. Chosen on the field benchmark's flights, and on simulated parcels
# and tethers.
_STATISTIC_RANGE, _MAX_ERROR_PROBABILITY, _HOLD_S = (1.0, 1.5), (0.01, 0.15), 2.5
_MIN_SEVERITY = {Kind.EFFICIENCY_LOSS: 0.08, Kind.FLUCTUATION: 0.05, Kind.LOCK: 0.0}
# Prior odds of KINDS. Training is balanced, but a loss is assumed the most common on real aircraft.
_KIND_ODDS = np.array([1.0, 0.5, 0.2])
_NEW_SEVERITY, _NEW_SD_SHARE = 0.015, 0.6
_EXPONENT_SD_SHARE = 0.15  # of the thrust curve's exponent, which lies from 1 to 2 on real aircraft
_ROUNDING_S = 1e-3


def _kind_posterior(prediction: Prediction) -> Floats:
    weighed = prediction.kinds * _KIND_ODDS
    return weighed / max(weighed.sum(), 1e-9)


def suspect_of(prediction: Prediction, motors: Sequence[str]) -> Suspect:
    kinds = _kind_posterior(prediction)
    if kinds[likeliest := int(kinds.argmax())] < _LIKELY:
        return Suspect(motors[prediction.motor])
    kind, severity = KINDS[likeliest], max(float(prediction.severities[likeliest]), 0.0)
    return Suspect(
        motors[prediction.motor],
        kind=kind,
        severity=round(severity if kind is Kind.LOCK else min(severity, 1.0), 3),
        severity_sd=round(float(prediction.severity_sds[likeliest]), 3),
    )


class CascadeDetector:
    """An alarm is latched until the aircraft has landed."""

    slowest_test_s = None

    def __init__(
        self,
        source: ResidualDetector,
        classifier: Classifier,
        motors: Sequence[str],
        tracer: Tracer,
    ) -> None:
        self._source, self._classifier, self._motors, self._tracer = (
            source,
            classifier,
            motors,
            tracer,
        )
        self._may_alarm = False
        self._statistics: deque[float] = deque(maxlen=_SUSPECTED_TICKS)
        self._alarms: deque[Finding] = deque()  # of the thrust test, until their time has come
        self._thrust_suspects: set[tuple[str, ...]] = set()  # by those alarms
        self._reported: dict[int, Suspect] = {}
        self._best: dict[int, Suspect] = {}  # best estimates, reported or not
        self._confident_since_s: dict[int, float] = {}
        self._inferred_s = self._new_suspect_s = -math.inf

    def update(self, chunk: Chunk) -> list[Finding]:
        self._classifier.take(chunk)
        self._alarms += (finding for finding in self._source.findings if finding.state.is_alarm)
        return [finding for scores in self._source.scores for finding in self._follow(scores)]

    def notes(self) -> list[Statement]:
        return []

    def _follow(self, scores: DetectionScores) -> Iterator[Finding]:
        model = scores.model
        assert isinstance(model, RotorModel)
        # Only a profile that fits shows that it stays quiet on this aircraft's healthy flight.
        self._may_alarm = self._classifier.has_harmless_class and not model.parameters.is_own
        statistic = (scores.of_threshold * (scores.lead > 0)).max(axis=0).tolist()
        for at, (time_s, is_flying) in enumerate(
            zip(scores.time_s.tolist(), scores.flying, strict=True)
        ):
            self._statistics.append(statistic[at])
            while self._alarms and self._alarms[0].time_s <= time_s:
                if (named := self._alarms.popleft().suspect.actuators) not in self._thrust_suspects:
                    self._thrust_suspects.add(named)
                    self._new_suspect_s = time_s
            if not is_flying:
                if self._reported:
                    yield Finding(time_s, NAME, State.UNKNOWN)
                self._reported, self._thrust_suspects = {}, set()
                self._statistics.clear()
            if (period_s := self._period_s(time_s)) is None:
                if self._inferred_s > -math.inf:
                    self._inferred_s = -math.inf
                    self._record(time_s, [])
            elif time_s - self._inferred_s > period_s - _ROUNDING_S:
                self._inferred_s, predictions = time_s, self._infer(model, scores, at)
                self._record(time_s, predictions)
                yield from filter(
                    None, (self._finding_of(prediction, time_s) for prediction in predictions)
                )

    @property
    def _is_suspicious(self) -> bool:
        return max(self._statistics, default=0.0) > _STATISTIC_RANGE[0]

    def _period_s(self, time_s: float) -> float | None:
        if self._thrust_suspects or self._reported:
            return next(
                period_s for age_s, period_s in _PERIODS_S if time_s - self._new_suspect_s < age_s
            )
        return _PERIOD_S if self._may_alarm and self._is_suspicious else None

    def _infer(self, model: RotorModel, scores: DetectionScores, at: int) -> list[Prediction]:
        """The network handles one fault at a time, so the thrust model subtracts the others."""
        samples = scores.until(at, ticks(EDGES_S[0], model.rate_hz))
        # None stands for a new fault, beside all that are known.
        targets = dict.fromkeys(fault.suspect.actuator for fault in model.known)
        if self._is_suspicious or not targets:
            targets[None] = None
        predictions = []
        for motor in targets:
            others = tuple(fault for fault in model.known if fault.suspect.actuator != motor)
            prediction = self._classifier.predict(model, samples, others)
            if prediction and self._motors[prediction.motor] not in {
                f.suspect.actuator for f in others
            }:
                predictions.append(prediction)
        return predictions

    def _record(self, time_s: float, predictions: Sequence[Prediction]) -> None:
        """Without a prediction the trace has a gap, and the hold time restarts."""
        probability = max((prediction.motors.sum() for prediction in predictions), default=np.nan)
        self._tracer.add(f"{NAME}.fault_probability", np.array([time_s]), np.array([probability]))
        self._confident_since_s = {
            prediction.motor: self._confident_since_s.get(prediction.motor, time_s)
            for prediction in predictions
            if self._may_alarm and self._is_confident(prediction)
        }

    def _is_confident(self, prediction: Prediction) -> bool:
        # Once there is a suspect, the thrust test's evidence is of that one.
        statistic = 0.0 if self._thrust_suspects or self._reported else max(self._statistics)
        max_error = np.exp(np.interp(statistic, _STATISTIC_RANGE, np.log(_MAX_ERROR_PROBABILITY)))
        suspect = suspect_of(prediction, self._motors)
        is_large = suspect.kind and (suspect.severity or 0) >= _MIN_SEVERITY[suspect.kind]
        return bool(is_large and 1 - prediction.motors.max() < max_error)

    def _finding_of(self, prediction: Prediction, time_s: float) -> Finding | None:
        motor, suspect = prediction.motor, suspect_of(prediction, self._motors)
        probability, reported = float(prediction.motors[motor]), self._reported.get(motor)
        if reported:
            best = self._best[motor]
            is_other_kind = (
                suspect.kind is not best.kind and _kind_posterior(prediction).max() > _OTHER_KIND
            )
            is_accepted = probability > _LIKELY and (is_other_kind or _is_better(suspect, best))
        elif any(suspect.actuator in named for named in self._thrust_suspects):
            is_accepted = probability > _LIKELY
        elif (
            is_accepted := time_s - self._confident_since_s.get(motor, time_s)
            > _HOLD_S - _ROUNDING_S
        ):
            self._new_suspect_s = time_s
        if not is_accepted:
            return None
        self._best[motor] = suspect
        if reported and not _is_worth_reporting(suspect, reported):
            return None
        self._reported[motor] = suspect
        details = {"probability": round(probability, 4)}
        return Finding(
            time_s, NAME, State.FAULTY, Code.NETWORK_RESIDUAL(), _with_curve_error(suspect), details
        )


def _with_curve_error(suspect: Suspect) -> Suspect:
    """Adds the uncertainty of the thrust curve's exponent, which one flight identifies poorly."""
    if (
        suspect.kind is not Kind.EFFICIENCY_LOSS
        or not 0 < (left := 1 - (suspect.severity or 0)) < 1
    ):
        return suspect
    by_the_curve = _EXPONENT_SD_SHARE * left * math.log(left)
    return replace(
        suspect, severity_sd=round(math.hypot(suspect.severity_sd or 0, by_the_curve), 3)
    )


def _is_better(new: Suspect, old: Suspect) -> bool:
    """Once the onset has left the input window the estimates get worse, so the old one is kept."""
    if new.severity is None or new.severity_sd is None:
        return False
    if old.severity is None or old.severity_sd is None:
        return True
    has_moved = abs(new.severity - old.severity) > 2 * math.hypot(new.severity_sd, old.severity_sd)
    return new.kind is old.kind and (new.severity_sd < old.severity_sd or has_moved)


def _is_worth_reporting(new: Suspect, reported: Suspect) -> bool:
    return (
        new.kind is not reported.kind
        or abs((new.severity or 0) - (reported.severity or 0)) > _NEW_SEVERITY
        or (new.severity_sd or 0) < _NEW_SD_SHARE * (reported.severity_sd or 0)
    )
