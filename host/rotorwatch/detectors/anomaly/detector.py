"""The decision, for multirotors and planes alike: when to raise an alarm, and what it names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.detectors.anomaly.explain import NAME, alarm_finding
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.in_flight_fit import InFlightFit
from rotorwatch.detectors.anomaly.intake import Intake, SampleBuffer, Samples
from rotorwatch.detectors.anomaly.notes import ChangeNotes
from rotorwatch.detectors.anomaly.residuals import (
    Detection,
    KnownFault,
    ModelFactory,
    ResidualModel,
    Residuals,
)
from rotorwatch.detectors.anomaly.scores import SCORE_HZ, DetectionScores
from rotorwatch.detectors.anomaly.snapshots import SNAPSHOT_S, Snapshots
from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.signals.windows import Flags, Streak, Ticks, ticks
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import Chunk, Floats
from rotorwatch.statement import Code, Statement

MARGIN = 3.0  # twice the log likelihood ratio by which a fault must beat every harmless cause
LEVEL_TRACES = tuple(f"{NAME}.{row}" for row in ("lift", "roll", "pitch", "yaw", "weight"))

_REVIEWS_S = (0.2, 0.5, 1.2, 2.5)  # after an alarm; at the last the fault joins the model
_STEADY_REVIEWS_S = (1.0, 3.0, 6.0, 9.0)  # since it may still be growing
_RECORD_S = 22.0
_REPLAY_S = 20.0
_NEW_SEVERITY = 0.02
_HIGHEST_TRACED = 10.0
_FAULT_FREE = 0.75  # of the threshold; with no profile, flight beyond it is not learnt from


@dataclass
class _Episode:
    """From an alarm until its fault has been sized."""

    detection: Detection
    tick: int
    onset_s: float
    reviews: list[int]
    suspects: tuple[Suspect, ...] = ()


def likelihood_ratios(
    model: ResidualModel, residuals: Residuals, floor: Floats
) -> tuple[Floats, Floats]:
    """The GLR test: the best fault's standard deviations from healthy, and its margin over the
    harmless causes, as (scales, ticks). To save time, only where the residual passes `floor`."""
    sigmas = np.sqrt((residuals.mean**2 / residuals.variance).sum(axis=1))
    lead, far = np.zeros_like(sigmas), sigmas > floor[:, None]
    for scale in np.flatnonzero(far.any(axis=1)).tolist():
        at = far[scale]
        ratios = model.explain(
            scale, residuals.mean[scale][:, at], residuals.variance[scale][:, at]
        )
        sigmas[scale, at] = np.sqrt(np.maximum(ratios.over_healthy, 0.0))
        lead[scale, at] = ratios.over_harmless
    return sigmas, lead


class ResidualDetector:
    """An alarm stands until the aircraft has landed.

    `snapshots`, `scores` and `findings` are those of the latest chunk, for the networks to read.
    """

    def __init__(
        self,
        intake: Intake,
        design: ModelFactory | None,
        graph: SignedGraph,
        tracer: Tracer,
        in_flight_fit: InFlightFit | None = None,
    ) -> None:
        self._intake, self._design, self._graph, self._tracer = intake, design, graph, tracer
        self._rate_hz = rate_hz = intake.rate_hz
        self.groups = intake.groups
        self._in_flight_fit, self._recent = in_flight_fit, SampleBuffer(ticks(_REPLAY_S, rate_hz))
        self._known: list[KnownFault] = []
        self._episode: _Episode | None = None
        self._has_alarmed = False
        self._model = design(()) if design else None
        self._record = np.empty((0, 0))
        self._lasting, self._notes = Streak(), ChangeNotes(rate_hz)
        self._tick = 0  # of the samples in hand, the first
        self._last_state: tuple[State, Code | None] = (State.UNKNOWN, None)
        self.snapshots: list[Snapshots] = []
        self.scores: list[DetectionScores] = []
        self.findings: list[Finding] = []
        self.has_profile, self.slowest_test_s = in_flight_fit is None, None
        if self._model and not in_flight_fit:
            self.slowest_test_s = self._model.slowest_test_s

    def update(self, chunk: Chunk) -> list[Finding]:
        samples, findings = self._intake.update(chunk), list[Finding]()
        self.snapshots, self.scores, self.findings = [], [], findings
        if samples:
            self._take(samples, findings)
        return findings

    def _take(self, samples: Samples, findings: list[Finding]) -> None:
        while samples:
            fault_free, outdated = (
                self._judge(samples, findings) if self._model else self._wait(samples, findings)
            )
            done, samples = samples[: len(fault_free)], samples[len(fault_free) :]
            self._recent.add(done)
            self._tick += len(done)
            if self._in_flight_fit and self._has_alarmed:
                self._in_flight_fit.stop()
            design = self._in_flight_fit.take(done, fault_free) if self._in_flight_fit else None
            if (design or outdated) and (design := design or self._design):
                self._switch_to(design)

    def _switch_to(self, design: ModelFactory) -> None:
        self._design, self._model = design, design(self._known)
        self._record = self._model.measure(self._recent.samples()).record

    def notes(self) -> list[Statement]:
        return [] if self._has_alarmed else list(self._notes.said.values())

    def _wait(self, samples: Samples, findings: list[Finding]) -> tuple[Flags, bool]:
        assert self._in_flight_fit is not None
        findings += self._report_state(samples.time_s[0], State.UNKNOWN, Code.LEARNING)
        flown = samples.flown > 0
        return flown[: self._in_flight_fit.until_refit(flown)], False

    def _judge(self, samples: Samples, findings: list[Finding]) -> tuple[Flags, bool]:
        """Stops where the model must be rebuilt. Returns whether each tick up to there may be
        learnt from, and whether to rebuild."""
        model = self._model
        assert model is not None
        residuals = model.measure(samples)
        kept = self._record[:, -ticks(_RECORD_S, self._rate_hz) :]
        self._record = np.hstack((kept, residuals.record)) if kept.size else residuals.record
        sigmas, lead = likelihood_ratios(model, residuals, _FAULT_FREE * model.thresholds)
        past = sigmas > model.thresholds[:, None]
        holds = np.array([[ticks(scale.hold_s, self._rate_hz) + 1] for scale in model.scales])
        lasting = self._lasting(past & (lead > MARGIN))
        # An upset after a known fault is put down to that fault, and raises no second one.
        due = (lasting >= holds) & (samples.cruising if self._known else samples.flown > 0)
        steady = [scale.steady for scale in model.scales]
        suspected = (sigmas > _FAULT_FREE * model.thresholds[:, None]) & (lead > 0)
        fault_free = (samples.flown > 0) & ~suspected[steady].any(axis=0)
        count = self._in_flight_fit.until_refit(fault_free) if self._in_flight_fit else len(samples)
        at, outdated = 0, False
        while at < count and not outdated:
            landed = at + np.flatnonzero((samples.flown[at:count] == 0) & self._is_alarmed)
            stop = min([count, *landed[:1]])
            if self._episode:
                stop, outdated = self._review(self._episode, samples, stop, findings)
            else:
                stop = self._watch(samples, residuals, due, range(at, stop), findings)
            if len(landed) and stop == landed[0] and not outdated:
                self._episode, self._known, outdated = None, [], True
            at = stop
        # A streak runs on from the last tick that was taken.
        self._lasting.resume(lasting[:, at - 1 : at] if at else 0)
        self._notes.update(model, residuals, self._record, samples.time_s[:at], self._tick)
        pieces = (*self._recent.pieces(), samples)
        if len(picked := self._every(1 / SCORE_HZ, at)):
            shares = sigmas[:, picked] / model.thresholds[:, None]
            self.scores.append(DetectionScores(picked, shares, lead[:, picked], model, pieces))
            self._trace(samples.time_s[picked], shares, lead[:, picked])
        if residuals.level and len(picked := self._every(SNAPSHOT_S, at)):
            level = residuals.level.at(picked)
            level = replace(level, weight=level.weight * self.has_profile)
            self.snapshots.append(
                Snapshots(samples.time_s[picked], samples.flown[picked] > 0, level, pieces)
            )
            if self.has_profile:
                for name, values in zip(LEVEL_TRACES, (*level.mean, level.weight), strict=True):
                    self._tracer.add(name, samples.time_s[picked], values)
        return fault_free[:at], outdated or at < len(samples)

    def _every(self, period_s: float, count: int) -> Ticks:
        step = ticks(period_s, self._rate_hz)
        return np.arange(-self._tick % step, count, step)

    @property
    def _is_alarmed(self) -> bool:
        return bool(self._episode or self._known)

    def _until(self, at: int, count: int) -> Floats:
        """The record up to the tick `at` of the `count` in hand."""
        stop = self._record.shape[1] - count + at + 1
        return self._record[:, max(stop - ticks(_RECORD_S, self._rate_hz), 0) : stop]

    def _watch(
        self,
        samples: Samples,
        residuals: Residuals,
        due: Flags,
        among: range,
        findings: list[Finding],
    ) -> int:
        """Up to the first alarm. Returns the tick at which to go on."""
        model = self._model
        assert model is not None
        for at in (among.start + np.flatnonzero(due[:, among].any(axis=0))).tolist():
            index = int(due[:, at].argmax())
            scale = model.scales[index]
            detection = Detection(
                scale, residuals.mean[index, :, at], residuals.variance[index, :, at]
            )
            if not model.isolate(self._until(at, len(samples)), detection, 0):
                continue
            findings += self._quiet_states(samples, residuals, range(among.start, at))
            tick, self._has_alarmed = self._tick + at, True
            onset_s = -math.inf if scale.steady else samples.time_s[at] - scale.lead_s * 0.7
            ages_s = _STEADY_REVIEWS_S if scale.steady else _REVIEWS_S
            reviews = [tick, *(tick + ticks(age_s, self._rate_hz) for age_s in ages_s)]
            self._episode = _Episode(detection, tick, onset_s, reviews)
            return at
        findings += self._quiet_states(samples, residuals, among)
        return among.stop

    def _review(
        self, episode: _Episode, samples: Samples, stop: int, findings: list[Finding]
    ) -> tuple[int, bool]:
        model = self._model
        assert model is not None
        while (at := episode.reviews[0] - self._tick) < stop:
            age = episode.reviews.pop(0) - episode.tick
            isolation = model.isolate(self._until(at, len(samples)), episode.detection, age)
            shows = isolation and not _has_lost_kind(isolation.suspects, episode.suspects)
            if isolation and shows:
                before = self._suspects(episode.suspects)
                episode.suspects = tuple(
                    _break_tie(s, episode.suspects) for s in isolation.suspects
                )
                suspects = self._suspects(episode.suspects)
                steady = episode.detection.scale.steady
                for suspect in (new for new in suspects if _has_changed(new, before)):
                    finding = alarm_finding(
                        float(samples.time_s[at]), isolation, self._graph, steady
                    )
                    findings.append(replace(finding, suspect=suspect, suspects=suspects))
                self._last_state = (State.FAULTY, None)
            if not episode.reviews:
                onset_s = episode.onset_s if shows else math.inf
                was_upset = not isolation or isolation.was_upset
                self._known += [KnownFault(each, onset_s, was_upset) for each in episode.suspects]
                self._episode = None
                return at + 1, True
        return stop, False

    def _suspects(self, fresh: Sequence[Suspect]) -> tuple[Suspect, ...]:
        """All of this flight's. A motor that weakens again loses a share of what it had left."""
        joined: dict[object, Suspect] = {}
        for new in (*(known.suspect for known in self._known), *fresh):
            old = joined.get(new.actuators or new.kind)
            if old and old.kind is new.kind is Kind.EFFICIENCY_LOSS:
                new = replace(
                    new, severity=1 - (1 - (old.severity or 0)) * (1 - (new.severity or 0))
                )
            elif old and old.kind:
                continue
            joined[new.actuators or new.kind] = new
        return tuple(joined.values())

    def _quiet_states(self, samples: Samples, residuals: Residuals, among: range) -> list[Finding]:
        if self._is_alarmed or not among:
            return []
        cases = [samples.flown == 0, *residuals.gaps.values(), np.ones(len(samples), bool)]
        codes = np.argmax(np.array(cases)[:, among], axis=0)
        says = [
            *((State.UNKNOWN, why) for why in (None, *residuals.gaps)),
            (State.NORMAL, None if self._in_flight_fit else Code.EXPLAINED),
        ]
        if self._in_flight_fit and not self._in_flight_fit.has_learnt:
            says = [(State.UNKNOWN, Code.LEARNING)] * len(says)
        changes = np.flatnonzero(np.diff(codes, prepend=-1))
        times_s = samples.time_s[among]
        return [
            finding
            for at in changes
            for finding in self._report_state(times_s[at], *says[codes[at]])
        ]

    def _report_state(self, time_s: float, state: State, why: Code | None) -> list[Finding]:
        if (state, why) == self._last_state:
            return []
        self._last_state = (state, why)
        return [Finding(float(time_s), NAME, state, why() if why else None)]

    def _trace(self, time_s: Floats, scores: Floats, lead: Floats) -> None:
        # What a harmless cause explains as well stays under the threshold.
        score = np.where(lead > MARGIN, scores, np.minimum(scores, 0.99)).max(axis=0)
        self._tracer.add(f"{NAME}.score", time_s, np.minimum(score, _HIGHEST_TRACED))


def _has_lost_kind(new: Sequence[Suspect], old: Sequence[Suspect]) -> bool:
    """Whether a later review has lost the kind, which the motion after a fault can hide."""
    if not (old and old[0].kind):
        return False
    return not new[0].kind or (old[0].kind is Kind.LOCK and new[0].kind is not Kind.LOCK)


def _break_tie(new: Suspect, old: Sequence[Suspect]) -> Suspect:
    """A tie that includes the motor which was already sized keeps that motor."""
    if len(old) == 1 and old[0].kind and old[0].actuator in new.candidates:
        return replace(new, actuator=old[0].actuator, candidates=())
    return new


def _has_changed(new: Suspect, before: Sequence[Suspect]) -> bool:
    return not any(
        (old.actuators, old.kind) == (new.actuators, new.kind)
        and abs((new.severity or 0.0) - (old.severity or 0.0)) <= _NEW_SEVERITY
        for old in before
    )
