"""What ArduCopter's own simulator sent, replayed to the real process."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

from rotorwatch.companion.news import Alarm
from rotorwatch.logs import read_log
from rotorwatch.monitor import check
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import save_profile
from tools.bench import Figures, count_of
from tools.bench.companion.flights import warnings
from tools.bench.field.labels import SIMULATED, Stretch, calibration_files, stretches_by_file
from tools.companion_replay import replay
from tools.data import real_data

_SPEED = 8.0
_IDENTITY = ("method", "state", "code", "actuator", "kind")


def _sudden_loss_s(stretches: list[Stretch]) -> float:
    """Infinite for a healthy flight, a motor that is weak from the start, and mere shaking."""
    later = stretches[1:]
    return next((s.start_s for s in later if s.label == "damaged" and s.motors), math.inf)


def measure(name: str, folder: Path) -> Figures:
    stretches = stretches_by_file()[name]
    profile = folder / f"{stretches[0].aircraft}.json"
    if not profile.exists():
        healthy = read_log(real_data(calibration_files()[stretches[0].aircraft]))
        save_profile(calibrate(healthy).profile, profile)
    loss_s = _sudden_loss_s(stretches)
    played = replay(real_data(name), profile, folder, _SPEED, loss_s)
    live = played.findings
    original, again = (_checked(log, profile) for log in (real_data(name), played.recording))
    # A replay's first packets arrive some milliseconds otherwise, which moves the last digits.
    pairs = list(zip(live, original, strict=False))
    agree = len(live) == len(original) and all(a[k] == b[k] for a, b in pairs for k in _IDENTITY)
    first_s, first = next(iter(warnings(played.heard)), (math.inf, None))
    return {
        "findings": len(original),
        "same_as_check": agree and live == again,
        "first_text": first and first.text,
        "delay_s": first_s - loss_s if loss_s < math.inf else None,
    }


def _checked(log: Path, profile: Path) -> list[dict[str, Any]]:
    """As the companion prints them."""
    findings = (finding for result in check(log, profile) for finding in result.findings)
    return [json.loads(json.dumps(Alarm(1, "autopilot", each).to_json())) for each in findings]


def run() -> Figures:
    names = [n for n in stretches_by_file() if n.startswith(SIMULATED) and n.endswith(".tlog")]
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(name, Path(scratch)) for name in names]
    delays_s = [row["delay_s"] for row in rows if row["delay_s"] is not None]
    return {
        "same_as_check": count_of(row["same_as_check"] for row in rows),
        # A warning before the loss is no warning of it.
        "worst_s": max(delays_s) if min(delays_s) > 0 else math.inf,
    }
