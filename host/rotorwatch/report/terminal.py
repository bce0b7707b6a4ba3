"""A flight's result in the terminal."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from rotorwatch.finding import State, describe_all
from rotorwatch.inspection import Standing
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.wording import SIGNS, distinct_findings, evidence_of, printable

STYLES = {
    State.UNKNOWN: "magenta",
    State.GROUND: "dim",
    State.NORMAL: "bold bright_blue",
    State.FAULTY: "bold yellow",
    State.FAILURE: "bold red",
}
_STANDINGS = {
    Standing.MEASURED: Text(""),
    Standing.OK: Text("ok", STYLES[State.NORMAL]),
    Standing.WATCH: Text("watch", STYLES[State.FAULTY]),
    Standing.BAD: Text("BAD", STYLES[State.FAILURE]),
}
_TIMELINE_CELLS = 60
_LABEL_CELLS, _STANDING_CELLS = 13, 6
_MAX_FINDINGS = 8


def console(*, stderr: bool = False) -> Console:
    return Console(markup=False, highlight=False, emoji=False, stderr=stderr, soft_wrap=True)


def timeline(spans: Sequence[Span], cells: int = _TIMELINE_CELLS) -> Text:
    """Each cell shows the state that fills most of it, but an alarm always shows."""
    start_s, end_s = spans[0].start_s, spans[-1].end_s
    cell_s = max(end_s - start_s, 1e-9) / cells
    shares: list[dict[State, float]] = [{} for _ in range(cells)]
    for span in spans:
        first, last = (span.start_s - start_s) / cell_s, (span.end_s - start_s) / cell_s
        for cell in range(min(int(first), cells - 1), min(int(last) + 1, cells)):
            overlap = min(last, cell + 1) - max(first, cell)
            shares[cell][span.state] = shares[cell].get(span.state, 0.0) + overlap
    line = Text()
    for share in shares:
        state = max(share, key=lambda s: (s.rank if s.is_alarm else 0, share[s]))
        line.append(SIGNS[state], STYLES[state])
    return line


class LabelledLines:
    """Labelled lines under a title: wrapped for a terminal, and unwrapped for a pipe."""

    def __init__(self, title: Text, terminal: Console) -> None:
        self._rows = [title]
        self._width = (
            max(30, terminal.width - _LABEL_CELLS - 1) if terminal.is_terminal else 1 << 20
        )

    def add(self, label: str, text: str | Text, standing: Standing | None = None) -> None:
        mark = Text()
        if standing:
            mark = _STANDINGS[standing] + " " * (_STANDING_CELLS - len(_STANDINGS[standing]))
        if isinstance(text, str):
            lines = textwrap.wrap(printable(text), self._width - len(mark), break_on_hyphens=False)
            text = f"\n{'':{_LABEL_CELLS + len(mark)}} ".join(lines)
        self._rows.append(Text.assemble((label.rjust(_LABEL_CELLS), "dim"), " ", mark, text))

    def text(self) -> Text:
        return Text("\n").join(self._rows)


def result_view(result: Result, terminal: Console, *, verbose: bool = False) -> Text:
    inspection = result.inspection
    watched = [row.subject.label for row in inspection.rows if row.standing.stands_out]
    number = f", flight {result.flight}" if result.flight > 1 else ""
    title = Text.assemble(
        f"{printable(result.file)}{number}: ", (result.verdict.upper(), STYLES[result.verdict])
    )
    if result.suspects:
        title.append(f" ({describe_all(result.suspects)})", "bold")
    elif watched and not result.verdict.is_alarm:
        title.append(f" (see {', '.join(watched)})", "bold")
    lines = LabelledLines(title, terminal)
    add = lines.add
    add("why", result.reason)
    for row in inspection.rows:
        add(row.subject.label, row.text, row.standing)
    for index, unchecked in enumerate(inspection.unchecked):
        add("" if index else "not checked", str(unchecked))
    add("advice", " ".join(inspection.advice))
    add(f"{result.spans[0].start_s:.0f} s", timeline(result.spans))
    add("", _legend(result.spans))
    findings = distinct_findings(result.findings)
    for finding in findings[: None if verbose else _MAX_FINDINGS]:
        method = f" ({finding.method})" if verbose else ""
        add(f"{finding.time_s:.1f} s", f"{finding.state}{method}: {evidence_of(finding)}")
    if not verbose and len(findings) > _MAX_FINDINGS:
        add("", f"and {len(findings) - _MAX_FINDINGS} more; --verbose lists them")
    for note in result.notes if verbose else inspection.notes:
        add("note", note)
    for sentence in result.info.quality:
        add("data", sentence)
    if verbose:
        for method, reason in result.stood_aside.items():
            add("aside", f"{method}: {reason}")
    return lines.text()


def _legend(spans: Sequence[Span]) -> Text:
    seen = {span.state for span in spans if span.state.is_alarm or span.end_s - span.start_s > 1}
    keys = [Text(f"{SIGNS[state]} {state}", STYLES[state]) for state in State if state in seen]
    legend, end = Text("  ").join(keys), f"{spans[-1].end_s:.0f} s"
    legend.append(end.rjust(_TIMELINE_CELLS - len(legend)), "dim")
    return legend
