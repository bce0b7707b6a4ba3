"""`rotorwatch check`."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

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
from rotorwatch.finding import State
from rotorwatch.fleet.batch import CheckSettings, check_logs, place_for
from rotorwatch.logs import ReadOptions
from rotorwatch.logs.formation import OFFSET_FORM, Offset, parse_offsets
from rotorwatch.profile import ProfileShelf
from rotorwatch.report.terminal import console, result_view
from rotorwatch.report.wording import printable

_UNREADABLE = "unreadable"
# The first that applies is the exit code.
_EXIT_CODES = {State.FAILURE: 5, State.FAULTY: 4, _UNREADABLE: 1, State.UNKNOWN: 3}


def _offsets(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> object:
    try:
        return parse_offsets(texts)
    except RotorwatchError as error:
        raise click.BadParameter(str(error)) from error


@click.command("check")
@click.argument("logs", nargs=-1, required=True)
@profile_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each flight.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(path_type=Path),
    metavar="FILE.html",
    help="Also write a page with plots, which works offline and is safe to post.",
)
@click.option(
    "-v", "--verbose", is_flag=True, help="List every finding, and why any method could not judge."
)
@click.option(
    "--formation", is_flag=True, help="The aircraft flew together: note any faulty neighbour."
)
@click.option(
    "--offset",
    "offsets",
    multiple=True,
    callback=_offsets,
    metavar=OFFSET_FORM,
    help="In a formation with no GPS: where this log's time 0 and origin lie.",
)
@jobs_option
@cluster_option
@model_option
@with_read_options
def command(
    logs: Sequence[str],
    profile: Path | None,
    as_json: bool,
    report_path: Path | None,
    verbose: bool,
    formation: bool,
    offsets: dict[str, Offset],
    jobs: int | None,
    cluster: str | None,
    models: Sequence[Path],
    read_options: ReadOptions,
) -> None:
    """Judge each flight in LOGS: files, folders or wildcards.

    The exit code is the first that applies: 2 wrong usage, 5 failure, 4 faulty, 1 a file could
    not be read, 3 unknown, 0 normal.
    """
    if offsets and not formation:
        raise click.UsageError("--offset needs --formation")
    if formation and (cluster or jobs):
        raise click.UsageError(
            "a formation is judged in one process: leave out --jobs and --cluster"
        )
    report, digest, terminal = None, None, console()
    if report_path:
        from rotorwatch.report.html import Report, flight_section_of

        report, digest = Report(report_path), flight_section_of
    settings = CheckSettings(ProfileShelf(profile), read_options, models, digest, bool(report))
    found = found_logs(logs, verbose=verbose)
    if formation:
        from rotorwatch.fleet.formation import check_formation

        checked = check_formation(found.logs, offsets, settings)
    else:
        checked = check_logs(found.logs, settings, place_for(found.logs, jobs, cluster))
    not_found = [(problem.path, problem) for problem in found.problems]
    outcomes: Counter[str] = Counter()
    for log, flights in chain(not_found, with_progress(checked, len(found.logs), "logs")):
        if isinstance(flights, FileError):
            outcomes[_UNREADABLE] += 1
            if report:
                report.add_unreadable(log, flights.cause)
            if as_json:
                click.echo(json.dumps({"file": log, "error": str(flights)}))
            else:
                complain(flights)
            continue
        for result, section in flights:
            outcomes[result.verdict] += 1
            if report and section:
                report.add(section)
            if as_json:
                click.echo(json.dumps(result.to_json()))
            else:
                terminal.print(result_view(result, terminal, verbose=verbose), end="\n\n")
    if len(found.logs) > 2 and not as_json:
        counts = (f"{outcomes[n]} {n}" for n in (*_EXIT_CODES, State.NORMAL) if outcomes[n])
        click.echo(f"In {len(found.logs)} logs: {', '.join(counts)}.")
    if report:
        try:
            report.write()
            click.echo(f"Report: {printable(str(report_path))}", err=as_json)
        except FileError as error:
            # A full disk must not hide a failure from a script that reads the exit code.
            outcomes[_UNREADABLE] += 1
            complain(error)
    raise SystemExit(next((code for name, code in _EXIT_CODES.items() if name in outcomes), 0))
