"""Fits every detector that the healthy flights allow, and tries the profile on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import CalibrationData, Method
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import CannotCalibrate, NotHealthy, StandsAside
from rotorwatch.finding import Evidence, State
from rotorwatch.flight import PLANE_OUTPUTS, Flight, Source
from rotorwatch.monitor.methods import SUBJECTS, SUPPLEMENTS
from rotorwatch.monitor.migration import migrated
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.monitor.verdict import Result, judge
from rotorwatch.profile import UNSTATED, Profile
from rotorwatch.statement import Statement

_NEVER_AIRBORNE = (
    "never airborne: nothing shows that the aircraft flew (with an IMU alone that takes rotor "
    "vibration; if a filter hides that, start the recording at rest, before the rotors turn)"
)


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    fitted: list[tuple[str, str]] = field(default_factory=list)  # method and source
    skipped: dict[str, str] = field(default_factory=dict)  # why, by method
    remarks: list[str] = field(default_factory=list)
    learnt: dict[str, Statement] = field(default_factory=dict)  # by method
    studies: dict[str, Any] = field(default_factory=dict)  # of the damaged flights, by method

    def not_learnt(self) -> dict[str, str]:
        """Why, by subject. One method is enough for a subject."""
        learnt = {SUBJECTS.get(method) for method in self.profile.sections}
        lacks: dict[str, str] = {}
        for method, why in self.skipped.items():
            if (subject := SUBJECTS.get(method)) and subject not in learnt:
                lacks[subject] = f"{lacks[subject]}, and {why}" if subject in lacks else why
        return lacks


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
    """Learn a profile, or extend `previous`.

    Refuses if nothing can be learnt, or if `check` would raise an alarm on a healthy flight, with
    the new profile or with none. `accept_rougher` overrides the alarm.
    """
    profile = migrated(previous).model_copy(deep=True) if previous else Profile(aircraft=aircraft)
    bare = Profile(aircraft=aircraft, airframe=airframe or profile.airframe)
    results = [judge(flight, bare, options) for flight in healthy]
    flown = {
        index: healthy[index] for index, result in enumerate(results) if result.left_the_ground
    }
    if not flown:
        raise CannotCalibrate(_NEVER_AIRBORNE)
    _describe(profile, list(flown.values()), airframe, forced=accept_rougher)
    profile.plane_outputs = _plane_outputs(profile, list(flown.values()))
    if not accept_rougher:
        _refuse_alarms(dict(enumerate(results)))
    calibration = Calibration(profile)
    for source in dict.fromkeys(flight.info.source for flight in flown.values()):
        own = {index: flight for index, flight in flown.items() if flight.info.source == source}
        data = CalibrationData(
            healthy=_prepared(list(own.values()), profile, source),
            faulty=_prepared(faulty, profile, source),
            failure=_prepared(failure, profile, source),
            models=options.models,
            accept_rougher=accept_rougher,
            remarks=calibration.remarks,
            learnt=calibration.learnt,
            studies=calibration.studies,
        )
        try:
            for method in options.methods:
                _fit(method, data, source, calibration)
        except NotHealthy as refusal:
            refusal.flight = None if refusal.flight is None else list(own)[refusal.flight]
            raise
    if (faulty or failure) and not calibration.studies:
        names = [method.NAME for method in options.methods if method.EVIDENCE is Evidence.BALANCE]
        whys = [calibration.skipped[name] for name in names if name in calibration.skipped]
        raise CannotCalibrate(next(iter(whys), "the flights come from different sensors"))
    if not calibration.fitted:
        lacks = calibration.not_learnt() or calibration.skipped
        raise CannotCalibrate("; ".join(f"{what}: {why}" for what, why in lacks.items()))
    tried = {index: judge(flight, profile, options) for index, flight in flown.items()}
    if len(flown) == 1 and not (previous or accept_rougher):
        ((index, flight),) = flown.items()
        if _drop_alarming_supplements(calibration, tried[index]):
            tried[index] = judge(flight, profile, options)
    if not accept_rougher:
        _refuse_alarms(tried)
    for index, result in tried.items():
        if result.verdict is not State.NORMAL:
            which = f"recording {index + 1}" if len(healthy) > 1 else "the flight itself"
            calibration.remarks.append(
                f"With this profile, {which} is {result.verdict}. {result.reason}"
            )
    return calibration


def _describe(
    profile: Profile, flights: Sequence[Flight], airframe: Airframe | None, *, forced: bool
) -> None:
    """Give the profile its aircraft's airframe and identities, so that it fits these flights."""
    identities = {flight.info.aircraft for flight in flights if flight.info.aircraft}
    if len(identities) > len({flight.info.source for flight in flights}) and not forced:
        raise CannotCalibrate(
            f"the flights are of different aircraft ({', '.join(sorted(identities))}); "
            "if they are of one, add --force"
        )
    known = {source for sections in profile.sections.values() for source in sections}
    stated = [flight.info.airframe for flight in flights if flight.info.airframe]
    before = profile.model_copy(deep=True)
    profile.airframe = airframe or profile.airframe or next(iter(stated), None)
    if profile.airframe and profile.airframe.kind == "other":
        raise CannotCalibrate(f"Rotorwatch cannot judge this airframe ({profile.airframe.name})")
    profile.identities = sorted({*profile.identities, *identities})
    for info in (flight.info for flight in flights):
        # A board beside the autopilot has an identity of its own.
        misfit = (info.source in known and before.misfit(info)) or profile.misfit(info)
        if misfit and not forced:
            raise CannotCalibrate(f"{misfit}; if it is the same aircraft, add --force")
        for logged in filter(None, (info.airframe, info.overridden_airframe)):
            if not profile.knows(logged):
                profile.logged_airframes.append(logged)


