"""What `calibrate` made of an archive, in the terminal."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from rotorwatch.fleet.archive import Aircraft, Sortie
from rotorwatch.fleet.choosing import FlightSelection
from rotorwatch.fleet.likeness import LastingChange
from rotorwatch.monitor.methods import SUBJECTS
from rotorwatch.report.terminal import LabelledLines
from rotorwatch.report.wording import printable

_IDENTIFIED_BY = {
    "identity": "known by the identity in its logs",
    "place": "its logs name no aircraft, so those {} are taken as one",
    "user": "taken as one aircraft, as --name says",
}
_NOTEWORTHY_EFFORT, _NOTEWORTHY_RATIO = 0.03, 1.3


def aircraft_view(aircraft: Aircraft, choice: FlightSelection, terminal: Console) -> Text:
    names, frame, count = _names(aircraft.sorties), aircraft.airframe, len(aircraft.sorties)
    place = aircraft.places[0]
    told_by = _IDENTIFIED_BY[aircraft.told_by].format(
        f"named {place}*" if place[-1] == "_" else f"in {place}"
    )
    if aircraft.has_neighbours:
        told_by = f"told from the others in {place} by its frame, or by how it flies"
    flights = f"{count} flight" + "s" * (count > 1)
    about = f"{frame.name}, {flights}" if frame else flights
    lines = LabelledLines(
        Text.assemble((aircraft.name, "bold"), printable(f": {about}; {told_by}")), terminal
    )
    if change := choice.change:
        lines.add("changed", f"for good, from {names[change.first]} on: {_in_words(change)}")
    for label, indices in (("used", choice.used), ("like those", choice.spare)):
        if indices:
            lines.add(label, ", ".join(names[index] for index in indices))
    by_reason: dict[str, list[str]] = {}
    for index, why in sorted(choice.left_out.items()):
        by_reason.setdefault(why, []).append(names[index])
    for row, (why, own) in enumerate(by_reason.items()):
        lines.add("" if row else "left out", f"{', '.join(own)}: {why}")
    if choice.calibration:
        subjects = map(SUBJECTS.get, choice.calibration.profile.sections)
        lines.add("learnt", ", ".join(dict.fromkeys(filter(None, subjects))))
        for note in _notes(aircraft, choice, names):
            lines.add("note", note)
    return lines.text()


def _notes(aircraft: Aircraft, choice: FlightSelection, names: Sequence[str]) -> Iterator[str]:
    if len(choice.used) + len(choice.spare) == 1:
        yield "No other flight bears this one out, so the profile is only as sound as it was."
    if not any(aircraft.sorties[index].summary.levels.vibration for index in choice.used):
        yield (
            "The flights used show no level of vibration to compare, so a propeller that is only "
            "out of balance would pass for healthy."
        )
    if watched := aircraft.sorties[choice.used[-1]].to_watch:
        yield f"Worth a look even so, as `check` shows: {', '.join(watched)}."
    if choice.lasting:
        yield (
            f"From {names[choice.lasting[0]]} on, no flight is like the healthy ones. Inspect the "
            "aircraft. If it is sound and was changed on purpose, calibrate on one of those logs."
        )


def _in_words(change: LastingChange) -> str:
    parts = []
    if abs(change.effort) >= _NOTEWORTHY_EFFORT:
        more = "more" if change.effort > 0 else "less"
        parts.append(f"the motors need {abs(change.effort):.0%} {more} output")
    if not 1 / _NOTEWORTHY_RATIO < change.times_rougher < _NOTEWORTHY_RATIO:
        parts.append(f"it shakes {change.times_rougher:.1f} times as hard")
    if change.has_moved:
        parts.append("its balance has moved")
    return f"{', and '.join(parts)}, as with other propellers or another battery"


def _names(sorties: Sequence[Sortie]) -> list[str]:
    """Each flight's name, with only as much of its path as makes it unique."""
    paths = [os.path.abspath(sortie.path) for sortie in sorties]
    common, counts = os.path.commonpath([os.path.dirname(p) for p in paths]), Counter(paths)
    return [
        os.path.relpath(path, common) + (f" (flight {s.entry.flight})" if counts[path] > 1 else "")
        for path, s in zip(paths, sorties, strict=True)
    ]
