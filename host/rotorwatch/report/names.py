"""Short names for files, with no more of their paths than tells them apart."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

_HOMES = ("home", "Users")


def unique_names(paths: Sequence[str], shown: Callable[[str], str] = str) -> dict[str, str]:
    """A unique name for each path. A repeated file name gets the nearest folders that differ.

    `shown` is applied to each part, and names that it makes equal are numbered.
    """
    parts = {path: [shown(part) for part in _parts(path)] for path in dict.fromkeys(paths)}
    names = {path: own.pop() for path, own in parts.items()}
    while any(parts.values()):
        nearest = {path: own.pop() if own else "" for path, own in parts.items()}
        folders: dict[str, set[str]] = {}
        for path, name in names.items():
            folders.setdefault(name, set()).add(nearest[path])
        for path, name in names.items():
            if len(folders[name]) > 1 and nearest[path]:
                names[path] = f"{nearest[path]}/{name}"
    counts, seen = Counter(names.values()), Counter[str]()
    for path, name in names.items():
        seen[name] += 1
        names[path] = f"{name} ({seen[name]})" if counts[name] > 1 else name
    return names


def flight_names(
    flights: Sequence[tuple[str, int]], shown: Callable[[str], str] = str
) -> list[str]:
    """A unique name for each pair of file and flight number."""
    names = unique_names([file for file, _ in flights], shown)
    several = {file for file, number in flights if number > 1}
    return [names[file] + (f", flight {n}" if file in several else "") for file, n in flights]


def _parts(path: str) -> list[str]:
    """Splits at either kind of slash. A home folder is left out, since it names its owner."""
    root, *parts = PureWindowsPath(os.path.abspath(path)).parts
    homes = [at for at, part in enumerate(parts[:-2]) if part in _HOMES]
    return parts[homes[-1] + 2 :] if homes else parts or [root]
