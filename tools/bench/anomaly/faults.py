"""Simulated faults, scored by what the joined monitor says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.finding import Kind
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.sim import Fault, Mission
from rotorwatch.sim.run import Run
from tools.bench import Count, Figures, count_of
from tools.bench.anomaly.fleet import METHOD_WIND_MS, Fleet

IN_TIME_S = 0.5
_MIN_AFTER_S = 1.5  # a fault that first shows later than this before the end is not brought out
_SURFACES = ("aileron", "elevator", "rudder")
_WINGS = ("left_wing", "right_wing")

Draw = Callable[[Fleet, np.random.Generator], Fault]


def sudden(fleet: Fleet, rng: np.random.Generator) -> Fault:
    actuator = str(rng.choice(fleet.aircraft.actuators))
    if not fleet.is_plane:
        sizes = {
            Kind.EFFICIENCY_LOSS: (0.15, 0.45),
            Kind.LOCK: (0.7, 1.3),
            Kind.FLUCTUATION: (0.1, 0.3),
        }
    elif actuator in _SURFACES:
        sizes = {Kind.EFFICIENCY_LOSS: (0.5, 1.0), Kind.LOCK: (-0.6, 0.6), Kind.LOOSE: (1.0, 1.0)}
    else:
        sizes = {Kind.EFFICIENCY_LOSS: (0.15, 0.5) if actuator in _WINGS else (0.5, 1.0)}
    kind = list(sizes)[rng.integers(len(sizes))]
    return Fault(actuator, kind, rng.uniform(*sizes[kind]), _start_s(fleet, rng))


def _start_s(fleet: Fleet, rng: np.random.Generator) -> float:
    return rng.uniform(10, 12) if fleet.is_plane else rng.uniform(4, 5)


def loss(low: float, high: float, ramp_s: float = 0.0, from_take_off: bool = False) -> Draw:
    def draw(fleet: Fleet, rng: np.random.Generator) -> Fault:
        actuator = str(rng.choice(_WINGS if fleet.is_plane else fleet.aircraft.actuators))
        start_s = 0.0 if from_take_off else _start_s(fleet, rng)
        return Fault(actuator, Kind.EFFICIENCY_LOSS, rng.uniform(low, high), start_s, ramp_s)

    return draw


def fly(
    fleet: Fleet, day: int, count: int, draw: Draw, duration_s: float, take_off: bool = False
) -> Run:
    rng = np.random.default_rng([fleet.seed, day])
    faults = [draw(fleet, rng) for _ in range(count)]
    wind_ms = rng.uniform(0, METHOD_WIND_MS, count)
    return fleet.fly(day, duration_s, faults, wind_ms, Mission("mixed", take_off))


@dataclass(frozen=True)
class Outcome:
    fault: Fault
    brought_out: bool
    delay_s: float  # infinite if it was missed, or alarmed before the fault began
    result: Result
    since_injection_s: float = np.inf

    @property
    def localised(self) -> bool:
        named = [suspect.actuator for suspect in self.result.suspects]
        return self.delay_s < np.inf and named == [self.fault.actuator]

    @property
    def severity_error(self) -> float | None:
        suspect = self.result.suspect
        if not (suspect and self.localised and suspect.kind == self.fault.kind):
            return None
        return abs((suspect.severity or self.fault.severity) - self.fault.severity)


def outcomes(
    fleet: Fleet, run: Run, count: int | None = None, rate_hz: int = 100, from_start: bool = False
) -> list[Outcome]:
    """Delays count from the onset, or else from the fault's start. One found sooner counts 0."""
    found = []
    for index, fault in enumerate(run.truth.faults[:count]):
        assert fault is not None
        flight = run.flight(index, rates_hz=dict.fromkeys(run.signals, rate_hz))
        result, onset_s = judge(flight, fleet.profile(index)), float(run.truth.onset_s[index])
        brought_out = onset_s < run.time_s[-1] - _MIN_AFTER_S
        alarm_s = result.findings[0].time_s if result.findings else np.inf
        since_s = onset_s if brought_out and not from_start else fault.start_s
        delay_s = max(alarm_s - since_s, 0.0) if alarm_s > fault.start_s - 0.011 else np.inf
        found.append(Outcome(fault, brought_out, delay_s, result, alarm_s - fault.start_s))
    return found


def summary(found: Sequence[Outcome]) -> Figures:
    delays_s = np.array([outcome.delay_s for outcome in found])
    seen_s, count = delays_s[np.isfinite(delays_s)], len(found)
    injected_s = np.array([o.since_injection_s for o in found if o.delay_s < np.inf])
    errors = [error for outcome in found if (error := outcome.severity_error) is not None]
    return {
        "count": count,
        "in_time": float((delays_s <= IN_TIME_S).sum() / count),
        "ever": len(seen_s) / count,
        "mean_s": float(seen_s.mean()),
        "in_time_from_injection": float((injected_s <= IN_TIME_S).sum() / count),
        "localised": sum(outcome.localised for outcome in found) / count,
        "kind_right": len(errors) / count,
        "severity_error": float(np.mean(errors)),
    }


def localised(found: Sequence[Outcome]) -> Count:
    return count_of(outcome.localised for outcome in found)


def apart(fleet: Fleet, sudden_run: Run, count: int) -> dict[str, Count]:
    """The faults that the requirement leaves out."""
    short_s, long_s = (20, 45) if fleet.is_plane else (10, 32)
    small = outcomes(fleet, fly(fleet, 2, 2 * count, loss(0.05, 0.15), short_s), from_start=True)
    slow = fly(fleet, 3, count, loss(0.2, 0.4, ramp_s=20), long_s)
    early = fly(fleet, 4, count, loss(0.2, 0.4, from_take_off=True), long_s, take_off=True)
    thinned = [o for o in outcomes(fleet, sudden_run, count, rate_hz=10) if o.brought_out]
    groups = {
        "5 to 10%": [outcome for outcome in small if outcome.fault.severity < 0.1],
        "10 to 15%": [outcome for outcome in small if outcome.fault.severity >= 0.1],
        "growing": outcomes(fleet, slow),
        "from take-off": outcomes(fleet, early, from_start=True),
        "10 Hz": thinned,
    }
    return {label: localised(found) for label, found in groups.items()}
