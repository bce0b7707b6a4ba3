"""Method `anomaly`: one model of the aircraft, and explanations that compete for its residuals.

docs/how-it-decides.md tells how.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.anomaly.detector import ResidualDetector
from rotorwatch.detectors.anomaly.explain import NAME
from rotorwatch.detectors.anomaly.graph import SignedGraph
from rotorwatch.detectors.anomaly.intake import RATES_HZ, Intake, read_whole
from rotorwatch.detectors.anomaly.learning import Learner
from rotorwatch.detectors.anomaly.moments import MOMENT_S, Level
from rotorwatch.detectors.anomaly.novelty import Stored
from rotorwatch.detectors.anomaly.plane import Plane
from rotorwatch.detectors.anomaly.rotor import Multirotor
from rotorwatch.detectors.anomaly.rotor.hover import Hover, hover_from, in_still_air
from rotorwatch.detectors.anomaly.rotor.parameters import Dynamics, Parameters
from rotorwatch.detectors.anomaly.rotor.signature import ProfiledDetector, Signature
from rotorwatch.detectors.base import CalibrationData, Detector, Setup, parse_section
from rotorwatch.detectors.signals.windows import ticks
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.flight import Flight, Floats
from rotorwatch.profile import Section

__all__ = [
    "EVIDENCE",
    "NAME",
    "calibrate",
    "from_command_shares",
    "hover_of",
    "level_of",
    "misses_fluctuation",
    "section_of",
    "signature_in",
    "signature_of",
    "start",
]

EVIDENCE = Evidence.THRUST


class _Envelope(Stored):
    version: Literal[1, 2] = 2
    airframe: Airframe
    model: dict[str, Any]


def _aircraft(airframe: Airframe | None, rates_hz: Mapping[str, float]) -> tuple[Airframe, Any]:
    if airframe is None:
        raise StandsAside("the airframe is not known; name it with --airframe")
    if airframe.kind == "plane":
        return airframe, Plane(airframe, rates_hz)
    return airframe, Multirotor(airframe, rates_hz)


def _opened(section: Section, airframe: Airframe, aircraft: Any) -> Any:
    envelope = parse_section(_Envelope, section)
    if not envelope.airframe.same_layout(airframe):
        raise StandsAside(
            f"the profile's airframe is {envelope.airframe.name}, and the log's {airframe.name}"
        )
    return aircraft.open(envelope.model, envelope.version)


def start(setup: Setup) -> Detector:
    airframe, aircraft = _aircraft(setup.info.airframe, setup.rates_hz)
    graph = SignedGraph.of(airframe)

    def intake() -> Intake:
        """Made last, since a plane's profile sets the working rate."""
        return Intake(aircraft.groups, aircraft.rate_hz, aircraft.stale_s)

    if setup.section is None:
        learner = Learner(aircraft.learn, aircraft.refits_s, aircraft.rate_hz)
        return ResidualDetector(intake(), aircraft.untaught(), graph, setup.tracer, learner)
    parameters = _opened(setup.section, airframe, aircraft)
    if isinstance(aircraft, Multirotor):
        return ProfiledDetector(intake(), aircraft, parameters, graph, setup.tracer)
    design = aircraft.design(parameters)
    return ResidualDetector(intake(), design, graph, setup.tracer)


def misses_fluctuation(setup: Setup) -> bool:
    """Whether a multirotor's log is too slow, or too bare, for the test of an unsteady motor."""
    with suppress(StandsAside):
        _, aircraft = _aircraft(setup.info.airframe, setup.rates_hz)
        return isinstance(aircraft, Multirotor) and not aircraft.shows_fluctuation
    return False


def section_of(airframe: Airframe, fit: Parameters) -> Section:
    return _Envelope(airframe=airframe, model=fit.model_dump()).model_dump(mode="json")


def from_command_shares(airframe: Airframe, shares: Sequence[float]) -> Section:
    """A multirotor's section, where all that is known is each motor's share of the commands."""
    trim = np.log(shares) - np.log(shares).mean()
    return section_of(
        airframe, Parameters(trims=[trim.tolist()], dynamics=Dynamics.usual(len(shares)))
    )


def level_of(flight: Flight, section: Section) -> tuple[Floats, Level]:
    """The moments of a multirotor's whole flight, with no decision made on them."""
    airframe, aircraft = _aircraft(flight.info.airframe, flight.rates_hz)
    samples = read_whole(flight, aircraft.groups, aircraft.rate_hz, stale_s=aircraft.stale_s)
    level = aircraft.design(_opened(section, airframe, aircraft))(()).measure(samples).level
    moments = np.arange(0, len(samples), ticks(MOMENT_S, aircraft.rate_hz))
    return samples.time_s[moments], level.at(moments)


def calibrate(data: CalibrationData) -> Section:
    flights = [flight for flight in data.healthy if flight.has("airborne")]
    every_rates = [flight.rates_hz for flight in flights or data.healthy]
    shared = set.intersection(*map(set, every_rates))
    slowest_hz = {name: min(rates_hz[name] for rates_hz in every_rates) for name in shared}
    airframe, aircraft = _aircraft(data.healthy[0].info.airframe, slowest_hz)
    if not flights:
        raise CannotCalibrate("no flight shows the aircraft in the air")
    previous = _opened(data.previous, airframe, aircraft) if data.previous else None
    model, data.learnt[NAME] = aircraft.calibrate(flights, previous, data.accept_rougher)
    return _Envelope(airframe=airframe, model=model.model_dump()).model_dump(mode="json")


def signature_of(flight: Flight) -> Signature | None:
    """Of a multirotor that cruised. The flight has the signals layer's switches."""
    with suppress(StandsAside):
        _, aircraft = _aircraft(flight.info.airframe, flight.rates_hz)
        if isinstance(aircraft, Multirotor) and flight.has("airborne"):
            whole = read_whole(flight, aircraft.groups, aircraft.rate_hz, stale_s=aircraft.stale_s)
            return Signature.of_samples(aircraft, [whole])
    return None


def signature_in(section: Section) -> Signature | None:
    with suppress(StandsAside):
        airframe = parse_section(_Envelope, section).airframe
        if airframe.kind == "multirotor":
            aircraft = Multirotor(airframe, dict.fromkeys(airframe.motor_names, RATES_HZ[0]))
            return Signature.of_profile(_opened(section, airframe, aircraft))
    return None


def hover_of(flight: Flight, section: Section | None) -> Hover | None:
    """Of a multirotor, by its profile's fit or else its own. None if it never flew steadily."""
    airframe, aircraft = _aircraft(flight.info.airframe, flight.rates_hz)
    if section is None:
        try:
            parameters, _ = aircraft.calibrate([flight], None, force=True)
        except CannotCalibrate:
            return None
    else:
        parameters = _opened(section, airframe, aircraft)
    samples = read_whole(flight, aircraft.groups, aircraft.rate_hz, stale_s=aircraft.stale_s)
    level = aircraft.design(in_still_air(parameters))(()).measure(samples).level
    return hover_from(level, airframe, parameters.exponent) if level.weight.any() else None
