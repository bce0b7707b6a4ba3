"""What a column's heading says: which signal, and in which unit."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import ACCEL, GYRO
from rotorwatch.logs.csv_format import SIGNALS, TIME_COLUMN, column_of

TIME = "time"
HOST_TIME = "host time"  # when a line reached the computer, which is later and less steady
COUNTS = "counts"  # of a sensor whose range is not stated
_MAX_HEADING_CHARS = 120

# Patterns for a heading in lower case, without accents, spaces or punctuation.
_TIME_UNITS = {
    "s": "s|secs?|seconds?|segundos?|sekunden",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "us|usecs?|micros|microseconds?",
    "ns": "ns|nanos|nanoseconds?",
}
_RAW = "raw|counts?|lsb|adc"
_ACCEL_UNITS = {"m/s2": "ms2|mss|mps2|msec2|ms", "g": "gs?", "mg": "mg", COUNTS: _RAW}
_GYRO_UNITS = {"rad/s": "rad|radp?s|radsec", "deg/s": "deg|degp?s|degsec|dps", COUNTS: _RAW}
_TIME_WORDS = "t|ts|time|timestamps?|elapsed|elapsedtime|timeelapsed|uptime|sampletime|datetime"
_TIME_WORDS += "|tempo|tiempo|temps|zeit|waktu|czas"
_ACCEL_WORDS = "acc?l?|acc?el|acc?elero(?:met[a-z]{2,3})?|(?:linear)?acc?elera[a-z]{3,5}|gforce"
_ACCEL_WORDS += "|beschleunigung"
_GYRO_WORDS = "gyr?|g[yi]ro(?:s[ck]op[eio]{0,2})?|omega|rotation(?:rate)?|angularvelocity"
_DEVICE = "(?:field|imu|mpu(?:6050|6500|9250)?|sensor)?(?P<raw>raw)?"
_XYZ = "(?P<axis>[xyz])(?:axis)?"
# Each form of heading, with the signals that it may name and the units that may stand for UNIT.
_FORMS = [
    (re.compile(form.replace("UNIT", f"(?P<unit>{'|'.join(units.values())})")), signals, units)
    for form, signals, units in (
        (f"(?:{_TIME_WORDS})(?:in)?UNIT?", (TIME,), _TIME_UNITS),
        ("UNIT(?:elapsed)?", (TIME,), _TIME_UNITS),
        (f"{_DEVICE}(?:{_ACCEL_WORDS}|a|gf){_XYZ}UNIT?", ACCEL, _ACCEL_UNITS),
        (f"{_DEVICE}(?:{_ACCEL_WORDS})UNIT?(?P<axis>[xyz0-3])", ACCEL, _ACCEL_UNITS),
        (f"{_DEVICE}{_XYZ}(?:{_ACCEL_WORDS})UNIT?", ACCEL, _ACCEL_UNITS),
        (f"{_DEVICE}(?:{_GYRO_WORDS}|g|w){_XYZ}UNIT?", GYRO, _GYRO_UNITS),
        (f"{_DEVICE}(?:{_GYRO_WORDS})UNIT?(?P<axis>[xyz0-3])", GYRO, _GYRO_UNITS),
        (f"{_DEVICE}{_XYZ}(?:{_GYRO_WORDS})UNIT?", GYRO, _GYRO_UNITS),
        (f"{_DEVICE}{_XYZ}UNIT?", ACCEL, _ACCEL_UNITS),  # a bare axis, which must stay last
    )
]


class Heading(NamedTuple):
    signal: str  # a signal of a flight, TIME or HOST_TIME
    unit: str | None = None  # of time, acceleration or rate; None if it is not stated


def normalised(text: str) -> str:
    text = unicodedata.normalize("NFKD", text.replace("º", "°")[:_MAX_HEADING_CHARS]).lower()
    # A spreadsheet's legacy encoding leaves a replacement character for ° and µ.
    for sign, letters in (("°", "deg"), ("μ", "u"), ("\ufffd/", "deg"), ("\ufffds", "us")):
        text = text.replace(sign, letters)
    return re.sub(r"[^a-z0-9]", "", text)


_OWN = {normalised(column_of(name)[0]): name for name in SIGNALS}


def is_own_header(names: Sequence[str]) -> bool:
    words = set(map(normalised, names))
    return normalised(TIME_COLUMN) in words and not words.isdisjoint(_OWN)


def _heading(word: str, axes: str = "xyz123", *, bare: bool = False) -> Heading | None:
    for pattern, signals, units in _FORMS if bare else _FORMS[:-1]:
        if found := pattern.fullmatch(word):
            parts = found.groupdict("")
            axis, spelt = parts.get("axis", "x"), parts["unit"] or parts.get("raw", "")
            if axis in axes:
                unit = next((unit for unit in units if re.fullmatch(units[unit], spelt)), None)
                return Heading(signals[axes.index(axis) % 3], unit)
    signal = HOST_TIME if word == "hosttime" else _OWN.get(word)
    return Heading(signal) if signal else None


def recognise(names: Sequence[str]) -> dict[int, Heading]:
    """By place, the names that we know. Plain x, y and z count if nothing else accelerates."""
    words = [(normalised(name), normalised(re.sub(r"[(\[].*", "", name))) for name in names]
    from_zero = any(word.endswith("0") and _heading(word, "xyz012") for word, _ in words)
    axes = "xyz012" if from_zero else "xyz123"
    for bare in (False, True):
        found = (
            _heading(word, axes, bare=bare) or _heading(stem, bare=bare) for word, stem in words
        )
        headings = {place: heading for place, heading in enumerate(found) if heading}
        if any(heading.signal in ACCEL for heading in headings.values()):
            break
    return headings


def named_columns(names: Sequence[str]) -> dict[int, Heading]:
    """The headings of `--columns`, where a name that we do not know is a mistake."""
    headings = recognise(names)
    for place, name in enumerate(names):
        if place not in headings and normalised(name) not in ("", "skip"):
            raise RotorwatchError(
                f"--columns has the unknown name {name!r}; use time, ax, ay, az, gx, gy, gz, "
                "a column of Rotorwatch's CSV, or - to skip one"
            )
    signals = {heading.signal for heading in headings.values()}
    if signals <= {TIME, HOST_TIME}:
        raise RotorwatchError("--columns names no signal, such as ax")
    if len(signals) < len(headings):
        raise RotorwatchError("--columns names a column twice")
    return headings
