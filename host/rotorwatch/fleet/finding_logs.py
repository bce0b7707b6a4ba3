"""From what the user typed (files, folders, wildcards) to a list of logs in a stable order."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rotorwatch.errors import FileError, cause_of

MAX_LOGS = 1_000_000
# The first column of the CSV that `trend` writes, by which it is known again.
TREND_CSV_MARK = "rotorwatch_trend_version"

# Anything else is read, since a damaged log must be reported and may look like nothing at all.
_OTHER_ENDINGS = re.compile(
    r"\.(jsonl?|bak|html?|md|rst|pdf|docx?|odt|rtf|png|jpe?g|gif|svg|webp|heic|tiff?|dng|mp4|mov"
    r"|avi|mkv|srt|toml|ya?ml|ini|cfg|conf|xml|params?|parm|plan|waypoints|km[lz]|gpx|rlog|onnx"
    r"|py|ipynb|sh|bat|ps1|exe|lnk|db)$",
    re.I,
)
_OTHER_NAMES = re.compile(
    r"(read_?me|licen[cs]e|copying|changelog|notes|sources|labels|lastlog)([.-]\w+)?"
    r"|(maintenance|marks)\.(csv|tsv|txt|xlsx|ods)|~\$.*",
    re.I,
)
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "System Volume Information", "$RECYCLE.BIN")


@dataclass
class Found:
    logs: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    problems: list[FileError] = field(default_factory=list)  # folders and wildcards with no log


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts log_9 before log_10."""
    parts = re.split(r"(\d{1,30})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def find_logs(arguments: Sequence[str]) -> Found:
    """A file that is named is always read. One that a folder or wildcard brings comes once."""
    found, seen = Found(), set(map(_place, arguments))
    for argument in arguments:
        is_folder = os.path.isdir(argument)
        if not is_folder and (os.path.lexists(argument) or not glob.has_magic(argument)):
            found.logs.append(argument)
            continue
        matches = [argument] if is_folder else glob.glob(_home(argument), recursive=True)
        holds_a_log = False
        for path in _files(matches, found.problems, set()):
            is_log = not _is_plainly_no_log(path)
            holds_a_log |= is_log
            if (place := _place(path)) not in seen:
                seen.add(place)
                (found.logs if is_log else found.passed_over).append(path)
            if len(seen) > MAX_LOGS:
                raise FileError(argument, f"holds more than the limit of {MAX_LOGS:,} files")
        if not holds_a_log and all(problem.path != argument for problem in found.problems):
            found.problems.append(
                FileError(argument, "holds no logs" if is_folder else "matches no logs")
            )
    return found


def _place(path: str) -> str:
    """The same by whichever linked folder it is reached."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _home(pattern: str) -> str:
    """Quotes keep the shell from expanding the ~ as well."""
    head, slash, tail = pattern.partition("/")
    return glob.escape(os.path.expanduser(head)) + slash + tail if head[:1] == "~" else pattern


def _files(paths: Sequence[str], problems: list[FileError], entered: set[str]) -> Iterator[str]:
    waiting = sorted(paths, key=natural_key, reverse=True)
    while waiting:
        path = waiting.pop()
        if not os.path.isdir(path):
            yield path
        elif (real := os.path.realpath(path)) not in entered:  # links may form a loop
            entered.add(real)
            try:
                names = [n for n in os.listdir(path) if n[0] != "." and n not in _SYSTEM_FOLDERS]
            except OSError as error:
                problems.append(FileError(path, cause_of(error)))
                continue
            names.sort(key=natural_key, reverse=True)
            waiting += [os.path.join(path, name) for name in names]


def _is_plainly_no_log(path: str) -> bool:
    name = os.path.basename(path)
    return bool(_OTHER_ENDINGS.search(name) or _OTHER_NAMES.fullmatch(name)) or is_trend_csv(path)


def is_trend_csv(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return TREND_CSV_MARK.encode() in file.read(64)
    except OSError:
        return False
