"""Each real log, checked with no profile, against what its own signals show to have happened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rotorwatch.finding import Finding, Kind, State
from rotorwatch.logs import read_log
from rotorwatch.monitor.verdict import Result, judge
from tools.bench import Figures
from tools.data import real_data


def _findings(results: Sequence[Result]) -> list[Finding]:
    return [finding for result in results for finding in result.findings]


def _no_suspect(results: Sequence[Result]) -> bool:
    return not any(r.suspect for r in results) and not any(
        finding.suspect.actuators for finding in _findings(results)
    )


def _cut_in_the_air(results: Sequence[Result]) -> bool:
    failures_s = [f.time_s for f in _findings(results) if f.state is State.FAILURE]
    return bool(failures_s) and 67.2 <= failures_s[0] <= 68.5 and _no_suspect(results)


def _flipped_into_the_ground(results: Sequence[Result]) -> bool:
    findings = _findings(results)
    hit = any(finding.suspect.kind is Kind.IMPACT for finding in findings)
    return hit and findings[0].time_s >= 227.6 and _no_suspect(results)


def _lost_control(results: Sequence[Result]) -> bool:
    return any(
        finding.suspect.kind is Kind.LOSS_OF_CONTROL and 91 <= finding.time_s <= 95
        for finding in _findings(results)
    )


def _no_failure(results: Sequence[Result]) -> bool:
    return all(result.verdict is not State.FAILURE for result in results)


def _no_alarm(results: Sequence[Result]) -> bool:
    return not _findings(results)


@dataclass(frozen=True)
class Case:
    files: str  # a glob
    target: str
    holds: Callable[[Sequence[Result]], bool]


CASES = (
    Case("px4/ekf_failure.ulg", "failure by 68.5 s, no suspect", _cut_in_the_air),
    Case(
        "ardupilot/log171.bin",
        "nothing before 227.6 s, then an impact, no suspect",
        _flipped_into_the_ground,
    ),
    Case("ardupilot/mechanical_fail.log", "loss of control at about 91 s", _lost_control),
    Case("px4/[!e]*.ulg", "no failure", _no_failure),
    Case("ardupilot/nan.log", "no alarm for a tip-over", _no_alarm),
    Case("crazypad/normal_flight/*", "no alarm", _no_alarm),
    Case("alfa/*no_failure.csv", "no alarm", _no_alarm),
)


def score(case: Case) -> Figures:
    paths = sorted(real_data("").glob(case.files))
    results = [judge(flight) for path in paths for flight in read_log(path)]
    findings = _findings(results)
    told = [f"{f.time_s:.2f} s {f.details.get('rule', f.method)}" for f in findings]
    causes = dict.fromkeys(f"cause: {f.details['cause']}" for f in findings if "cause" in f.details)
    return {
        "files": case.files,
        "flights": len(results),
        "target": case.target,
        "measured": ", ".join((*told, *causes)) or "no alarm",
        "met": bool(results) and case.holds(results),
    }
