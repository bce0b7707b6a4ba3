"""Joins the methods' accusations into one list of faulty parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rotorwatch.airframe import Airframe
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.statement import FROM_THE_ESCS, Code

# How an accusation is made, from the most trusted. The residuals tell several faults apart, and so
# do the ESCs. A network knows one fault at a time, and the rest accuse whichever motor is asked
# for the most.
_RESIDUALS, _ESCS, _NETWORK, _COMMANDS = range(4)
_MEANS: dict[Code | None, int] = {
    Code.SUDDEN_RESIDUAL: _RESIDUALS,
    Code.STEADY_RESIDUAL: _RESIDUALS,
    **dict.fromkeys(FROM_THE_ESCS, _ESCS),
    Code.NETWORK_RESIDUAL: _NETWORK,
}
_SAME_EVENT_S = 5.0  # about what the slowest method takes to name a fault
_SATURATING_LOSS = 0.4  # a motor that hovers at 60% of its thrust has then no more to give


@dataclass
class _Fault:
    """The accusations of one part, the most trusted first, and those that name another instead."""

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
    def means(self) -> int:
        return _means(self.agreeing[0])

    @property
    def best(self) -> Suspect:
        best = max(self.agreeing, key=lambda each: _how_well_sized(each, self.is_alone)).suspect
        components = (each.suspect.component for each in self.agreeing)
        return replace(best, component=next(filter(None, components), None))

    @property
    def is_failure(self) -> bool:
        return any(finding.state is State.FAILURE for finding in self.agreeing)

    @property
    def drives_others(self) -> bool:
        """Whether sound motors may be near their limits for it."""
        if self.is_failure or self.best.kind in (Kind.LOCK, Kind.YAW_IMBALANCE, Kind.DESYNC):
            return True
        if self.best.severity is None:
            return self.means == _RESIDUALS  # it will have its size in a moment
        return self.best.severity >= _SATURATING_LOSS

    def may_precede(self, finding: Finding) -> bool:
        has_no_onset = self.agreeing[0].code is Code.STEADY_RESIDUAL
        return has_no_onset or self.since_s < finding.time_s + _SAME_EVENT_S

    def suspect(self, airframe: Airframe | None) -> Suspect:
        if self.dissenting:
            named = {name for f in self.agreeing + self.dissenting for name in f.suspect.accused}
            return Suspect(candidates=tuple(sorted(named)))
        if not self.best.accused:
            return self.best
        first, *others = sorted(self.parts)
        if others:
            return replace(self.best, actuator=None, position=None, candidates=(first, *others))
        position = airframe.position_of(first) if airframe else None
        return replace(self.best, actuator=first, position=position, candidates=())


def join_suspects(
    accusations: Iterable[Finding], airframe: Airframe | None
) -> tuple[tuple[Suspect, ...], list[Finding]]:
    """The suspects, the worst first, and the accusations that disagree about one, if any do."""
    faults: list[_Fault] = []
    unmatched = []
    imbalances = []
    for finding in sorted(accusations, key=lambda finding: (_means(finding), finding.time_s)):
        if finding.suspect.kind is Kind.IMBALANCE:
            imbalances.append(finding)
        elif _means(finding) == _RESIDUALS:
            faults.append(_Fault([finding]))
        elif _merge(finding, faults):
            continue
        elif _means(finding) == _ESCS:
            faults.append(_Fault([finding]))
        else:
            unmatched.append(finding)
    # What explains an accusation is known only once those that agree have been heard.
    for finding in unmatched:
        if not _merge(finding, faults):
            _weigh(finding, faults)
    for fault in faults:
        fault.is_alone = len(faults) == 1
    # An imbalance neither explains an accusation on thrust, nor is explained by one.
    for finding in imbalances:
        if not _merge(finding, faults):
            faults.append(_Fault([finding]))
    faults.sort(key=_how_bad, reverse=True)
    dissent = [f for each in faults if each.dissenting for f in each.agreeing + each.dissenting]
    return tuple(fault.suspect(airframe) for fault in faults), dissent


def _means(finding: Finding) -> int:
    return _MEANS.get(finding.code, _COMMANDS)


def _merge(finding: Finding, faults: Sequence[_Fault]) -> bool:
    alike = [fault for fault in faults if fault.parts & finding.suspect.parts]
    if alike:
        min(alike, key=lambda fault: len(fault.parts)).agreeing.append(finding)
    return bool(alike)


def _weigh(finding: Finding, faults: list[_Fault]) -> None:
    """An accusation of a part that is not listed is an echo, a dissent, or one more fault."""
    earlier = [fault for fault in faults if fault.may_precede(finding)]
    better_known = [fault for fault in earlier if fault.means < _means(finding)]
    if any(fault.drives_others for fault in earlier) or len(better_known) > 1:
        return
    if better_known and _means(finding) == _COMMANDS:
        return
    unseen = [own for own in earlier if all(f.method != finding.method for f in own.agreeing)]
    if rivals := [own for own in unseen if abs(own.since_s - finding.time_s) < _SAME_EVENT_S]:
        rivals[0].dissenting.append(finding)
    elif not any(fault in better_known for fault in unseen):  # or it took that one for this
        faults.append(_Fault([finding]))


def _how_well_sized(finding: Finding, is_alone: bool) -> tuple[bool, ...]:
    suspect = finding.suspect
    return (
        suspect.severity is not None,
        suspect.kind is not None,
        suspect.kind is not Kind.IMBALANCE,  # lost thrust matters more in the air
        # A network is trained on sizes, but takes each fault for the only one.
        _means(finding) == (_NETWORK if is_alone else _RESIDUALS),
        _means(finding) != _COMMANDS,
        finding.crash is None,
    )


def _how_bad(fault: _Fault) -> tuple[float, ...]:
    best = fault.best
    # A stuck motor's severity is its thrust, and it has lost all of its control.
    lost = 1.0 if best.kind is Kind.LOCK else best.severity or 0.0
    is_on_thrust = best.kind is not Kind.IMBALANCE
    return fault.is_failure, bool(best.accused), is_on_thrust, lost, -fault.since_s
