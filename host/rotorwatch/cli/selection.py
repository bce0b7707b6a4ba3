"""`--flight`, `--from` and `--to`: the part of a log that `calibrate` learns from."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from rotorwatch.cli.options import FiniteNumber
from rotorwatch.errors import FileError
from rotorwatch.flight import SWITCHES, Flight, Signal
from rotorwatch.monitor.checking import judge_file
from rotorwatch.profile import ProfileShelf

_OPTIONS = (
    click.option(
        "--flight",
        "flight_number",
        type=click.IntRange(1),
        metavar="N",
        help="Learn from this flight of the log alone, as `check` numbers them.",
    ),
    click.option(
        "--from",
        "from_s",
        type=FiniteNumber(0),
        metavar="SECONDS",
        help="Leave out what comes before this time, as `check` prints it.",
    ),
    click.option(
        "--to",
        "to_s",
        type=FiniteNumber(0),
        metavar="SECONDS",
        help="Leave out what comes after this time.",
    ),
)


@dataclass(frozen=True)
class Log:
    """A file's recordings, which include any that never left the ground."""

    path: Path
    recordings: Sequence[Flight]
    profile: Path | None  # with which `check` would count its flights

    @functools.cached_property
    def flights(self) -> list[Flight]:
        """In the order of `check`'s numbers."""
        if len(self.recordings) == 1:
            return list(self.recordings)
        judged = judge_file(self.path, self.recordings, ProfileShelf(self.profile))
        return [flight for flight, _ in judged]

    def name_of(self, recording: Flight) -> str:
        if len(self.recordings) == 1:
            return str(self.path)
        for number, flight in enumerate(self.flights, start=1):
            if flight is recording:
                return f"{self.path}, flight {number}"
        return f"{self.path}, on the ground"


@dataclass(frozen=True)
class Part:
    log: Log
    recording: Flight
    flight: Flight  # what is selected of the recording

    def __str__(self) -> str:
        return f"{self.log.name_of(self.recording)}, {_span([self.flight])}"


@dataclass(frozen=True)
class Selection:
    flight_number: int | None = None
    from_s: float = -math.inf
    to_s: float = math.inf

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    def parts_of(self, log: Log) -> list[Part]:
        """At least one. Raises FileError if the log has none."""
        recordings, subject = log.recordings, "it"
        if number := self.flight_number:
            if number > (count := len(log.flights)):
                raise FileError(log.path, f"has no flight {number}; `check` counts {count} in it")
            recordings, subject = [log.flights[number - 1]], f"flight {number}"
        if (self.from_s, self.to_s) == (-math.inf, math.inf):
            return [Part(log, recording, recording) for recording in recordings]
        cuts = [(recording, cut(recording, self.from_s, self.to_s)) for recording in recordings]
        parts = [Part(log, recording, flight) for recording, flight in cuts if flight]
        if not parts:
            limits = {"--from": self.from_s, "--to": self.to_s}
            given = " ".join(f"{name} {s:g}" for name, s in limits.items() if math.isfinite(s))
            raise FileError(log.path, f"{given} leaves nothing; {subject} runs {_span(recordings)}")
        return parts


def _span(flights: Sequence[Flight]) -> str:
    return f"from {flights[0].start_s:.1f} to {flights[-1].end_s:.1f} s"


def cut(flight: Flight, from_s: float, to_s: float) -> Flight | None:
    """None if nothing is left. Times stay, and the switches and the mode hold into the cut."""
    part = flight.between(math.nextafter(from_s, -math.inf), to_s)
    measured = Flight({name: s for name, s in part.signals.items() if name not in SWITCHES})
    if not measured.duration_s:
        return None
    start_s, signals = part.start_s, dict(part.signals)
    for name in filter(flight.has, SWITCHES):
        held = flight.signals[name].between(-math.inf, start_s).values[-1:]
        later = flight.signals[name].between(start_s, to_s)
        signals[name] = Signal.of([start_s] * len(held) + [*later.time_s], [*held, *later.values])
    modes = [event for event in flight.events if event.kind == "mode" and event.time_s < from_s]
    events = [replace(e, time_s=max(e.time_s, start_s)) for e in (*modes[-1:], *part.events)]
    return replace(part, signals=signals, events=events)


def with_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass `selection`."""

    @functools.wraps(command)
    def with_options(
        flight_number: int | None, from_s: float | None, to_s: float | None, **given: Any
    ) -> None:
        selection = Selection(
            flight_number,
            -math.inf if from_s is None else from_s,
            math.inf if to_s is None else to_s,
        )
        if selection.from_s >= selection.to_s:
            raise click.UsageError(f"--from {from_s:g} is not before --to {to_s:g}")
        command(selection=selection, **given)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options
