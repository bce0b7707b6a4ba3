"""The whole `check` command on logs that are cut short or have bytes changed."""

import json
import multiprocessing
import tempfile
import time
from collections import Counter
from pathlib import Path

from click.testing import CliRunner

from rotorwatch.cli.main import main
from tools.bench import Figures
from tools.bench.logs.musts import at_most
from tools.bench.logs.readers import damaged, write_tlog
from tools.data import real_data

FILES = (
    *("px4/ekf_failure.ulg", "px4/motor_failure.ulg", "px4/sample_appended_multiple.ulg"),
    *("ardupilot/log171.bin", "ardupilot/octo_4_3.BIN", "ardupilot/mechanical_fail.log"),
    *("betaflight/LOG00037.BFL", "crazypad/normal_flight/E8_log00", "tii/healthy_a.csv"),
)
_SEEDS = range(100, 130)  # other copies than the readers are tried on
_HUNG_S = 120.0
_FAILURES = ("traceback", "hung")


def check_outcome(path: Path) -> tuple[str, float]:
    """Whether it was judged, refused or ended in a traceback, and the CPU time."""
    start_s = time.process_time()
    result = CliRunner().invoke(main, ["check", str(path), "--json"])
    if not isinstance(result.exception, SystemExit | None):
        return "traceback", time.process_time() - start_s
    refused = "error" in json.loads(result.stdout.splitlines()[0])
    return "refused" if refused else "judged", time.process_time() - start_s


def _copies(path: Path, scratch: Path) -> Figures:
    content, slowest_s = path.read_bytes(), 0.0
    outcomes = Counter(dict.fromkeys(("judged", "refused", *_FAILURES), 0))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for seed in _SEEDS:
            scratch.write_bytes(damaged(content, seed))
            try:
                outcome, cpu_s = pool.apply_async(check_outcome, (scratch,)).get(_HUNG_S)
            except multiprocessing.TimeoutError:
                outcomes["hung"] += 1
                break
            outcomes[outcome] += 1
            slowest_s = max(slowest_s, cpu_s)
    return {"file": path.name, **outcomes, "slowest_cpu_s": slowest_s}


def run() -> Figures:
    with tempfile.TemporaryDirectory() as name:
        paths = [*map(real_data, FILES), write_tlog(Path(name))]
        rows = [_copies(path, Path(name) / "damaged") for path in paths]
    failures = sum(row[outcome] for row in rows for outcome in _FAILURES)
    return {"copies": rows, "goals": [at_most("hangs and tracebacks", 0, failures)]}
