"""The whole `check` command on logs that are cut short or have bytes changed."""

import json
import multiprocessing
import tempfile
from pathlib import Path

from click.testing import CliRunner

from rotorwatch.cli.main import main
from tools.bench import Count, count_of
from tools.bench.logs.readers import damaged

FILES = (
    *("px4/ekf_failure.ulg", "px4/motor_failure.ulg", "px4/sample_appended_multiple.ulg"),
    *("ardupilot/log171.bin", "ardupilot/octo_4_3.BIN", "ardupilot/mechanical_fail.log"),
    *("betaflight/LOG00037.BFL", "crazypad/normal_flight/E8_log00", "tii/healthy_a.csv"),
)
_SEEDS = range(100, 130)  # other copies than the readers are tried on
_HUNG_S = 120.0


def _answers(path: Path) -> bool:
    """With a verdict or a refusal, and no traceback."""
    result = CliRunner().invoke(main, ["check", str(path), "--json"])
    if not isinstance(result.exception, SystemExit | None):
        return False
    return bool({"verdict", "error"} & json.loads(result.stdout.splitlines()[0]).keys())


def failures(path: Path) -> Count:
    """The copies that end in a traceback or hang. The first hang ends the trial."""
    content, failed = path.read_bytes(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        for seed in _SEEDS:
            (copy := Path(folder, "damaged")).write_bytes(damaged(content, seed))
            try:
                failed.append(not pool.apply_async(_answers, (copy,)).get(_HUNG_S))
            except multiprocessing.TimeoutError:
                return count_of([*failed, True])
    return count_of(failed)
