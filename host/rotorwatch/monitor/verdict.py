"""One flight's verdict, from a monitor that is fed the whole flight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import numpy as np

from rotorwatch.detectors.base import Tracer
from rotorwatch.detectors.vibration.sources import with_range
from rotorwatch.finding import Evidence, Finding, State, Suspect, suspects_json
from rotorwatch.flight import Flight, FlightInfo, Floats, Signal
from rotorwatch.inspection import Inspection
from rotorwatch.inspection.checked_flight import CheckedFlight
from rotorwatch.inspection.inspecting import inspect
from rotorwatch.monitor.conclusion import Span, Timeline, conclude
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Monitor, Options, Status
from rotorwatch.profile import Profile
from rotorwatch.statement import Statement


@dataclass(frozen=True)
class Result:
    verdict: State
    conclusion: Statement
    duration_s: float
    info: FlightInfo
    suspects: Sequence[Suspect]  # the worst first
    spans: Sequence[Span]
    findings: Sequence[Finding]
    remarks: Sequence[Statement]
    stood_aside: Mapping[str, str]
    isolations: Sequence[Finding] = ()  # each method's latest finding on each part
    covers: Sequence[Evidence] = ()  # the kinds of evidence behind a `normal`
    left_the_ground: bool = True
    file: str = ""
    flight: int = 1
    traces: Mapping[str, Signal] = field(default_factory=dict)
    inspection: Inspection = field(default_factory=Inspection)

    @property
    def suspect(self) -> Suspect | None:
        return next(iter(self.suspects), None)

    @property
    def start_utc(self) -> datetime | None:
        if (zero := self.info.utc_start) is None:
            return None
        zero = zero.astimezone(UTC) if zero.tzinfo else zero.replace(tzinfo=UTC)
        return zero + timedelta(seconds=self.spans[0].start_s)

    @property
    def reason(self) -> str:
        return str(self.conclusion)

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.remarks))

    def with_notes(self, notes: Sequence[Statement]) -> Self:
        inspection = replace(self.inspection, notes=[*self.inspection.notes, *map(str, notes)])
        return replace(self, remarks=[*self.remarks, *notes], inspection=inspection)

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "flight": self.flight,
            "verdict": self.verdict,
            "reason": self.reason,
            "code": self.conclusion.code.name.lower(),
            "covers": list(self.covers),
            "duration_s": round(self.duration_s, 3),
            **suspects_json(self.suspects),
            "spans": [
                {"start_s": round(s.start_s, 3), "end_s": round(s.end_s, 3), "state": s.state}
                for s in self.spans
            ],
            "findings": [finding.to_json() for finding in self.findings],
            **self.inspection.to_json(),
            "notes": self.notes,
            "stood_aside": dict(self.stood_aside),
            "quality": list(self.info.quality),
        }


class _KeptTraces(Tracer):
    def __init__(self) -> None:
        self._parts: dict[str, list[tuple[Floats, Floats]]] = {}

    def add(self, name: str, time_s: Floats, values: Floats) -> None:
        self._parts.setdefault(name, []).append((time_s, values))

    def signals(self) -> dict[str, Signal]:
        return {
            name: Signal.of(*map(np.concatenate, zip(*parts, strict=True)))
            for name, parts in self._parts.items()
        }


def judge(
    flight: Flight,
    profile: Profile | None = None,
    options: Options = DEFAULT_OPTIONS,
    *,
    chunk_s: float = 30.0,
    keep_traces: bool = False,
) -> Result:
    flight, tracer = with_range(flight), _KeptTraces()
    monitor = Monitor(flight.info, flight.rates_hz, profile, options, tracer)
    news = [item for chunk in flight.chunks(chunk_s) for item in monitor.update(chunk)]
    findings = [item for item in news if isinstance(item, Finding)]
    changes = [item for item in news if isinstance(item, Status)]
    timeline = Timeline(changes, flight.start_s, flight.end_s)
    verdict, conclusion = conclude(timeline, findings, monitor)
    remarks, traces = monitor.notes(), tracer.signals()
    case = CheckedFlight(
        flight=replace(flight, info=monitor.info),
        verdict=verdict,
        conclusion=conclusion,
        findings=findings,
        suspects=monitor.status.suspects,
        remarks=remarks,
        traces=traces,
        airborne_s=[(own.start_s, own.end_s) for own in timeline.aloft()],
        started=monitor.started,
        stood_aside=monitor.stood_aside,
    )
    return Result(
        verdict=verdict,
        conclusion=conclusion,
        duration_s=flight.duration_s,
        info=monitor.info,
        suspects=monitor.status.suspects,
        spans=timeline.spans,
        findings=findings,
        remarks=remarks,
        stood_aside=monitor.stood_aside,
        isolations=monitor.isolations.findings(),
        covers=monitor.coverage.kinds if verdict is State.NORMAL else (),
        left_the_ground=bool(timeline.aloft()),
        traces=traces if keep_traces else {},
        inspection=inspect(case),
    )
