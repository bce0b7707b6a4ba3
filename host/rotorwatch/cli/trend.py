"""`rotorwatch trend`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import click

from rotorwatch.cli.batch_options import (
    cluster_option,
    complain,
    found_logs,
    jobs_option,
    with_progress,
)
from rotorwatch.cli.options import model_option, profile_option
from rotorwatch.cli.read_options import with_read_options
from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.fleet.batch import CheckSettings, check_logs, place_for
from rotorwatch.fleet.drift import MIN_FLIGHTS
from rotorwatch.fleet.marks import MARK_FORM, log_names, parse_mark, read_marks
from rotorwatch.fleet.order import Fallback
from rotorwatch.fleet.trend import Logbook, Trend, digest
from rotorwatch.logs import ReadOptions
from rotorwatch.profile import ProfileShelf
from rotorwatch.report.html.page import require_writable
from rotorwatch.report.terminal import console
from rotorwatch.report.trend_csv import require_writable_csv, write_trend_csv
from rotorwatch.report.trend_page import write_trend_page
from rotorwatch.report.trend_terminal import trend_view
from rotorwatch.report.trend_words import HOW_TO_READ
from rotorwatch.report.wording import printable

_PATH = click.Path(path_type=Path)


@click.command("trend")
@click.argument("logs", nargs=-1, required=True)
@profile_option
@click.option(
    "--mark",
    "typed_marks",
    multiple=True,
    metavar=MARK_FORM,
    help='Maintenance, such as "2025-06-30=new propellers". WHEN is a date, or the next log.',
)
@click.option(
    "--marks",
    "marks_path",
    type=_PATH,
    metavar="FILE",
    help="A table of maintenance with the columns date, aircraft and note.",
)
@click.option(
    "--undated",
    type=click.Choice(get_args(Fallback), case_sensitive=False),
    default="name",
    show_default=True,
    help="How to order logs with no UTC start: by the date or number in the file's name, as "
    "given here, or by when the file was last changed.",
)
@click.option("--csv", "csv_path", type=_PATH, metavar="FILE.csv", help="Also write the numbers.")
@click.option("--report", "page_path", type=_PATH, metavar="FILE.html", help="Also write a page.")
@jobs_option
@cluster_option
@model_option
@with_read_options
def command(
    logs: Sequence[str],
    profile: Path | None,
    typed_marks: Sequence[str],
    marks_path: Path | None,
    undated: Fallback,
    csv_path: Path | None,
    page_path: Path | None,
    jobs: int | None,
    cluster: str | None,
    models: Sequence[Path],
    read_options: ReadOptions,
) -> None:
    """Follow each aircraft across its flights in LOGS: files, folders or wildcards.

    The exit code is the first that applies: 2 wrong usage, 4 a jump or a steady drift, 1 a file
    could not be read or written, 3 too few flights to tell a drift, 0 neither.
    """
    if csv_path:
        require_writable_csv(csv_path)
    if page_path:
        require_writable(page_path)
    shelf = ProfileShelf(profile)
    levels_of = partial(digest, shelf, Path.cwd())
    settings = CheckSettings(shelf, read_options, models, levels_of, keep_traces=True)
    found = found_logs(logs, but=marks_path)
    names = log_names(found.logs)
    try:
        marks = [parse_mark(text, names) for text in typed_marks]
    except RotorwatchError as error:
        raise click.BadParameter(printable(str(error)), param_hint="--mark") from error
    marks += read_marks(marks_path, names) if marks_path else []

    logbook, problems = Logbook(settings.shelf, undated), len(found.problems)
    for problem in found.problems:
        complain(problem)
    checked = check_logs(found.logs, settings, place_for(found.logs, jobs, cluster))
    for _, flights in with_progress(checked, len(found.logs), "logs"):
        if isinstance(flights, FileError):
            problems += 1
            complain(flights)
            continue
        for result, levels in flights:
            assert levels is not None
            logbook.add(result, levels)
    try:
        unknown_aircraft = logbook.add_marks(marks)
    except RotorwatchError as error:
        raise click.UsageError(printable(str(error))) from error
    if unknown_aircraft:
        listed = ", ".join(unknown_aircraft)
        click.echo(printable(f"No flights for the marks of: {listed}."), err=True)

    trends, terminal = logbook.trends(), console()
    for trend in trends:
        terminal.print(trend_view(trend, terminal), end="\n\n")
    closing = HOW_TO_READ if trends else "No flight left the ground."
    terminal.print(closing, style="dim", soft_wrap=not terminal.is_terminal)
    problems += _write(trends, problems, csv_path, page_path)
    if any(trend.flags for trend in trends):
        raise SystemExit(4)
    enough = any(trend.ever_compared >= MIN_FLIGHTS for trend in trends)
    raise SystemExit(1 if problems else 0 if enough else 3)


def _write(
    trends: Sequence[Trend], unreadable: int, csv_path: Path | None, page_path: Path | None
) -> bool:
    """Whether it failed, which must not hide a drift from a script that reads the exit code."""
    try:
        if csv_path:
            write_trend_csv(trends, csv_path)
            click.echo(f"Wrote {printable(str(csv_path))}.")
        if page_path:
            write_trend_page(trends, unreadable, page_path)
            click.echo(f"Wrote {printable(str(page_path))}.")
    except FileError as error:
        complain(error)
        return True
    return False
