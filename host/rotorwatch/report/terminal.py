"""A flight's result in the terminal."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from rotorwatch.finding import State, describe_all
from rotorwatch.monitor.conclusion import Span
from rotorwatch.monitor.verdict import Result
from rotorwatch.report.wording import (
    ADVICE,
    SIGNS,
    evidence_of,
    news_among,
    printable,
    twist_advice,
)

STYLES = {
    State.UNKNOWN: "magenta",
    State.GROUND: "dim",
    State.NORMAL: "bold bright_blue",
    State.FAULTY: "bold yellow",
    State.FAILURE: "bold red",
}
_TIMELINE_CELLS = 60
_LABEL_CELLS = 10
_MOST_FINDINGS = 8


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


def result_view(result: Result, terminal: Console, *, verbose: bool = False) -> Text:
    """Lines are folded for a terminal, and left whole for a pipe."""
    number = f", flight {result.flight}" if result.flight > 1 else ""
    title = Text.assemble(
        f"{printable(result.file)}{number}: ", (result.verdict.upper(), STYLES[result.verdict])
    )
    if result.suspects:
        title.append(f" ({describe_all(result.suspects)})", "bold")
    rows = [title]
    width = max(20, terminal.width - _LABEL_CELLS - 1) if terminal.is_terminal else 1 << 20

    def add(label: str, text: str | Text) -> None:
        if isinstance(text, str):
            text = f"\n{'':{_LABEL_CELLS}} ".join(textwrap.wrap(printable(text), width))
        rows.append(Text.assemble((label.rjust(_LABEL_CELLS), "dim"), " ", text))

    add("why", result.reason)
    add("advice", " ".join([ADVICE[result.verdict], *twist_advice(result.suspects)]))
    add(f"{result.spans[0].start_s:.0f} s", timeline(result.spans))
    add("", _legend(result.spans))
    findings = news_among(result.findings)
    for finding in findings[: None if verbose else _MOST_FINDINGS]:
        add(
            f"{finding.time_s:.1f} s", f"{finding.state} ({finding.method}): {evidence_of(finding)}"
        )
    if not verbose and len(findings) > _MOST_FINDINGS:
        add("", f"and {len(findings) - _MOST_FINDINGS} more; --verbose lists them")
    for note in result.notes:
        add("note", note)
    for sentence in result.info.quality:
        add("data", sentence)
    if verbose:
        for method, reason in result.stood_aside.items():
            add("aside", f"{method}: {reason}")
    return Text("\n").join(rows)


def _legend(spans: Sequence[Span]) -> Text:
    seen = {span.state for span in spans if span.state.is_alarm or span.end_s - span.start_s > 1}
    keys = [Text(f"{SIGNS[state]} {state}", STYLES[state]) for state in State if state in seen]
    legend, end = Text("  ").join(keys), f"{spans[-1].end_s:.0f} s"
    legend.append(end.rjust(_TIMELINE_CELLS - len(legend)), "dim")
    return legend
