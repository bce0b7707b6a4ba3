"""Benchmarks. Each module or package here has `run() -> Figures`."""

from collections.abc import Iterator
from typing import Any

# JSON-ready. A list of like dictionaries prints as a table.
Figures = dict[str, Any]


def goal(what: str, target: object, measured: object, met: object) -> Figures:
    """A row of a benchmark's "goals". `what` starts with "must: " or "aim: "."""
    return {"what": what, "target": target, "measured": measured, "met": bool(met)}


def musts(figures: object) -> Iterator[Figures]:
    """Every goal that is a must, however deep its part of the benchmark lies."""
    if isinstance(figures, dict):
        if "met" in figures and str(figures.get("what")).startswith("must"):
            yield figures
        else:
            yield from musts(list(figures.values()))
    elif isinstance(figures, list | tuple):
        for part in figures:
            yield from musts(part)
