"""From a flight's alarms and changes of state to its one verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rotorwatch.finding import Evidence, Finding, State, Suspect, describe_all
from rotorwatch.monitor.coverage import KIND_WORDS
from rotorwatch.monitor.stream import Monitor, Status
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.statement import Code, Statement

JUDGED_SHARE_FOR_NORMAL = 0.9
_BRIEF_UNKNOWN_S = 3.0
_LANDING_S = 1.2  # longer than it takes to be sure of the ground after a drop at landing
_LOST_SIGNALS = (Code.SIGNAL_DEAD, Code.SENSOR_STOPPED, Code.SENSOR_FROZEN)


@dataclass(frozen=True)
class Span:
    start_s: float
    end_s: float
    state: State

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class _Interval(Span):
    airborne: bool | None = None
    gap: Statement | None = None


class Timeline:
    def __init__(self, changes: Sequence[Status], start_s: float, end_s: float) -> None:
        intervals = [_Interval(start_s, end_s, State.UNKNOWN)]
        for change in changes:
            last = intervals.pop()
            if change.time_s > last.start_s + 1e-3:
                intervals.append(replace(last, end_s=change.time_s))
            since_s = intervals[-1].end_s if intervals else start_s
            intervals.append(_Interval(since_s, end_s, change.state, change.airborne, change.gap))
        # Start-up time counts as normal once the slowest test has passed on it.
        for index in reversed(range(len(intervals) - 1)):
            own, gap = intervals[index], intervals[index].gap
            waiting = own.state is State.UNKNOWN and own.airborne and gap == Code.STARTING()
            if waiting and intervals[index + 1].state is State.NORMAL:
                intervals[index] = replace(own, state=State.NORMAL, gap=None)
        self._intervals = intervals
        self.spans = _merged(intervals)

    def aloft(self) -> list[_Interval]:
        """Every interval but those on the ground, and brief `unknown` ones amid ground time."""
        states = [State.GROUND, *(span.state for span in self.spans)]
        pattern = [State.GROUND, State.UNKNOWN, State.GROUND]
        passing = [
            span
            for index, span in enumerate(self.spans)
            if states[index : index + 3] == pattern and span.length_s < _BRIEF_UNKNOWN_S
        ]
        return [
            own
            for own in self._intervals
            if own.state is not State.GROUND
            and (own.airborne or not any(s.start_s <= own.start_s < s.end_s for s in passing))
        ]


def _merged(intervals: Sequence[Span]) -> list[Span]:
    spans: list[Span] = []
    for own in intervals:
        start_s = spans.pop().start_s if spans and spans[-1].state is own.state else own.start_s
        spans.append(Span(start_s, own.end_s, own.state))
    return spans


def decisive(findings: Sequence[Finding]) -> Finding:
    """The first of the worst."""
    return max(findings, key=lambda finding: finding.state.rank)


def conclude(
    timeline: Timeline, findings: Sequence[Finding], monitor: Monitor
) -> tuple[State, Statement]:
    if findings:
        return decisive(findings).state, _alarm(decisive(findings), monitor)
    airframe, aloft = monitor.info.airframe, timeline.aloft()
    if airframe and airframe.kind == "other":
        return State.UNKNOWN, Code.OTHER_AIRFRAME(name=airframe.name)
    if not aloft:
        source = monitor.phase_source
        return State.UNKNOWN, source.why_grounded() if source else Code.NEVER_FLEW()
    if not monitor.has_profile:
        lack = monitor.profile_misfit or "there is no profile for this aircraft"
        return State.UNKNOWN, Code.NO_PROFILE(lack=lack)
    if not monitor.coverage.kinds:
        return State.UNKNOWN, Code.NOTHING_JUDGED(why=Code.NOTHING_SHARED(aside=_aside(monitor)))
    ending = timeline.spans[-1]
    if reason := _why_not_normal(aloft, ending, monitor.coverage.judged_s(ending.end_s)):
        return State.UNKNOWN, reason
    if monitor.status.airborne and monitor.layer.is_tumbling:
        return State.UNKNOWN, Code.ENDS_IN_A_TUMBLE()
    normal_s = sum(own.length_s for own in aloft if own.state is State.NORMAL)
    unknown_s, why = sum(own.length_s for own in aloft) - normal_s, _commonest_gap(aloft)
    covered = [KIND_WORDS[kind] for kind in monitor.coverage.kinds]
    uncovered = " or ".join(words for words in KIND_WORDS.values() if words not in covered)
    return State.NORMAL, Code.HEALTHY(
        normal_s=normal_s,
        covered=" and ".join(filter(None, (", ".join(covered[:-1]), covered[-1]))),
        uncovered=Code.UNCOVERED(kinds=uncovered) if uncovered else None,
        caveat=Code.NO_FLUCTUATION_TEST() if monitor.coverage.misses_fluctuation else None,
        rest=Code.REST_UNJUDGED(unknown_s=unknown_s, why=why) if why and unknown_s > 1 else None,
    )


def _alarm(worst: Finding, monitor: Monitor) -> Statement:
    suspects, dissent = join_suspects(monitor.isolations.findings(), monitor.info.airframe)
    named = "".join(map(str, _suspect_statements(suspects, dissent)))
    cause = (
        Code.CAUSE(cause=worst.crash.cause, because=worst.crash.because) if worst.crash else None
    )
    return Code.ALARM(time_s=worst.time_s, evidence=worst.statement, suspect=named, cause=cause)


def _suspect_statements(
    suspects: Sequence[Suspect], dissent: Sequence[Finding]
) -> Iterator[Statement]:
    disputed = {name for finding in dissent for name in finding.suspect.actuators}
    parts = [each for each in suspects if each.actuators and disputed.isdisjoint(each.actuators)]
    if len(parts) > 1:
        yield Code.POINTS_TO_SEVERAL(suspects=describe_all(parts))
    elif parts:
        yield Code.POINTS_TO(suspect=parts[0].describe())
    yield from (Code.POINTS_TO_NO_PART(suspect=s.describe()) for s in suspects if not s.actuators)
    if dissent:
        opinions = ", or ".join(dict.fromkeys(finding.suspect.names() for finding in dissent))
        yield Code.DISAGREEMENT(opinions=opinions)


def _aside(monitor: Monitor) -> str:
    return "".join(f"; {why}" for why in list(monitor.stood_aside.values())[:1])


def _why_not_normal(
    aloft: Sequence[_Interval], ending: Span, judged_s: Mapping[Evidence, float]
) -> Statement | None:
    """Why a flight in which nothing was found is not `normal`, if it is not."""
    airborne_s = sum(own.length_s for own in aloft)
    normal_s = sum(own.length_s for own in aloft if own.state is State.NORMAL)
    why = _commonest_gap(aloft)
    last = max((i for i, own in enumerate(aloft) if own.state is State.NORMAL), default=-1)
    tail = [own for own in aloft[last + 1 :] if own.gap and own.gap.code is Code.UNJUDGED]
    reasons = [own.gap.values["why"].code for own in tail if own.gap]
    if Code.OTHER_AIRCRAFT in reasons:
        # That also voids the time which was judged by this profile before it showed.
        gap = tail[reasons.index(Code.OTHER_AIRCRAFT)].gap
        return Code.NO_PROFILE(lack=gap and gap.values["why"])
    blind_s = sum(own.length_s for own in tail)
    ends_blind = ending.state is State.UNKNOWN and blind_s > _LANDING_S
    # No alarm, since an IMU cannot tell a fall from a racer's closed throttle.
    if ends_blind and Code.FREE_FALL in reasons:
        return Code.ENDS_IN_A_FALL(from_s=ending.start_s)
    if why is None and not normal_s:
        return Code.TOO_SHORT(airborne_s=airborne_s)
    if normal_s < JUDGED_SHARE_FOR_NORMAL * airborne_s:
        why, percent = why or Code.STARTING(), int(100 * normal_s / airborne_s)
        if percent:
            return Code.PARTLY_JUDGED(percent=percent, why=why)
        return _never_judged_in_full(why, judged_s)
    lost = [own for own, code in zip(tail, reasons, strict=True) if code in _LOST_SIGNALS]
    if ends_blind or sum(own.length_s for own in lost) > _LANDING_S / 2:
        return Code.BLIND_AT_THE_END(why=_commonest_gap(tail))
    return None


def _never_judged_in_full(gap: Statement, judged_s: Mapping[Evidence, float]) -> Statement:
    """One kind of evidence was lacking throughout, but the others may have been judged."""
    judged = [
        f"{KIND_WORDS[kind]} over {duration_s:.0f} s"
        for kind, duration_s in judged_s.items()
        if gap.code is Code.UNJUDGED and KIND_WORDS[kind] != gap.values["what"]
    ]
    if not judged:
        return Code.NOTHING_JUDGED(why=gap)
    return Code.SOME_KINDS_JUDGED(judged=" or in ".join(judged), **gap.values)


def _commonest_gap(intervals: Sequence[_Interval]) -> Statement | None:
    gaps = {str(s.gap): s.gap for s in intervals if s.gap and s.gap.code is Code.UNJUDGED}
    lasting_s: Counter[str] = Counter()
    for own in intervals:
        lasting_s[str(own.gap)] += own.length_s  # type: ignore[assignment]
    return gaps[max(gaps, key=lasting_s.__getitem__)] if gaps else None