def _plane_outputs(profile: Profile, flights: Sequence[Flight]) -> list[str]:
    """A plane may have no rudder or no ailerons, so only its profile knows what a log lacks."""
    piloted = [flight for flight in flights if flight.info.source != "board"]
    if not (piloted and profile.airframe and profile.airframe.kind == "plane"):
        return profile.plane_outputs
    names = profile.plane_outputs if profile.sections else PLANE_OUTPUTS
    return [name for name in names if all(flight.has(name) for flight in piloted)]


def _drop_alarming_supplements(calibration: Calibration, result: Result) -> bool:
    """Drops a supplement that alone alarms on its only flight: its baseline is not stationary."""
    alarmed = {finding.method: finding for finding in reversed(result.findings)}
    if not (alarmed and alarmed.keys() <= SUPPLEMENTS < calibration.profile.sections.keys()):
        return False
    for method, finding in alarmed.items():
        del calibration.profile.sections[method]
        calibration.fitted[:] = [each for each in calibration.fitted if each[0] != method]
        calibration.skipped[method] = (
            f"{finding.suspect.names()} has no one level in this flight: it stands out at "
            f"{finding.time_s:.0f} s. Look that propeller over, and calibrate on a calmer flight"
        )
    return True


def _refuse_alarms(results: Mapping[int, Result]) -> None:
    for index, result in results.items():
        if result.verdict.is_alarm:
            raise NotHealthy(f"this is no healthy flight. {result.reason.rstrip('.')}", index)


def _prepared(flights: Sequence[Flight], profile: Profile, source: Source | None) -> list[Flight]:
    return [
        conditioned(replace(flight, info=replace(flight.info, airframe=profile.airframe)))
        for flight in flights
        if flight.info.source == source
    ]


def _fit(
    method: Method, data: CalibrationData, source: Source | None, calibration: Calibration
) -> None:
    profile = calibration.profile
    key = profile.source_key(method.NAME, source) or source or UNSTATED
    try:
        section = method.calibrate(replace(data, previous=profile.section(method.NAME, source)))
    except (CannotCalibrate, StandsAside) as reason:
        calibration.skipped[method.NAME] = str(reason)
        return
    if section is not None:
        profile.sections.setdefault(method.NAME, {})[key] = section
        calibration.fitted.append((method.NAME, key))
