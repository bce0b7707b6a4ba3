"""`rotorwatch capture`."""

import math
import signal
from contextlib import closing, suppress
from pathlib import Path

import click
from rich.console import Console

from rotorwatch.board.capture_file import CaptureWriter
from rotorwatch.board.recorder import Recorder
from rotorwatch.board.sources import open_link, visible_sources
from rotorwatch.cli.options import BAUD_RATES
from rotorwatch.cli.stopping import stop_signals
from rotorwatch.errors import RotorwatchError
from rotorwatch.report.capture_view import live_view, sources_table, summary


@click.command()
@click.argument("source", required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="A new file.")
@click.option(
    "--baud",
    type=BAUD_RATES,
    metavar="RATE",
    help="Of a wired port.  [default: found by trying]",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Stop after this long.  [default: at Ctrl-C]",
)
def command(
    source: str | None, output: Path | None, baud: int | None, seconds: float | None
) -> None:
    """Record a board's stream, or the text of an Arduino sketch, and show it live.

    SOURCE is a serial port, or ble:NAME. Without one, this lists what it can see. Over USB it
    also fetches the alarm that the board has stored.
    """
    console = Console(markup=False, highlight=False, emoji=False)
    if source is None:
        console.print(sources_table(*visible_sources()))
        return
    if output is None:
        raise click.UsageError("name the file to record into, with -o FILE")
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    with closing(CaptureWriter(output)) as writer, closing(open_link(source, baud)) as link:
        recorder = Recorder(link, writer)
        console.print(f"Recording {source} into {output}. Ctrl-C stops.", soft_wrap=True)
        with suppress(KeyboardInterrupt), live_view(recorder, console) as show:
            while recorder.elapsed_s < (seconds or math.inf):
                recorder.step()
                show()
        if writer.is_empty:
            cause = link.problem or "is the board on, and does its firmware use this link?"
            raise RotorwatchError(f"nothing was recorded from {source}: {cause}")
    console.print(summary(recorder))
