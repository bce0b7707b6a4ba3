"""A benchmark's last recorded result, and whether it is of the present source."""

import hashlib
import json
import os
import platform
import re
import time
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from rotorwatch.files import atomic_path
from tools.bench import ROOT, Figures

RESULTS = Path(__file__).with_name("results")

_MEASURED = (
    "host/rotorwatch/**/*.py",
    "host/rotorwatch/**/*.toml",
    "firmware/**/*.py",
    "models/*.onnx",
    "tools/data/tables/*.tsv",
)


def source_digest() -> str:
    """Of the product's code and models, and the flights' labels."""
    digest = hashlib.sha256()
    for name in sorted(p.relative_to(ROOT).as_posix() for g in _MEASURED for p in ROOT.glob(g)):
        digest.update(name.encode() + hashlib.sha256((ROOT / name).read_bytes()).digest())
    return digest.hexdigest()[:12]


def measure(name: str) -> Figures:
    source, started_s = source_digest(), time.monotonic()
    figures = import_module(f"tools.bench.{name}").run()
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "machine": _machine(),
        "wall_s": round(time.monotonic() - started_s),
        "source": source,
        "figures": json.loads(json.dumps(figures), parse_float=lambda n: float(f"{float(n):.6g}")),
    }


def save(name: str, result: Figures) -> None:
    RESULTS.mkdir(exist_ok=True)
    write_json(RESULTS / f"{name}.json", result)


def write_json(path: Path, figures: Figures) -> None:
    """With each count on one line."""
    text = re.sub(r"\[\s+(\d+),\s+(\d+)\s+\]", r"[\1, \2]", json.dumps(figures, indent=2))
    with atomic_path(path, replace=True) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load(name: str) -> Figures | None:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


def is_stale(name: str) -> bool:
    result = load(name)
    return result is None or result["source"] != source_digest()


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    processor = names[0] if names else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"
