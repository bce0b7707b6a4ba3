"""An archive's flights, sorted by aircraft."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rotorwatch.airframe import Airframe
from rotorwatch.finding import State, describe_all
from rotorwatch.fleet.finding_logs import natural_key
from rotorwatch.fleet.grouping import aircraft_among
from rotorwatch.fleet.levels import FlightLevels, levels_of, signature_of
from rotorwatch.fleet.order import Entry, entry_of, in_order_of_time, without_copies
from rotorwatch.flight import ACCEL, GYRO, MOTORS, OWN_VIBRATION, RPM, Flight, FlightInfo
from rotorwatch.inspection import Standing
from rotorwatch.monitor.conclusion import decisive
from rotorwatch.monitor.verdict import Result
from rotorwatch.places import places_of
from rotorwatch.statement import Code

_MIN_FLIGHT_S = 10.0
_IDENTITY_LETTERS = 6
_MAX_NAME_LETTERS = 60
_SERIAL_NUMBER = re.compile(r"[0-9a-f]{16,}", re.I)

ToldBy = Literal["identity", "place", "user"]


@dataclass(frozen=True)
class Summary:
    """What is kept of a flight where it was read."""

    start_s: float  # by which it is found in its file again
    levels: FlightLevels
    signals: frozenset[str]  # of those that decide what can be learnt
    imu_hz: float


def summarise(flight: Flight, result: Result) -> Summary:
    is_of_use = why_not(result) is None
    levels = levels_of(replace(flight, info=result.info)) if is_of_use else FlightLevels()
    levels = levels.model_copy(update={"signature": signature_of(flight, result)})
    telling = (ACCEL[2], GYRO[2], MOTORS[0], RPM[0], "throttle", *OWN_VIBRATION[2:4])
    imu_hz = max(flight.signals[n].rate_hz if flight.has(n) else 0.0 for n in telling[:2])
    return Summary(flight.start_s, levels, frozenset(filter(flight.has, telling)), imu_hz)


def why_not(result: Result) -> str | None:
    """Why a flight is of no use, as far as it tells that by itself."""
    if not result.left_the_ground:
        return "it never left the ground"
    if result.findings:
        return alarm_in_words(result)
    if result.conclusion.code is Code.OTHER_AIRFRAME:
        return f"Rotorwatch cannot judge this airframe ({result.conclusion.values['name']})"
    for note in result.remarks:
        if note.code is Code.AUTOPILOT_WARNED:
            return f'the autopilot warned "{note.values["text"]}"'
    flown_s = sum(span.length_s for span in result.spans if span.state is not State.GROUND)
    return f"it flew for only {flown_s:.0f} s" if flown_s < _MIN_FLIGHT_S else None


def alarm_in_words(result: Result) -> str:
    worst = decisive(result.findings)
    what = describe_all(result.suspects) if result.suspects and not worst.crash else worst.evidence
    return f"{result.verdict} at {worst.time_s:.0f} s: {what}"


@dataclass(frozen=True)
class Sortie:
    entry: Entry
    info: FlightInfo
    summary: Summary
    flew: bool
    why_not: str | None
    to_watch: tuple[str, ...]

    @classmethod
    def of(cls, result: Result, summary: Summary) -> "Sortie":
        rows = result.inspection.rows
        watched = tuple(row.subject.label for row in rows if row.standing is Standing.WATCH)
        entry = entry_of(result, summary.levels, "name")
        return cls(entry, result.info, summary, result.left_the_ground, why_not(result), watched)

    @property
    def path(self) -> Path:
        return Path(self.entry.file)


@dataclass
class Aircraft:
    told_by: ToldBy
    name: str = ""
    places: list[str] = field(default_factory=list)
    sorties: list[Sortie] = field(default_factory=list)  # in order of time, as far as it is known
    has_neighbours: bool = False  # other aircraft in its place, told apart by frame or signature

    @property
    def airframe(self) -> Airframe | None:
        """The latest, since a controller may move to another frame."""
        return next((s.info.airframe for s in reversed(self.sorties) if s.info.airframe), None)

    @property
    def is_in_order(self) -> bool:
        """By date, or else by a number in names that are otherwise the same."""
        undated = [sortie for sortie in self.sorties if sortie.entry.clock == "none"]
        shapes = {re.sub(r"\d+", "0", sortie.entry.file) for sortie in self.sorties}
        return 4 * len(undated) <= len(self.sorties) or len(shapes) == 1


def by_aircraft(sorties: Sequence[Sortie], one_name: str | None = None) -> list[Aircraft]:
    """With `one_name`, all logs that name no aircraft are of one, whatever their place."""
    places = places_of({sortie.path for sortie in sorties})
    together: dict[tuple[ToldBy, str], list[Sortie]] = {}
    for sortie in sorties:
        told_by: ToldBy = "identity" if sortie.info.aircraft else "user" if one_name else "place"
        name = sortie.info.aircraft or one_name or places[sortie.path]
        together.setdefault((told_by, name), []).append(sortie)
    fleet = []
    for (told_by, _), alike in together.items():
        groups = [list(range(len(alike)))]
        if told_by != "identity":
            groups = aircraft_among([(each.entry, each.info.airframe) for each in alike])
        for own in ([alike[index] for index in group] for group in groups):
            kept_in = list(dict.fromkeys(places[sortie.path] for sortie in own))
            fleet.append(Aircraft(told_by, "", kept_in, _in_order(own), len(groups) > 1))
    _give_names(fleet, one_name)
    return sorted(fleet, key=lambda aircraft: natural_key(aircraft.name))


def _in_order(sorties: Sequence[Sortie]) -> list[Sortie]:
    by_entry = {id(sortie.entry): sortie for sortie in sorties}
    entries = [entry for entry, _ in in_order_of_time([s.entry for s in sorties], "name")]
    originals = set(map(id, without_copies(entries)))
    return [
        replace(by_entry[id(entry)], why_not="it is a copy of another flight")
        if id(entry) not in originals
        else by_entry[id(entry)]
        for entry in entries
    ]


def _give_names(fleet: Sequence[Aircraft], one_name: str | None) -> None:
    """After the folder where it has one to itself, or else after its frame and serial number."""
    sharers = Counter(place for aircraft in fleet for place in aircraft.places)
    for aircraft in fleet:
        identity, frame = aircraft.sorties[0].info.aircraft, aircraft.airframe
        kind, place = frame.name if frame else "aircraft", aircraft.places[0].strip("_/")
        is_alone = len(aircraft.places) == 1 and sharers[aircraft.places[0]] == 1
        if one_name and (len(fleet) == 1 or not identity):
            name = one_name
        elif identity and not _SERIAL_NUMBER.fullmatch(identity):
            name = identity
        elif is_alone:
            name = place
        else:
            name = f"{kind}-{identity[-_IDENTITY_LETTERS:]}" if identity else f"{place}-{kind}"
        aircraft.name = re.sub(r"[^\w-]+", "-", name).strip("-")[:_MAX_NAME_LETTERS] or "aircraft"


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Not by a number at its end, which would read as a MAVLink system id."""
    folded, found, number = {each.casefold() for each in taken}, name, 1
    while found.casefold() in folded:
        number += 1
        found = f"{name}({number})"
    return found
