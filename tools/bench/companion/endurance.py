"""Ten hours through one companion, recorded: one flight of five hours, then many short ones."""

from dataclasses import replace

import numpy as np
import psutil

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, StateChange
from rotorwatch.finding import State
from rotorwatch.sim import Aircraft, Mission, Run, Scenario, simulate
from tools.bench import Figures
from tools.bench.companion.flights import ROUND_TRIP, WIND, Squadron, autopilot_of
from tools.companion_rig import Rig, stretch

_HOURS = 10
_LAP_S, _SEAM_S = 120, 20
_RATE_HZ = 10
_SPEED = 100


def _endless_hover(craft: Aircraft) -> Run:
    """Its end is blended into its start, since ten simulated hours would take half an hour."""
    flown = simulate(Scenario(craft, _LAP_S + _SEAM_S, 87, Mission("hover"), WIND))
    lap, seam = round(_LAP_S * flown.rate_hz), round(_SEAM_S * flown.rate_hz)
    start = np.linspace(0.0, 1.0, seam)
    signals = {name: values[:, :lap].copy() for name, values in flown.signals.items()}
    for name, values in flown.signals.items():
        signals[name][:, :seam] = start * values[:, :seam] + (1 - start) * values[:, lap:]
    return replace(flown, time_s=flown.time_s[:lap], signals=signals)


def run(squadron: Squadron) -> Figures:
    craft, profile = squadron.aircraft.take([0]), squadron.profiles[0]
    laps = round(_HOURS * 3600 / _LAP_S)
    hover, trip = _endless_hover(craft), simulate(Scenario(craft, _LAP_S, 88, ROUND_TRIP, WIND))
    rig = Rig(CompanionOptions(profile, rate_hz=_RATE_HZ, recording=profile.with_name("endurance")))
    crew, memory_mb = [(autopilot_of(0), 0)], []
    take_offs = alarms = 0
    state = State.UNKNOWN
    for lap in range(laps):
        flown = hover if lap < laps // 2 else trip
        if lap == laps // 2:
            rig.wait(10.0)
        pause_s = 10.0 * (lap >= laps // 2)
        rig.fly(stretch(flown, 0, len(flown.time_s), lap * _LAP_S + pause_s), crew, speed=_SPEED)
        alarms += len(rig.told(Alarm))
        for change in rig.told(StateChange):
            take_offs += state is State.GROUND and change.state is not State.GROUND
            state = change.state
        rig.news.clear()
        rig.heard.clear()
        memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    rig.close()
    return {
        "hours": laps * _LAP_S / 3600,
        "take_offs": take_offs,
        "alarms": alarms,
        "gained_mb": max(memory_mb) - memory_mb[laps // 20],
    }
