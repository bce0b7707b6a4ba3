"""The doctor's result, as a few lines that a user can post."""

import platform
import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from rich.text import Text

from rotorwatch.checkup import Check, CheckStatus, has_passed
from rotorwatch.report.wording import printable

_STYLES = {
    CheckStatus.OK: "bright_blue",
    CheckStatus.UNTESTED: "magenta",
    CheckStatus.WARNING: "bold yellow",
    CheckStatus.FAILED: "bold red",
}
_STANDING_CELLS = max(map(len, CheckStatus))
# A check may quote a system's error or a device's own text, which can hold any of these.
_PRIVATE = re.compile(
    r"""
      (?<![\w)°%²]) (?!/dev/(?:tty[A-Za-z]+|serial|rfcomm)\d+\b)  # every machine has these
        (?:~?/|[A-Za-z]:\\|\\\\) [^\s'"]*[^\s'".,:;)]             # a path
    | \b\d{1,3}(?:\.\d{1,3}){3}\b                                 # IPv4
    | \b(?:[0-9A-Fa-f]{1,4}:{1,2}){3,7}[0-9A-Fa-f]{1,4}\b         # IPv6, or a Bluetooth address
    | \b[0-9A-Fa-f]{8}(?:[- ]?[0-9A-Fa-f]{4})+\b                  # a serial number or UUID
    """,
    re.VERBOSE,
)


def _postable(text: str) -> str:
    return _PRIVATE.sub("...", printable(text))


def check_lines(check: Check, name_cells: int = 0) -> Text:
    """A line, and under it the cause and what to change, where there are any."""
    lines = Text.assemble(
        (check.standing.ljust(_STANDING_CELLS), _STYLES[check.standing]),
        f" {_postable(check.name):{name_cells}}  {_postable(check.figure)}".rstrip(),
    )
    for label, words in (("why", check.cause), ("change", check.remedy)):
        if words:
            lines.append(f"\n{label:>{_STANDING_CELLS + 1 + name_cells}}", "dim")
            lines.append(f"  {_postable(words)}")
    return lines


def checkup_view(subject: str, checks: Sequence[Check]) -> Text:
    """`subject` is the kind of thing examined, such as "a board", and never where it is."""
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    counts = Counter(check.standing for check in checks)
    tally = ", ".join(f"{counts[each]} {each}" for each in CheckStatus if counts[each])
    name_cells = max((len(check.name) for check in checks), default=0)
    return Text("\n").join(
        [
            Text(f"Rotorwatch {version('rotorwatch')} doctor on {subject} ({system})"),
            *(check_lines(check, name_cells) for check in checks),
            Text(f"{'Passed' if has_passed(checks) else 'FAILED'}: {tally}.", "bold"),
        ]
    )
