"""Keeps what arrives, as a telemetry log that `check` and ground stations read."""

import os
import shutil
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from rotorwatch.companion.backlog import Backlog
from rotorwatch.companion.news import Notice
from rotorwatch.errors import FileError, cause_of, writing
from rotorwatch.files import new_recording
from rotorwatch.logs.mavlink.packets import Packet

PART_BYTES = 1024**3
MIN_FREE_BYTES = 200 * 1024**2  # the computer's other programs need room too
_WRITE_EVERY_S = 0.25
_MAX_WAITING = 200_000  # packets, while the card is slow
_MAX_SETTINGS = 100_000
# A later part of a long recording begins with these, so that it can be checked alone.
_SETTINGS = ("HEARTBEAT", "AUTOPILOT_VERSION", "GPS_GLOBAL_ORIGIN", "PARAM_VALUE")
_SUFFIXES = (".tlog", ".rwc")


def recording_stem(place: Path) -> Path:
    """The path that the recordings get their suffixes on. `place` is a folder, or a file's name."""
    if place.suffix.lower() in _SUFFIXES and not place.is_dir():
        return place.with_suffix("")
    with writing(place, "cannot be a folder for recordings: {}"):
        place.mkdir(parents=True, exist_ok=True)
    # A computer with no clock of its own may start at the same moment every time.
    name = f"rotorwatch-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    stems = (place / (f"{name}-{n}" if n > 1 else name) for n in count(1))
    return next(s for s in stems if not any(Path(f"{s}{end}").exists() for end in _SUFFIXES))


def require_room(path: Path) -> None:
    if shutil.disk_usage(path.parent).free < MIN_FREE_BYTES:
        raise OSError(0, f"less than {MIN_FREE_BYTES // 1024**2} MB is free")


def stopped(path: Path, error: OSError | FileError) -> Notice:
    return Notice(f"{path}: the recording has stopped, and monitoring goes on ({cause_of(error)}).")


class TelemetryLog:
    """It writes from a thread, since an SD card can stall for seconds."""

    def __init__(
        self, stem: Path, tell: Callable[[Notice], None], part_bytes: int = PART_BYTES
    ) -> None:
        self.path = Path(f"{stem}.tlog")
        self._stem, self._tell, self._part_bytes, self._parts = stem, tell, part_bytes, 1
        with writing(self.path, "cannot be written ({}); name another place with --record"):
            self._file = new_recording(self.path)
        self._waiting: deque[tuple[int, Packet]] = deque(maxlen=_MAX_WAITING)
        self._settings: dict[tuple[object, ...], bytes] = {}
        self._closing = threading.Event()
        self._writer = Backlog()

    def add(self, packet: Packet, unix_us: int) -> None:
        self._waiting.append((unix_us, packet))
        if not len(self._writer):  # else a write is still to come, and takes this packet along
            self._writer.add(self._write_soon)

    def close(self) -> None:
        self._closing.set()
        self._writer.close()
        with suppress(OSError):
            is_empty = not self._file.tell()
            self._file.close()
            if is_empty:
                self.path.unlink()

    def _write_soon(self) -> None:
        self._closing.wait(_WRITE_EVERY_S)  # a sync for each packet would wear the card out
        try:
            self._write()
        except OSError as error:
            self._waiting = deque(maxlen=0)
            self._tell(stopped(self.path, error))

    def _write(self) -> None:
        records = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not records:
            return
        require_room(self.path)
        if self._file.tell() >= self._part_bytes:
            self._begin_part(records[0][0])
        self._file.write(b"".join(us.to_bytes(8, "big") + p.content for us, p in records))
        self._file.flush()
        os.fsync(self._file.fileno())
        for _, packet in records:
            if packet.kind in _SETTINGS and len(self._settings) < _MAX_SETTINGS:
                name = packet.decode().param_id if packet.kind == "PARAM_VALUE" else None
                self._settings[packet.system, packet.component, packet.kind, name] = packet.content

    def _begin_part(self, unix_us: int) -> None:
        self._parts += 1
        path = Path(f"{self._stem}-part{self._parts}.tlog")
        finished, self._file, self.path = self._file, path.open("xb"), path
        finished.close()
        self._file.writelines(unix_us.to_bytes(8, "big") + p for p in self._settings.values())
