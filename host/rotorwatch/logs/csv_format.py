"""Rotorwatch's own CSV: its column names, and the `# key: value` lines on top."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from pydantic import TypeAdapter, ValidationError

from rotorwatch import flight as signals
from rotorwatch.airframe import Airframe, built_in_airframes, load_airframe
from rotorwatch.errors import RotorwatchError, first_problem
from rotorwatch.flight import Event, Flight, FlightInfo, Origin, Topic
from rotorwatch.logs import reports

VERSION = 1
FORMAT = "Rotorwatch CSV"
TIME_COLUMN = "time_s"
SIGNALS = (
    *signals.ACCEL,
    *signals.GYRO,
    *signals.RAW_GYRO,
    *signals.ATTITUDE,
    *signals.ATTITUDE_CMD,
    *signals.RATE_CMD,
    *signals.POSITION,
    *signals.VELOCITY,
    "airspeed_ms",
    *signals.MOTORS,
    *signals.PLANE_OUTPUTS,
    *signals.SWITCHES,
    "battery_v",
    *signals.RPM,
    *signals.CURRENT,
    *signals.ESC_TEMPERATURE,
    *signals.OWN_VIBRATION,
    signals.WORST_VIBRATION,
    *signals.BLOCK,
)

_NUMBERS = ("accel_range_ms2", "gyro_range_rads", "block_sample_rate_hz")
_WORDS = ("source", "autopilot", "aircraft", "system_id", "gyro_filtered", "imu_filters")
# A spreadsheet may start a new cell after a separator, and would run a formula there.
_ESCAPED = re.compile(r'[%,;="\x00-\x1f\x7f-\x9f\u2028\u2029]|(?<= )[+@]|(?<= )-(?![\d.]+( |$))')
_LINE = re.compile(r'"?#\s*([\w -]{1,40}):(.*)')
_NO_TOPIC = "none"
_MEANING = re.compile(
    rf"(error|message|mode)(?:/({'|'.join([*Topic, _NO_TOPIC])})(?:/(\w{{1,20}}))?)?"
)
_INFO = TypeAdapter(FlightInfo)


def column_of(signal: str) -> tuple[str, float]:
    """A signal's column, and the size of the column's unit in the signal's."""
    if signal.endswith("_rad"):
        return signal.removesuffix("_rad") + "_deg", math.radians(1)
    return signal, 1.0


def preamble_of(flight: Flight) -> str:
    return "".join(
        f"# {key}: {_ESCAPED.sub(lambda found: _percent(found[0]), str(value))}\n"
        for key, value in _entries(flight)
        if value is not None
    )


def _percent(character: str) -> str:
    return "%2D" if character == "-" else quote(character)


def _entries(flight: Flight) -> Iterator[tuple[str, object]]:
    info = flight.info
    yield "version", VERSION
    if info.airframe:
        name = info.airframe.name
        built_in = name in built_in_airframes() and load_airframe(name) == info.airframe
        yield "airframe", name if built_in else info.airframe.model_dump_json(exclude_defaults=True)
    yield from ((key, getattr(info, key)) for key in (*_WORDS, *_NUMBERS))
    yield "utc_start", info.utc_start and info.utc_start.isoformat()
    yield "origin", info.origin and " ".join(str(float(part)) for part in astuple(info.origin))
    yield from (("quality", sentence) for sentence in info.quality)
    yield from (("event", f"{float(e.time_s)} {_meaning(e)} {e.text}") for e in flight.events)


def _meaning(event: Event) -> str:
    """Such as `error/propulsion/motor3`. A bare kind leaves the topic to the text."""
    if event.topic is None and _by_its_text(event.time_s, event.kind, event.text) == event:
        return event.kind
    return "/".join(filter(None, (event.kind, event.topic or _NO_TOPIC, event.actuator)))


