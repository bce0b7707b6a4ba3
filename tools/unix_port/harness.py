"""Runs the real firmware on real MicroPython, with a recording in the modelled MPU6050."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwboard import storage
from rwboard.block import block_samples
from rwboard.settings import Settings
from tools.unix_port.interpreter import run_micropython

START_UP_S = 0.172  # from power-up until the chip starts to play the recording
STEADY_FROM_S = 0.3

STEP = np.dtype(
    [
        *((name, "<i4") for name in ("time_ms", "first_sample", "state", "reason", "pattern")),
        ("leds", "<i4", 3),  # blue, yellow, red
        *((name, "<i4") for name in ("buzzer", "failure", "heartbeat")),
        ("block", "<i4", 10),
    ]
)


@dataclass(frozen=True)
class Run:
    steps: NDArray[Any]  # a STEP for each block, with the pins as they were right after it
    uart: bytes
    usb: bytes
    ble: bytes
    files: dict[str, bytes]  # what the flash holds at the end
    # Each is a list of (time_s, ...): edges (gpio, level), writes (path), appends (path), restarts,
    # errors (text), blocked (link), advertisements (data, response). Also most_queued_bytes.
    log: dict[str, Any]


def board_files(section: dict[str, Any] | None, **settings: object) -> dict[str, bytes]:
    """Of a board that has been started before."""
    files = {storage.SETTINGS_FILE: json.dumps({**Settings().to_dict(), **settings}).encode()}
    files[storage.JOURNAL_FILE] = b""
    if section is not None:
        files[storage.PROFILE_FILE] = storage.pack_profile(section)
    return files


def run_board(
    samples: NDArray[np.integer],
    duration_s: float,
    files: Mapping[str, bytes],
    script: Iterable[tuple[float, str, object]] = (),
    *,
    chip: Mapping[str, object] | None = None,
    platform: str = "rp2",
    has_radio: bool = False,
    first_tick_ms: int = 0,
    program: str = "import main",
) -> Run:
    """Power a board up for `duration_s`.

    `samples` has six columns of counts. `script` sets an attribute of `world.World` or of
    `Mpu6050Model` at a time in seconds; `chip` holds the model's arguments. `program` is what
    MicroPython runs.
    """
    job = {
        "duration_ms": round(duration_s * 1000),
        "script": sorted(((round(at_s * 1000), *rest) for at_s, *rest in script), key=_first),
        "chip": dict(chip or {}),
        "platform": platform,
        "has_radio": has_radio,
        "first_tick_ms": first_tick_ms,
        "program": program,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "flash").mkdir()
        for path, content in files.items():
            (folder / "flash" / path).parent.mkdir(exist_ok=True)
            (folder / "flash" / path).write_bytes(content)
        (folder / "job.json").write_text(json.dumps(job))
        (folder / "recording.bin").write_bytes(np.asarray(samples).astype(">i2").tobytes())
        printed = run_micropython("-m", "tools.unix_port.power_up", cwd=folder)
        uart, usb, ble = ((folder / f"{link}.bin").read_bytes() for link in ("uart", "usb", "ble"))
        return Run(
            np.fromfile(folder / "steps.bin", STEP),
            uart,
            usb,
            ble,
            files={
                path.relative_to(folder / "flash").as_posix(): path.read_bytes()
                for path in (folder / "flash").rglob("*.*")
            },
            log={**json.loads((folder / "report.json").read_text()), "printed": printed},
        )


def _first(event: tuple[Any, ...]) -> Any:
    return event[0]


def replay(
    samples: NDArray[np.integer],
    rate_hz: int,
    section: dict[str, Any] | None,
    heap_locked: bool = False,
) -> NDArray[Any]:
    """A STEP for each whole block of `samples`, which may be at any whole rate.

    The flash takes no time here, so that storing an alarm on landing loses no samples. With
    `heap_locked`, any allocation after start-up is an error, except while that is being stored.
    """
    script: list[tuple[float, str, object]] = [(0, "erase_ms", 0)]
    if heap_locked:
        script.append((STEADY_FROM_S, "heap_locked", True))
    duration_s = START_UP_S + len(samples) / rate_hz + 0.05
    files = board_files(section, rate_hz=rate_hz)
    run = run_board(samples, duration_s, files, script, chip={"rate_hz": rate_hz})
    if run.log["errors"]:
        raise RuntimeError(f"the firmware failed:\n{run.log['printed']}")
    size = block_samples(rate_hz)
    steps = run.steps[: len(samples) // size]
    if not np.array_equal(steps["first_sample"], np.arange(len(samples) // size) * size):
        raise RuntimeError("the firmware lost samples")
    return steps
