"""The monitor: chunks in, findings and changes of the joined state out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rotorwatch.detectors.base import Detector, Method, PhaseSource, Setup, Tracer
from rotorwatch.detectors.signals import SignalLayer
from rotorwatch.detectors.signals.switches import AIRBORNE, CRUISING, DERIVED, SENSORS
from rotorwatch.errors import StandsAside
from rotorwatch.finding import Finding, State, Suspect
from rotorwatch.flight import Chunk, FlightInfo
from rotorwatch.monitor.corroboration import CorroborationGate
from rotorwatch.monitor.coverage import Coverage, MethodProgress
from rotorwatch.monitor.isolations import Isolations
from rotorwatch.monitor.methods import METHODS, SUPPLEMENTS
from rotorwatch.monitor.migration import migrated
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.profile import Profile
from rotorwatch.statement import PAST_A_BOUNDARY, Code, Statement


@dataclass(frozen=True)
class Status:
    """The combined state from `time_s` on, and the flight's suspects so far, the worst first.

    `gap` says why a kind of evidence that `normal` requires is not being judged.
    """

    time_s: float
    state: State
    suspects: tuple[Suspect, ...] = ()
    airborne: bool | None = None
    gap: Statement | None = None

    @property
    def suspect(self) -> Suspect | None:
        return next(iter(self.suspects), None)


@dataclass(frozen=True)
class Options:
    methods: Sequence[Method] = METHODS
    models: Sequence[Path] = ()


DEFAULT_OPTIONS = Options()


class Monitor:
    """Its state is bounded, so it can run for as long as the aircraft flies.

    A take-off after `forget_after_s` on the ground starts with no suspect.
    """

    def __init__(
        self,
        info: FlightInfo,
        rates_hz: dict[str, float],
        profile: Profile | None = None,
        options: Options = DEFAULT_OPTIONS,
        tracer: Tracer | None = None,
        forget_after_s: float = math.inf,
    ) -> None:
        self.profile_misfit = profile.misfit(info) if profile else None
        profile = migrated(profile) if profile and not self.profile_misfit else None
        self.has_profile = profile is not None
        self.info = replace(info, airframe=profile.airframe_of(info) if profile else info.airframe)
        self.status = Status(0.0, State.UNKNOWN)
        self.isolations = Isolations()
        self._gate = CorroborationGate()
        self.stood_aside: dict[str, str] = {}  # each method's latest reason
        self._detectors: dict[str, Detector] = {}
        self._alarms: dict[str, State] = {}  # each method's present one
        self._announced: dict[str, State] = {}  # the worst of each method's present alarm
        self._airborne: bool | None = None
        self._forget_after_s = forget_after_s
        self._landed_s = math.inf
        setup = Setup(self.info, rates_hz, None, options.models, tracer or Tracer())
        self.layer = SignalLayer(setup)
        by_method: dict[str, MethodProgress] = {}
        # A method without a kind of evidence starts last, to fill in for what the others leave out.
        for method in sorted(options.methods, key=lambda method: method.EVIDENCE is None):
            own = profile.section(method.NAME, info.source) if profile else None
            covered = frozenset(
                progress.kind for progress in by_method.values() if progress.can_confirm
            )
            self._start(method, replace(setup, section=own, covered=covered))
            if own is not None and method.EVIDENCE:
                by_method[method.NAME] = progress = MethodProgress(
                    method.EVIDENCE, method.NAME in SUPPLEMENTS
                )
                if detector := self._detectors.get(method.NAME):
                    progress.slowest_test_s = detector.slowest_test_s
                else:
                    progress.why_not = Code.ASIDE(why=self.stood_aside[method.NAME])
        self.coverage = Coverage(by_method, setup, profile.plane_outputs if profile else ())
        sources = [each for each in self._detectors.values() if isinstance(each, PhaseSource)]
        self.phase_source = None if self.layer.detects_phase else next(iter(sources), None)

    def _start(self, method: Method, setup: Setup) -> None:
        airframe = self.info.airframe
        try:
            if airframe and airframe.kind == "other":
                raise StandsAside(f"Rotorwatch cannot judge this airframe ({airframe.name})")
            self._detectors[method.NAME] = method.start(replace(setup, started={**self._detectors}))
        except StandsAside as reason:
            self.stood_aside[method.NAME] = str(reason)

    def update(self, chunk: Chunk) -> list[Finding | Status]:
        """The alarms that this chunk raises and the changes of status, in order of time."""
        changes = self._changes_by_time(chunk)
        updates: list[Finding | Status] = []
        for time_s in sorted(changes):
            updates += self._tests_due(time_s)
            self.coverage.advance(time_s)
            for change in changes[time_s]:
                if not isinstance(change, Finding):
                    self._switch(time_s, *change)
                else:
                    updates += filter(None, map(self._record, self._gate.admit(change)))
            updates += self._update_status(time_s)
        return [*updates, *self._tests_due(math.nextafter(chunk.end_s, math.inf))]

    @property
    def started(self) -> frozenset[str]:
        return frozenset(self._detectors)

    def notes(self) -> list[Statement]:
        found = [note for detector in self._detectors.values() for note in detector.notes()]
        if self.status.suspects:  # that note would excuse what a suspect explains
            found = [note for note in found if note.code is not Code.UNEVEN]
        return [*found, *self.layer.notes()]

    def _changes_by_time(self, chunk: Chunk) -> dict[float, list[Finding | tuple[str, bool]]]:
        """What the switches and the detectors say, by time."""
        signals = {name: signal for name, signal in chunk.signals.items() if name not in DERIVED}
        findings, others = [], list(self._detectors.values())
        for detector in self._detectors.values():
            if detector is self.phase_source:
                others.remove(detector)
                findings += detector.update(replace(chunk, signals=signals))
                signals[AIRBORNE] = self.phase_source.airborne()
        chunk = self.layer.update(replace(chunk, signals=signals))
        findings += [finding for detector in others for finding in detector.update(chunk)]
        changes: dict[float, list[Finding | tuple[str, bool]]] = {}
        for name in (AIRBORNE, CRUISING, *SENSORS):
            for time_s, value in zip(chunk[name].time_s.tolist(), chunk[name].values, strict=True):
                changes.setdefault(time_s, []).append((name, bool(value)))
        for finding in findings:
            changes.setdefault(float(finding.time_s), []).append(finding)
        return changes

    def _tests_due(self, before_s: float) -> Iterator[Status]:
        while (due_s := self.coverage.due_s()) < before_s:
            self.coverage.advance(due_s)
            yield from self._update_status(due_s)

    def _switch(self, time_s: float, name: str, is_on: bool) -> None:
        if name == CRUISING:
            self.isolations.cruising(time_s, is_on=is_on)
        elif name != AIRBORNE:
            self.coverage.switch(name, is_on=is_on)
        else:
            if is_on:
                self.coverage.take_off()
                if time_s - self._landed_s >= self._forget_after_s:
                    self.isolations.clear()
            self._airborne, self._landed_s = is_on, math.inf if is_on else time_s

    def _record(self, finding: Finding) -> Finding | None:
        """Records a detector's new state, and returns the finding if it is an alarm to report."""
        method = finding.method
        self.coverage.record(finding)
        if finding.state is State.UNKNOWN and finding.statement:
            self.stood_aside[method] = finding.evidence
        if not finding.state.is_alarm:
            self._alarms.pop(method, None)
            self._announced.pop(method, None)
            return None
        self._alarms[method] = finding.state
        if self.info.airframe:
            position = self.info.airframe.position_of(finding.suspect.actuator)
            finding = replace(finding, suspect=replace(finding.suspect, position=position))
        announced = self._announced.get(method, State.UNKNOWN)
        self._announced[method] = max(announced, finding.state, key=lambda state: state.rank)
        # A level that hovers about the red threshold is reported only once.
        if finding.code in PAST_A_BOUNDARY and finding.state.rank <= announced.rank:
            return None
        return finding if self.isolations.admit(finding) else None

    def _update_status(self, time_s: float) -> Iterator[Status]:
        suspects, _ = join_suspects(self.isolations.findings(), self.info.airframe)
        gap = None if self._airborne is False else self.coverage.gap()
        if self._alarms:
            state = max(self._alarms.values(), key=lambda state: state.rank)
        elif self._airborne is False:
            state = State.GROUND
        else:
            # Only a profile can show that all is well: finding nothing is not `normal`.
            proven = self._airborne and self.coverage.kinds and not gap
            state = State.NORMAL if proven else State.UNKNOWN
        status = Status(time_s, state, suspects, self._airborne, gap)
        if status != replace(self.status, time_s=time_s):
            self.status = status
            yield status
