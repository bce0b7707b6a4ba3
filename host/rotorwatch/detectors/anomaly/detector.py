"""Turns an examiner's scores into findings: persistence, the alarm, and ever better suspects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from rotorwatch.detectors.anomaly.evidence import Diagnosis, Evidence, Examiner, Test
from rotorwatch.detectors.anomaly.explain import NAME, alarm_finding
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import Intake, Samples
from rotorwatch.detectors.anomaly.windows import Flags, Past, ticks
from rotorwatch.detectors.base import Tracer
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import Chunk, Floats
from rotorwatch.statement import Code, Statement

_MEMORY_S = 8.0
_REVIEWS_S = (0.3, 1.0, 2.0, 4.0)  # after an alarm
_LATER_REVIEWS_S = 5.0
_NEW_SEVERITY = 0.02
_GROWN_SEVERITY = 0.05
_TRACE_HZ = 10.0
_HIGHEST_TRACED = 10.0


@dataclass
class _Alarm:
    test: Test
    tick: int
    diagnosis: Diagnosis
    reviews: list[int]  # ticks


class Judge:
    """An alarm stands until the aircraft has landed."""

    def __init__(
        self, examiner: Examiner, graph: SignedGraph, rate_hz: float, tracer: Tracer
    ) -> None:
        self.examiner, self._graph, self._rate_hz, self._tracer = examiner, graph, rate_hz, tracer
        self._hits = Past(max(test.span for test in examiner.tests))
        self._memory = ticks(_MEMORY_S, rate_hz)
        self._record: Floats | None = None
        self._tick = 0  # of the samples in hand, the first
        self._alarm: _Alarm | None = None
        self._said = -1
        self.has_alarmed = False

    def warm_up(self, samples: Samples) -> None:
        self._remember(self.examiner.examine(samples).record)

    def _remember(self, fresh: Floats) -> Floats:
        kept = fresh[:, :0] if self._record is None else self._record[:, -self._memory :]
        self._record = np.concatenate((kept, fresh), axis=1)
        return self._record

    def judge(self, samples: Samples) -> list[Finding]:
        evidence, count = self.examiner.examine(samples), len(samples)
        self._remember(evidence.record)
        self._trace(samples, evidence)
        due = self._due(evidence.scores > 1)
        findings: list[Finding] = []
        at = 0
        while at < count:
            if self._alarm:
                landed = np.flatnonzero(samples.flown[at:] == 0)
                stop = at + int(landed[0]) if len(landed) else count
                findings += self._review(self._alarm, samples, stop)
                if stop < count:
                    self._alarm, self._said = None, -1
            else:
                stop, self._alarm = self._first_alarm(due, samples, at)
                findings += self._quiet(samples, evidence.judged, at, stop)
                if self._alarm:
                    self.has_alarmed = True
                    findings.append(self._finding(self._alarm, samples.time_s[stop]))
            at = stop
        self._tick += count
        return findings

    def _due(self, hits: Flags) -> Flags | None:
        self._hits.extend(hits)
        if not hits.any():
            return None
        tests = enumerate(self.examiner.tests)
        return hits & [self._hits.mean(t.span, rows=i) * t.span > t.hits - 0.5 for i, t in tests]

    def _until(self, at: int, count: int) -> Floats:
        """The record up to the tick `at` of the `count` in hand."""
        assert self._record is not None
        stop = self._record.shape[1] - count + at + 1
        return self._record[:, max(stop - self._memory, 0) : stop]

    def _first_alarm(
        self, due: Flags | None, samples: Samples, start: int
    ) -> tuple[int, _Alarm | None]:
        count = len(samples)
        if due is None:
            return count, None
        moments = start + np.flatnonzero(due[:, start:].any(axis=0) & (samples.flown[start:] > 0))
        for at in moments.tolist():
            record = self._until(at, count)
            for test in compress(self.examiner.tests, due[:, at]):
                if test.is_brief(self._rate_hz) and not self.examiner.is_novel(record):
                    continue
                if diagnosis := self.examiner.diagnose(record, test, 0):
                    tick = self._tick + at
                    reviews = [tick + ticks(after_s, self._rate_hz) for after_s in _REVIEWS_S]
                    return at, _Alarm(test, tick, diagnosis, reviews)
        return count, None

    def _review(self, alarm: _Alarm, samples: Samples, stop: int) -> list[Finding]:
        findings = []
        while (at := alarm.reviews[0] - self._tick) < stop:
            tick, record = alarm.reviews.pop(0), self._until(at, len(samples))
            if not alarm.reviews:
                alarm.reviews.append(tick + ticks(_LATER_REVIEWS_S, self._rate_hz))
            age, old = tick - alarm.tick, alarm.diagnosis.suspect
            if age <= ticks(_REVIEWS_S[-1], self._rate_hz):
                new = self.examiner.diagnose(record, alarm.test, age)
                better = new is not None and _differs(new.suspect, old)
            else:
                # The onset has left the record, so only a fault that grows is news.
                steady = self.examiner.tests[-1]
                new = self.examiner.diagnose(record, steady, steady.window)
                better = new is not None and _has_grown(new.suspect, old)
            if new and better:
                alarm.diagnosis = new
                findings.append(self._finding(alarm, samples.time_s[at]))
        return findings

    def _finding(self, alarm: _Alarm, time_s: float) -> Finding:
        return alarm_finding(float(time_s), alarm.diagnosis, self._graph, alarm.test.drift > 0)

    def _quiet(self, samples: Samples, judged: Flags, start: int, stop: int) -> list[Finding]:
        if start == stop:
            return []
        codes = (samples.flown[start:stop] > 0) * (1 + judged[start:stop])
        changes = np.flatnonzero(codes != np.concatenate(((self._said,), codes[:-1])))
        self._said = int(codes[-1])
        says = (
            (State.UNKNOWN, None),
            (State.UNKNOWN, self.examiner.blind_reason),
            (State.NORMAL, None),
        )
        return [Finding(float(samples.time_s[start + i]), NAME, *says[codes[i]]) for i in changes]

    def _trace(self, samples: Samples, evidence: Evidence) -> None:
        step = ticks(1 / _TRACE_HZ, self._rate_hz)
        picked = slice(-self._tick % step, None, step)
        if len(time_s := samples.time_s[picked]):
            score = np.minimum(evidence.scores[:, picked].max(axis=0), _HIGHEST_TRACED)
            self._tracer.add(f"{NAME}.score", time_s, np.maximum(score, 0.0))
            self._tracer.add(f"{NAME}.threshold", time_s, np.ones(len(time_s)))


def _differs(new: Suspect, old: Suspect) -> bool:
    if (old.kind and not new.kind) or (old.kind is Kind.LOCK and new.kind is not Kind.LOCK):
        return False  # what followed the fault has blurred it
    if (new.accused, new.kind) != (old.accused, old.kind):
        return True
    return abs((new.severity or 0.0) - (old.severity or 0.0)) > _NEW_SEVERITY


def _has_grown(new: Suspect, old: Suspect) -> bool:
    same = new.accused == old.accused and new.kind is old.kind is Kind.EFFICIENCY_LOSS
    return same and (new.severity or 0.0) > (old.severity or 0.0) + _GROWN_SEVERITY


class ProfileDetector:
    def __init__(self, intake: Intake, judge: Judge) -> None:
        self._intake, self._judge = intake, judge
        self.slowest_test_s = judge.examiner.slowest_test_s

    def update(self, chunk: Chunk) -> list[Finding]:
        samples = self._intake.update(chunk)
        return self._judge.judge(samples) if samples else []

    def notes(self) -> list[Statement]:
        return [] if self._judge.has_alarmed else self._judge.examiner.notes()


class LearningDetector:
    """With no profile: takes the flight's beginning as healthy, and learns again as it has more.

    `learn` gives None while the samples are not enough.
    """

    slowest_test_s = None

    def __init__(
        self, intake: Intake, learn: Callable[[Samples], Judge | None], lessons: Sequence[int]
    ) -> None:
        self._intake, self._learn = intake, learn
        self._lessons = list(lessons)  # how many ticks in the air each takes
        self._pieces: list[Samples] = []
        self._gathered = 0
        self._judge: Judge | None = None
        self._started = False

    def update(self, chunk: Chunk) -> list[Finding]:
        samples = self._intake.update(chunk)
        findings = []
        if samples and not self._started:
            self._started = True
            findings.append(Finding(float(samples.time_s[0]), NAME, State.UNKNOWN, Code.LEARNING()))
        while samples:
            now, samples = self._gather(samples)
            findings += self._judge.judge(now) if self._judge else []
            if self._judge and self._judge.has_alarmed:
                self._lessons, self._pieces = [], []
            if self._lessons and self._gathered == self._lessons[0]:
                self._judge = self._learn(Samples.join(self._pieces)) or self._judge
                del self._lessons[0]
                self._pieces = self._pieces if self._lessons else []
        return findings

    def _gather(self, samples: Samples) -> tuple[Samples, Samples | None]:
        """Keep what was flown, and split the samples where the next lesson is complete."""
        if not self._lessons:
            return samples, None
        flown = np.flatnonzero(samples.flown)[: self._lessons[0] - self._gathered]
        if len(flown):
            self._pieces.append(samples[flown])
            self._gathered += len(flown)
        if self._gathered < self._lessons[0]:
            return samples, None
        return samples[: flown[-1] + 1], samples[flown[-1] + 1 :]

    def notes(self) -> list[Statement]:
        return []
