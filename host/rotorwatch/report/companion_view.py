"""What `rotorwatch companion` shows: a line for each piece of news, over a live table."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from rotorwatch.companion.backlog import Backlog
from rotorwatch.companion.loop import Companion
from rotorwatch.companion.news import Alarm, News, Notice, StateChange
from rotorwatch.companion.verdict import StateJoiner
from rotorwatch.finding import State, describe_all
from rotorwatch.report.terminal import STYLES
from rotorwatch.report.wording import evidence_of, printable

_REDRAW_S = 0.5
_ADVICE = {State.FAULTY: "fly home", State.FAILURE: "land now"}


def _who(vehicle: int | None) -> str:
    return "board" if vehicle is None else f"vehicle {vehicle}"


def _in_words(change: StateChange) -> str:
    suspects = describe_all(change.suspects)
    found = suspects or (change.to_inspect and change.to_inspect.finding.evidence)
    if change.state is State.GROUND and found:
        return f"inspect before the next flight: {found}"
    return ": ".join(filter(None, (_ADVICE.get(change.state), suspects or change.reason)))


class Printer:
    """With `as_json`, standard output holds findings and changes of state and nothing else."""

    def __init__(self, out: Console, errors: Console, backlog: Backlog, *, as_json: bool) -> None:
        self._out, self._errors, self._backlog, self._as_json = out, errors, backlog, as_json

    def __call__(self, news: News) -> None:
        self._backlog.add(partial(self._print, news))

    def close(self) -> None:
        self._backlog.close()
        if dropped := self._backlog.dropped:
            self._print(Notice(f"{dropped} lines were dropped while nothing read them."))

    def _print(self, news: News) -> None:
        if isinstance(news, Notice):
            who = "" if news.vehicle is None else f"{_who(news.vehicle)}: "
            console = self._out if self._out.is_terminal and not self._as_json else self._errors
            console.print(printable(who + news.text), style="dim")
        elif isinstance(news, Alarm | StateChange) and self._as_json:
            print(json.dumps(news.to_json()), flush=True)
        elif isinstance(news, Alarm):
            found = news.finding
            self._line(
                found.time_s, news.vehicle, Text(f"{found.method}:", "dim"), evidence_of(found)
            )
        elif isinstance(news, StateChange):
            state = Text(news.state.upper(), STYLES[news.state])
            words = news.reason if news.state is State.UNKNOWN else _in_words(news)
            self._line(news.time_s, news.vehicle, state, words)

    def _line(self, time_s: float, vehicle: int | None, head: Text, words: str) -> None:
        opening = f"{time_s:7.1f} s  {_who(vehicle)}  "
        self._out.print(Text.assemble(opening, head, f" {printable(words)}".rstrip()))


def link_in_words(companion: Companion, verdict: StateJoiner) -> str:
    parts = []
    if vehicle := companion.vehicles.get(verdict.vehicle or -1):
        motors = f"motors {vehicle.motors_hz:.0f} Hz" if vehicle.motors_hz else "no motor outputs"
        lost = f", {vehicle.rates.lost_share:.0%} lost" if vehicle.rates.measured_hz else ""
        parts.append(motors + lost)
        if not companion.hears_station:
            parts.append("no ground station")
    if board := verdict.sources.get("board"):
        parts.append(f"board {board.outage or board.live.status.state}")
    return "; ".join(parts)


def overview(companion: Companion) -> RenderableType:
    if not companion.verdicts:
        return Text(f"Waiting for a vehicle: {companion.problem or 'no heartbeat yet'}.")
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("vehicle", "state", "link"):
        table.add_column(heading, no_wrap=True)
    table.add_column("")
    for verdict in companion.verdicts:
        latest = verdict.latest
        words = verdict.why_unknown() if latest.state is State.UNKNOWN else _in_words(latest)
        table.add_row(
            "board" if verdict.vehicle is None else str(verdict.vehicle),
            Text(latest.state.upper().ljust(7), STYLES[latest.state]),
            link_in_words(companion, verdict),
            Text(printable(words)),
        )
    return Group("", table)


@contextmanager
def live_view(
    companion: Companion, console: Console | None, backlog: Backlog
) -> Iterator[Callable[[], None]]:
    """Yields the function that redraws, which does nothing unless this is a terminal."""
    if console is None or not console.is_terminal:
        yield lambda: None
        return
    drawn_s = -math.inf
    with Live(console=console, auto_refresh=False, redirect_stderr=False) as live:

        def redraw() -> None:
            nonlocal drawn_s
            if time.monotonic() >= drawn_s + _REDRAW_S and not len(backlog):
                drawn_s = time.monotonic()
                backlog.add(partial(live.update, overview(companion), refresh=True))

        yield redraw
        backlog.close()
        live.update(overview(companion))
