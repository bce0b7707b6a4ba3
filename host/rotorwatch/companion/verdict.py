"""Joins what one aircraft's autopilot and board show into its one state."""

from collections.abc import Iterator
from dataclasses import dataclass

from rotorwatch.companion.live_monitor import LiveMonitor, MonitorContext
from rotorwatch.companion.news import Alarm, Emergency, News, Notice, Outage, StateChange
from rotorwatch.finding import Finding, State
from rotorwatch.flight import Chunk, Source
from rotorwatch.monitor.stream import Options
from rotorwatch.statement import Code, Statement

STALE_S = 0.75


@dataclass
class SourceState:
    live: LiveMonitor
    outage: Outage | None = Outage.STARTING
    alarm: Alarm | None = None  # the latest of the worst


class StateJoiner:
    def __init__(self, options: Options, vehicle: int | None = None) -> None:
        self.vehicle = vehicle
        self.latest = StateChange(vehicle, 0.0, State.UNKNOWN, outage=Outage.STARTING)
        self.sources: dict[Source, SourceState] = {}
        self._options = options
        self._handed_over: int | None = None  # the flight whose failure was
        self._worst: tuple[int, Alarm] | None = None  # a flight, and the alarm behind its state
        self._told_notes: set[str] = set()

    def state_of(self, source: Source) -> SourceState:
        if source not in self.sources:
            self.sources[source] = SourceState(LiveMonitor(self._options))
        return self.sources[source]

    @property
    def _main(self) -> SourceState:
        return self.sources.get("autopilot") or self.sources["board"]

    def judge(self, source: Source, chunk: Chunk, context: MonitorContext) -> Iterator[News]:
        source_state = self.state_of(source)
        for item in source_state.live.update(chunk, context):
            if isinstance(item, Finding):
                alarm = Alarm(self.vehicle, source, item)
                if (
                    not source_state.alarm
                    or item.state.rank >= source_state.alarm.finding.state.rank
                ):
                    source_state.alarm = alarm
                yield alarm
                continue
            if not item.state.is_alarm:
                source_state.alarm = None
            if source_state.outage is Outage.STARTING:
                source_state.outage = None
            yield from self._join(item.time_s if source_state is self._main else None)

    def set_outage(
        self, source: Source, outage: Outage | None, silent_s: float = 0.0
    ) -> Iterator[News]:
        source_state = self.state_of(source)
        if outage is None and source_state.live.monitor is None:
            outage = Outage.STARTING
        if outage is not source_state.outage:
            source_state.outage = outage
            is_main = source_state is self._main
            yield from self._join(max(source_state.live.end_s, 0.0) + silent_s if is_main else None)

    def new_notes(self) -> Iterator[Notice]:
        monitors = [each.live.monitor for each in self.sources.values() if each.live.monitor]
        notes = [str(note) for monitor in monitors for note in monitor.notes()]
        yield from (Notice(note, self.vehicle) for note in notes if note not in self._told_notes)
        self._told_notes = set(notes)

    def why_unknown(self) -> str:
        reasons = {
            source: _why_unknown(source_state) for source, source_state in self.sources.items()
        }
        if len(reasons) == 1:
            return next(iter(reasons.values()))
        return "; ".join(f"{source}: {reason}" for source, reason in reasons.items())

    def _join(self, time_s: float | None) -> Iterator[News]:
        main, before = self._main, self.latest
        seeing = [source_state for source_state in self.sources.values() if not source_state.outage]
        worst = max(
            seeing, key=lambda source_state: source_state.live.status.state.rank, default=None
        )
        state = worst.live.status.state if worst else State.UNKNOWN
        # The autopilot knows better than an accelerometer whether the aircraft flies.
        airborne = None if main.outage else main.live.status.airborne
        if airborne is False and not state.is_alarm:
            state = State.GROUND
        elif airborne and state is State.GROUND:
            state = State.UNKNOWN
        # The board's vibration never vouches for the autopilot's thrust, nor the other way round.
        gaps = [gap for source_state in self.sources.values() if (gap := _gap(source_state))]
        if state is State.NORMAL and gaps:
            state = State.UNKNOWN
        cause = worst.alarm if worst and state.is_alarm else None
        outage = main.outage if not seeing or main.outage is Outage.DUPLICATE_ID else None
        unknown = self.why_unknown() if state is State.UNKNOWN or outage else ""
        change = StateChange(
            self.vehicle,
            max(before.time_s, main.live.end_s if time_s is None else time_s),
            state,
            main.live.status.suspects,
            reason=cause.finding.evidence if cause else unknown,
            cause=cause,
            outage=outage,
            warming_up=state is State.UNKNOWN and {gap.code for gap in gaps} == {Code.STARTING},
            lack=self._lack() if state is State.UNKNOWN else "",
            to_inspect=self._to_inspect(cause, state),
        )
        if cause and state is State.FAILURE and airborne is not False:
            yield from self._emergency(cause, change)
        if _essentials(change) != _essentials(before):
            self.latest = change
            yield change
            if state is State.GROUND:
                yield from self.new_notes()

    def _lack(self) -> str:
        main = self._main
        monitor, gaps = main.live.monitor, map(_gap, self.sources.values())
        if main.outage or monitor is None:
            return main.outage or Outage.STARTING
        if "autopilot" in self.sources and not main.live.has_commands:
            return "no motor outputs"
        if gap := next((gap for gap in gaps if gap and gap.code is not Code.STARTING), None):
            if gap.code is not Code.UNJUDGED:
                return "a source is silent"
            why = gap.values["why"]
            if why.code is Code.SIGNAL_DEAD:
                return f"{why.values['signal']} stopped"
            return f"cannot judge {gap.values['what']}"
        if monitor.coverage.kinds:
            return Outage.STARTING
        return (
            "profile does not fit"
            if monitor.has_profile or monitor.profile_misfit
            else "no profile"
        )

    def _to_inspect(self, cause: Alarm | None, state: State) -> Alarm | None:
        flight = self._main.live.flight
        worst = self._worst[1] if self._worst and self._worst[0] == flight else None
        if cause and not (worst and worst.finding.state.rank > cause.finding.state.rank):
            self._worst = flight, cause
        return worst if state is State.GROUND else None

    def _emergency(self, cause: Alarm, change: StateChange) -> Iterator[Emergency]:
        flight = self._main.live.flight
        if flight != self._handed_over:
            self._handed_over = flight
            yield Emergency(cause, change.suspects)


def _essentials(change: StateChange) -> tuple[object, ...]:
    """An alarm's reason is told with its finding, but that of `unknown` only here."""
    why = (change.lack, change.reason) if change.state is State.UNKNOWN else None
    return change.state, change.suspects, change.outage, change.warming_up, why


def _gap(source_state: SourceState) -> Statement | None:
    monitor = source_state.live.monitor
    if monitor and monitor.coverage.kinds and source_state.outage:
        return Code.ASIDE(why=source_state.outage)
    return source_state.live.status.gap


def _why_unknown(source_state: SourceState) -> str:
    monitor = source_state.live.monitor
    if source_state.outage is Outage.DUPLICATE_ID:
        return f"duplicate system id: {source_state.outage}; give each its own"
    if source_state.outage or monitor is None:
        return source_state.outage or Outage.STARTING
    if not monitor.has_profile:
        return monitor.profile_misfit or "there is no profile for this aircraft"
    if gap := source_state.live.status.gap:
        return str(gap)
    aside = "; ".join(f"{method}: {why}" for method, why in monitor.stood_aside.items())
    return "no detector can judge at the moment" + (f" ({aside})" if aside else "")
