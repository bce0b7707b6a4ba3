"""The interfaces between the detectors and the monitor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, ValidationError

from rotorwatch.errors import StandsAside, first_problem
from rotorwatch.finding import Evidence, Finding
from rotorwatch.flight import MOTORS, Chunk, Flight, FlightInfo, Floats, Signal
from rotorwatch.profile import Section
from rotorwatch.statement import Statement

SectionModel = TypeVar("SectionModel", bound=BaseModel)


class Tracer:
    """Receives the curves that the report plots. This one discards them, as a live run must."""

    def add(self, name: str, time_s: Floats, values: Floats) -> None:
        """Extend the curve `name`, which is "method.curve"."""


@dataclass(frozen=True)
class Setup:
    """All that is known before the first sample, live or offline."""

    info: FlightInfo
    rates_hz: Mapping[str, float]  # every signal that will come
    section: Section | None = None
    models: Sequence[Path] = ()  # the user's own, each in place of the shipped one of its method
    tracer: Tracer = field(default_factory=Tracer)
    # What earlier methods test against the profile.
    covered: frozenset[Evidence] = frozenset()
    # The detectors started earlier, by method. They get each chunk first, so their results can be
    # reused.
    started: Mapping[str, "Detector"] = field(default_factory=dict)

    def has(self, *names: str) -> bool:
        return all(name in self.rates_hz for name in names)

    @property
    def is_multirotor(self) -> bool:
        """Whether there are motor commands, and they are what holds the aircraft up."""
        airframe, motors = self.info.airframe, sum(map(self.has, MOTORS))
        return motors > 0 and (airframe.kind != "plane" if airframe else motors > 1)

    @property
    def is_plane(self) -> bool:
        airframe = self.info.airframe
        winged = airframe.kind == "plane" if airframe else self.has("airspeed_ms")
        return winged and not self.is_multirotor

    def require(self, names: Sequence[str], what: str, min_rate_hz: float = 0.0) -> None:
        if not self.has(*names):
            raise StandsAside(f"the log has no {what}")
        rate_hz = min(self.rates_hz[name] for name in names)
        if rate_hz < min_rate_hz:
            raise StandsAside(f"it needs {what} at {min_rate_hz:g} Hz, not {rate_hz:.3g} Hz")


@dataclass(frozen=True)
class CalibrationData:
    """Flights of one source to calibrate on. Each has the signals layer's switches."""

    healthy: Sequence[Flight]
    previous: Section | None = None  # the section that `--add` extends
    faulty: Sequence[Flight] = ()
    failure: Sequence[Flight] = ()
    models: Sequence[Path] = ()
    accept_rougher: bool = False  # the user confirms that a rough flight is healthy
    remarks: list[str] = field(default_factory=list)  # for a method to tell what it left out
    learnt: dict[str, Statement] = field(default_factory=dict)  # each method's summary
    # Where a method that used the damaged flights leaves its figures for the user, by its name.
    studies: dict[str, Any] = field(default_factory=dict)


class Detector(Protocol):
    @property
    def slowest_test_s(self) -> float | None:
        """How long it must be `normal` for every test to have run; None without a profile."""

    def update(self, chunk: Chunk) -> list[Finding]:
        """The changes of state that this chunk brings, in order of time.

        A detector starts as `unknown`. Its state is bounded, and how the stream is cut into
        chunks changes nothing. Each finding's time lies within the chunk that returns it.
        """

    def notes(self) -> list[Statement]:
        """What the user should know of the flight so far, though it is no alarm."""


@runtime_checkable
class PhaseSource(Protocol):
    """A detector that tells ground from air where the recording has an IMU alone."""

    def airborne(self) -> Signal:
        """The switch's changes in the chunk that it has just taken."""

    def why_grounded(self) -> Statement:
        """The conclusion for a recording in which it saw no flight."""


class Method(Protocol):
    """The interface of a detector's package."""

    @property
    def NAME(self) -> str: ...

    @property
    def EVIDENCE(self) -> Evidence | None:
        """The kind of evidence that its `normal` covers."""

    def start(self, setup: Setup) -> Detector:
        """Raises StandsAside where it cannot judge at all."""

    def calibrate(self, data: CalibrationData) -> Section | None:
        """None if it learns nothing. Raises CannotCalibrate where it has no sound data."""


def parse_section(model: type[SectionModel], section: Section) -> SectionModel:
    """An invalid section disables its own detector and no other."""
    try:
        return model.model_validate(section)
    except ValidationError as error:
        raise StandsAside(
            f"its part of the profile is damaged or newer ({first_problem(error)}); calibrate again"
        ) from error
