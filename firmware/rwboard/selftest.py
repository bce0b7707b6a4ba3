"""What `rotorwatch doctor` runs at the prompt. None of it writes a file."""

import gc
import sys
from time import sleep_ms, ticks_diff, ticks_ms

from machine import Pin, SoftI2C
from micropython import const

from rwboard import start, watchdog
from rwboard.panel import Panel
from rwboard.pins import BY_PLATFORM
from rwboard.ports import Port, UartPort

_WARM_UP_MS = const(400)
_RADIO_AT_LATEST_MS = const(4000)
_BLINK_MS = const(200)
_BUTTON_POLL_MS = const(20)

_pins = BY_PLATFORM[sys.platform]


class _RecordingPort(Port):
    """Keeps the hellos and blocks. It is never idle, so it is offered nothing else."""

    bytes_per_s = 1
    is_open = True

    def __init__(self) -> None:
        self.kept = bytearray()

    def backlog(self) -> int:
        return 1

    def write(self, data: bytearray, size: int) -> None:
        self.kept.extend(data[:size])

    def pump(self, now_ms: object) -> bool:
        return False


def trial(duration_ms: int) -> tuple[bytes, int, int, bool | None]:
    """Runs the real loop, and gives its frames, the percentage of time slept and the free heap.

    Last comes whether it tried to start the board's own radio, or None if there is none in use.
    """
    recorder = _RecordingPort()
    try:
        loop = start.new_loop(recorder)
        has_radio = loop.sleeping_radio is not None
        # This is all that stores or clears anything.
        loop.annunciator.housekeeping = lambda block, time_ms: None  # type: ignore[method-assign]
        from_ms = ticks_ms()
        while ticks_diff(ticks_ms(), from_ms) < (
            _RADIO_AT_LATEST_MS if loop.sleeping_radio else _WARM_UP_MS
        ):
            loop.step()
        from_ms, slept_ms = ticks_ms(), 0
        while (took_ms := ticks_diff(ticks_ms(), from_ms)) < duration_ms:
            slept_ms += loop.step()
    finally:
        watchdog.disarm()
        start.go_dark()
    gc.collect()
    tried_radio = loop.sleeping_radio is None if has_radio else None
    return bytes(recorder.kept), 100 * slept_ms // took_ms, gc.mem_free(), tried_radio


def line_levels(pull: int) -> tuple[int, int]:
    """Of SDA and SCL, against the board's own weak resistor."""
    data, clock = Pin(_pins.sda, Pin.IN, pull), Pin(_pins.scl, Pin.IN, pull)
    sleep_ms(2)
    return data.value(), clock.value()


def scan(swapped: bool) -> list[int]:
    """In software, as a Pico's controller cannot exchange its pins."""
    gpios = (_pins.scl, _pins.sda) if swapped else (_pins.sda, _pins.scl)
    # An open line that floated low would acknowledge every address.
    data, clock = (Pin(gpio, Pin.OPEN_DRAIN, Pin.PULL_UP, value=1) for gpio in gpios)
    return SoftI2C(clock, data, freq=100_000, timeout=1000).scan()


def blink(light: int, times: int) -> None:
    panel = Panel(_pins, buzzer=False)
    try:
        for phase in range(2 * times):
            panel.show(0 if phase % 2 else light)
            sleep_ms(_BLINK_MS)
    finally:
        panel.show(0)


def await_button(down: bool, within_ms: int) -> bool:
    """Whether it was so for two looks running."""
    button = Pin(_pins.button, Pin.IN, Pin.PULL_UP)
    looks = 0
    for _ in range(within_ms // _BUTTON_POLL_MS):
        sleep_ms(_BUTTON_POLL_MS)
        looks = looks + 1 if bool(button.value()) != down else 0
        if looks == 2:
            return True
    return False


def send(baud: int, text: bytes) -> None:
    port = UartPort(_pins, baud)
    sleep_ms(10)  # for the far end to find the line idle
    port.write(bytearray(text), len(text))
    sleep_ms(10 + 1000 * len(text) // port.bytes_per_s)
