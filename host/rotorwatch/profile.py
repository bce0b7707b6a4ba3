"""An aircraft's healthy baseline: one versioned section for each detector and source."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from rotorwatch.airframe import Airframe
from rotorwatch.errors import FileError, first_problem
from rotorwatch.files import atomic_path, read_small_text
from rotorwatch.flight import FlightInfo, Source
from rotorwatch.places import closeness

FORMAT = "rotorwatch-profile"
VERSION = 1
MAX_FILE_BYTES = 16 * 1024 * 1024
UNSTATED = "unstated"  # the source of a table that does not say where it came from

# JSON with a "version"; only its own detector looks inside.
Section = dict[str, Any]


class Profile(BaseModel):
    format: Literal["rotorwatch-profile"] = "rotorwatch-profile"
    version: Literal[1] = 1
    aircraft: str
    identities: list[str] = []  # what its logs call it: see FlightInfo.aircraft
    airframe: Airframe | None = None
    logged_airframes: list[Airframe] = []  # other layouts that its logs state, wrongly
    plane_outputs: list[str] = []  # the commands that all its flights logged, if it is a plane
    flights: list[str] = []  # the files that it was learnt from
    places: list[str] = []  # where its logs lay, if it was found in an archive
    sections: dict[str, dict[str, Section]] = {}  # by method, then by source

    def source_key(self, method: str, source: Source | None) -> str | None:
        """The board's sensor never stands in for the autopilot's, nor the other way round."""
        keys = (source, UNSTATED) if source else (UNSTATED, "autopilot", "board")
        return next((key for key in keys if key in self.sections.get(method, {})), None)

    def section(self, method: str, source: Source | None) -> Section | None:
        key = self.source_key(method, source)
        return None if key is None else self.sections[method][key]

    def knows(self, logged: Airframe) -> bool:
        return any(
            each and logged.same_layout(each) for each in (self.airframe, *self.logged_airframes)
        )

    def airframe_of(self, info: FlightInfo) -> Airframe | None:
        """The log's own, unless it has none or calibration was told better."""
        stated = info.airframe
        sound = stated and not any(map(stated.same_layout, self.logged_airframes))
        return stated if sound else self.airframe

    def misfit(self, info: FlightInfo) -> str | None:
        """Why this is not the profile of that flight's aircraft, if that can be told."""
        if info.aircraft and self.identities and info.aircraft not in self.identities:
            return f'the profile is of "{self.aircraft}", and this is another aircraft'
        if info.airframe and self.airframe and not self.knows(info.airframe):
            return f"the profile is of a {self.airframe.name}, and this is a {info.airframe.name}"
        return None


def load_profile(path: Path | str) -> Profile:
    path = Path(path)
    try:
        fields = json.loads(read_small_text(path, MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"is not a Rotorwatch profile: {error}") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise FileError(path, "is not a Rotorwatch profile; `rotorwatch calibrate` makes one")
    if fields.get("version") != VERSION:
        raise FileError(
            path,
            f"is a version {fields.get('version')} profile, and this Rotorwatch reads version "
            f"{VERSION}; upgrade Rotorwatch",
        )
    try:
        return Profile.model_validate(fields)
    except ValidationError as error:
        raise FileError(path, f"is a damaged profile: {first_problem(error)}") from error


class ProfileShelf:
    """What `--profile` names: one profile for every flight, or a folder with one an aircraft."""

    def __init__(self, path: Path | str | None, *, may_be_empty: bool = False) -> None:
        self._folder = Path(path) if path is not None and Path(path).is_dir() else None
        paths = _profiles_in(self._folder) if self._folder else [path] if path else []
        self._profiles = [load_profile(each) for each in paths]
        self._paths = list(map(Path, paths))
        if self._folder and not self._profiles and not may_be_empty:
            raise FileError(self._folder, "holds no profiles (*.json)")

    def __len__(self) -> int:
        return len(self._profiles)

    def find(self, info: FlightInfo, log: Path | None = None) -> Profile | None:
        """By identity or place; or else a name that ends in the system id, or is in the path."""
        if self._folder is None:
            return next(iter(self._profiles), None)
        found = [p for p in self._profiles if info.aircraft in (p.aircraft, *p.identities)]
        if not found and log:
            found = self.sharing_a_folder(info, log)
        # No person chose an archive's names, so they say nothing of other logs.
        named = [p for p in self._profiles if not (log and p.places)]
        if not found and info.system_id is not None:
            numbered = [p for p in named if _ends_in(p.aircraft, info.system_id)]
            found = [p for p in numbered if not p.misfit(info)]
        if not found and log:
            found = [p for p in named if _is_named_in(p.aircraft, log)]
        if len(found) > 1:
            names = ", ".join(profile.aircraft for profile in found)
            raise FileError(log or self._folder, f"fits more than one profile: {names}")
        return next(iter(found), None)

    def sharing_a_folder(self, info: FlightInfo, log: Path) -> list[Profile]:
        """Those made from the logs that lie with this one, if it names no aircraft."""
        return _kept_with(self._profiles, info, log) if self._folder and not info.aircraft else []

    def path_of(self, profile: Profile) -> Path:
        return self._paths[self._profiles.index(profile)]


def _kept_with(profiles: list[Profile], info: FlightInfo, log: Path) -> list[Profile]:
    """One folder may hold a quad's logs and a plane's."""
    ranked = [
        ((near, bool(each.airframe) == bool(info.airframe)), each)
        for each in profiles
        if not each.identities and not each.misfit(info)
        if (near := max((closeness(place, log) for place in each.places), default=0))
    ]
    best = max((rank for rank, _ in ranked), default=None)
    return [each for rank, each in ranked if rank == best]


def _profiles_in(folder: Path) -> list[Path]:
    """A hidden file may be a profile that is still being written."""
    return sorted(folder.glob("[!.]*.json"))


def _ends_in(aircraft: str, number: int) -> bool:
    return re.search(rf"(?<!\d)0*{number}\Z", aircraft) is not None


def _is_named_in(aircraft: str, log: Path) -> bool:
    name = aircraft.casefold()
    as_a_word = rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
    folders = [part.casefold() for part in log.absolute().parent.parts]
    return name in folders or re.search(as_a_word, log.stem.casefold()) is not None


def save_profile(profile: Profile, path: Path) -> Path | None:
    """Write the profile. One that is already there is kept, and its new place returned."""
    text = json.dumps(profile.model_dump(mode="json"), indent=2, allow_nan=False)
    # A list of numbers on one line keeps the file readable.
    text = re.sub(r"\[\n[-+.,\deE\s]+\]", lambda row: json.dumps(json.loads(row[0])), text)
    kept = _keep_copy(path, profile) if path.exists() else None
    with atomic_path(path, replace=True) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")
    return kept


def _keep_copy(path: Path, successor: Profile) -> Path | None:
    try:
        if load_profile(path) == successor:
            return None
    except FileError as error:
        raise FileError(path, "already exists and is not a profile; choose another name") from error
    number = 1
    while (copy := path.with_name(f"{path.name}.{number}.bak")).exists():
        number += 1
    with atomic_path(copy, replace=False) as scratch:
        scratch.write_bytes(path.read_bytes())
    return copy
