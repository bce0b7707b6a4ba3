"""Reads what `rotorwatch capture` recorded."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from rotorwatch.board.capture_file import MAGIC, TEXT, read_frames
from rotorwatch.board.status import BoardStatus, sensor_problem
from rotorwatch.board.stream import BoardStream
from rotorwatch.errors import FileError
from rotorwatch.flight import Flight, Signal
from rotorwatch.logs.options import ReadOptions
from rotorwatch.logs.recording import MAX_FLIGHTS, utc
from rwboard import frames, lights
from rwboard.frames import Frame

SAME_FLIGHT_S = 5.0  # a board that is back this soon restarted in the air; a new battery is slower
_DEFAULTS = ReadOptions()


def matches(head: bytes) -> bool:
    return head.startswith(MAGIC)


def read(path: Path, options: ReadOptions = _DEFAULTS) -> list[Flight]:
    """One flight for each time that the board was switched on. `options` concern plain text."""
    runs: list[_Run] = []
    has_text = False
    for unix_s, frame in read_frames(path):
        if frame.kind == TEXT:
            has_text = True
            continue
        if not runs or not runs[-1].continues_with(frame, unix_s):
            if len(runs) == MAX_FLIGHTS:
                raise FileError(path, f"holds more than the limit of {MAX_FLIGHTS} flights")
            runs.append(_Run(unix_s))
        runs[-1].add(frame, unix_s)
    flights: list[Flight] = []
    for run in runs:
        start_s = max(run.start_unix_s - runs[0].start_unix_s, flights[-1].end_s if flights else 0)
        if flight := run.flight(start_s):
            flights.append(flight)
    if flights:
        return flights
    if has_text and not runs:
        return _read_text(path, options)
    raise FileError(path, "holds no samples")


class _Run:
    def __init__(self, unix_s: float) -> None:
        self.start_unix_s = self._last_unix_s = unix_s
        self._stream = BoardStream()
        self._problems: dict[str | None, None] = {}

    def continues_with(self, frame: Frame, unix_s: float) -> bool:
        if self._stream.status.is_restart(frame) and unix_s - self._last_unix_s > SAME_FLIGHT_S:
            return False
        return self._stream.continues_with(frame)

    def add(self, frame: Frame, unix_s: float) -> None:
        self._last_unix_s = unix_s
        self._stream.add(frame, unix_s)
        hello = self._stream.status.hello
        if frame.kind == frames.HELLO and hello and hello.sensor != frames.SENSOR_STARTING:
            self._problems[sensor_problem(hello.sensor, hello.who_am_i)] = None

    def flight(self, start_s: float) -> Flight | None:
        whole = Flight(self._stream.take_signals())
        if not whole.signals:
            return None
        shift_s = start_s - whole.start_s
        times = {id(signal.time_s): signal.time_s for signal in whole.signals.values()}
        shifted = {key: time_s + shift_s for key, time_s in times.items()}
        signals = {k: Signal(shifted[id(s.time_s)], s.values) for k, s in whole.signals.items()}
        problems = [f"For a time {problem}." for problem in self._problems if problem]
        quality = (*problems, *_losses(self._stream.status))
        info = replace(
            self._stream.info, utc_start=utc(self.start_unix_s - start_s), quality=quality
        )
        return Flight(signals, info)


def _losses(status: BoardStatus) -> Iterable[str]:
    if status.frames_lost:
        sent = status.frames_lost + status.frames_received
        yield f"The link lost {status.frames_lost} of {sent} frames."
    if status.restarts:
        yield f"Restarts of the board during the recording: {status.restarts}."
    if status.hello and (lost := status.hello.counters["samples_lost"]):
        yield f"The board has missed {lost} samples since it started."
    alarms = (lights.LANDED_FAULTY, lights.LANDED_FAILURE)  # all that a radio hears of it
    if status.history or (status.blocks and status.blocks.pattern in alarms):
        yield "The board held a stored alarm, from this flight or an earlier one."


def _read_text(path: Path, options: ReadOptions) -> list[Flight]:
    """Hands the lines to the table reader, stamped as Arduino's Serial Monitor stamps them."""
    from rotorwatch.logs import table

    first_unix_s = None
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "lines.txt")
        with lines.open("wb") as file:
            partial = b""
            for unix_s, frame in read_frames(path):
                *whole, partial = (partial[-frames.MAX_PAYLOAD_BYTES :] + frame.payload).split(
                    b"\n"
                )
                if first_unix_s is None and whole:
                    first_unix_s = unix_s
                    if not whole[0][:1].isalpha():  # the recording began in the middle of it
                        del whole[0]
                since = datetime.fromtimestamp(max(0.0, unix_s - (first_unix_s or unix_s)), UTC)
                stamp = since.time().isoformat("milliseconds").encode()
                file.writelines(stamp + b" -> " + line + b"\n" for line in whole)
        try:
            flights = table.read(lines, options)
        except FileError as error:
            raise FileError(path, f"its text {error.cause}") from error
    started = utc(first_unix_s or 0.0)
    return [replace(f, info=replace(f.info, utc_start=started)) for f in flights]
