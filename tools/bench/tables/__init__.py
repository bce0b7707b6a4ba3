"""Turns a benchmark's figures into tables, and holds them against the targets.

Each module here has `tables(figures)`, and measures nothing. So a label or a target can change
without a new run.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from tools.bench import Figures

# A target is one of these, or a sign and a bound, as ">= 0.95". A count is held to it as a share.
ALL, NONE, YES = "all", "none", "yes"
_WORDS = {ALL: ">= 1", NONE: "<= 0", YES: ">= 1"}
_SIGNS = {
    ">=": (operator.ge, "≥"),
    "<=": (operator.le, "≤"),
    "=": (operator.eq, "="),
    ">": (operator.gt, ">"),
    "<": (operator.lt, "<"),
}
BLANK = ""  # a cell that does not apply. None is one that could not be measured, and misses


class Row:
    """One figure for each column. A cell is a number, a count, a truth or text."""

    def __init__(
        self, what: str, *cells: Any, unit: str = "", must: str = "", aim: str = ""
    ) -> None:
        self.what, self.cells, self.unit = what, cells, unit
        self.targets = {need: target for need, target in (("must", must), ("aim", aim)) if target}

    def shown(self, cell: Any) -> str:
        missed = {need for need, target in self.targets.items() if not _meets(cell, target)}
        text = _text(cell, self.unit)
        return f"**{text}**" + " ✗" * ("must" in missed) if missed else text

    def shown_target(self, need: str) -> str:
        if (target := self.targets.get(need, "")) in (*_WORDS, ""):
            return target
        sign, bound = target.split()
        unit = "%" if any(map(_is_count, self.cells)) else self.unit
        return f"{_SIGNS[sign][1]} {_text(float(bound), unit)}"


class Table:
    def __init__(self, heads: Sequence[str], *rows: Row) -> None:
        self.heads, self.rows = heads, rows

    def goals(self) -> Iterator[Figures]:
        for row in self.rows:
            for head, cell in zip(self.heads[1:], row.cells, strict=True):
                for need, target in row.targets.items() if cell != BLANK else ():
                    yield {
                        "what": f"{need}: {row.what} ({self.heads[0]}; {head})",
                        "target": row.shown_target(need),
                        "measured": _text(cell, row.unit),
                        "met": _meets(cell, target),
                    }

    def markdown(self) -> str:
        needs = [need for need in ("must", "aim") if any(need in row.targets for row in self.rows)]
        head = [*self.heads, *map(str.capitalize, needs)]
        body = [
            [row.what, *map(row.shown, row.cells), *map(row.shown_target, needs)]
            for row in self.rows
        ]
        lines = ["|" + "|".join(f" {c} " if c else " " for c in row) + "|" for row in (head, *body)]
        return "\n".join((lines[0], "|---" * len(head) + "|", *lines[1:]))


Tables = dict[str, Table]


def tables_of(name: str, figures: Any) -> Tables:
    return import_module(f"{__name__}.{name}").tables(figures)


def goals_of(name: str, figures: Figures, need: str = "") -> list[Figures]:
    goals = (goal for table in tables_of(name, figures).values() for goal in table.goals())
    return [goal for goal in goals if goal["what"].startswith(need)]


def across(columns: Sequence[Figures], what: str, key: str, **how: str) -> Row:
    """The figure of that key in each column."""
    return Row(what, *(column.get(key, BLANK) for column in columns), **how)


def _is_count(cell: Any) -> bool:
    return isinstance(cell, list | tuple)


def _meets(cell: Any, target: str) -> bool:
    if cell == BLANK:
        return True
    if _is_count(cell):
        cell = cell[0] / cell[1] if cell[1] else None
    sign, bound = _WORDS.get(target, target).split()
    return cell is not None and _SIGNS[sign][0](cell, float(bound))


def _text(cell: Any, unit: str) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if _is_count(cell):
        return "{} of {}".format(*cell)
    if cell is None or not math.isfinite(cell):
        return "never" if unit == "s" else "no figure"
    number = 100 * cell if unit == "%" else cell
    digits = f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"
    return digits + unit if unit in ("%", "") else f"{digits} {unit}"
