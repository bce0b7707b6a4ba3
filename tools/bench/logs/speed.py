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

from rotorwatch.detectors import rules
from rotorwatch.flight import ACCEL, GYRO, Flight, Signal
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile, save_profile
from tools.bench import Figures, goal
from tools.bench.logs.musts import at_least, at_most
from tools.data import real_data

LEAST_TIMES_REAL = 200
LEAST_TIMES_REAL_WITH_NETWORKS = 50
LEAST_TIMES_REAL_BETAFLIGHT = 50
MOST_TIMES_ULOG_INFO, AIMED_TIMES_ULOG_INFO = 5, 3
MOST_HELP_S = 0.3
_FILES = (
    *("px4/battery_brownout.ulg", "px4/ekf_failure.ulg", "ardupilot/log171.bin"),
    *("ardupilot/octo_4_3.BIN", "crazypad/normal_flight/E8_log00", "udesa/healthy.csv"),
)
_BLACKBOXES = ("betaflight/*.[bB]*", "field/bf_*/*")
_ULOGS = ("px4/battery_brownout.ulg", "px4/ekf_failure.ulg")
_ROTORWATCH = (sys.executable, "-m", "rotorwatch")
_BYTECODE = str(Path(__file__).parents[3] / ".cache" / "bytecode")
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


def against_ulog_info() -> Figures:
    rows: list[Figures] = []
    for name in _ULOGS:
        log, info = str(real_data(name)), str(Path(sys.executable).with_name("ulog_info"))
        check_s, info_s = _commands_cpu_s((*_ROTORWATCH, "check", log), (info, log), turns=8)
        rows.append(
            {"log": name, "check_s": check_s, "ulog_info_s": info_s, "times": check_s / info_s}
        )
    worst, what = max(row["times"] for row in rows), "a whole check over ulog_info"
    aim = goal(f"aim: {what}", f"<= {AIMED_TIMES_ULOG_INFO}", worst, worst <= AIMED_TIMES_ULOG_INFO)
    return {"new_process": rows, "goals": [at_most(what, MOST_TIMES_ULOG_INFO, worst), aim]}


def betaflight() -> Figures:
    root = real_data("betaflight").parent
    rows = [
        _row(
            str(path.relative_to(root)),
            sum(f.duration_s for f in read_log(path)),
            _check_cpu_s(path),
        )
        for pattern in _BLACKBOXES
        for path in sorted(root.glob(pattern))
    ]
    slowest = min(row["times_real"] for row in rows)
    must = at_least("Betaflight, times real time", LEAST_TIMES_REAL_BETAFLIGHT, slowest)
    return {"read_and_judge": rows, "goals": [must]}


def _check_cpu_s(path: Path, profile: Profile | None = None) -> float:
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        for flight in read_log(path):
            judge(flight, profile)
        times_s.append(time.process_time() - start_s)
    return min(times_s)


def _row(what: str, flight_s: float, cpu_s: float) -> Figures:
    return {"what": what, "flight_s": flight_s, "cpu_s": cpu_s, "times_real": flight_s / cpu_s}


def _repeated(flight: Flight, duration_s: float) -> Flight:
    """The hover of a real flight, over and over."""
    start_s, end_s = _HOVER_S
    shifts_s = np.arange(0, duration_s, end_s - start_s)[:, None] - start_s
    signals = {
        name: Signal((signal.time_s + shifts_s).ravel(), np.tile(signal.values, len(shifts_s)))
        for name, signal in flight.between(start_s, end_s).signals.items()
    }
    return replace(flight, signals=signals, events=())


def _rules_alone(flight: Flight) -> list[Figures]:
    hour, minute = _repeated(flight, 3600), _repeated(flight, 50)
    time_s = np.arange(0, hour.end_s, 0.001)
    fast = {
        name: Signal(time_s, np.resize(hour.signals[name].values, len(time_s)))
        for name in (*ACCEL, *GYRO)
    }
    rows = []
    for what, stream, chunk_s in (
        ("phase and rules, IMU at 1 kHz", replace(hour, signals={**hour.signals, **fast}), 30.0),
        ("phase and rules, in live chunks of 0.1 s", minute, 0.1),
    ):
        start_s = time.process_time()
        judge(stream, None, Options(methods=(rules,)), chunk_s=chunk_s)
        rows.append(_row(what, stream.duration_s, time.process_time() - start_s))
    return rows


def run() -> Figures:
    (flight,) = read_log(real_data(_HOVER))
    profile = calibrate([flight]).profile
    plain = [
        _row(name, sum(f.duration_s for f in read_log(path)), _check_cpu_s(path))
        for name in _FILES
        for path in [real_data(name)]
    ]
    methods = ", ".join(profile.sections)
    cpu_s = _check_cpu_s(real_data(_HOVER), profile)
    profiled = [_row(f"{_HOVER} with a profile ({methods})", flight.duration_s, cpu_s)]
    with tempfile.TemporaryDirectory() as folder:
        log, profile_path = Path(folder, "long.csv"), Path(folder, "profile.json")
        write_csv(long := _repeated(flight, 1200), log)
        save_profile(profile, profile_path)
        for rows, what, options in (
            (plain, "new process, 20 min CSV", ()),
            (profiled, "new process, 20 min CSV with a profile", ("--profile", str(profile_path))),
        ):
            rows.append(_row(what, long.duration_s, _command_cpu_s("check", str(log), *options)))
    help_s = _command_cpu_s("--help")
    slowest, slowest_profiled = (min(r["times_real"] for r in rows) for rows in (plain, profiled))
    return {
        "read_and_judge": [*plain, *profiled],
        "not_scored": _rules_alone(flight),
        "against_ulog_info": against_ulog_info(),
        "betaflight": betaflight(),
        "goals": [
            at_least("times real time", LEAST_TIMES_REAL, slowest),
            at_least("with a profile", LEAST_TIMES_REAL_WITH_NETWORKS, slowest_profiled),
            at_most("seconds for --help", MOST_HELP_S, help_s),
        ],
    }
