"""`check` on 1000 logs in one call: its memory, its speed on two cores, and one bad log."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import save_profile
from tools.bench import Figures, goal
from tools.simulated_fleet import fly_daily, write_fleet

_AIRCRAFT = ("alpha", "bravo", "charlie", "delta")
_LOSSES = (0, 0, 0, 0, 0, 0.3)
_DURATION_S = 30.0
_LEAST_SPEED_UP = 1.7
_MOST_GROWTH = 1.1
_LOOK_EVERY = 10  # logs


@dataclass(frozen=True)
class _Call:
    lines: list[dict[str, Any]]
    wall_s: float
    cpu_s: float
    own_cpu_s: float  # of the process that hands out the logs and prints
    memory_mb: list[float]  # of all its processes, along the way


def _lay_out(folder: Path, count: int) -> Path:
    """Profiles from the first flights, and the others many times over. Returns the bad log."""
    fleet = fly_daily(dict.fromkeys(_AIRCRAFT, _LOSSES), _DURATION_S)
    (folder / "profiles").mkdir()
    for name, flights in fleet.items():
        profile = calibrate([flights.pop(0)], aircraft=name).profile
        save_profile(profile, folder / "profiles" / f"{name}.json")
    write_fleet(fleet, folder / "flown")
    originals = sorted(folder.glob("flown/*/*.csv"))
    (folder / "logs").mkdir()
    for number in range(count):
        log = folder / "logs" / f"log_{number}.csv"
        if number != count // 2:
            os.link(originals[number % len(originals)], log)
    bad = folder / "logs" / f"log_{count // 2}.csv"
    bad.write_bytes(bytes(range(256)) * 400)
    return bad


def _check(folder: Path, *options: str, kill_at: int | None = None) -> _Call:
    command = [sys.executable, "-m", "rotorwatch", "check", "logs", "--profile", "profiles"]
    lines, memory_mb, own_cpu_s = [], [], 0.0
    started_s, before = time.monotonic(), os.times()
    with psutil.Popen([*command, "--json", *options], cwd=folder, stdout=subprocess.PIPE) as call:
        for line in call.stdout:
            lines.append(json.loads(line))
            if len(lines) % _LOOK_EVERY == 1:
                with suppress(psutil.NoSuchProcess):
                    sizes = [process.memory_info().rss for process in (call, *call.children())]
                    memory_mb.append(sum(sizes) / 1e6)
                    own_cpu_s = sum(call.cpu_times()[:2])
            if len(lines) == kill_at:
                max(call.children(), key=lambda child: child.memory_info().rss).kill()
    after = os.times()
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    return _Call(lines, time.monotonic() - started_s, cpu_s, own_cpu_s, memory_mb)


def run(count: int = 1000) -> Figures:
    folder = Path(tempfile.mkdtemp())
    try:
        bad = str(_lay_out(folder, count).relative_to(folder))
        load = os.getloadavg()[0]
        one = _check(folder, "--jobs", "1")
        two = _check(folder, "--jobs", "2", kill_at=count // 20)
    finally:
        shutil.rmtree(folder)
    errors = [line["file"] for line in two.lines if "error" in line]
    judged = sum("verdict" in line for line in two.lines)
    fifth = max(1, len(two.memory_mb) // 5)
    early_mb, late_mb = max(two.memory_mb[fifth : 2 * fifth]), max(two.memory_mb[-fifth:])
    speed_up, growth = one.wall_s / two.wall_s, late_mb / early_mb
    return {
        "goals": [
            goal("must: logs in one call", 1000, len(two.lines), len(two.lines) >= 1000),
            goal(
                "must: flat memory (last fifth over second)",
                _MOST_GROWTH,
                growth,
                growth <= _MOST_GROWTH,
            ),
            goal(
                "must: speed on two cores", _LEAST_SPEED_UP, speed_up, speed_up >= _LEAST_SPEED_UP
            ),
            goal(
                "must: logs lost to one bad log and a killed worker",
                1,
                count - judged,
                errors == [bad] and judged == count - 1 and two.lines == one.lines,
            ),
        ],
        "calls": [
            {
                "workers": workers,
                "wall_s": call.wall_s,
                "cpu_s": call.cpu_s,
                "cpu_s_outside_workers": call.own_cpu_s,
                "most_memory_mb": max(call.memory_mb),
            }
            for workers, call in ((1, one), (2, two))
        ],
        "machine_load_before": load,  # the speed-up means little unless this is near 0
    }
