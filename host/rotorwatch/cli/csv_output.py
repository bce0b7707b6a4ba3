"""The `-o` option of the commands that write Rotorwatch's CSV."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import click

from rotorwatch.errors import FileError


def _has_file_name(
    _context: click.Context, _parameter: click.Parameter, path: Path | None
) -> Path | None:
    if path is not None and not path.name:
        raise click.BadParameter("must name a file")
    return path


_option = partial(
    click.option,
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_has_file_name,
    metavar="FILE.csv",
    help="The file to write. An existing file is never replaced.",
)
with_csv_output = _option(required=True)
with_optional_csv_output = _option()


def refuse_existing(paths: Iterable[Path]) -> None:
    """Before the first of several files is written, so that no set is left half done."""
    if taken := next((path for path in paths if path.exists()), None):
        raise FileError(taken, "already exists; choose another name")
