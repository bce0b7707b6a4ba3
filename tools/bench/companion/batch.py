"""`check` on 1000 logs in one call: its memory, its speed on two cores, and one bad log."""

import json
import os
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
from tools.bench import Figures
from tools.simulated_fleet import fly_daily, write_fleet

_AIRCRAFT = ("alpha", "bravo", "charlie", "delta")
_LOSSES = (0, 0, 0, 0, 0, 0.3)
_DURATION_S = 30.0
_LOGS = 1000
_LOOK_EVERY = 10  # logs


@dataclass(frozen=True)
class _Call:
    lines: list[dict[str, Any]]
    times_s: list[float]  # of each line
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


def _check(folder: Path, *arguments: str, kill_at: int | None = None) -> _Call:
    command = [sys.executable, "-m", "rotorwatch", "check", "--profile", "profiles", "--json"]
    lines, times_s, memory_mb, started_s = [], [], [], time.monotonic()
    with psutil.Popen([*command, *arguments], cwd=folder, stdout=subprocess.PIPE) as call:
        for line in call.stdout:
            lines.append(json.loads(line))
            times_s.append(time.monotonic() - started_s)
            if len(lines) % _LOOK_EVERY == 1:
                with suppress(psutil.NoSuchProcess):
                    sizes = [process.memory_info().rss for process in (call, *call.children())]
                    memory_mb.append(sum(sizes) / 1e6)
            if len(lines) == kill_at:
                max(call.children(), key=lambda child: child.memory_info().rss).kill()
    return _Call(lines, times_s, memory_mb)


def run() -> Figures:
    """One worker checks only the first of the logs, as they repeat. Its start does not count."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bad = str(_lay_out(folder, _LOGS).relative_to(folder))
        two = _check(folder, "logs", "--jobs", "2", kill_at=_LOGS // 20)
        first = two.lines[: _LOGS // 5]
        one = _check(folder, *(line["file"] for line in first), "--jobs", "1")
    one_log_s = (one.times_s[-1] - one.times_s[0]) / (len(one.lines) - 1)
    errors = [line["file"] for line in two.lines if "error" in line]
    judged = sum("verdict" in line for line in two.lines)
    fifth = max(1, len(two.memory_mb) // 5)
    early_mb, late_mb = max(two.memory_mb[fifth : 2 * fifth]), max(two.memory_mb[-fifth:])
    return {
        "logs": len(two.lines),
        "wall_s": two.times_s[-1],
        "speed_up": _LOGS * one_log_s / two.times_s[-1],
        "most_mb": max(two.memory_mb),
        "memory_growth": late_mb / early_mb,
        "only_the_bad_log_lost": errors == [bad] and judged == _LOGS - 1 and first == one.lines,
    }
