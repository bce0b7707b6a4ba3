"""Puts an aircraft's flights in order of time, and says how."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from rotorwatch.finding import State
from rotorwatch.fleet.dates import date_in_name
from rotorwatch.fleet.finding_logs import natural_key
from rotorwatch.fleet.levels import FlightLevels
from rotorwatch.monitor.verdict import Result

Fallback = Literal["name", "given", "modified"]
Clock = Literal["utc", "name", "modified", "none"]

_CLOCK_WORDS = {
    "utc": "UTC start",
    "name": "the date in the file's name",
    "modified": "when the file was last changed",
}
_UNDATED_WORDS = {"name": "file name", "given": "the order given", "modified": "file name"}
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Entry:
    """What is kept of a flight."""

    file: str
    flight: int
    verdict: State
    duration_s: float
    levels: FlightLevels
    start: datetime | None
    clock: Clock  # where `start` came from


def entry_of(result: Result, levels: FlightLevels, fallback: Fallback) -> Entry:
    clock: Clock = "utc"
    start = result.start_utc
    if not start and fallback == "modified":
        start, clock = datetime.fromtimestamp(os.path.getmtime(result.file), UTC), "modified"
    elif not start:
        start = date_in_name(result.file) if fallback == "name" else None
        clock = "name" if start else "none"
    # The motors of an aircraft that is going down say nothing of their wear.
    levels = FlightLevels() if any(finding.crash for finding in result.findings) else levels
    return Entry(
        result.file, result.flight, result.verdict, result.duration_s, levels, start, clock
    )


def in_order_of_time(
    entries: Sequence[Entry], fallback: Fallback
) -> list[tuple[Entry, datetime | None]]:
    """A flight with no date follows its neighbour by name, and comes with that one's date."""
    if fallback != "given":
        entries = sorted(entries, key=lambda entry: (natural_key(entry.file), entry.flight))
    latest = next((entry.start for entry in entries if entry.start), None)
    dated = [(entry, latest := entry.start or latest) for entry in entries]
    return sorted(dated, key=lambda pair: pair[1] or _LONG_AGO)


def without_copies(entries: Sequence[Entry]) -> list[Entry]:
    """A copied or converted log would count as a flight with no scatter at all."""
    firsts: dict[object, Entry] = {}
    for entry in entries:
        start = entry.start if entry.clock != "modified" else None
        measured = entry.levels != FlightLevels()
        same = (start, round(entry.duration_s, 2), repr(entry.levels))
        firsts.setdefault(same if measured else (entry.file, entry.flight), entry)
    return list(firsts.values())


def describe_order(entries: Sequence[Entry], fallback: Fallback) -> str:
    words = {**_CLOCK_WORDS, "none": f"{_UNDATED_WORDS[fallback]}, for want of a date"}
    counts = Counter(entry.clock for entry in entries).most_common()
    if len(counts) == 1:
        return f"by {words[counts[0][0]]}"
    return "; ".join(f"{count} by {words[clock]}" for clock, count in counts)