class Preamble:
    """The lines above the header. Those with no known key are comments."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._values: dict[str, list[str]] = {}
        for found in filter(None, map(_LINE.match, map(str.strip, lines))):
            key = re.sub(r"[ -]", "_", found[1].strip().lower())
            # A spreadsheet pads each line with separators, and may quote it.
            value = unquote(found[2].rstrip(',;\t" ').strip())
            self._values.setdefault(key, []).append(value)

    @property
    def versioned(self) -> bool:
        return "version" in self._values

    def _last(self, key: str) -> str | None:
        return self._values.get(key, [""])[-1] or None

    def info(self, airframe: Airframe | None) -> FlightInfo:
        """An `airframe` from the user stands in for one in the file that cannot be read."""
        version = self._last("version")
        if version and not re.fullmatch(rf"{VERSION}(\.\d+)*", version):
            raise RotorwatchError(
                f"is a Rotorwatch CSV of version {version[:20]!r}, and this release reads "
                f"version {VERSION}; update Rotorwatch"
            )
        fields: dict[str, Any] = {key: self._last(key) for key in (*_WORDS, *_NUMBERS)}
        quality = self._values.get("quality", [])
        for key in ("source", "autopilot"):
            fields[key] = None
            for word in self._values.get(key, []):
                try:
                    fields[key] = getattr(_INFO.validate_python({key: word.lower()}), key)
                except ValidationError:
                    quality = [*quality, f"The unknown {key} {word[:40]!r} was passed over."]
        try:
            info = _INFO.validate_python(fields)
        except ValidationError as error:
            raise RotorwatchError(f"has a bad line on top: {first_problem(error)}") from error
        for key in _NUMBERS:
            if fields[key] and not 0 < getattr(info, key) < math.inf:
                raise RotorwatchError(f"has a bad line on top: {key} must be above zero")
        return replace(
            info,
            format=FORMAT,
            airframe=self._parsed("airframe", partial(_airframe_or, airframe)),
            utc_start=self._parsed("utc_start", _utc) or self._parsed("utc", _utc),
            origin=self._parsed("origin", _origin),
            quality=tuple(quality),
        )

    def events(self) -> list[Event]:
        return [_parse("event", text, _event) for text in self._values.get("event", [])]

    def _parsed(self, key: str, parser: Any) -> Any:
        text = self._last(key)
        return text and _parse(key, text, parser)


def _parse(key: str, text: str, parser: Any) -> Any:
    try:
        return parser(text)
    except ValueError as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else str(error)[:300]
        raise RotorwatchError(f"has a bad `# {key}:` line, {text[:40]!r}: {cause}") from error


def _airframe_or(fallback: Airframe | None, text: str) -> Airframe:
    try:
        return _airframe(text)
    except ValueError:
        if fallback is None:
            raise
        return fallback


def _airframe(text: str) -> Airframe:
    if text.startswith("{"):
        return Airframe.model_validate_json(text)
    # Never a path: a log must not make us open other files.
    if text.lower() not in built_in_airframes():
        raise ValueError(f"use one of {', '.join(built_in_airframes())}, or give --airframe")
    return load_airframe(text)


def _utc(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper().removesuffix("UTC").strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("write it as 2025-06-30T14:05:00Z") from None


def _origin(text: str) -> Origin:
    parts = [float(part) for part in text.replace(",", " ").split()]
    if len(parts) != 3 or not all(map(math.isfinite, parts)):
        raise ValueError("give latitude, longitude and altitude")
    return Origin(*parts)


def _event(line: str) -> Event:
    time_s, meaning, text = (*line.split(" ", 2), "", "")[:3]
    found = _MEANING.fullmatch(meaning)
    if not (math.isfinite(float(time_s)) and found):
        raise ValueError(
            "give seconds, then error, message or mode, then the text; "
            "a topic and a motor go as in error/propulsion/motor3"
        )
    kind, topic, actuator = found.groups()
    if topic is None:
        return _by_its_text(float(time_s), kind, text)
    known = None if topic == _NO_TOPIC else Topic(topic)
    return Event(float(time_s), kind, text, known, actuator)  # type: ignore[arg-type]


def _by_its_text(time_s: float, kind: str, text: str) -> Event:
    if kind == "mode":
        return reports.mode_change(time_s, text)
    return reports.status_text(time_s, text, severe=kind == "error")
