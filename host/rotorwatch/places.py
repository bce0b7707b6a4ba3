"""Identifies an aircraft by where its logs are kept, for logs that carry no identity.

A place is the end of a folder's path, such as "alpha" or "club/alpha", or else a tag such as "E8_",
which stands before the logger's own number in a file's name, as in E8_log03.
"""

import calendar
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

_TAG = re.compile(r"(?<![^\W_])([^\W\d_][^\W_]*)[-_ ](?:log|btfl)_?\d+(?![^\W_])", re.I)
_MONTHS = "|".join((*calendar.month_name[1:], *calendar.month_abbr[1:]))
# A date, a number or a logger's own folder.
_NO_AIRCRAFT = re.compile(
    r"[\d\W_]+|(19|20)\d\d[-_.]?\d\d[-_.]?\d\d.*|(logs?|flights?|sess|day)[\d\W_]*|blackbox|apm"
    rf"|[\d\W_]*({_MONTHS})[\W_]*(19|20)\d\d",
    re.I,
)


def _tag_of(log: Path) -> str | None:
    found = _TAG.search(log.name)
    return f"{found[1]}_" if found else None


def _folders_of(log: Path) -> tuple[str, ...]:
    """The log's folders, without trailing ones that are only dates, numbers or a logger's."""
    folders = Path(os.path.abspath(log)).parent.parts
    while len(folders) > 1 and _NO_AIRCRAFT.fullmatch(folders[-1]):
        folders = folders[:-1]
    return folders


def places_of(logs: Collection[Path]) -> dict[Path, str]:
    """A tag is used only if it occurs in several folders. In one it may be just a remark."""
    folders = {log: _folders_of(log) for log in logs}
    spread = Counter(tag for tag, _ in {(_tag_of(log), folders[log]) for log in logs})
    distinct = set(folders.values())
    ends = Counter(own[start:] for own in distinct for start in range(len(own)))

    def place(log: Path) -> str:
        if (tag := _tag_of(log)) and spread[tag] > 1:
            return tag
        own = folders[log]
        return "/".join(next(own[n:] for n in reversed(range(len(own))) if ends[own[n:]] == 1))

    return {log: place(log) for log in logs}


def closeness(place: str, log: Path) -> int:
    """How well a log matches a place: 0 for not at all, most for a tag, else the path's length."""
    if place == _tag_of(log):
        return 1 << 16
    path = "/" + "/".join(_folders_of(log))
    return len(place) if path.casefold().endswith(f"/{place.casefold()}") else 0
