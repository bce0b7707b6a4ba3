"""From a sudden loss of thrust to the STATUSTEXT."""

from contextlib import closing

import numpy as np

from rotorwatch.companion.links import open_link
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.sim import Run
from tools.bench import Figures, count_of
from tools.bench.companion.flights import Squadron, autopilot_of, delay_s
from tools.companion_process import FarEnd, companion_process, free_port
from tools.companion_rig import Rig

_SEED = 83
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


def _summary(delays_s: list[float]) -> Figures:
    return {
        "found": count_of(np.isfinite(delays_s)),
        "median_s": float(np.median(delays_s)),
        "worst_s": max(delays_s),
    }


def on_the_wire(squadron: Squadron) -> Figures:
    flown = squadron.breaking(_AT_S, _FOR_S, _SEED)
    return _summary([_on_the_wire_s(squadron, flown, n) for n in range(_ON_THE_WIRE)])


def by_design(squadron: Squadron) -> Figures:
    flown, everyone = squadron.breaking(_AT_S, _FOR_S, _SEED), range(len(squadron))
    return {
        f"{rate_hz} Hz": _summary([_by_design_s(squadron, flown, n, rate_hz) for n in everyone])
        for rate_hz in (50, 20, 10)
    }
