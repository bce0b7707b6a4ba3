"""Fuses the methods' isolation results into one list of faulty parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rotorwatch.airframe import Airframe
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.statement import FROM_THE_ESCS, Code

# The basis of an isolation, the most reliable first. Residuals and ESC telemetry can separate
# several faults. A network handles one fault at a time, and the rest name whichever motor has the
# highest command.
_RESIDUALS, _ESCS, _NETWORK, _COMMANDS = range(4)
_BASES: dict[Code | None, int] = {
    Code.SUDDEN_RESIDUAL: _RESIDUALS,
    Code.STEADY_RESIDUAL: _RESIDUALS,
    **dict.fromkeys(FROM_THE_ESCS, _ESCS),
    Code.NETWORK_RESIDUAL: _NETWORK,
}
_SAME_EVENT_S = 5.0  # about what the slowest method takes to name a fault
_SATURATING_LOSS = 0.4  # a motor that hovers at 60% of its thrust has then no more to give


@dataclass
class _Fault:
    """The findings that name one part, the most reliable first, and those that name another."""

    agreeing: list[Finding]
    dissenting: list[Finding] = field(default_factory=list)
    is_alone: bool = True

    @property
    def parts(self) -> frozenset[str]:
        return frozenset.intersection(*(finding.suspect.parts for finding in self.agreeing))

    @property
    def since_s(self) -> float:
        return min(finding.time_s for finding in self.agreeing)

    @property
    def basis(self) -> int:
        return _basis(self.agreeing[0])

    @property
    def best(self) -> Suspect:
        best = max(self.agreeing, key=lambda each: _size_quality(each, self.is_alone)).suspect
        components = (each.suspect.component for each in self.agreeing)
        return replace(best, component=next(filter(None, components), None))

    @property
    def is_failure(self) -> bool:
        return any(finding.state is State.FAILURE for finding in self.agreeing)

    @property
    def may_saturate_others(self) -> bool:
        """Whether it may saturate healthy motors."""
        if self.is_failure or self.best.kind in (Kind.LOCK, Kind.YAW_IMBALANCE, Kind.DESYNC):
            return True
        if self.best.severity is None:
            return self.basis == _RESIDUALS  # it will have its size in a moment
        return self.best.severity >= _SATURATING_LOSS

    def may_precede(self, finding: Finding) -> bool:
        has_no_onset = self.agreeing[0].code is Code.STEADY_RESIDUAL
        return has_no_onset or self.since_s < finding.time_s + _SAME_EVENT_S

    def suspect(self, airframe: Airframe | None) -> Suspect:
        if self.dissenting:
            named = {name for f in self.agreeing + self.dissenting for name in f.suspect.actuators}
            return Suspect(candidates=tuple(sorted(named)))
        if not self.best.actuators:
            return self.best
        first, *others = sorted(self.parts)
        if others:
            return replace(self.best, actuator=None, position=None, candidates=(first, *others))
        position = airframe.position_of(first) if airframe else None
        return replace(self.best, actuator=first, position=position, candidates=())


def join_suspects(
    isolations: Iterable[Finding], airframe: Airframe | None
) -> tuple[tuple[Suspect, ...], list[Finding]]:
    """The suspects, the worst first, and the findings that disagree about one, if any do."""
    faults: list[_Fault] = []
    unmatched = []
    imbalances = []
    for finding in sorted(isolations, key=lambda finding: (_basis(finding), finding.time_s)):
        if finding.suspect.kind is Kind.IMBALANCE:
            imbalances.append(finding)
        elif _basis(finding) == _RESIDUALS:
            faults.append(_Fault([finding]))
        elif _merge(finding, faults):
            continue
        elif _basis(finding) == _ESCS:
            faults.append(_Fault([finding]))
        else:
            unmatched.append(finding)
    # Merge all that agree first, since a merged fault may explain an unmatched finding.
    for finding in unmatched:
        if not _merge(finding, faults):
            _place_unmatched(finding, faults)
    for fault in faults:
        fault.is_alone = len(faults) == 1
    # An imbalance and a thrust fault never explain each other.
    for finding in imbalances:
        if not _merge(finding, faults):
            faults.append(_Fault([finding]))
    faults.sort(key=_severity_rank, reverse=True)
    dissent = [f for each in faults if each.dissenting for f in each.agreeing + each.dissenting]
    return tuple(fault.suspect(airframe) for fault in faults), dissent


def _basis(finding: Finding) -> int:
    return _BASES.get(finding.code, _COMMANDS)


def _merge(finding: Finding, faults: Sequence[_Fault]) -> bool:
    alike = [fault for fault in faults if fault.parts & finding.suspect.parts]
    if alike:
        min(alike, key=lambda fault: len(fault.parts)).agreeing.append(finding)
    return bool(alike)


def _place_unmatched(finding: Finding, faults: list[_Fault]) -> None:
    """Files a finding on an unlisted part as a side effect, a disagreement, or a new fault."""
    earlier = [fault for fault in faults if fault.may_precede(finding)]
    better_known = [fault for fault in earlier if fault.basis < _basis(finding)]
    if any(fault.may_saturate_others for fault in earlier) or len(better_known) > 1:
        return
    if better_known and _basis(finding) == _COMMANDS:
        return
    unseen = [own for own in earlier if all(f.method != finding.method for f in own.agreeing)]
    if rivals := [own for own in unseen if abs(own.since_s - finding.time_s) < _SAME_EVENT_S]:
        rivals[0].dissenting.append(finding)
    elif not any(fault in better_known for fault in unseen):  # else it mislocated that one
        faults.append(_Fault([finding]))


def _size_quality(finding: Finding, is_alone: bool) -> tuple[bool, ...]:
    suspect = finding.suspect
    return (
        suspect.severity is not None,
        suspect.kind is not None,
        suspect.kind is not Kind.IMBALANCE,  # lost thrust matters more in the air
        # A lock shows at its onset. In the struggle that follows, it passes for a loss.
        suspect.kind is Kind.LOCK and (is_alone or _basis(finding) == _RESIDUALS),
        # A network is trained on sizes, but takes each fault for the only one.
        _basis(finding) == (_NETWORK if is_alone else _RESIDUALS),
        _basis(finding) != _COMMANDS,
        finding.crash is None,
    )


def _severity_rank(fault: _Fault) -> tuple[float, ...]:
    best = fault.best
    # A stuck motor's severity is its thrust, and it has lost all of its control.
    lost = 1.0 if best.kind is Kind.LOCK else best.severity or 0.0
    is_on_thrust = best.kind is not Kind.IMBALANCE
    return fault.is_failure, bool(best.actuators), is_on_thrust, lost, -fault.since_s
