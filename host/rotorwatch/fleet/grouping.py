"""Tells apart the aircraft whose logs name none and lie in one folder."""

from collections.abc import Sequence

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.rotor.signature import Signature
from rotorwatch.fleet.order import Entry


def aircraft_among(flights: Sequence[tuple[Entry, Airframe | None]]) -> list[list[int]]:
    """Each aircraft's flights, by their places among these. That with the most comes first."""
    layouts: list[Airframe] = []
    by_layout: dict[Airframe | None, dict[int, Entry]] = {}
    for index, (entry, airframe) in enumerate(flights):
        if airframe and not any(map(airframe.same_layout, layouts)):
            layouts.append(airframe)
        layout = airframe and next(filter(airframe.same_layout, layouts))
        by_layout.setdefault(layout, {})[index] = entry
    groups = [group for entries in by_layout.values() for group in _by_signature(entries)]
    return sorted(groups, key=len, reverse=True)


def _by_signature(entries: dict[int, Entry]) -> list[list[int]]:
    signatures = {i: own for i, entry in entries.items() if (own := entry.levels.signature)}
    founders: list[Signature] = []
    for own in sorted(signatures.values(), key=lambda own: own.log_inertia_sd):
        if all(own.distance(founder) > 1 for founder in founders):
            founders.append(own)
    if len(founders) < 2:
        return [list(entries)]
    groups: dict[Signature, list[int]] = {}
    for index, own in signatures.items():
        groups.setdefault(min(founders, key=own.distance), []).append(index)
    max(groups.values(), key=len).extend(entries.keys() - signatures.keys())
    return [sorted(group) for group in groups.values()]
