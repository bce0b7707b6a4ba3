"""The vibration board's stream, read and recorded beside the main loop."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from rotorwatch.board.capture_file import CaptureWriter
from rotorwatch.board.decoder import FrameDecoder
from rotorwatch.board.link import BoardLink
from rotorwatch.board.status import sensor_problem
from rotorwatch.board.stream import BoardStream
from rotorwatch.companion.live_monitor import MonitorContext
from rotorwatch.companion.news import News, Notice, Outage
from rotorwatch.companion.profiles import Profiles
from rotorwatch.companion.recording import require_room, stopped
from rotorwatch.companion.verdict import STALE_S, StateJoiner
from rotorwatch.detectors import vibration
from rotorwatch.errors import FileError
from rotorwatch.profile import Profile
from rwboard import frames
from rwboard.frames import Frame

_MAX_WAITING = 100_000  # frames
_FIRST_DATA_S = 3.0


class BoardFeed:
    def __init__(
        self, link: BoardLink, capture: Path | None, tell: Callable[[Notice], None]
    ) -> None:
        self.link, self.stream = link, BoardStream()
        self._writer = CaptureWriter(capture) if capture else None
        self._tell = tell
        self._frames: deque[tuple[Frame, float]] = deque(maxlen=_MAX_WAITING)
        self._heard_s: float | None = None
        self._own_profile: Profile | None = None
        self._problem: str | None = None
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._keep_reading, daemon=True)
        self._reader.start()

    def judge(self, verdict: StateJoiner, profiles: Profiles, now_s: float) -> Iterator[News]:
        for _ in range(len(self._frames)):
            self.stream.add(*self._frames.popleft())
        hello = self.stream.status.hello
        # The first HELLO names the board, and so its profile.
        if hello and (chunk := self.stream.take_chunk()):
            self._heard_s = now_s
            yield from verdict.set_outage("board", None)
            yield from verdict.judge("board", chunk, self._context(verdict, profiles))
        if self._heard_s is None:
            self._heard_s = now_s + _FIRST_DATA_S
        if (silent_s := now_s - self._heard_s) > STALE_S:
            yield from verdict.set_outage("board", Outage.STALE, silent_s)
        sensor = None
        if hello and hello.sensor != frames.SENSOR_STARTING:
            sensor = sensor_problem(hello.sensor, hello.who_am_i)
        if (problem := self.link.problem or sensor) != self._problem:
            self._problem = problem
            yield Notice(f"The board: {problem or 'it is back'}.", verdict.vehicle)

    def close(self) -> None:
        self._closing.set()
        self._reader.join()
        if self._writer:
            self._writer.close()

    def _context(self, verdict: StateJoiner, profiles: Profiles) -> MonitorContext:
        """Without a profile for this board here, the one that it judges by itself."""
        info, boundaries = self.stream.info, self.stream.status.boundaries
        profile = profiles.find(info, verdict.vehicle)
        if profile and not profile.misfit(info) and profile.section(vibration.NAME, "board"):
            return MonitorContext(info, profile)
        if boundaries:
            sections = {vibration.NAME: {"board": boundaries.to_section()}}
            if self._own_profile is None or self._own_profile.sections != sections:
                self._own_profile = Profile(aircraft=info.aircraft or "", sections=sections)
        return MonitorContext(info, self._own_profile or profile)

    def _keep_reading(self) -> None:
        decoder, writer = FrameDecoder(), self._writer
        unix_at_zero_s = time.time() - time.monotonic()
        while not self._closing.is_set():
            found, now_s = decoder.feed(self.link.read()), time.monotonic()
            self._frames.extend((frame, now_s) for frame in found)
            if writer and found:
                try:
                    require_room(writer.path)
                    writer.write(found, b"", unix_at_zero_s + now_s)
                except (OSError, FileError) as error:
                    self._tell(stopped(writer.path, error))
                    writer = None
