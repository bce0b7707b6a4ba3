"""A link that loses a fifth of its packets in both directions, and reorders the rest."""

import math

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, StateChange
from rotorwatch.sim import Run, Scenario, simulate
from tools.bench import Figures, count_of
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


def run(squadron: Squadron) -> Figures:
    count = len(squadron)
    healthy = simulate(Scenario(squadron.aircraft, _HEALTHY_S, 85, ROUND_TRIP, WIND))
    alarms = [_flown(squadron, healthy, n, _QUICK_STEP_S).told(Alarm) for n in range(count)]
    broken, delays_s, named = squadron.breaking(12.0, 5.0, seed=86), [], 0
    for vehicle, fault in enumerate(broken.truth.faults):
        rig = _flown(squadron, broken, vehicle, 0.02)
        delays_s.append(delay_s(rig.heard, fault))
        suspect = rig.told(StateChange)[-1].suspect
        right = bool(fault and suspect and suspect.actuator == fault.actuator)
        named += right and math.isfinite(delays_s[-1])
    return {"alarms": count_of(alarms), "named": (named, count), "worst_s": max(delays_s)}
