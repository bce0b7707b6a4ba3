"""The board's files. Profile and alarm are each one frame, which gives a version and a CRC."""

import json
import os

from rwboard import frames

SETTINGS_FILE = "settings.json"
PROFILE_FILE = "profile.rwf"
ALARM_FILE = "alarm.rwf"
JOURNAL_FOLDER = "journal"
JOURNAL_FILE = JOURNAL_FOLDER + "/alarms.rwf"


def pack_profile(section: dict) -> bytes:
    """What PROFILE_FILE holds. Raises ValueError if the section is too long for a frame."""
    return frames.encode(frames.PROFILE, json.dumps(section, separators=(",", ":")).encode())


def read_payload(path: str, kind: int) -> bytes | None:
    """None if there is no such file. Raises ValueError if it is damaged."""
    try:
        with open(path, "rb") as file:
            frame = frames.decode(file.read(frames.MAX_FRAME_BYTES + 1))
    except OSError:
        return None
    if frame is None or frame.kind != kind:
        raise ValueError(path + " is damaged")
    return frame.payload


def replace(path: str, content: bytes) -> None:
    """littlefs renames atomically, so a power cut leaves either the old file or the new."""
    scratch = path + ".new"
    with open(scratch, "wb") as file:
        file.write(content)
    with open(scratch, "rb") as written:
        if written.read() != content:
            raise OSError(path + " did not read back")
    os.rename(scratch, path)
