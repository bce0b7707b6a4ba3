"""Each aircraft across its flights: the levels against its baseline, its marks, and any flag."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.signature import Signature
from rotorwatch.detectors.orders.traces import median_ratios
from rotorwatch.errors import RotorwatchError
from rotorwatch.fleet.baseline import remembered
from rotorwatch.fleet.changes import Changes, against_baseline
from rotorwatch.fleet.dates import moment_in_words
from rotorwatch.fleet.finding_logs import natural_key
from rotorwatch.fleet.flags import find_flags, passed_jumps
from rotorwatch.fleet.grouping import aircraft_among
from rotorwatch.fleet.levels import FlightLevels, levels_of, signature_of
from rotorwatch.fleet.marks import EVERY_AIRCRAFT, Mark, folded, log_names
from rotorwatch.fleet.order import (
    Entry,
    Fallback,
    describe_order,
    entry_of,
    in_order_of_time,
    without_copies,
)
from rotorwatch.fleet.series import Flag, longest_series
from rotorwatch.flight import Flight, FlightInfo
from rotorwatch.monitor.matching import distance_from, nearest_profile
from rotorwatch.monitor.verdict import Result
from rotorwatch.profile import Profile, ProfileShelf


@dataclass(frozen=True)
class Trend:
    aircraft: str
    named_by: str  # "profile", "identity" or "folder"
    identities: Sequence[str]  # what its logs call it
    airframe: Airframe | None
    entries: Sequence[Entry]
    order: str  # how they were ordered, in words
    changes: Changes
    marks: Mapping[int, str]  # by the first flight after the work, from 0
    flags: Sequence[Flag]  # since the last mark
    earlier_flags: Sequence[Flag]
    passed_jumps: Sequence[Flag]
    compared: int  # the most flights since the last mark that have a level in common
    ever_compared: int
    notes: Sequence[str]


@dataclass
class _History:
    profile: Profile | None
    airframe: Airframe | None = None
    entries: list[Entry] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    identities: set[str] = field(default_factory=set)


def digest(shelf: ProfileShelf, folder: Path, flight: Flight, result: Result) -> FlightLevels:
    """`result` should have kept its traces, and names its file from `folder`."""
    signature = signature_of(flight, result)
    profile = _fitting(shelf, result.info, folder / result.file, signature)
    # Its info has the airframe of the profile, if the log states none.
    levels = levels_of(replace(flight, info=result.info), profile)
    imbalance = [round(times, 3) for times in median_ratios(result.traces).values()]
    return levels.model_copy(update={"imbalance": imbalance, "signature": signature})


def _fitting(
    shelf: ProfileShelf, info: FlightInfo, log: Path, signature: Signature | None
) -> Profile | None:
    profile = nearest_profile(shelf, info, log, lambda: signature)
    if not profile or profile.misfit(info) or (distance_from(profile, info, signature) or 0) > 1:
        return None
    return profile


class Logbook:
    """Gathers flights by aircraft, keeping a few numbers of each."""

    def __init__(self, shelf: ProfileShelf, fallback: Fallback = "name") -> None:
        self._shelf, self._fallback = shelf, fallback
        self._aircraft: dict[tuple[str, str], _History] = {}
        self._unnamed: dict[str, list[tuple[Entry, Airframe | None]]] = {}  # by folder

    def add(self, result: Result, levels: FlightLevels) -> None:
        if not result.left_the_ground:
            return
        info, log = result.info, Path(result.file).absolute()
        entry = entry_of(result, levels, self._fallback)
        if profile := _fitting(self._shelf, info, log, levels.signature):
            key = (profile.aircraft, "profile")
        elif info.aircraft:
            key = (info.aircraft, "identity")
        else:
            self._unnamed.setdefault(str(log.parent), []).append((entry, info.airframe))
            return
        aircraft = self._aircraft.setdefault(key, _History(profile))
        aircraft.airframe = aircraft.airframe or info.airframe
        aircraft.identities.update(filter(None, [info.aircraft]))
        aircraft.entries.append(entry)

    def _sort_unnamed(self) -> None:
        for folder, flights in self._unnamed.items():
            for number, group in enumerate(aircraft_among(flights), start=1):
                name = folder + f"({number})" * (number > 1)
                entries = [flights[index][0] for index in group]
                self._aircraft[name, "folder"] = _History(None, flights[group[0]][1], entries)
        self._unnamed = {}

    def add_marks(self, marks: Sequence[Mark]) -> list[str]:
        """Call once every flight is in. Returns the names in the marks that no flight has."""
        self._sort_unnamed()
        by_name: dict[str, list[_History]] = {}
        for (name, named_by), aircraft in self._aircraft.items():
            identities = aircraft.profile.identities if aircraft.profile else ()
            for alias in {_shown(name, named_by), *identities}:
                by_name.setdefault(folded(alias), []).append(aircraft)
        everyone, unknown = list(self._aircraft.values()), []
        for mark in marks:
            if mark.aircraft and folded(mark.aircraft) != EVERY_AIRCRAFT:
                meant = by_name.get(folded(mark.aircraft), [])
                unknown += [] if meant else [mark.aircraft]
            else:
                meant = everyone
                if not mark.aircraft:
                    meant = self._the_one_meant(mark)
            for aircraft in meant:
                aircraft.marks.append(mark)
        return list(dict.fromkeys(unknown))

    def _the_one_meant(self, mark: Mark) -> list[_History]:
        """Work on one aircraft must not clear the drift of another."""
        meant = {
            _shown(*key): aircraft
            for key, aircraft in self._aircraft.items()
            if isinstance(mark.when, datetime)
            or folded(mark.when) in log_names([entry.file for entry in aircraft.entries])
        }
        if len(meant) > 1:
            raise RotorwatchError(
                f"the mark {mark.text!r} must name its aircraft, or say {EVERY_AIRCRAFT}; these "
                f"logs are of {', '.join(sorted(meant)[:10])}"
            )
        return list(meant.values())

    def trends(self) -> list[Trend]:
        self._sort_unnamed()
        keys = sorted(self._aircraft, key=lambda key: natural_key(key[0]))
        return [self._trend(*key, self._aircraft[key]) for key in keys]

    def _trend(self, name: str, named_by: str, aircraft: _History) -> Trend:
        dated = in_order_of_time(without_copies(aircraft.entries), self._fallback)
        entries, notes = [entry for entry, _ in dated], []
        if copies := len(aircraft.entries) - len(entries):
            notes.append(f"Left out as copies of other flights: {copies}.")
        if named_by == "folder":
            notes.append(
                "These logs name no aircraft, so those of a folder that fly alike are one."
            )
        marks: dict[int, str] = {}
        for mark, place in _places(aircraft.marks, dated):
            if isinstance(place, str):
                notes.append(f"The mark {mark.text!r} is not used: {place}.")
            else:
                marks[place] = f"{marks[place]}; {mark.text}" if place in marks else mark.text
        levels = [entry.levels for entry in entries]
        periods = list(pairwise([*sorted({0, *marks}), len(entries)]))
        earlier: list[Flag] = []
        passed: list[Flag] = []
        latest: list[Flag] = []
        for start, stop in periods:
            flags = find_flags(levels[start:stop], aircraft.airframe)
            jumps = passed_jumps(levels[start:stop], aircraft.airframe, flags)
            passed += [jump.counted_from(start) for jump in jumps]
            earlier, latest = earlier + latest, [flag.counted_from(start) for flag in flags]
        return Trend(
            aircraft=_shown(name, named_by),
            named_by=named_by,
            identities=sorted(aircraft.identities),
            airframe=aircraft.airframe,
            entries=entries,
            order=describe_order(entries, self._fallback),
            changes=against_baseline(
                levels, remembered(aircraft.profile) if aircraft.profile else []
            ),
            marks=marks,
            flags=latest,
            earlier_flags=earlier,
            passed_jumps=passed,
            compared=longest_series(levels[periods[-1][0] :]),
            ever_compared=longest_series(levels),
            notes=notes,
        )


def _shown(name: str, named_by: str) -> str:
    return Path(name).name or name if named_by == "folder" else name


def _places(
    marks: Sequence[Mark], dated: Sequence[tuple[Entry, datetime | None]]
) -> Iterator[tuple[Mark, int | str]]:
    """Each mark's first flight after the work, or why it has no place."""
    starts = [start for _, start in dated if start]
    firsts = {entry.file: index for index, (entry, _) in reversed(list(enumerate(dated)))}
    names = log_names(list(firsts))
    for mark in marks:
        if isinstance(mark.when, str):
            logs = names.get(folded(mark.when), [])
            many = "more than one" if logs else "none"
            why = f"{many} of this aircraft's flown logs is named {mark.when}"
            yield mark, firsts[logs[0]] if len(logs) == 1 else why
        elif not starts:
            yield (
                mark,
                "the flights have no dates; give the first log after it in place of its date",
            )
        elif mark.when > max(datetime.now(UTC), starts[-1]):
            yield mark, f"{moment_in_words(mark.when)} is still to come"
        else:
            yield mark, bisect_left(starts, mark.when)
