"""Holds what `check` says of a log against its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rotorwatch.finding import Finding, State
from rotorwatch.monitor.verdict import Result
from tools.bench.field.labels import Stretch
from tools.bench.field.planting import Planted

PLANTED, PLANTED_SMALL = "planted fault named", "smaller planted fault named"
_LIFT_OFF_S = 2.0  # before a healthy stretch; it has no label, and no excuse either


@dataclass(frozen=True)
class Case:
    figure: str
    what: str
    right: bool


@dataclass
class Score:
    """Of one log, with a profile or without."""

    file: str
    profiled: bool
    cases: list[Case] = field(default_factory=list)
    delays_s: list[float] = field(default_factory=list)  # until the right motor was named
    healthy_s: float = 0.0
    normal_s: float = 0.0
    false_alarms: int = 0  # in healthy flight

    def add_log(self, stretches: Sequence[Stretch], results: Sequence[Result]) -> None:
        self.cases.append(Case("read", self.file, bool(results)))
        excuses = [stretch for stretch in stretches if not stretch.is_sound]
        false = [f for f in _alarms(results) if not any(e.holds(f.time_s) for e in excuses)]
        for stretch in stretches:
            if stretch.is_sound:
                from_s = stretch.start_s - _LIFT_OFF_S * (stretch.label == "healthy")
                raised = [f for f in false if from_s <= f.time_s <= stretch.end_s]
                false = [f for f in false if f not in raised]
                what = "".join([str(stretch), *(f": {_told(f)}" for f in raised[:1])])
                self.cases.append(Case(f"quiet when {stretch.label}", what, not raised))
            if stretch.label == "healthy":
                starts_s = [start_s for result in results for start_s in alarm_starts_s(result)]
                begun = sum(from_s <= start_s <= stretch.end_s for start_s in starts_s)
                self.false_alarms += max(1, begun) if raised else 0
                self.healthy_s += stretch.end_s - stretch.start_s
                self.normal_s += _time_in_s(stretch, results, State.NORMAL)
            if stretch.label in ("damaged", "crash"):
                during = [result for result in results if _time_in_s(stretch, [result], *State)]
                self.cases += self._fault_cases(stretch, during)

    def _fault_cases(self, stretch: Stretch, results: Sequence[Result]) -> Iterator[Case]:
        alarms = _alarms(results)
        if stretch.label == "crash":  # an alarm left over from before is not this crash
            found = any(f.state is State.FAILURE and stretch.holds(f.time_s) for f in alarms)
        else:
            found = _time_in_s(stretch, results, State.FAULTY, State.FAILURE) > 0
        yield Case(f"{stretch.label} found", str(stretch), found)
        passed = any(result.verdict is State.NORMAL for result in results)
        yield Case("not called normal", str(stretch), not passed)
        if stretch.motors is None:
            return
        named = _named(results)
        yield Case("no wrong motor", f"{stretch}: {sorted(named)}", named <= stretch.motors)
        if stretch.motors:
            yield Case("right motor", str(stretch), bool(named) and named <= stretch.motors)
            since_s = [
                f.time_s - stretch.start_s for f in alarms if f.suspect.actuator in stretch.motors
            ]
            self.delays_s += [delay_s for delay_s in since_s if delay_s >= 0][:1]

    def add_planted(self, figure: str, planted: Planted, results: Sequence[Result]) -> None:
        named = _named(results)
        late = [f for f in _alarms(results) if f.time_s >= planted.onset_s]
        right = named == {planted.motor} and any(f.suspect.actuator in named for f in late)
        what = f"{self.file} {planted.motor}: {sorted(named)}"
        self.cases.append(Case(figure, what, right))


def alarm_starts_s(result: Result) -> list[float]:
    """An alarm that grows worse is still one alarm."""
    were_alarms = (False, *(span.state.is_alarm for span in result.spans))
    spans = zip(result.spans, were_alarms, strict=False)
    return [span.start_s for span, was_alarm in spans if span.state.is_alarm and not was_alarm]


def _alarms(results: Sequence[Result]) -> list[Finding]:
    return [finding for result in results for finding in result.findings if finding.state.is_alarm]


def _named(results: Sequence[Result]) -> set[str]:
    return {s.actuator for result in results for s in result.suspects if s.actuator}


def _time_in_s(stretch: Stretch, results: Sequence[Result], *states: State) -> float:
    spans = [span for result in results for span in result.spans if span.state in states]
    return sum(stretch.overlap_s(span.start_s, span.end_s) for span in spans)


def _told(finding: Finding) -> str:
    return f"{finding.time_s:.1f} s, {finding.method}, {finding.evidence[:110]}"
