"""Fits every detector that the healthy flights allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rotorwatch.airframe import Airframe
from rotorwatch.detectors import rules, vibration
from rotorwatch.detectors.base import Lesson
from rotorwatch.detectors.rules.sign import Rule
from rotorwatch.errors import CannotCalibrate, NotHealthy, StandsAside
from rotorwatch.finding import State
from rotorwatch.flight import Flight, Source
from rotorwatch.detectors.signals import conditioned
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import UNSTATED, Profile


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    fitted: list[tuple[str, str]]  # method and source
    skipped: dict[str, str]  # why, by method
    remarks: list[str]
    studies: dict[str, Any]  # what the damaged flights showed, by method


def _refuse_another_aircraft(flights: Sequence[Flight], previous: Profile) -> None:
    sources = {source for sections in previous.sections.values() for source in sections}
    for flight in flights:
        # A board beside the autopilot has an identity of its own.
        if flight.info.source in sources and (misfit := previous.misfit(flight.info)):
            raise CannotCalibrate(f"{misfit}; if it is the same aircraft, add --force")


def _refuse_damage(flights: Sequence[Flight], profile: Profile) -> None:
    """A crash, or a change on the way. An aircraft that is rough throughout may be sound."""
    frame_only = Profile(aircraft=profile.aircraft, airframe=profile.airframe)
    for index, flight in enumerate(flights):
        result = judge(flight, frame_only, Options(methods=(vibration, rules)))
        changed = any(f.details.get("rule") in (Rule.ROUGHER, Rule.WEAKER) for f in result.findings)
        if changed or result.verdict is State.FAILURE:
            why = f"this is no healthy flight. {result.reason} If it is, add --force"
            raise NotHealthy(why, index)


def calibrate(
    healthy: Sequence[Flight],
    options: Options = DEFAULT_OPTIONS,
    *,
    aircraft: str = "aircraft",
    airframe: Airframe | None = None,
    previous: Profile | None = None,
    faulty: Sequence[Flight] = (),
    failure: Sequence[Flight] = (),
    accept_rougher: bool = False,
) -> Calibration:
    """Learn a profile, or extend `previous`. Refuses only if no detector can be fitted."""
    profile = previous.model_copy(deep=True) if previous else Profile(aircraft=aircraft)
    stated = [flight.info.airframe for flight in healthy if flight.info.airframe]
    profile.airframe = airframe or profile.airframe or next(iter(stated), None)
    if profile.airframe and profile.airframe.kind == "other":
        raise CannotCalibrate(f"Rotorwatch cannot judge this airframe ({profile.airframe.name})")
    identities = {flight.info.aircraft for flight in healthy if flight.info.aircraft}
    sources = {flight.info.source for flight in healthy}
    if len(identities) > len(sources) and not accept_rougher:
        raise CannotCalibrate(
            f"the flights are of different aircraft ({', '.join(sorted(identities))}); "
            "if they are of one, add --force"
        )
    if previous and not accept_rougher:
        _refuse_another_aircraft(healthy, previous)
    if rules in options.methods and not accept_rougher:
        _refuse_damage(healthy, profile)
    profile.identities = sorted({*profile.identities, *identities})

    def prepared(flights: Sequence[Flight], source: Source | None) -> list[Flight]:
        return [
            conditioned(replace(f, info=replace(f.info, airframe=profile.airframe)))
            for f in flights
            if f.info.source == source
        ]

    fitted, skipped = [], {}
    remarks: list[str] = []
    studies: dict[str, Any] = {}
    for source in dict.fromkeys(flight.info.source for flight in healthy):
        lesson = Lesson(
            healthy=prepared(healthy, source),
            faulty=prepared(faulty, source),
            failure=prepared(failure, source),
            models=options.models,
            accept_rougher=accept_rougher,
            remarks=remarks,
            studies=studies,
        )
        for method in options.methods:
            key = profile.source_key(method.NAME, source) or source or UNSTATED
            try:
                section = method.calibrate(
                    replace(lesson, previous=profile.section(method.NAME, source))
                )
            except (CannotCalibrate, StandsAside) as reason:
                skipped[method.NAME] = str(reason)
                continue
            except NotHealthy as refusal:
                if refusal.flight is not None:
                    own = [i for i, flight in enumerate(healthy) if flight.info.source == source]
                    refusal.flight = own[refusal.flight]
                raise
            if section is not None:
                profile.sections.setdefault(method.NAME, {})[key] = section
                fitted.append((method.NAME, key))
    if (faulty or failure) and not studies:
        raise CannotCalibrate(
            skipped.get(vibration.NAME, "the flights come from different sensors")
        )
    if not fitted:
        raise CannotCalibrate("; ".join(f"{name}: {why}" for name, why in skipped.items()))
    return Calibration(profile, fitted, skipped, remarks, studies)
