"""Judges the flights of a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rotorwatch.flight import Flight
from rotorwatch.inspection.advice import for_one_of_several
from rotorwatch.logs import ReadOptions, read_log
from rotorwatch.monitor.matching import profile_of
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import ProfileShelf
from rotorwatch.statement import Code


def check(
    log: Path | str,
    profile: ProfileShelf | Path | str | None = None,
    read_options: ReadOptions | None = None,
    options: Options = DEFAULT_OPTIONS,
) -> list[Result]:
    """One result for each flight in the file. Raises `FileError` if it cannot be read."""
    shelf = profile if isinstance(profile, ProfileShelf) else ProfileShelf(profile)
    flights = read_log(Path(log), read_options or ReadOptions())
    return [result for _, result in judge_file(log, flights, shelf, options)]


def judge_file(
    log: Path | str,
    flights: Sequence[Flight],
    shelf: ProfileShelf,
    options: Options = DEFAULT_OPTIONS,
    *,
    keep_traces: bool = False,
) -> list[tuple[Flight, Result]]:
    judged = []
    for flight in flights:
        profile = profile_of(shelf, flight, Path(log))
        result = judge(flight, profile, options, keep_traces=keep_traces)
        lack = profile.misfit(flight.info) if profile else "none in the folder is this aircraft's"
        # With no alarm, the reason says so.
        if shelf and lack and result.findings:
            result = result.with_notes([Code.PROFILE_UNUSED(lack=lack)])
        judged.append((flight, result))
    return numbered(log, judged)


def numbered(
    log: Path | str, judged: Sequence[tuple[Flight, Result]]
) -> list[tuple[Flight, Result]]:
    """Recordings that never left the ground are left out, unless the file has nothing else."""
    kept = [pair for pair in judged if pair[1].left_the_ground] or judged[:1]
    flights = []
    for number, (flight, result) in enumerate(kept, start=1):
        if len(kept) > 1:
            result = replace(result, inspection=for_one_of_several(result.inspection, number))
        flights.append((flight, replace(result, file=str(log), flight=number)))
    return flights
