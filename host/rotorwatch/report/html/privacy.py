"""Takes places, paths and serial numbers out of text, so that a page is safe to post.

An autopilot's messages are free text, so no list of coordinate formats would be complete. Instead
a precise number stays only if a unit shows it to be something else.
"""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from rotorwatch.report.wording import printable

HIDDEN = "[hidden]"
_MAX_CHARACTERS = 1500
_UNITS = (
    r" ?(?:%|(?:m?s|k?Hz|V|A|mAh|m|g|rad|rpm|times|[kM]B|bytes?|rows?|samples?|lines?|cells?"
    r"|messages?|records?|frames?|blocks?)\b)"
)
_PART = r"\d{1,3}(?:[.,]\d+)?"
_LINK = re.compile(r"\b\w+://[^\s\"]+")
_PATH = re.compile(
    # One that starts at a root may have spaces in its folders' names.
    r"(?<![\w)\]<])(?:[A-Za-z]:|~|\.{1,2})?[/\\](?:[^/\\\":;,()<>]{1,60}[/\\])+[^\s\";,)]*"
    r"|(?<![\w.-])[\w.-]+(?:(?:[/\\][\w.-]+){2,}|[/\\][\w.-]+\.[A-Za-z]{2,5}\b)"
)
_PRIVATE = re.compile(
    "|".join(
        (
            # Degrees and minutes, with their signs or with a hemisphere.
            rf"\d+ ?(?:°|deg|d) ?{_PART} ?['′m](?: ?{_PART} ?(?:''|[\"″s])?)?",
            rf"\b[NSEW] ?\d{{1,3}}(?:[ :°'′-]+{_PART}){{1,2}}",
            rf"\b\d{{1,3}}(?:[ :°-]+{_PART}){{1,2}} ?[NSEW]\b",
            r"(?i:\b(?:lat(?:itude)?|lon(?:gitude)?|lng)\b)[ :=]*[-+]?\d[\d.,]*",
            r"\b[A-Z\d]{4,8}\+[A-Z\d]{2,3}\b",  # a plus code
            r"\b(?:[\dA-Fa-f]{2}[:-]){5,}[\dA-Fa-f]{2}\b",
            # A serial number, a grid reference, or a coordinate as an integer.
            rf"(?<![^\W_])(?!\d+{_UNITS})(?=(?:[A-Za-z]*\d){{2}})[A-Za-z\d]{{8,}}",
            r"(?<!\d)\d+[.,]\d{4,}",
            rf"(?<![\d.,])\d{{5,}}(?!\d|(?:\.\d+)?{_UNITS}| [a-z]{{4}})",
        )
    )
)
# Our own sentences have such numbers too, so these go only where a log is quoted.
_QUOTED = re.compile(r"""(?<!\w)["'].*""")
_ROUGH_COORDINATE = re.compile(rf"(?<!\d)\d+[.,]\d{{2,3}}(?!\d|{_UNITS})")
# A file's name is mostly dates and counters, which tell the flights apart.
_PRIVATE_IN_A_NAME = re.compile(r"\d{1,3}[.,]\d{3,}|[\dA-Fa-f]{16,}")
# With dots a date looks like a coordinate, as in flight_12.06.2025.ulg.
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:19|20)\d\d"
_DATE = rf"{_DAY}\.{_DAY}\.{_YEAR}|{_YEAR}\.{_DAY}\.{_DAY}"
_DOTTED_DATE = re.compile(rf"(?<!\d)(?<!\d[.,])({_DATE})(?!\d)")


def public(text: str, *identities: str | None) -> str:
    """`identities` are what the logs call their aircraft."""
    text = _LINK.sub(HIDDEN, _without(identities, text))
    text = _hide(_PRIVATE, _PATH.sub(_file_of, text))
    return _QUOTED.sub(lambda quoted: _hide(_ROUGH_COORDINATE, quoted[0]), text)


def public_name(file: str, *identities: str | None) -> str:
    """A file's name without its folders, with either kind of slash."""
    return _hide(_PRIVATE_IN_A_NAME, _without(identities, PureWindowsPath(file).name))


def _hide(private: re.Pattern[str], text: str) -> str:
    pieces = _DOTTED_DATE.split(text)
    pieces[::2] = [private.sub(HIDDEN, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _file_of(match: re.Match[str]) -> str:
    path = PureWindowsPath(match[0])
    return public_name(path.name) if path.suffix[1:].isalpha() else HIDDEN


def _without(identities: Iterable[str | None], text: str) -> str:
    if len(text) > _MAX_CHARACTERS:
        text = text[:_MAX_CHARACTERS].rpartition(" ")[0] + " …"
    for identity in identities:
        # A name such as "demo" is no serial number.
        if identity and len(identity) >= 6 and re.search(r"\d{3}", identity):
            text = re.sub(re.escape(identity), HIDDEN, text, flags=re.IGNORECASE)
    return printable(text)
