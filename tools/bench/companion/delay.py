"""From a sudden loss of thrust to the STATUSTEXT."""

from contextlib import closing

import numpy as np

from rotorwatch.companion.links import open_link
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.sim import Run
from tools.bench import Figures, goal
from tools.bench.companion.flights import Squadron, autopilot_of, delay_s
from tools.companion_process import FarEnd, companion_process, free_port
from tools.companion_rig import Rig

_MUST_S, _AIM_S = 1.0, 0.4
_ON_THE_WIRE = 6
_AT_S, _FOR_S = 9.0, 2.0


def _on_the_wire_s(squadron: Squadron, flown: Run, vehicle: int) -> float:
    place = f"127.0.0.1:{free_port()}"
    with (
        companion_process(
            squadron.folder, f"udpin:{place}", "--profile", squadron.profiles[vehicle]
        ),
        closing(open_link(f"udpout:{place}")) as link,
    ):
        far = FarEnd(link, [(autopilot_of(vehicle), vehicle)])
        far.play(flown)
    return delay_s(far.heard, flown.truth.faults[vehicle])


def _by_design_s(squadron: Squadron, flown: Run, vehicle: int, rate_hz: float) -> float:
    """On a made-up clock, so without the time that computing takes."""
    rig = Rig(CompanionOptions(squadron.profiles[vehicle], rate_hz=rate_hz))
    rig.fly(flown, [(autopilot_of(vehicle), vehicle)])
    return delay_s(rig.heard, flown.truth.faults[vehicle])


def _row(how: str, rate_hz: float, delays_s: list[float]) -> Figures:
    spread = {"median_s": float(np.median(delays_s)), "worst_s": max(delays_s)}
    return {"how": how, "rate_hz": rate_hz, "flights": len(delays_s), **spread}


def run(squadron: Squadron) -> Figures:
    flown, everyone = squadron.breaking(_AT_S, _FOR_S, seed=83), range(len(squadron))
    wire_s = [_on_the_wire_s(squadron, flown, n) for n in everyone[:_ON_THE_WIRE]]
    rows = [_row("a process, over UDP", 50, wire_s)]
    for rate_hz in (50, 20, 10):
        delays_s = [_by_design_s(squadron, flown, n, rate_hz) for n in everyone]
        rows.append(_row("on a made-up clock", rate_hz, delays_s))
    worst_s = max(row["worst_s"] for row in rows if row["rate_hz"] == 50)
    what = "seconds from a sudden 30% loss to STATUSTEXT, at worst"
    return {
        "goals": [
            goal(f"must: {what}", _MUST_S, worst_s, worst_s <= _MUST_S),
            goal(f"aim: {what}", _AIM_S, worst_s, worst_s <= _AIM_S),
        ],
        "delays": rows,
    }
