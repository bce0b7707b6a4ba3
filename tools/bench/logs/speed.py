"""How fast `check` is. All times are CPU time, so that a busy machine does not count."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwatch.flight import Flight, Signal
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile, save_profile
from tools.bench import ROOT, Figures
from tools.data import real_data

_FILES = (
    *("px4/battery_brownout.ulg", "px4/ekf_failure.ulg", "ardupilot/log171.bin"),
    *("ardupilot/octo_4_3.BIN", "crazypad/normal_flight/E8_log00", "udesa/healthy.csv"),
)
_BLACKBOXES = ("betaflight/*.[bB]*", "field/bf_*/*")
_ULOGS = ("px4/battery_brownout.ulg", "px4/ekf_failure.ulg")
_ROTORWATCH = (sys.executable, "-m", "rotorwatch")
_BYTECODE = str(ROOT / ".cache" / "bytecode")
_HOVER = "px4/battery_brownout.ulg"
_HOVER_S = (10.0, 60.0)


def _commands_cpu_s(*commands: Sequence[str], turns: int = 3) -> list[float]:
    """In turns, and with their bytecode kept, as it is in any installation."""

    import resource  # POSIX only, and tests that run anywhere import this package

    def used_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE}
    times_s = []
    for command in commands * turns:
        start_s = used_s()
        done = subprocess.run(command, capture_output=True, env=environment)
        times_s.append(used_s() - start_s)
        if done.returncode in (1, 2):
            raise SystemExit(done.stderr.decode())
    return [min(times_s[index :: len(commands)]) for index in range(len(commands))]


def _command_cpu_s(*arguments: str) -> float:
    return _commands_cpu_s((*_ROTORWATCH, *arguments))[0]


def _over_ulog_info(name: str) -> float:
    log, info = str(real_data(name)), str(Path(sys.executable).with_name("ulog_info"))
    check_s, info_s = _commands_cpu_s((*_ROTORWATCH, "check", log), (info, log), turns=8)
    return check_s / info_s


def _times_real(path: Path, profile: Profile | None = None) -> float:
    """Of reading and judging."""
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        for flight in (flights := read_log(path)):
            judge(flight, profile)
        times_s.append(time.process_time() - start_s)
    return sum(flight.duration_s for flight in flights) / min(times_s)


def _repeated(flight: Flight, duration_s: float) -> Flight:
    """The hover of a real flight, over and over."""
    start_s, end_s = _HOVER_S
    shifts_s = np.arange(0, duration_s, end_s - start_s)[:, None] - start_s
    signals = {
        name: Signal((signal.time_s + shifts_s).ravel(), np.tile(signal.values, len(shifts_s)))
        for name, signal in flight.between(start_s, end_s).signals.items()
    }
    return replace(flight, signals=signals, events=())


def run() -> Figures:
    """Each figure is that of the slowest log."""
    (flight,) = read_log(real_data(_HOVER))
    profile = calibrate([flight]).profile
    plain = [_times_real(real_data(name)) for name in _FILES]
    profiled = [_times_real(real_data(_HOVER), profile)]
    with tempfile.TemporaryDirectory() as folder:
        log, profile_path = Path(folder, "long.csv"), Path(folder, "profile.json")
        write_csv(long := _repeated(flight, 1200), log)
        save_profile(profile, profile_path)
        for speeds, options in ((plain, ()), (profiled, ("--profile", str(profile_path)))):
            speeds.append(long.duration_s / _command_cpu_s("check", str(log), *options))
    blackboxes = (path for pattern in _BLACKBOXES for path in real_data("").glob(pattern))
    return {
        "times_real_time": min(plain),
        "with_a_profile": min(profiled),
        "betaflight": min(map(_times_real, blackboxes)),
        "over_ulog_info": max(map(_over_ulog_info, _ULOGS)),
        "help_s": _command_cpu_s("--help"),
    }
