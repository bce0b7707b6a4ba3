"""What the commands that work through many logs or flights share."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import click
from rich.console import Console

from rotorwatch.fleet.finding_logs import Found, find_logs
from rotorwatch.report.wording import printable

Step = TypeVar("Step")

_MAX_NAMED = 3

jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes. The default is one for each core.",
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Work on this Dask scheduler, such as tcp://host:8786."
)


def complain(error: Exception) -> None:
    click.echo(f"Error: {printable(str(error))}", err=True)


def found_logs(
    arguments: Sequence[str], *, but: Path | None = None, verbose: bool = False
) -> Found:
    found = find_logs(arguments)
    if but:
        found.logs = [log for log in found.logs if Path(log).resolve() != but.resolve()]
    if names := found.passed_over:
        shown = names if verbose else names[:_MAX_NAMED]
        more = f" and {len(names) - len(shown)} more" if len(shown) < len(names) else ""
        click.echo(printable(f"Passed over as not logs: {', '.join(shown)}{more}."), err=True)
    return found


def with_progress(steps: Iterable[Step], total: int, what: str, least: int = 2) -> Iterator[Step]:
    """A bar on a terminal's stderr, which is out of the way whenever the caller prints.

    The bar and the workers behind `steps` end with the command, however that ends.
    """
    shown = _with_bar(steps, total, what, least)
    for each in (steps, shown):
        if isinstance(each, Generator):
            click.get_current_context().call_on_close(each.close)
    return shown


def _with_bar(steps: Iterable[Step], total: int, what: str, least: int) -> Iterator[Step]:
    terminal = Console(stderr=True)
    if total < least or not terminal.is_terminal:
        yield from steps
        return
    from rich import progress as bars

    progress = bars.Progress(
        bars.SpinnerColumn(),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn(what),
        bars.TimeRemainingColumn(),
        console=terminal,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = progress.add_task(what, total=total)
    with progress:
        for step in steps:
            progress.stop()
            yield step
            progress.advance(task)
            progress.start()
