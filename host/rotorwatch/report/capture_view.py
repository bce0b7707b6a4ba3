"""What `rotorwatch capture` shows: the live view, the closing summary and the list of sources."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from rotorwatch.board.recorder import Recorder
from rotorwatch.board.status import BoardStatus, profile_problem, sensor_problem
from rotorwatch.detectors.vibration.units import rms_of, times
from rotorwatch.report.demo_view import leds
from rotorwatch.report.wording import printable
from rwboard import frames, lights
from rwboard.boundaries import STATE_NAMES, UNKNOWN, Boundaries
from rwboard.decision import NO_EXCESS, REASON_NAMES, Decision

_REDRAW_S = lights.SLOT_MS / 1000
_BAR_CELLS = 24
_BAR_DOUBLINGS = 3  # each side of the boundary, which stands in the middle
_HISTORY_ROWS = 8
_NOTES = {
    frames.NOTE_SETTINGS_DAMAGED: "the board's settings are damaged and unused; flash it again",
    frames.NOTE_RADIO_FAILED: "the board's radio did not start; is its MicroPython for this model?",
}


def _name(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else "unknown"


def _verdict(recorder: Recorder) -> str:
    status = recorder.stream.status
    if recorder.is_text:
        return "plain text"
    blocks = status.fresh_blocks(recorder.elapsed_s)
    if blocks is None:
        return f"unknown: {recorder.link.problem or 'waiting for the board'}"
    last, words = blocks.records[-1], _name(lights.PATTERNS, blocks.pattern)
    if blocks.pattern == lights.CANNOT_JUDGE and last.state == UNKNOWN:
        words += f": {_name(REASON_NAMES, last.reason)}"
    return words


def _leds(blocks: frames.Blocks | None, now_s: float) -> Text:
    known = blocks is not None and blocks.pattern < len(lights.PATTERNS)
    return leds(lights.outputs(blocks.pattern, int(now_s * 1000)) if blocks and known else 0)


def _past_boundaries(boundaries: Boundaries, records: Sequence[frames.Record]) -> list[int]:
    """The last record's excess over the yellow and red boundaries, by the board's own rule."""
    decision = Decision(boundaries)
    for record in records:
        decision.step(list(record.block))
    return [decision.past_yellow, decision.past_red]


def _bar(ratio: float, colour: str) -> Text:
    half = _BAR_CELLS // 2
    filled = min(max(round(half * (1 + math.log2(ratio) / _BAR_DOUBLINGS)), 0), _BAR_CELLS)
    cells = "█" * filled + "·" * (_BAR_CELLS - filled)
    return Text.assemble(cells[:half], "|", (cells[half:], colour), f" {ratio:.2f} × the boundary")


def _levels(record: frames.Record) -> str:
    accel = " ".join(f"{rms_of(record.block[axis], axis):.2f}" for axis in range(3))
    gyro = " ".join(f"{math.degrees(rms_of(record.block[axis], axis)):.1f}" for axis in range(3, 6))
    return f"{accel} m/s², {gyro} °/s"


def _problems(status: BoardStatus) -> list[str]:
    if (hello := status.hello) is None:
        return []
    problems = [sensor_problem(hello.sensor, hello.who_am_i), profile_problem(hello.profile)]
    problems += [words for bit, words in _NOTES.items() if hello.notes & bit]
    return [problem for problem in problems if problem]


def _losses(status: BoardStatus) -> str:
    counts = {"frames_lost": status.frames_lost, "restarts": status.restarts}
    counts |= status.hello.counters if status.hello else {}
    return ", ".join(f"{k.replace('_', ' ')} {n}" for k, n in counts.items() if n) or "none"


def _grid(rows: Sequence[tuple[RenderableType, RenderableType]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return table


def panel(recorder: Recorder) -> Table:
    status, now_s = recorder.stream.status, recorder.elapsed_s
    blocks = status.fresh_blocks(now_s)
    rows: list[tuple[RenderableType, RenderableType]] = [
        (_leds(blocks, now_s), Text(_verdict(recorder), "bold"))
    ]
    if recorder.is_text:
        rows.append(
            (f"Line {recorder.text_lines}", printable(recorder.last_line.strip().expandtabs()))
        )
    if blocks:
        rows.append(("RMS x y z", _levels(blocks.records[-1])))
    if blocks and status.boundaries:
        excesses = _past_boundaries(status.boundaries, blocks.records)
        for colour, excess in zip(("yellow", "red"), excesses, strict=True):
            if excess != NO_EXCESS:
                rows.append((colour.title(), _bar(times(excess), colour)))
    rate = f"{recorder.bytes_per_s / 1000:.1f} kB/s, {now_s:.0f} s"
    rows.append(("Link", rate if recorder.is_text else f"{rate}, {status.raw_samples} raw samples"))
    if status.frames_received:
        rows.append(("Losses", _losses(status)))
    if status.history:
        rows.append(("Stored alarm", _name(STATE_NAMES, status.history.state)))
    return _grid(rows + [("Note", problem) for problem in _problems(status)])


@contextmanager
def live_view(recorder: Recorder, console: Console) -> Iterator[Callable[[], None]]:
    """Yields what to call after each step. Without a terminal, each change is a line."""
    due_s, said = 0.0, ""
    with Live(console=console, auto_refresh=False, transient=True) as live:

        def show() -> None:
            nonlocal due_s, said
            if not console.is_terminal:
                if (verdict := _verdict(recorder)) != said:
                    console.print(f"{recorder.elapsed_s:7.1f} s  {verdict}", soft_wrap=True)
                    said = verdict
            elif time.monotonic() >= due_s:
                due_s = time.monotonic() + _REDRAW_S
                live.update(panel(recorder), refresh=True)

        yield show


def _history(history: frames.History) -> Group:
    title = f"Stored alarm: {_name(STATE_NAMES, history.state)}. The board's button clears it."
    table = Table("Time (s)", "State", "RMS x y z", box=None)
    moments = history.moments
    for time_ms, record in moments[::-1][:: math.ceil(len(moments) / _HISTORY_ROWS) or 1][::-1]:
        table.add_row(f"{time_ms / 1000:.1f}", _name(STATE_NAMES, record.state), _levels(record))
    return Group(Text(title), table)


def summary(recorder: Recorder) -> Group:
    status = recorder.stream.status
    recorded = f"{recorder.elapsed_s:.0f} s in {recorder.writer.path}"
    if not status.frames_received:
        return Group(Text(f"Recorded {recorded}: {recorder.text_lines} lines of text."))
    lines = [
        f"Recorded {recorded}: {status.frames_received} frames, {status.raw_samples} raw samples.",
        f"Losses: {_losses(status)}.",
        *(f"Note: {problem}." for problem in _problems(status)),
    ]
    return Group(Text("\n".join(lines)), *([_history(status.history)] if status.history else []))


def sources_table(sources: Sequence[tuple[str, str]], ble_problem: str | None) -> Group:
    rows = [(printable(source), printable(description)) for source, description in sources]
    closing = "Record one with: rotorwatch capture SOURCE -o FILE"
    lines = [
        printable(ble_problem or ""),
        closing if rows else "No serial port or BLE device found.",
    ]
    return Group(_grid(rows), Text("\n".join(filter(None, lines))))
