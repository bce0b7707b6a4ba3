"""`rotorwatch doctor`."""

from pathlib import Path

import click

from rotorwatch.airframe import load_airframe
from rotorwatch.board.link import BLE_PREFIX
from rotorwatch.board.ports import find_board
from rotorwatch.checkup import has_passed
from rotorwatch.cli.board_checkup import check_board
from rotorwatch.cli.options import BAUD_RATES, FiniteNumber, profile_option
from rotorwatch.companion.doctor import examine_link, speaks_mavlink
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.report.checkup_view import checkup_view
from rotorwatch.report.terminal import console

_LINK_TIMEOUT_S, _BOARD_TIMEOUT_S = 10.0, 30.0


@click.command("doctor")
@click.argument("source", required=False)
@profile_option
@click.option("--airframe", metavar="NAME", help="In place of what the autopilot says.")
@click.option("--listen-publicly", is_flag=True, help="Allow an address that others can reach.")
@click.option("--radio", metavar="SOURCE", help="The board's second link: a port, or ble:NAME.")
@click.option(
    "--baud",
    type=BAUD_RATES,
    metavar="RATE",
    help="Of a wire to the board's UART.  [default: the board's setting, or found by trying]",
)
@click.option(
    "--timeout",
    "timeout_s",
    type=FiniteNumber(1, 3600),
    metavar="SECONDS",
    help="How long to wait for an answer.  [default: 10 for an autopilot, 30 for a board]",
)
def command(
    source: str | None,
    profile: Path | None,
    airframe: str | None,
    listen_publicly: bool,
    radio: str | None,
    baud: int | None,
    timeout_s: float | None,
) -> None:
    """Examine a board or a MAVLink link, with no flight, and print a result that can be posted.

    SOURCE is a board's serial port or ble:NAME, or a connection as for `companion`. Without one
    it is the board that is plugged in. The exit code is 1 if a check failed.
    """
    for_link = bool(profile or airframe or listen_publicly)
    if not (source or for_link):
        source = find_board("after `doctor`")  # may be a telemetry radio: the USB chips are alike
    if source and _is_link(source, baud, for_link=for_link, for_board=bool(radio)):
        if radio or baud:
            raise click.UsageError("--radio and --baud are for a board; a link takes PORT,BAUD")
        choices = CompanionOptions(profile, load_airframe(airframe) if airframe else None)
        subject = "a MAVLink link"
        checks = examine_link(
            source, choices, timeout_s or _LINK_TIMEOUT_S, may_listen_publicly=listen_publicly
        )
    elif for_link or not source:
        raise click.UsageError("--profile, --airframe and --listen-publicly need a MAVLink link")
    else:
        subject = "a board"
        checks = check_board(source, radio, baud, timeout_s or _BOARD_TIMEOUT_S)
    console().print(checkup_view(subject, checks))
    if not has_passed(checks):
        raise SystemExit(1)


def _is_link(source: str, baud: int | None, *, for_link: bool, for_board: bool) -> bool:
    if source.lower().startswith(BLE_PREFIX):
        return False
    if "," in source or (":" in source and not source.startswith("/")):
        return True
    return for_link or (not for_board and speaks_mavlink(source, baud))
