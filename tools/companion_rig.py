"""A companion and simulated autopilots, joined in memory and run on a made-up clock.

Nothing here waits, so hours take minutes and a loaded machine changes no result.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rotorwatch.board.link import BoardLink
from rotorwatch.companion.links import Arrivals, MavlinkLink, Peer
from rotorwatch.companion.loop import STEP_S, Companion, CompanionOptions
from rotorwatch.companion.news import News
from rotorwatch.logs.mavlink.packets import FOREIGN, Splitter
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import save_profile
from rotorwatch.sim import Run
from rotorwatch.sim.telemetry import Autopilot

Told = TypeVar("Told")
_MAX_KEPT = 20_000


@dataclass(frozen=True)
class Weather:
    """What the link does to packets, in both directions."""

    lost_share: float = 0.0
    jitter_s: float = 0.0  # each is held back for up to this long, so some overtake others


class Wire(MavlinkLink):
    datagrams = True

    def __init__(self) -> None:
        self.arrived: Arrivals = []
        self.sent: list[bytes] = []

    def receive(self) -> Arrivals:
        arrived, self.arrived = self.arrived, []
        return arrived

    def send(self, data: bytes, peer: Peer = None) -> None:
        self.sent.append(data)


def kind_of(packet: bytes) -> str:
    found = Splitter().feed(packet)
    return found[0].kind if found else FOREIGN


def stretch(run: Run, first: int, stop: int, later_s: float = 0.0) -> Run:
    signals = {name: values[:, first:stop] for name, values in run.signals.items()}
    return replace(run, time_s=run.time_s[first:stop] + later_s, signals=signals)


def save_calibrated(run: Run, vehicle: int, path: Path) -> Path:
    save_profile(calibrate([run.flight(vehicle)], aircraft=path.stem).profile, path)
    return path


class Rig:
    def __init__(
        self,
        choices: CompanionOptions,
        weather: Weather | None = None,
        seed: int = 0,
        board: BoardLink | None = None,
    ) -> None:
        self.now_s = 0.0
        self.weather = weather or Weather()
        self.answering = True
        self.news: deque[tuple[float, News]] = deque(maxlen=_MAX_KEPT)
        self.heard: deque[tuple[float, Any]] = deque(maxlen=_MAX_KEPT)  # from the companion
        self.wire = Wire()
        self.companion = Companion(choices, self._keep, self.wire, board)
        self._rng, self._order = np.random.default_rng(seed), count()
        self._underway: list[tuple[float, int, bytes]] = []

    def fly(
        self,
        run: Run,
        crew: Sequence[tuple[Autopilot, int]],
        *,
        step_s: float = STEP_S,
        speed: float = 1.0,
        keep: Callable[[bytes], bool] = bool,
    ) -> None:
        """Each of the crew is an autopilot and its vehicle in the run."""
        rows = round(step_s * speed * run.rate_hz)
        for first in range(0, len(run.time_s), rows):
            part = stretch(run, first, first + rows)
            for autopilot, vehicle in crew:
                for time_s, packet in autopilot.stream(part, vehicle):
                    if keep(packet):
                        self.post([packet], (time_s - part.time_s[0]) / speed)
            self.step(step_s, [autopilot for autopilot, _ in crew])

    def wait(self, duration_s: float) -> None:
        for _ in range(round(duration_s / STEP_S)):
            self.step(STEP_S)

    def post(self, packets: Iterable[bytes], after_s: float = 0.0) -> None:
        for packet in packets:
            if not self._is_lost():
                delay_s = self.weather.jitter_s and self._rng.uniform(0, self.weather.jitter_s)
                due_s = self.now_s + after_s + delay_s
                heapq.heappush(self._underway, (due_s, next(self._order), packet))

    def step(self, step_s: float, autopilots: Sequence[Autopilot] = ()) -> None:
        self.now_s += step_s
        while self._underway and self._underway[0][0] <= self.now_s:
            self.wire.arrived.append((None, heapq.heappop(self._underway)[2]))
        self.companion.step(self.now_s)
        sent, self.wire.sent = self.wire.sent, []
        for packet in Splitter().feed(b"".join(sent)):
            message = packet.decode()
            self.heard.append((self.now_s, message))
            if self.answering and hasattr(message, "target_system") and not self._is_lost():
                self.post(reply for autopilot in autopilots for reply in autopilot.answer(message))

    def close(self) -> None:
        self.companion.close(self.now_s)

    def told(self, kind: type[Told]) -> list[Told]:
        return [news for _, news in self.news if isinstance(news, kind)]

    def sent(self, kind: str) -> list[tuple[float, Any]]:
        return [(time_s, message) for time_s, message in self.heard if message.get_type() == kind]

    def _keep(self, news: News) -> None:
        self.news.append((self.now_s, news))

    def _is_lost(self) -> bool:
        return bool(self.weather.lost_share and self._rng.random() < self.weather.lost_share)
