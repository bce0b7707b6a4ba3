"""What each link carries, and why one carries nothing that can be read."""

import re
import time

from rotorwatch.board.doctor.hearing import Heard
from rotorwatch.board.link import BLE_PREFIX, BoardLink
from rotorwatch.board.prompt import Prompt
from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.errors import RotorwatchError
from rwboard import frames
from rwboard.pins import Pins
from rwboard.settings import BAUD_RATES, Settings

_ECHO_S = 0.4  # for a line to come round through Bluetooth


def carried(name: str, heard: Heard) -> Check:
    status = heard.status
    if status.restarts:
        cause, remedy = "the board restarted by itself", "check its supply, and the sensor's wires"
        return Check(name, CheckStatus.FAILED, f"{status.restarts} restarts", cause, remedy)
    if not status.frames_lost:
        return Check(name, CheckStatus.OK, heard.contents())
    sent = status.frames_lost + status.frames_received
    cause = f"{status.frames_lost} of {sent} frames were lost; the lights do not depend on them"
    return Check(
        name, CheckStatus.WARNING, heard.contents(), cause, "check the range, or the cable"
    )


def unreadable(name: str, heard: Heard, cause: str, remedy: str) -> Check:
    figure = "unreadable bytes" if heard.has_noise else "silent"
    return Check(name, CheckStatus.FAILED, figure, cause, remedy)


def unreached(radio: str, error: RotorwatchError) -> Check:
    """Without the radio's name, which is often its owner's or its aircraft's."""
    name = re.escape(re.sub(f"(?i)^{BLE_PREFIX}", "", radio))
    named = rf"(?i)(?:{BLE_PREFIX}|^|(?<=called )){name}(?!\w)" if name else "(?!)"
    cause = re.sub(named, "that", str(error)).removeprefix("that: ")
    return Check("radio", CheckStatus.FAILED, "not reached", cause)


def wrong_port_rate(name: str, heard: Heard, port_baud: int, board_baud: int) -> Check:
    cause = f"wrong baud rate: the port was opened at {port_baud}, and the board sends at"
    return unreadable(name, heard, f"{cause} {board_baud}", f"use {board_baud}, or name no rate")


def own_radio_check(settings: Settings, hello: frames.Hello, was_tried: bool | None) -> Check:
    if was_tried is None:
        return Check("BLE", CheckStatus.OK, "none on this board" if settings.ble else "turned off")
    if hello.notes & frames.NOTE_RADIO_FAILED:
        return Check(
            "BLE",
            CheckStatus.FAILED,
            "did not start",
            "the board's MicroPython is for another model, or starting the radio crashed it",
            "install the right one and cut the power; or rotorwatch flash --set ble=false",
        )
    if not was_tried:
        return Check("BLE", CheckStatus.UNTESTED, cause="it starts only once the board lies still")
    return Check("BLE", CheckStatus.OK, "started")


def unheard_radio(settings: Settings) -> Check:
    uart = f"the UART sends at {settings.uart_baud} baud" if settings.uart_baud else ""
    remedy = "name an HC-05's port, or ble:NAME, with --radio"
    return Check("radio", CheckStatus.UNTESTED, uart, "nothing listened to it", remedy)


def rate_that_arrives(prompt: Prompt, link: BoardLink) -> int | None:
    """An HC-05 cannot be asked for its rate, as its TXD is not wired. So the board tries each."""
    arrived = b""
    lines = {baud: f"Rotorwatch at {baud} baud\r\n".encode() for baud in BAUD_RATES if baud}
    for baud, line in lines.items():
        while len(link.read()) > frames.MAX_FRAME_BYTES:  # what piled up would crowd it out
            pass
        prompt.run(f"selftest.send({baud}, {2 * line!r})")
        until_s = time.monotonic() + _ECHO_S
        while time.monotonic() < until_s:
            arrived += link.read()
            if rates := [rate for rate, words in lines.items() if words in arrived]:
                return rates[0]
    return None


def why_unreadable(
    heard: Heard, arrives_at: int | None, port_baud: int | None, settings: Settings, pins: Pins
) -> Check:
    """`port_baud` is the one that the user named."""
    board_baud = settings.uart_baud
    if arrives_at is None:
        cause = "nothing that the board sends on its UART arrives, at any baud rate"
        remedy = (
            f"the module's RXD goes to GPIO {pins.uart_tx}; check its power, and that it is not "
            "in command mode (a slow blink)"
        )
        return unreadable("radio", heard, cause, remedy)
    if arrives_at == board_baud:
        cause = "a test line arrives, but the firmware's frames do not"
        return unreadable("radio", heard, cause, "bring it nearer, and repeat this")
    remedy = f"rotorwatch flash --set uart_baud={arrives_at}"
    if not board_baud:
        return unreadable("radio", heard, "the board's UART is turned off", remedy)
    if arrives_at != port_baud:
        cause = f"wrong baud rate: the module is at {arrives_at}, and the board sends at"
        return unreadable("radio", heard, f"{cause} {board_baud}", remedy)
    # A module at the very rate that was named cannot be told from a wire.
    cause = f"wrong baud rate: this end is at {arrives_at}, and the board sends at {board_baud}"
    return unreadable("radio", heard, cause, f"on a wire, use {board_baud}; for a module, {remedy}")
