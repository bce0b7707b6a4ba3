"""Benchmarks. Each measures in `NAME.run()`; `tables.NAME` holds that against the targets."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
NAMES = (
    "field",
    "vibration",
    "orders",
    "board",
    "logs",
    "inspection",
    "archive",
    "anomaly",
    "cascade",
    "ensemble",
    "companion",
    "fleet_drift",
)

Figures = dict[str, Any]  # JSON-ready
Count = tuple[int, int]  # so many, of so many


def count_of(outcomes: Iterable[object]) -> Count:
    flags = [bool(outcome) for outcome in outcomes]
    return sum(flags), len(flags)


def summed(counts: Iterable[Count]) -> Count:
    parts = list(counts)
    return sum(some for some, _ in parts), sum(total for _, total in parts)
