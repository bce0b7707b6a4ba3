"""`rotorwatch calibrate FOLDER -o FOLDER`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rotorwatch.cli.batch_options import complain, found_logs, with_progress
from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.files import locked
from rotorwatch.fleet.archive import Aircraft, Sortie, by_aircraft, summarise, unused_name
from rotorwatch.fleet.batch import CheckSettings, check_logs, place_for
from rotorwatch.fleet.choosing import ProfileLearner
from rotorwatch.fleet.runner import Place, in_order
from rotorwatch.fleet.work import Failed
from rotorwatch.logs import ReadOptions
from rotorwatch.monitor.matching import distance_from, nearest_profile
from rotorwatch.profile import Profile, ProfileShelf, save_profile
from rotorwatch.report.archive_view import aircraft_view
from rotorwatch.report.terminal import console
from rotorwatch.report.wording import printable


def calibrate_archive(
    folders: Sequence[Path],
    output: Path,
    name: str | None,
    jobs: int | None,
    models: Sequence[Path],
    read_options: ReadOptions,
) -> None:
    if output.is_file() or (output.suffix.lower() == ".json" and not output.is_dir()):
        raise click.UsageError("an archive gives a profile for each aircraft, so -o takes a folder")
    if not output.absolute().parent.is_dir():
        raise FileError(output, "cannot be written: its folder does not exist")
    shelf = ProfileShelf(output if output.is_dir() else None, may_be_empty=True)
    found, terminal = found_logs(list(map(str, folders))), console()
    for problem in found.problems:
        complain(problem)
    place = place_for(found.logs, jobs)
    sorties = _summarise_flights(
        found.logs, CheckSettings(ProfileShelf(None), read_options, models, summarise), place
    )
    fleet = by_aircraft([sortie for sortie in sorties if sortie.flew], name)
    learner = ProfileLearner(read_options, [model.absolute() for model in models], Path.cwd())
    place = Place(min(place.processes, len(fleet)) if len(fleet) > 1 else 0)
    paths: list[Path] = []
    failed = False
    for aircraft, choice in with_progress(in_order(learner, fleet, place), len(fleet), "aircraft"):
        if isinstance(choice, Failed):
            complain(RotorwatchError(f"{aircraft.name}: {choice.error}"))
            failed = True
            continue
        outcome = "No profile, since it has no healthy flight to learn from."
        if choice.calibration:
            path, outcome = _store_profile(
                aircraft, choice.calibration.profile, shelf, output, paths
            )
            paths.append(path)
        terminal.print(aircraft_view(aircraft, choice, terminal))
        click.echo(printable(outcome) + "\n")
    if grounded := [sortie.entry.file for sortie in sorties if not sortie.flew]:
        click.echo(printable(f"Never left the ground: {', '.join(grounded)}."))
    if not paths:
        raise RotorwatchError(f"no flight in {', '.join(map(str, folders))} makes a profile")
    click.echo(
        printable(
            f"There are profiles for {len(paths)} of {len(fleet)} aircraft. Now give `check` and "
            f"`trend` --profile {output}"
        )
    )
    if failed:
        raise SystemExit(1)


def _summarise_flights(logs: Sequence[str], settings: CheckSettings, place: Place) -> list[Sortie]:
    sorties = []
    for _, flights in with_progress(check_logs(logs, settings, place), len(logs), "logs"):
        if isinstance(flights, FileError):
            click.echo(printable(f"Left out {flights}"), err=True)
        else:
            sorties += [Sortie.of(result, summary) for result, summary in flights if summary]
    return sorties


def _store_profile(
    aircraft: Aircraft,
    profile: Profile,
    shelf: ProfileShelf,
    output: Path,
    paths: list[Path],
) -> tuple[Path, str]:
    """An aircraft that has a profile there keeps its file and its name, so that it has just one."""
    latest = aircraft.sorties[-1]
    signatures = (sortie.entry.levels.signature for sortie in reversed(aircraft.sorties))
    signature = next(filter(None, signatures), None)
    old = nearest_profile(shelf, latest.info, latest.path, lambda: signature)
    if old and aircraft.has_neighbours and (distance_from(old, latest.info, signature) or 0) > 1:
        old = None
    if old and old.misfit(latest.info) and latest.info.aircraft not in old.identities:
        old = None
    if old and not old.places:
        path = shelf.path_of(old)
        return path, f"Kept {path}, which you made yourself. Remove it to have one from these."
    if old and shelf.path_of(old) not in paths:
        name, path = old.aircraft, shelf.path_of(old)
    else:
        name = unused_name(aircraft.name, (each.stem for each in output.glob("*.json")))
        path = output / f"{name}.json"
    profile.aircraft = aircraft.name = name
    output.mkdir(exist_ok=True)
    with locked(path, lambda: click.echo(printable(f"Waiting for {path}."), err=True)):
        kept = save_profile(profile, path)
    return path, f"Wrote {path}." + (f" The profile before is kept as {kept}." if kept else "")
