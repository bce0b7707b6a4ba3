"""Method `drive`: ESC telemetry against the command, the other motors and the profile.

docs/how-it-decides.md tells how.
"""

from pydantic import ValidationError

from rotorwatch.detectors.base import CalibrationData, Detector, Setup, parse_section
from rotorwatch.detectors.drive import baseline
from rotorwatch.detectors.drive.detector import NAME, DriveDetector
from rotorwatch.detectors.drive.telemetry import TelemetryResampler, require_airframe
from rotorwatch.errors import CannotCalibrate, StandsAside
from rotorwatch.finding import Evidence
from rotorwatch.flight import RPM, Chunk
from rotorwatch.profile import Section
from rotorwatch.statement import Code

__all__ = ["EVIDENCE", "NAME", "calibrate", "start"]

EVIDENCE = Evidence.DRIVE


def start(setup: Setup) -> Detector:
    airframe = require_airframe(setup)
    healthy = (
        None if setup.section is None else parse_section(baseline.DriveBaseline, setup.section)
    )
    if healthy and len(healthy.command) != len(airframe.motors):
        raise StandsAside("the profile is of another number of motors; calibrate again")
    return DriveDetector(airframe, setup.rates_hz, healthy, setup.tracer)


def calibrate(data: CalibrationData) -> Section | None:
    flights = [flight for flight in data.healthy if any(map(flight.has, RPM))]
    if not flights:
        return None
    learnt = [parse_section(baseline.DriveBaseline, data.previous)] if data.previous else []
    known = len(learnt)
    for flight in flights:
        airframe = require_airframe(Setup(flight.info, flight.rates_hz))
        telemetry = TelemetryResampler(airframe).update(Chunk(flight.end_s, flight.signals))
        try:
            if telemetry and (found := baseline.learn_baseline(telemetry)):
                learnt.append(found)
        except ValidationError as error:
            raise CannotCalibrate("no motors would turn so under these commands") from error
    if len(learnt) == known:
        raise CannotCalibrate(
            f"it needs {baseline.MIN_FLIGHT_S + 3:g} s in the air with every ESC's speed"
        )
    healthy = baseline.merged(learnt)
    data.learnt[NAME] = Code.LEARNT_ESCS(
        flown_s=healthy.flown_s, more=Code.AND_CURRENT() if healthy.current else None
    )
    return healthy.model_dump(mode="json")
