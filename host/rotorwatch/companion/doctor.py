"""The link's half of `rotorwatch doctor`: a companion that stops once it has examined the link."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from rotorwatch.board.decoder import FrameDecoder
from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.companion.announcer import ERROR
from rotorwatch.companion.links import DEFAULT_BAUD, MavlinkLink, open_link
from rotorwatch.companion.loop import STEP_S, Companion, CompanionOptions
from rotorwatch.companion.raspberry_pi import port_checks
from rotorwatch.logs.mavlink.packets import Splitter

TEST_TEXT = "Rotorwatch test: an alarm looks like this"
_BAUDS = (DEFAULT_BAUD, 57600, 921600, 460800, 230400, 500000, 1500000, 38400)
_HEARTBEAT_S = 1.3  # one comes in this time
_LONGEST_EXAMINATION_S = 30.0
_LINGER_S = 0.3  # closing may drop what has not left yet


def examine_link(
    connection: str,
    choices: CompanionOptions,
    patience_s: float,
    *,
    may_listen_publicly: bool = False,
) -> list[Check]:
    """`patience_s` is how long it waits for a heartbeat."""
    with closing(open_link(connection, may_listen_publicly=may_listen_publicly)) as link:
        checks = list(port_checks(link.device))
        companion = Companion(choices, lambda _: None, link)
        started_s = time.monotonic()
        while not _is_over(companion, time.monotonic() - started_s, patience_s):
            companion.step(time.monotonic())
            time.sleep(STEP_S)
        if companion.vehicles:
            checks += _vehicle_checks(companion)
            time.sleep(_LINGER_S)
            return checks
    if companion.hears_only_noise and link.baud:
        return [*checks, _wrong_baud(connection.partition(",")[0].strip(), link.baud)]
    return [*checks, _silence(link, companion)]


def speaks_mavlink(port: str, baud: int | None = None) -> bool:
    """Whether an autopilot is on this port, at this rate or else any usual one. It only listens."""
    if baud:
        return bool(Splitter().feed(_listen(port, baud)))
    data = _listen(port, _BAUDS[0])
    if not data or FrameDecoder().feed(data):
        return False
    return bool(Splitter().feed(data) or _find_baud(port, tried=_BAUDS[0]))


def _is_over(companion: Companion, elapsed_s: float, patience_s: float) -> bool:
    if not companion.vehicles:
        return companion.hears_only_noise or elapsed_s > patience_s
    is_done = companion.checkups.keys() == companion.vehicles.keys()
    return is_done or elapsed_s > patience_s + _LONGEST_EXAMINATION_S


def _vehicle_checks(companion: Companion) -> Iterator[Check]:
    for system, vehicle in sorted(companion.vehicles.items()):
        vehicle.outbox.text(ERROR, TEST_TEXT)
        cause = "only you can tell whether the ground station showed it"
        text = Check("test text", CheckStatus.UNTESTED, f'sent "{TEST_TEXT}"', cause)
        opening = f"{system}: " if len(companion.vehicles) > 1 else ""
        for check in (*(companion.checkups.get(system) or companion.examine(system)), text):
            yield replace(check, name=opening + check.name)


def _listen(port: str, baud: int) -> bytes:
    data, until_s = b"", time.monotonic() + _HEARTBEAT_S
    with closing(open_link(f"{port},{baud}")) as link:
        while time.monotonic() < until_s and not Splitter().feed(data):
            time.sleep(5 * STEP_S)
            data += b"".join(piece for _, piece in link.receive())
    return data


def _find_baud(port: str, tried: int) -> int | None:
    return next((b for b in _BAUDS if b != tried and Splitter().feed(_listen(port, b))), None)


def _wrong_baud(port: str, baud: int) -> Check:
    figure = f"bytes arrive at {baud} baud, and are not MAVLink"
    if found := _find_baud(port, tried=baud):
        cause = f"wrong baud rate: the autopilot sends at {found}"
        return Check("link", CheckStatus.FAILED, figure, cause, f"write the port as PORT,{found}")
    cause = "wrong baud rate, and no usual one is right; or this port speaks another protocol"
    remedy = "see SERIALn_BAUD and SERIALn_PROTOCOL, or on PX4 SER_TEL2_BAUD and MAV_1_CONFIG"
    return Check("link", CheckStatus.FAILED, figure, cause, remedy)


def _silence(link: MavlinkLink, companion: Companion) -> Check:
    if companion.hears_station:
        cause = "a ground station is heard, but it passes on no autopilot"
        remedy = "switch the aircraft on, and connect to it"
    elif link.baud:
        cause = "TX and RX are not crossed, the autopilot is off, or this port is not for MAVLink"
        remedy = "set SERIALn_PROTOCOL to 2, or on PX4 MAV_1_CONFIG to this port, and reboot"
    else:
        cause = companion.problem or "nothing sends to this address"
        remedy = "check the port's number; over UDP, one end is udpin: and the other udpout:"
    return Check("link", CheckStatus.FAILED, "no autopilot's heartbeat", cause, remedy)
