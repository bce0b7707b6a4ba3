"""Method `cascade`: a trained network tells which motor is at fault, in what way and how badly."""

from contextlib import suppress

from rotorwatch.airframe import Airframe
from rotorwatch.detectors.base import Detector, Lesson, Setup, parse_section
from rotorwatch.detectors.cascade.calibration import learn_section
from rotorwatch.detectors.cascade.detector import CascadeDetector
from rotorwatch.detectors.cascade.network import NAME, Network
from rotorwatch.detectors.cascade.section import CascadeSection
from rotorwatch.detectors.model import find_model
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, POSITION, VELOCITY
from rotorwatch.profile import Section

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.THRUST

LEAST_RATE_HZ = 7.5  # 10 Hz, less what a radio link loses
_STILL_AIR_G = 0.08
_MOST_USUAL_IMBALANCE = 0.1  # beyond it, a common fault would hide in the baseline's error


def start(setup: Setup) -> Detector:
    airframe = _airframe(setup)
    network = _network(setup, airframe)
    if setup.section is None:
        raise StandsAside("it needs a profile of this aircraft")
    section = _trusted(setup.section, network)
    if not section.airframe.same_layout(airframe):
        raise StandsAside(f"the profile is of a {section.airframe.name}, not a {airframe.name}")
    neighbours = {}
    for name, theirs in setup.neighbour_sections.items():
        # Its own check says why a neighbour cannot be judged.
        with suppress(StandsAside):
            neighbours[name] = _trusted(theirs, network)
    return CascadeDetector(network, section, neighbours, setup.tracer)


def calibrate(lesson: Lesson) -> Section:
    flights, reason = [], StandsAside("there is no healthy flight")
    for flight in lesson.healthy:
        try:
            setup = Setup(flight.info, flight.rates_hz, models=lesson.models)
            airframe = _airframe(setup)
            network = _network(setup, airframe)
            flights.append(flight)
        except StandsAside as why:
            reason = why
    if not flights:
        raise CannotCalibrate(str(reason))
    previous = None
    # What another model or layout left behind cannot be extended, and is learnt afresh.
    with suppress(StandsAside):
        earlier = parse_section(CascadeSection, lesson.previous or {})
        if earlier.model == network.model.card.digest and earlier.airframe.same_layout(airframe):
            previous = earlier
    section = learn_section(flights, airframe, network, previous)
    if distrust := _distrust(section):
        lesson.remarks.append(f"{NAME}: it will stand aside, as {distrust}.")
    elif section.usual_drag_g < _STILL_AIR_G:
        lesson.remarks.append(
            f"{NAME}: the aircraft hardly moved through the air. A flight with speed and turns, or "
            "in wind, makes the profile surer on windy days: calibrate FLIGHT --add."
        )
    return section.model_dump(mode="json")


def _airframe(setup: Setup) -> Airframe:
    """Of a flight that has the signals."""
    if setup.models:
        Network(find_model(NAME, setup.models))  # a bad model is an error, whatever the log
    airframe = setup.info.airframe
    if airframe and airframe.kind != "multirotor":
        raise StandsAside("it judges multirotors only")
    setup.require(("motor1",), "motor commands")
    setup.require(GYRO, "gyro", LEAST_RATE_HZ)
    setup.require(ACCEL, "accelerometer", LEAST_RATE_HZ)
    if airframe is None:
        raise StandsAside("it needs to know the airframe; give --airframe")
    setup.require(airframe.motor_names, "commands for every motor", LEAST_RATE_HZ)
    return airframe


def _network(setup: Setup, airframe: Airframe) -> Network:
    network = Network(find_model(NAME, setup.models))
    if not network.fits(airframe):
        raise StandsAside(
            f"its model is for the shape of a {network.settings.airframe.name}, not a "
            f"{airframe.name}; `rotorwatch train --airframe` makes another"
        )
    if network.settings.inputs == "paper":
        setup.require((*POSITION, *VELOCITY, *ATTITUDE), "position, velocity and attitude")
    return network


def _trusted(section: Section, network: Network) -> CascadeSection:
    parsed = parse_section(CascadeSection, section)
    if parsed.model != network.model.card.digest or not network.fits(parsed.airframe):
        raise StandsAside("the profile was made with another model; calibrate again with this one")
    if distrust := _distrust(parsed):
        raise StandsAside(distrust)
    return parsed


def _distrust(section: CascadeSection) -> str | None:
    if section.alarmed:
        return "its model raised an alarm on this aircraft's healthy flights"
    if section.usual_imbalance > _MOST_USUAL_IMBALANCE:
        return "its physical model does not explain this aircraft's healthy flights"
    return None
