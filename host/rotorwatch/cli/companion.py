"""`rotorwatch companion`."""

import math
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.options import model_option, profile_option
from rotorwatch.cli.output import reader_has_left
from rotorwatch.cli.stopping import stop_signals
from rotorwatch.companion.backlog import Backlog
from rotorwatch.companion.hook import hand_over, made_up_emergency
from rotorwatch.companion.links import open_link
from rotorwatch.companion.loop import STEP_S, Companion, CompanionOptions
from rotorwatch.companion.news import Notice
from rotorwatch.companion.recording import recording_stem
from rotorwatch.detectors.model import load_model
from rotorwatch.errors import RotorwatchError
from rotorwatch.monitor.stream import Options
from rotorwatch.report.companion_view import Printer, live_view
from rotorwatch.report.terminal import console


@click.command("companion")
@click.argument("connection", required=False)
@profile_option
@click.option(
    "--airframe", metavar="NAME", help="In place of what the autopilot says, if anything."
)
@click.option("--board", metavar="SOURCE", help="The vibration board: a serial port, or ble:NAME.")
@click.option("--json", "as_json", is_flag=True, help="Print findings and changes as JSON lines.")
@click.option(
    "--on-failure",
    metavar="COMMAND",
    help="Run this at a flight's first failure in the air, with the finding on standard input.",
)
@click.option(
    "--try-on-failure", is_flag=True, help="Run that command once on a made-up finding, and stop."
)
@click.option(
    "--record",
    type=click.Path(path_type=Path),
    default=Path(),
    metavar="FOLDER|FILE.tlog",
    help="Where to record what arrives.  [default: a new file in this folder]",
)
@click.option("--no-record", is_flag=True, help="Record nothing.")
@click.option(
    "--rate",
    "rate_hz",
    type=click.IntRange(5, 200),
    metavar="HZ",
    help="Ask for motors, IMU and attitude this often.  [default: 50, less on a slow wire]",
)
@click.option(
    "--system-id",
    type=click.IntRange(1, 255),
    metavar="N",
    help="The vehicle that carries this computer or the board.  [default: the first heard]",
)
@click.option("--listen-publicly", is_flag=True, help="Allow an address that others can reach.")
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), metavar="N", help="Stop after this long."
)
@model_option
def command(
    connection: str | None,
    profile: Path | None,
    airframe: str | None,
    board: str | None,
    as_json: bool,
    on_failure: str | None,
    try_on_failure: bool,
    record: Path,
    no_record: bool,
    rate_hz: int | None,
    system_id: int | None,
    listen_publicly: bool,
    seconds: float | None,
    models: Sequence[Path],
) -> None:
    """Monitor live, and tell the ground station. It never commands the aircraft.

    CONNECTION is as in pymavlink: PORT[,BAUD], udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT
    or tcpin:HOST:PORT. With --board it may be left out.
    """
    if try_on_failure:
        _try_on_failure(on_failure, system_id or 1)
        return
    if connection is None and board is None:
        raise click.UsageError("name a CONNECTION, such as udpin:127.0.0.1:14550, or a --board")
    for model in models:
        load_model(model)
    out = console()
    backlog = Backlog()
    tell = Printer(out, console(stderr=True), backlog, as_json=as_json)
    stop = threading.Event()
    _stop_on_signal(stop)
    with ExitStack() as opened:
        opened.callback(tell.close)
        link = board_link = None
        if connection is not None:
            link = open_link(connection, may_listen_publicly=listen_publicly)
            opened.enter_context(closing(link))
        if board is not None:
            # Bluetooth is slow to import, and most aircraft have no board.
            from rotorwatch.board import sources

            board_link = opened.enter_context(closing(sources.open_link(board)))
        choices = CompanionOptions(
            profile=profile,
            airframe=load_airframe(airframe) if airframe else None,
            options=Options(models=models),
            rate_hz=rate_hz,
            system=system_id,
            on_failure=on_failure,
            recording=None if no_record else recording_stem(record),
        )
        companion = Companion(choices, tell, link, board_link)
        redraw = opened.enter_context(live_view(companion, None if as_json else out, backlog))
        opened.callback(lambda: companion.close(time.monotonic()))
        for path in companion.recordings:
            tell(Notice(f"Recording into {path}. Ctrl-C stops."))
        end_s = time.monotonic() + (seconds or math.inf)
        while not stop.is_set() and (now_s := time.monotonic()) < end_s:
            companion.step(now_s)
            redraw()
            if reader_has_left():
                raise SystemExit(1)
            time.sleep(max(0.0, now_s + STEP_S - time.monotonic()))
        companion.step(time.monotonic())


def _stop_on_signal(stop: threading.Event) -> None:
    """A second signal ends it at once, should its last lines wait for a stalled terminal."""
    numbers = (signal.SIGINT, *stop_signals())

    def handle(*_: object) -> None:
        stop.set()
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)

    for number in numbers:
        signal.signal(number, handle)


def _try_on_failure(on_failure: str | None, vehicle: int) -> None:
    if on_failure is None:
        raise click.UsageError("name the command to try, with --on-failure COMMAND")
    if problem := hand_over(on_failure, made_up_emergency(vehicle)):
        raise RotorwatchError(f"the --on-failure command {problem}")
    click.echo('The --on-failure command got a finding with "test": true, and finished.')
