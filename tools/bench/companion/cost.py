"""What the real process costs while it follows flights in real time, recording them."""

import time
from contextlib import closing
from pathlib import Path

import psutil

from rotorwatch.companion.links import open_link
from rotorwatch.sim import Fault, Formation, Run, Scenario, simulate
from tools.bench import Figures
from tools.bench.companion.flights import (
    WIND,
    Squadron,
    autopilot_of,
    delay_s,
    sudden_loss,
    warnings,
)
from tools.companion_process import FarEnd, companion_process, free_port
from tools.companion_rig import stretch

_WARM_UP_S, _MEASURED_S, _FAULT_BEFORE_END_S = 10.0, 30.0, 8.0
_FORMATION = 25


def _flight(squadron: Squadron, count: int) -> Run:
    """The last vehicle breaks near the end, so a backlog would show in its alarm's delay."""
    duration_s = _WARM_UP_S + _MEASURED_S
    faults: list[Fault | None] = [None] * (count - 1)
    faults.append(sudden_loss(2, duration_s - _FAULT_BEFORE_END_S))
    formation = Formation(count) if count > 1 else None
    craft = squadron.aircraft.take([0] * count)
    return simulate(Scenario(craft, duration_s, 84, wind=WIND, faults=faults, formation=formation))


def measure(folder: Path, profile: Path, flown: Run) -> Figures:
    place, count = f"127.0.0.1:{free_port()}", len(flown)
    crew = [(autopilot_of(0, n + 1), n) for n in range(count)]
    warm = round(_WARM_UP_S * flown.rate_hz)
    with (
        companion_process(folder, f"udpin:{place}", "--profile", profile) as running,
        closing(open_link(f"udpout:{place}")) as link,
    ):
        far, process = FarEnd(link, crew), psutil.Process(running.process.pid)
        far.play(stretch(flown, 0, warm))
        used_s, started_s = sum(process.cpu_times()[:2]), time.monotonic()
        far.play(stretch(flown, warm, len(flown.time_s)))
        share = (sum(process.cpu_times()[:2]) - used_s) / (time.monotonic() - started_s)
        memory_mb = process.memory_info().rss / 1e6
    judged = {line["vehicle"] for line in running.lines if line["state"] == "normal"}
    return {
        "vehicles": count,
        "motors_hz": crew[0][0].rates_hz["SERVO_OUTPUT_RAW"],
        "share_of_a_core": share,
        "memory_mb": memory_mb,
        "judged_normal": (len(judged), count),
        "alarm_delay_s": delay_s(far.heard, flown.truth.faults[-1], count),
        "wrongly_warned": len({m.get_srcSystem() for _, m in warnings(far.heard)} - {count}),
    }


def run(squadron: Squadron) -> list[Figures]:
    flights = (_flight(squadron, count) for count in (1, _FORMATION))
    return [measure(squadron.folder, squadron.profiles[0], flown) for flown in flights]
