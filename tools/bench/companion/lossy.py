"""A link that loses a fifth of its packets in both directions, and reorders the rest."""

import math

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, StateChange
from rotorwatch.finding import State
from rotorwatch.sim import Run, Scenario, simulate
from tools.bench import Figures, goal
from tools.bench.companion.flights import ROUND_TRIP, WIND, Squadron, autopilot_of, delay_s
from tools.companion_rig import Rig, Weather

_WEATHER = Weather(lost_share=0.2, jitter_s=0.05)
_HEALTHY_S = 120.0
_QUICK_STEP_S = 0.2


def _flown(squadron: Squadron, flight: Run, vehicle: int, step_s: float) -> Rig:
    rig = Rig(CompanionOptions(squadron.profiles[vehicle]), _WEATHER, seed=vehicle)
    rig.fly(flight, [(autopilot_of(vehicle), vehicle)], step_s=step_s)
    rig.close()
    return rig


def _time_in_s(rig: Rig, state: State) -> float:
    changes = rig.told(StateChange)
    ends_s = [*(change.time_s for change in changes[1:]), rig.now_s]
    return sum(
        end_s - c.time_s for c, end_s in zip(changes, ends_s, strict=True) if c.state is state
    )


def run(squadron: Squadron) -> Figures:
    count = len(squadron)
    healthy = simulate(Scenario(squadron.aircraft, _HEALTHY_S, 85, ROUND_TRIP, WIND))
    alarms, normal_s, unknown_s = 0, 0.0, 0.0
    for vehicle in range(count):
        rig = _flown(squadron, healthy, vehicle, _QUICK_STEP_S)
        alarms += bool(rig.told(Alarm))
        normal_s += _time_in_s(rig, State.NORMAL)
        unknown_s += _time_in_s(rig, State.UNKNOWN)
    broken, delays_s, named = squadron.breaking(12.0, 5.0, seed=86), [], 0
    for vehicle, fault in enumerate(broken.truth.faults):
        rig = _flown(squadron, broken, vehicle, 0.02)
        delays_s.append(delay_s(rig.heard, fault))
        suspect = rig.told(StateChange)[-1].suspect
        right = bool(fault and suspect and suspect.actuator == fault.actuator)
        named += right and math.isfinite(delays_s[-1])
    return {
        "goals": [
            goal("must: 20% of packets lost, healthy flights with an alarm", 0, alarms, not alarms),
            goal("must: 20% of packets lost, faults found and named", count, named, named == count),
        ],
        "healthy_minutes": count * _HEALTHY_S / 60,
        "share_judged": normal_s / (normal_s + unknown_s),
        "worst_delay_s": max(delays_s),
    }
