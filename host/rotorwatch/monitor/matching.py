"""Which profile is a flight's, where neither its log nor its folder settles that."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.rotor.signature import Signature
from rotorwatch.detectors.signals import conditioned
from rotorwatch.flight import Flight, FlightInfo
from rotorwatch.profile import Profile, ProfileShelf


def distance_from(profile: Profile, info: FlightInfo, signature: Signature | None) -> float | None:
    """As `Signature.distance`; None if either has no signature."""
    section = profile.section(anomaly.NAME, info.source)
    learnt = anomaly.signature_in(section) if section else None
    return signature.distance(learnt) if signature and learnt else None


def nearest_profile(
    shelf: ProfileShelf, info: FlightInfo, log: Path, signature: Callable[[], Signature | None]
) -> Profile | None:
    """`signature` takes a fit, so it is asked for only where aircraft share a folder."""
    sharers = shelf.sharing_a_folder(info, log)
    if len(sharers) < 2:
        return shelf.find(info, log)
    own = signature()
    distances = [distance_from(profile, info, own) for profile in sharers]
    known = [math.inf if distance is None else distance for distance in distances]
    return sharers[known.index(min(known))] if min(known) < math.inf else None


def profile_of(shelf: ProfileShelf, flight: Flight, log: Path) -> Profile | None:
    def signature() -> Signature | None:
        airframe = flight.info.airframe or shelf.sharing_a_folder(flight.info, log)[0].airframe
        framed = replace(flight, info=replace(flight.info, airframe=airframe))
        return anomaly.signature_of(conditioned(framed))

    return nearest_profile(shelf, flight.info, log, signature)
