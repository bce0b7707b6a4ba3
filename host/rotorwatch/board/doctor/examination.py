"""The order of a board's checks: at its prompt first, then by listening to the running firmware."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from rotorwatch.board.compiling import PACKAGE
from rotorwatch.board.doctor import firmware, links
from rotorwatch.board.doctor.hearing import LISTEN_MS, Heard, listen
from rotorwatch.board.doctor.panel import Operator, button_check, light_checks
from rotorwatch.board.doctor.sensor import profile_check, sensor_checks
from rotorwatch.board.doctor.wiring import why_absent
from rotorwatch.board.hardware import QUESTION, Hardware
from rotorwatch.board.link import BLE_PREFIX
from rotorwatch.board.ports import PortFollower
from rotorwatch.board.prompt import CONSOLE_BAUD, NoPrompt, Prompt, open_prompt
from rotorwatch.board.serial_link import SerialLink, open_when_back
from rotorwatch.board.sources import open_link
from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.errors import RotorwatchError
from rwboard import frames
from rwboard.pins import BY_PLATFORM, Pins
from rwboard.settings import Settings

_BRIEFLY_MS = 1000  # where the sensor has been judged already
# With the path that main.py runs the firmware on.
IMPORT = f"import {PACKAGE}; sys.path[:] = ['.frozen']; from {PACKAGE} import selftest"


def examine_board(
    source: str,
    *,
    radio: str | None = None,
    baud: int | None = None,
    operator: Operator | None = None,
    patience_s: float = 30.0,
) -> list[Check]:
    """`source` is the board's USB port, or else a link that can only be listened to.

    `radio` is a second link of the same board. `baud` is that of whichever is a wire to its UART.
    Raises RotorwatchError if `source` cannot be opened, or is a board that cannot run the firmware.
    """
    if not source.lower().startswith(BLE_PREFIX):
        with suppress(NoPrompt):
            return _over_usb(source, radio, baud, operator, patience_s)
    if radio:
        raise RotorwatchError(f"{source} is not a board's own USB port, which --radio needs")
    return _by_listening(source, baud, patience_s)


@contextmanager
def _paused(port: str, patience_s: float) -> Iterator[Prompt]:
    with open_prompt(port, patience_s) as prompt:
        try:
            yield prompt
        except BaseException:  # such as Ctrl-C, in the middle of a command
            prompt.interrupt()
            raise
        finally:
            prompt.restart()


def _over_usb(
    port: str, radio: str | None, baud: int | None, operator: Operator | None, patience_s: float
) -> list[Check]:
    follower = PortFollower(port)
    with _paused(port, patience_s) as prompt:
        hardware = Hardware(*prompt.value(QUESTION))
        installed = firmware.firmware_check(prompt, hardware.architecture())
        checks = [Check("board", CheckStatus.OK, str(hardware)), installed]
        if installed.standing is CheckStatus.FAILED:
            return checks
        pins = BY_PLATFORM[hardware.platform]
        settings, damage = firmware.stored_settings(prompt)
        checks += damage
        if is_current := installed.standing is CheckStatus.OK:
            checks += _at_prompt(prompt, pins, settings, operator)

    if not settings.usb:
        checks.append(Check("USB", CheckStatus.OK, "turned off"))
        if not is_current:
            cause = "another release's firmware is only listened to, and it sends nothing on USB"
            checks.append(Check("sensor", CheckStatus.UNTESTED, cause=cause))
    else:
        heard = _after_restart(follower, patience_s, _BRIEFLY_MS if is_current else LISTEN_MS)
        if heard.is_understood:
            checks += [*([] if is_current else _from_frames(heard)), links.carried("USB", heard)]
        else:
            cause, remedy = "the firmware did not start again", "`mpremote repl` shows its error"
            checks.append(links.unreadable("USB", heard, cause, remedy))
    if radio is None:
        return [*checks, links.unheard_radio(settings)]

    try:
        link = open_link(radio, baud or settings.uart_baud or None)
    except RotorwatchError as error:
        return [*checks, links.unreached(radio, error)]
    with closing(link):
        heard = listen(link, patience_s / 3, _BRIEFLY_MS)
        if heard.is_understood:
            return [*checks, links.carried("radio", heard)]
        if not is_current:
            return [*checks, _unexplained("radio", heard)]
        with _paused(follower.current_name() or port, patience_s) as prompt:
            prompt.run(IMPORT)
            arrives_at = links.rate_that_arrives(prompt, link)
    return [*checks, links.why_unreadable(heard, arrives_at, baud, settings, pins)]


def _at_prompt(
    prompt: Prompt, pins: Pins, settings: Settings, operator: Operator | None
) -> list[Check]:
    if operator:
        operator.tell("Leave the board lying still for a few seconds.")
    prompt.run(IMPORT)
    data, spare_percent, free_bytes, radio_tried = prompt.value(f"selftest.trial({LISTEN_MS})")
    heard = Heard().add(data)
    if not (heard.is_understood and (hello := heard.status.hello)):
        raise RotorwatchError("the firmware ran, but made no frames")
    if hello.sensor == frames.SENSOR_ABSENT:
        checks = [why_absent(prompt, pins)]
    else:
        checks = sensor_checks(heard)
    if checks[0].standing is CheckStatus.OK:
        checks.append(firmware.spare_time_check(spare_percent))
    return [
        *checks,
        firmware.heap_check(free_bytes),
        profile_check(hello),
        *light_checks(prompt, pins, operator),
        button_check(prompt, pins, operator),
        links.own_radio_check(settings, hello, radio_tried),
    ]


def _after_restart(follower: PortFollower, patience_s: float, duration_ms: int) -> Heard:
    link = open_when_back(follower, CONSOLE_BAUD, time.monotonic() + patience_s)
    if link is None:
        return Heard()
    with closing(link):
        return listen(link, patience_s, duration_ms)


def _from_frames(heard: Heard) -> list[Check]:
    hello = heard.status.hello
    return [*sensor_checks(heard), profile_check(hello)] if hello else []


def _unexplained(name: str, heard: Heard) -> Check:
    cause = (
        "wrong baud rate, most likely: the module's is not the board's uart_baud"
        if heard.has_noise
        else "the board is off or has no firmware, or the module's RXD is not on its TX pin"
    )
    remedy = "plug in the board's USB, flash it, and examine that port with this link as --radio"
    if name == "link":  # some autopilots are silent until they are spoken to
        remedy += "; if this is an autopilot's port, write it as PORT,BAUD"
    return links.unreadable(name, heard, cause, remedy)


def _by_listening(source: str, baud: int | None, patience_s: float) -> list[Check]:
    with closing(open_link(source, baud)) as link:
        heard = listen(link, patience_s / 2)
    verdict = links.carried("link", heard) if heard.is_understood else _unexplained("link", heard)
    if baud and isinstance(link, SerialLink) and not heard.is_understood:
        with closing(SerialLink(source)) as trying:
            at_any_rate = listen(trying, patience_s / 2)
        if at_any_rate.is_understood:
            verdict, heard = links.wrong_port_rate("link", heard, baud, trying.baud), at_any_rate
    rest = "time, heap, LEDs, button" if heard.status.hello else "sensor, time, heap, LEDs, button"
    cause = "these need the board's own USB port"
    return [verdict, *_from_frames(heard), Check("the rest", CheckStatus.UNTESTED, rest, cause)]
