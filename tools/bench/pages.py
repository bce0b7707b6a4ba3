"""Writes the stored results into the marked blocks of the pages."""

import json
import re
from pathlib import Path

from rotorwatch.files import atomic_path
from tools.bench import NAMES, ROOT, count_of, stored
from tools.bench.tables import BLANK, Row, Table, Tables, goals_of, tables_of
from tools.experiments import RESULTS as EXPERIMENTS

PAGES = (ROOT / "README.md", ROOT / "docs" / "figures.md")

_BLOCK = re.compile(r"(<!-- table (\w+)\.(\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def stored_tables() -> dict[str, Tables]:
    """Of each benchmark that has run, of the runs themselves, and of the paper's experiments."""
    results = {name: result for name in NAMES if (result := stored.load(name))}
    heads = ("Benchmark", "Musts met", "Aims met", "Date", "Source", "Minutes")
    runs = {name: Row(f"`{name}`", "not run", *[BLANK] * 4) for name in NAMES}
    machines: dict[str, int] = {}
    for name, result in results.items():
        musts, aims = (
            count_of(goal["met"] for goal in goals_of(name, result["figures"], need))
            for need in ("must", "aim")
        )
        cells = result["date"], f"`{result['source']}`", round(result["wall_s"] / 60, 1)
        runs[name] = Row(f"`{name}`", musts, aims if aims[1] else BLANK, *cells)
        machines[result["machine"]] = machines.get(result["machine"], 0) + 1
    return {
        **{name: tables_of(name, result["figures"]) for name, result in results.items()},
        "experiments": tables_of("experiments", json.loads(EXPERIMENTS.read_text())),
        "runs": {
            "each": Table(heads, *runs.values()),
            "machines": Table(("Machine", "Benchmarks"), *(Row(*m) for m in machines.items())),
        },
    }


def rendered(page: Path) -> str:
    tables = stored_tables()

    def filled(block: re.Match[str]) -> str:
        opening, name, table, closing = block.groups()
        if name in NAMES and name not in tables:
            return f"{opening}\n*Not run: `python -m tools.bench record {name}`.*\n\n{closing}"
        return f"{opening}\n{tables[name][table].markdown()}\n\n{closing}"

    return _BLOCK.sub(filled, page.read_text(encoding="utf-8"))


def rewrite() -> None:
    for page in PAGES:
        text = rendered(page)
        with atomic_path(page, replace=True) as scratch:
            scratch.write_text(text, encoding="utf-8")
