"""The readers against their reference libraries, against damage, and on very large logs."""

import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from rotorwatch.errors import FileError
from rotorwatch.logs import read_log
from tools.bench import Figures, goal
from tools.bench.logs import sizes
from tools.bench.logs.references import REFERENCES, agreement
from tools.data import real_data
from tools.log_writers import telemetry, tlog

# pymavlink misreads the other text logs' times or raises, and orangebox raises on btfl_all.bbl.
COMPARED = (
    *("px4/battery_brownout.ulg", "px4/ekf_failure.ulg", "px4/motor_failure.ulg"),
    *("px4/sample_appended_multiple.ulg", "px4/sample_log_small.ulg"),
    *("ardupilot/log171.bin", "ardupilot/octo_4_3.BIN", "ardupilot/nan.log"),
    *("betaflight/LOG00037.BFL", "crazypad/normal_flight/E8_log00"),
)
LEAST_AGREEING = 0.98  # the rest: stale first samples, repeated stamps, motors while disarmed
MOST_TIME_RATIO = 1.5
MOST_MEMORY_MB = 2000
LARGE_LOG_BYTES = 500 * 10**6
_DAMAGED_COPIES = 30


def damaged(content: bytes, seed: int) -> bytes:
    """Cut short, with bytes changed, or with a block lost; half of it near the header."""
    dice = random.Random(seed)
    reach = len(content) if seed % 2 else min(len(content), dice.choice((200, 5000, 80_000)))
    at = dice.randrange(1, reach)
    if seed % 3 == 0:
        return content[:at]
    if seed % 3 == 1:
        filling = dice.choice((dice.randbytes(512), bytes(512), b"\xff" * 512, b""))
        return content[:at] + filling + content[at + 512 :]
    changed = bytearray(content)
    for _ in range(dice.choice((1, 20, 1000))):
        changed[dice.randrange(reach)] = dice.randrange(256)
    return bytes(changed)


def write_tlog(folder: Path) -> Path:
    """There is no real .tlog among the data, so a real flight is sent as MAVLink."""
    path = folder / "ekf_failure.tlog"
    path.write_bytes(tlog(telemetry(read_log(real_data("px4/ekf_failure.ulg"))[0])))
    return path


def _cpu_s(job: Callable[[Path], Any], path: Path) -> tuple[float, Any]:
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        result = job(path)
        times_s.append(time.process_time() - start_s)
    return min(times_s), result


def _compared(path: Path) -> Figures:
    parse, signals = REFERENCES[path.suffix.lower()]
    (own_s, flights), (reference_s, parsed) = _cpu_s(read_log, path), _cpu_s(parse, path)
    shares = dict(agreement(flights, signals(parsed)))
    return {
        "file": path.name,
        "signals": len(shares),
        "least_agreeing": min(shares.values()),
        "cpu_s": own_s,
        "reference_cpu_s": reference_s,
        "ratio": own_s / reference_s,
    }


def _damage(path: Path, scratch: Path) -> Figures:
    content = path.read_bytes()
    row: Figures = {"file": path.name, "read": 0, "refused": 0, "tracebacks": 0, "slowest_s": 0.0}
    for seed in range(_DAMAGED_COPIES):
        scratch.write_bytes(damaged(content, seed))
        start_s = time.process_time()
        try:
            read_log(scratch)
            row["read"] += 1
        except FileError:
            row["refused"] += 1
        except Exception:
            row["tracebacks"] += 1
        row["slowest_s"] = max(row["slowest_s"], time.process_time() - start_s)
    return row


def _large(kind: str, path: Path) -> Figures:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(sizes.write, kind, LARGE_LOG_BYTES, path).result()
        reading_mb, judging_mb = pool.submit(sizes.peaks_mb, path).result()
    size_mb = path.stat().st_size // 10**6
    return {"format": kind, "file_mb": size_mb, "reading_mb": reading_mb, "check_mb": judging_mb}


def run() -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # First, while this process is small: a child's peak memory starts from its parent's.
        large = [_large(kind, folder / "large") for kind in sizes.MAKERS]
        paths = [*map(real_data, COMPARED), write_tlog(folder)]
        compared = [_compared(path) for path in paths]
        damage = [_damage(path, folder / "damaged") for path in paths]
    agreeing = min(row["least_agreeing"] for row in compared)
    ratio = max(row["ratio"] for row in compared)
    memory_mb = max(row["check_mb"] for row in large)
    tracebacks = sum(row["tracebacks"] for row in damage)
    return {
        "against_references": compared,
        "damaged_copies": damage,
        "large_logs": large,
        "goals": [
            goal(
                "must: share equal to the reference",
                LEAST_AGREEING,
                agreeing,
                agreeing >= LEAST_AGREEING,
            ),
            goal(
                "must: time over the reference's", MOST_TIME_RATIO, ratio, ratio <= MOST_TIME_RATIO
            ),
            goal(
                "must: MB for a 500 MB log", MOST_MEMORY_MB, memory_mb, memory_mb < MOST_MEMORY_MB
            ),
            goal("must: tracebacks on damaged logs", 0, tracebacks, tracebacks == 0),
        ],
    }
