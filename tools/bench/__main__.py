"""`python -m tools.bench`: runs a benchmark, or records them for the pages."""

import json
import os
import traceback
from functools import partial

import click
from rich.console import Console
from rich.markdown import Markdown

from tools.bench import NAMES, Figures, pages, stored
from tools.bench.processes import spread
from tools.bench.tables import goals_of, tables_of


@click.group()
def main() -> None:
    """Only `record` and `pages` change a file. A missed must exits with 1."""
    # The parts run side by side, so each keeps to one thread.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def _musts_are_met(name: str, figures: Figures) -> bool:
    """Names those that are not."""
    if not (musts := goals_of(name, figures, "must")):
        raise click.ClickException(f"{name} has no must, so it could never fail")
    missed = [must for must in musts if not must["met"]]
    for must in missed:
        line = "missed {what}: measured {measured}, target {target}".format(**must)
        click.echo(f"{name} {line}", err=True)
    return not missed


def _try_out(name: str, as_json: bool) -> None:
    figures = stored.measure(name)["figures"]
    if as_json:
        click.echo(json.dumps({**figures, "goals": goals_of(name, figures)}))
    else:
        for table in tables_of(name, figures).values():
            Console().print(Markdown(table.markdown()))
    raise SystemExit(int(not _musts_are_met(name, figures)))


for _name in NAMES:
    _json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    main.command(_name, help="Run this benchmark, and print its figures.")(
        _json(partial(_try_out, _name))
    )


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def record(names: tuple[str, ...]) -> None:
    """Run these benchmarks, or every stale one; store the results and rewrite the pages."""
    broken = []
    for name in names or filter(stored.is_stale, NAMES):
        click.echo(f"Running {name}", err=True)
        try:
            # Some measure memory, which what ran before would spoil.
            stored.save(name, spread(partial(stored.measure, name)))
            pages.rewrite()
        except Exception:
            traceback.print_exc()
            broken.append(name)
    results = {name: stored.load(name) for name in names or NAMES if name not in broken}
    met = [_musts_are_met(name, result["figures"]) for name, result in results.items() if result]
    if broken:
        raise click.ClickException(f"did not finish: {', '.join(broken)}")
    raise SystemExit(int(not all(met)))


@main.command()
def stale() -> None:
    """List the benchmarks with no result of the present source, and exit with 1 if any."""
    names = list(filter(stored.is_stale, NAMES))
    click.echo(f"Stale: {', '.join(names) or 'none'}. The source is {stored.source_digest()}.")
    raise SystemExit(int(bool(names)))


@main.command("pages")
def rewrite_pages() -> None:
    """Rewrite the tables of the README and docs/figures.md from the stored results."""
    pages.rewrite()


if __name__ == "__main__":
    main()
