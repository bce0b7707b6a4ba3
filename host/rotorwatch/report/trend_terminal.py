"""An aircraft's trend in the terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from rotorwatch.finding import State
from rotorwatch.fleet.trend import Trend
from rotorwatch.report.names import flight_names
from rotorwatch.report.terminal import STYLES
from rotorwatch.report.trend_words import (
    TrendColumn,
    columns,
    headline,
    remarks,
    start_in_words,
    state_of,
)
from rotorwatch.report.wording import printable

_LABEL_CELLS = 10
_GAP = "  "


def trend_view(trend: Trend, terminal: Console) -> Text:
    """Columns that do not fit the terminal go into a further table, so no number is cut."""
    width = terminal.width if terminal.is_terminal else 1 << 20
    numbers = TrendColumn("", "#", [str(n + 1) for n in range(len(trend.entries))])
    names = [printable(n) for n in flight_names([(e.file, e.flight) for e in trend.entries])]
    starts = [start_in_words(entry) for entry in trend.entries]
    tables = [[numbers, TrendColumn("", "file", names)]]
    tables[0] += [TrendColumn("", "start", starts)] if any(starts) else []
    tables[0] += [TrendColumn("", "verdict", [entry.verdict for entry in trend.entries])]
    for _, alike in groupby(columns(trend), key=lambda column: column.group):
        group = list(alike)
        if sum(_width(column) + len(_GAP) for column in (*tables[-1], *group)) > width:
            tables.append([numbers])
        tables[-1] += group
    title = (headline(trend).upper(), STYLES[state_of(trend)])
    lines = [Text.assemble((f"{printable(trend.aircraft)}: ", "bold"), title)]
    for label, sentence in remarks(trend):
        folded = textwrap.wrap(printable(sentence), max(20, width - _LABEL_CELLS - 1))
        indent = "\n" + " " * (_LABEL_CELLS + 1)
        lines.append(Text.assemble((label.rjust(_LABEL_CELLS), "dim"), " ", indent.join(folded)))
    for table in tables:
        lines += [Text(), *_rows(trend, table)]
    return Text("\n").join(lines)


def _width(column: TrendColumn) -> int:
    least = len(column.group) if column.group == "vibration" else 3 if column.group else 0
    return max(least, *(Text(cell).cell_len for cell in (column.heading, *column.cells)))


def _rows(trend: Trend, table: Sequence[TrendColumn]) -> Iterator[Text]:
    sized = [(column, _width(column)) for column in table]

    def row(cells: Sequence[Text]) -> Text:
        for cell, (column, width) in zip(cells, sized, strict=True):
            cell.align("right" if column.group or column.heading == "#" else "left", width)
        return Text(_GAP).join(cells)

    groups = [
        name.center(sum(width + len(_GAP) for _, width in alike) - len(_GAP), "─" if name else " ")
        for name, alike in groupby(sized, key=lambda pair: pair[0].group)
    ]
    yield Text(_GAP.join(groups).rstrip(), "dim")
    yield row([Text(column.heading, "dim") for column in table])
    for index in range(len(trend.entries) + 1):
        if index in trend.marks:
            yield Text(f"── {printable(trend.marks[index])}", "cyan")
        if index < len(trend.entries):
            yield row([_cell(trend, column, index) for column in table])


def _cell(trend: Trend, column: TrendColumn, index: int) -> Text:
    if column.heading == "verdict":
        return Text(column.cells[index], STYLES[trend.entries[index].verdict])
    return Text(column.cells[index], STYLES[State.FAULTY] if index in column.flagged else "")
