"""The detector as a user meets it: `calibrate` on one calm flight, then `check`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors import anomaly, cascade
from rotorwatch.finding import Finding, State
from rotorwatch.flight import Flight
from rotorwatch.learn.cascade import scenarios
from rotorwatch.learn.cascade.scenarios import new_seed, simulate_ignoring_overflow
from rotorwatch.learn.cascade.scores import Row, mean
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile
from rotorwatch.sim import Fault, Mission, Scenario

_HEALTHY_S = 60.0
_FAULTY_S = 15.0
ROUND_TRIP = Mission("mixed", take_off=True, land=True)


@dataclass(frozen=True)
class Checker:
    """The monitor with the cascade, and the thrust model that it reads."""

    models: Sequence[Path] = ()

    @property
    def options(self) -> Options:
        return Options((anomaly, cascade), self.models)

    def calibrate(self, *flights: Flight) -> Profile:
        return calibrate(flights, self.options, accept_rougher=True).profile

    def check(self, flight: Flight, profile: Profile | None) -> Result:
        return judge(flight, profile, self.options)


def findings_of(result: Result, method: str = cascade.NAME) -> list[Finding]:
    return [finding for finding in result.findings if finding.method == method]


def diagnosed(results: Sequence[Result], faults: Sequence[Fault]) -> Row:
    """How the cascade's last finding on each faulty flight compares with the truth."""
    motor, kind, errors, covered, delay_s, wrong, by_anomaly = [], [], [], [], [], 0, []
    for result, fault in zip(results, faults, strict=True):
        found = findings_of(result)
        is_wrong = any(
            f.suspect.actuator != fault.actuator or f.time_s < fault.start_s for f in found
        )
        wrong += is_wrong
        motor.append(bool(found) and not is_wrong)
        kind.append(motor[-1] and found[-1].suspect.kind is fault.kind)
        by_anomaly.append(
            [f.suspect.actuator for f in findings_of(result, anomaly.NAME)[-1:]] == [fault.actuator]
        )
        if motor[-1]:
            delay_s.append(found[0].time_s - fault.start_s)
        if kind[-1]:
            errors.append(abs((found[-1].suspect.severity or 0) - fault.severity))
            covered.append(errors[-1] <= 2 * (found[-1].suspect.severity_sd or 0))
    return {
        "faulty_flights": len(faults),
        "right_motor": mean(np.array(motor)),
        "wrong_motor": wrong,
        "right_kind": mean(np.array(kind)),
        "severity_error": mean(np.array(errors)),
        "within_2_sd": mean(np.array(covered)),
        "median_delay_s": round(float(np.median(delay_s)), 2) if delay_s else None,
        "right_motor_by_anomaly": mean(np.array(by_anomaly)),
    }


def false_alarms(results: Sequence[Result]) -> Row:
    """The healthy flights on which the cascade has a finding."""
    spans = [span for result in results for span in result.spans]
    hours = sum(s.end_s - s.start_s for s in spans if s.state is not State.GROUND) / 3600
    alarms = sum(bool(findings_of(result)) for result in results)
    return {
        "healthy_hours": round(hours, 2),
        "false_alarms": alarms,
        "an_hour": round(alarms / hours, 3),
    }


def whole_flights(
    checker: Checker,
    airframe: Airframe,
    winds_ms: Sequence[float],
    count: int,
    rng: np.random.Generator,
) -> list[Row]:
    """At each wind, `count` faulty flights, and as many healthy ones from take-off to landing."""
    craft = scenarios.draw_multirotors(airframe, count, rng)
    calm = simulate_ignoring_overflow(Scenario(craft, _HEALTHY_S, new_seed(rng), ROUND_TRIP))
    profiles = [checker.calibrate(calm.flight(n)) for n in range(count)]
    # One wide batch flies far faster than one for each wind.
    total = count * len(winds_ms)
    craft = craft.take(np.arange(total) % count).scattered(new_seed(rng))
    wind = scenarios.paper_wind(np.repeat(winds_ms, count), total, rng)
    faults = [scenarios.draw_fault(airframe, n, rng) for n in range(total)]
    healthy = simulate_ignoring_overflow(
        Scenario(craft, _HEALTHY_S, new_seed(rng), ROUND_TRIP, wind)
    )
    faulty = simulate_ignoring_overflow(
        Scenario(craft, _FAULTY_S, new_seed(rng), Mission(), wind, faults)
    )
    rows = []
    for first, wind_ms in zip(range(0, total, count), winds_ms, strict=True):
        results = [
            [checker.check(run.flight(first + n), profiles[n]) for n in range(count)]
            for run in (faulty, healthy)
        ]
        found = diagnosed(results[0], faults[first : first + count])
        rows.append(
            {"airframe": airframe.name, "wind_ms": wind_ms, **found, **false_alarms(results[1])}
        )
    return rows
