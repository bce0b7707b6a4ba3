"""Ten hours through one companion, recorded: one flight of five hours, then many short ones."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, StateChange
from rotorwatch.finding import State
from rotorwatch.sim import Aircraft, Mission, Run, Scenario, simulate
from tools.bench import Figures, goal
from tools.bench.companion.flights import ROUND_TRIP, WIND, Squadron, autopilot_of
from tools.companion_rig import Rig, stretch

_LAP_S, _SEAM_S = 120, 20
_RATE_HZ = 10
_SPEED = 100
_MOST_GROWTH_MB = 5.0


def _endless_hover(craft: Aircraft) -> Run:
    """Its end is blended into its start, since ten simulated hours would take half an hour."""
    flown = simulate(Scenario(craft, _LAP_S + _SEAM_S, 87, Mission("hover"), WIND))
    lap, seam = round(_LAP_S * flown.rate_hz), round(_SEAM_S * flown.rate_hz)
    start = np.linspace(0.0, 1.0, seam)
    signals = {name: values[:, :lap].copy() for name, values in flown.signals.items()}
    for name, values in flown.signals.items():
        signals[name][:, :seam] = start * values[:, :seam] + (1 - start) * values[:, lap:]
    return replace(flown, time_s=flown.time_s[:lap], signals=signals)


def _endure(craft: Aircraft, profile: Path, hours: float) -> Figures:
    laps = round(hours * 3600 / _LAP_S)
    hover, trip = _endless_hover(craft), simulate(Scenario(craft, _LAP_S, 88, ROUND_TRIP, WIND))
    rig = Rig(CompanionOptions(profile, rate_hz=_RATE_HZ, recording=profile.with_name("endurance")))
    crew, memory_mb = [(autopilot_of(0), 0)], []
    take_offs = alarms = 0
    started_s, state = time.process_time(), State.UNKNOWN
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
        "hours": hours,
        "take_offs_seen": take_offs,
        "alarms": alarms,
        "times_real_time": hours * 3600 / (time.process_time() - started_s),
        "mb_after_a_twentieth": memory_mb[laps // 20],
        "mb_at_most": max(memory_mb),
        "mb_by_the_tenth": [round(mb, 1) for mb in memory_mb[:: max(1, laps // 10)]],
    }


def run(squadron: Squadron, hours: float = 10.0) -> Figures:
    # In a new process, where no memory that was freed earlier can hide a leak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(
            _endure, squadron.aircraft.take([0]), squadron.profiles[0], hours
        ).result()
    growth_mb = figures["mb_at_most"] - figures["mb_after_a_twentieth"]
    what = f"must: {hours:g} hours with flat memory, MB gained"
    return {
        "goals": [goal(what, _MOST_GROWTH_MB, growth_mb, growth_mb < _MOST_GROWTH_MB)],
        **figures,
    }
