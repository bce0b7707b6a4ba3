"""Judges a formation's logs, each by its own signals, and notes a faulty neighbour."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rotorwatch.errors import FileError, RotorwatchError
from rotorwatch.fleet.batch import Checked, CheckSettings, Digest
from rotorwatch.flight import Flight
from rotorwatch.logs import read_log
from rotorwatch.logs.formation import MAX_LOGS, AlignedLogs, Offset
from rotorwatch.monitor.checking import numbered
from rotorwatch.monitor.matching import profile_of
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import Profile
from rotorwatch.statement import Code

_NEAREST = 4


def check_formation(
    logs: Sequence[str], offsets: Mapping[str, Offset], how: CheckSettings[Digest]
) -> Iterator[Checked[Digest]]:
    """Raises if the logs cannot be aligned. An unreadable one is reported and left out."""
    if not 2 <= len(logs) <= MAX_LOGS:
        raise RotorwatchError(f"a formation has 2 to {MAX_LOGS} logs, not {len(logs)}")
    if len({Path(log).resolve() for log in logs}) < len(logs):
        raise RotorwatchError("a log is named twice in the formation")
    flights: dict[str, list[Flight]] = {}
    profiles: dict[str, Profile | None] = {}
    unreadable: dict[str, FileError] = {}
    for log in logs:
        try:
            read = read_log(log, how.read_options)
            profiles[log], flights[log] = profile_of(how.shelf, read[0], Path(log)), read
        except FileError as error:
            unreadable[log] = error
    given = {
        log: offset
        for name, offset in offsets.items()
        if (log := _log_meant(name, logs)) not in unreadable
    }
    aligned = AlignedLogs(flights, given) if len(flights) > 1 else None

    options = Options(models=how.models)
    results = {
        log: [
            judge(each, profiles[log], options, keep_traces=how.keep_traces)
            for each in flights[log]
        ]
        for log in flights
    }

    def judged(log: str, index: int) -> Result:
        own, flight = results[log][index], flights[log][index]
        notes = [
            Code.NEIGHBOUR_FAULTY(
                name=each.log,
                time_s=max(since_s, flight.start_s),
                suspect=theirs.suspect.describe(),
            )
            for each in (aligned.neighbours_of(log, index)[:_NEAREST] if aligned else ())
            if (theirs := results[each.log][each.flight]).suspect
            and (since_s := theirs.findings[0].time_s + each.later_s) < flight.end_s
        ]
        return own.with_notes(notes)

    for log in logs:
        if log in unreadable:
            yield log, unreadable[log]
        else:
            pairs = [(flight, judged(log, index)) for index, flight in enumerate(flights[log])]
            yield log, [how.digested(*pair) for pair in numbered(log, pairs)]


def _log_meant(name: str, logs: Sequence[str]) -> str:
    """An offset names its log by any path to it, or by its file name alone."""
    meant = [log for log in logs if Path(log).resolve() == Path(name).resolve()]
    meant = meant or [log for log in logs if Path(log).name == name]
    return meant[0] if len(meant) == 1 else name
