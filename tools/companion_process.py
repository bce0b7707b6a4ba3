"""The real `rotorwatch companion` in a process of its own, and the far end of its link."""

import json
import os
import socket
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rotorwatch.companion.links import Arrivals, MavlinkLink, Peer
from rotorwatch.companion.peers import Peers
from rotorwatch.sim import Run
from rotorwatch.sim.telemetry import Autopilot
from tools.companion_rig import stretch
from tools.emulator.ports import PseudoPort

PATIENCE_S = 60.0
_SLICE_S = 0.02


def free_port(kind: int = socket.SOCK_DGRAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], object], meanwhile: Callable[[], object] = bool) -> None:
    end_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > end_s:
            raise TimeoutError(f"it did not happen within {PATIENCE_S:g} s")
        meanwhile()
        time.sleep(_SLICE_S)


class CompanionProcess:
    def __init__(self, folder: Path, arguments: Sequence[object]) -> None:
        self.lines: list[dict[str, Any]] = []
        self._errors = folder / "companion-errors.txt"
        command = [sys.executable, "-m", "rotorwatch", "companion", "--json", *map(str, arguments)]
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=errors
            )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    @property
    def errors(self) -> str:
        return self._errors.read_text()

    def stop(self) -> int:
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self._reader.join()

    def _read(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                self.lines.append(json.loads(line))


@contextmanager
def companion_process(folder: Path, *arguments: object) -> Iterator[CompanionProcess]:
    """Yields once it is listening. It records into `folder`."""
    running = CompanionProcess(folder, arguments)
    try:
        wait_until(lambda: "Recording" in running.errors or running.process.poll() is not None)
        if running.process.poll() is not None:
            raise RuntimeError(running.errors)
        yield running
    finally:
        running.stop()


class PtyEnd(MavlinkLink):
    """With a `baud`, a program that opens the port at another rate reads noise and is unheard."""

    def __init__(self, port: PseudoPort, baud: int | None = None) -> None:
        self._port, self._pending, self.baud = port, bytearray(), baud

    def receive(self) -> Arrivals:
        self._port.send(self._pending)
        data = self._port.read()
        return [(None, data)] if data and self._is_in_step() else []

    def send(self, data: bytes, peer: Peer = None) -> None:
        self._pending += data if self._is_in_step() else bytes(b | 0x81 for b in data[::8])

    def _is_in_step(self) -> bool:
        if self.baud is None or not self._port.opened:
            return True
        with open(os.open(self._port.path, os.O_RDONLY | os.O_NOCTTY), "rb") as terminal:
            return bool(termios.tcgetattr(terminal)[4] == getattr(termios, f"B{self.baud}"))


class FarEnd:
    """Plays a simulated flight onto a link in real time, and keeps what comes back."""

    def __init__(self, link: MavlinkLink, crew: Sequence[tuple[Autopilot, int]]) -> None:
        self.heard: list[tuple[float, Any]] = []  # at times of the flight
        self._peers, self._crew = Peers(link), crew

    def play(self, run: Run, speed: float = 1.0) -> None:
        rows = round(_SLICE_S * speed * run.rate_hz)
        zero_s = time.monotonic() - run.time_s[0] / speed
        for first in range(0, len(run.time_s), rows):
            part = stretch(run, first, first + rows)
            # A sample leaves when it is due, never sooner.
            time.sleep(max(0.0, zero_s + part.time_s[-1] / speed - time.monotonic()))
            for autopilot, vehicle in self._crew:
                if data := b"".join(packet for _, packet in autopilot.stream(part, vehicle)):
                    self._peers.send(data)
            self.listen((time.monotonic() - zero_s) * speed)

    def listen(self, time_s: float = 0.0) -> None:
        for _, packet in self._peers.receive(time.monotonic()):
            message = packet.decode()
            self.heard.append((time_s, message))
            for autopilot, _ in self._crew:
                for reply in autopilot.answer(message):
                    self._peers.send(reply)
