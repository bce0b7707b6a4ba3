"""Judges many logs, each against its own aircraft's profile."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from rotorwatch.detectors.model import load_model
from rotorwatch.errors import FileError
from rotorwatch.fleet.runner import Place, in_order
from rotorwatch.fleet.work import Failed
from rotorwatch.flight import Flight
from rotorwatch.logs import ReadOptions, read_log
from rotorwatch.monitor.checking import judge_file
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result
from rotorwatch.profile import ProfileShelf

Digest = TypeVar("Digest")
# A log as the user named it, and its flights or why there are none.
Checked = tuple[str, list[tuple[Result, Digest | None]] | FileError]

_SMALL_BYTES = 8 * 1024**2  # judged in about the time that a worker takes to start


@dataclass(frozen=True)
class _Log:
    name: str
    path: Path  # absolute, as a worker may run anywhere
    size_bytes: int | None


@dataclass(frozen=True)
class CheckSettings(Generic[Digest]):
    """What is done to each log. `digest` runs in the worker, so no samples travel back."""

    shelf: ProfileShelf
    read_options: ReadOptions
    models: Sequence[Path] = ()
    digest: Callable[[Flight, Result], Digest] | None = None
    keep_traces: bool = False  # for the digest; the results come without them

    def __post_init__(self) -> None:
        # A bad model is then one error, and not one for each log.
        for model in self.models:
            load_model(model)

    def digested(self, flight: Flight, result: Result) -> tuple[Result, Digest | None]:
        return replace(result, traces={}), self.digest(flight, result) if self.digest else None


def place_for(logs: Sequence[str], jobs: int | None = None, cluster: str | None = None) -> Place:
    if cluster:
        return Place(cluster=cluster)
    few = len(logs) < 2 or (len(logs) == 2 and min(_size(log) or 0 for log in logs) < _SMALL_BYTES)
    if few and not jobs:
        return Place()
    from rotorwatch.fleet.processes import usable_cores

    return Place(min(len(logs), jobs or usable_cores()))


def check_logs(
    logs: Sequence[str], settings: CheckSettings[Digest], place: Place
) -> Iterator[Checked[Digest]]:
    """Each log in turn, as soon as it and all before it are done."""
    job = _Job(replace(settings, models=[model.absolute() for model in settings.models]))
    items = (_Log(name, Path(name).absolute(), _size(name)) for name in logs)
    with closing(in_order(job.on_cluster if place.cluster else job.here, items, place)) as outcomes:
        for log, outcome in outcomes:
            if not isinstance(outcome, Failed):
                yield log.name, outcome
            elif isinstance(error := outcome.error, FileError) and error.path == str(log.path):
                yield log.name, FileError(log.name, error.cause)
            else:
                yield log.name, FileError(log.name, str(error))


@dataclass(frozen=True)
class _Job(Generic[Digest]):
    settings: CheckSettings[Digest]

    def here(self, log: _Log) -> list[tuple[Result, Digest | None]]:
        how = self.settings
        flights, options = read_log(log.path, how.read_options), Options(models=how.models)
        judged = judge_file(log.path, flights, how.shelf, options, keep_traces=how.keep_traces)
        return [how.digested(flight, replace(result, file=log.name)) for flight, result in judged]

    def on_cluster(self, log: _Log) -> list[tuple[Result, Digest | None]]:
        if _size(log.path) != log.size_bytes:
            raise FileError(
                log.path,
                f"the cluster's worker does not see this file at {log.path}; keep the logs on "
                "storage that every machine mounts at the same place",
            )
        return self.here(log)


def _size(path: Path | str) -> int | None:
    try:
        return os.stat(path).st_size
    except OSError:
        return None
