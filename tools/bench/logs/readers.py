"""The readers against their reference libraries, and against damage."""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rotorwatch.errors import FileError
from rotorwatch.logs import read_log
from tools.bench import Count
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
MIN_AGREEING = 0.98  # the rest: stale first samples, repeated stamps, motors while disarmed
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


def against_its_reference(path: Path) -> tuple[float, float]:
    """The share of its worst signal that is equal, and our time over the reference's."""
    parse, signals = REFERENCES[path.suffix.lower()]
    (own_s, flights), (reference_s, parsed) = _cpu_s(read_log, path), _cpu_s(parse, path)
    return min(dict(agreement(flights, signals(parsed))).values()), own_s / reference_s


def tracebacks(path: Path) -> Count:
    """Among damaged copies."""
    content, count = path.read_bytes(), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(_DAMAGED_COPIES):
            (copy := Path(folder, "damaged")).write_bytes(damaged(content, seed))
            try:
                read_log(copy)
            except Exception as error:
                count += not isinstance(error, FileError)
    return count, _DAMAGED_COPIES
