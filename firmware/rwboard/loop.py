"""The loop that joins sensor, decision, lights and links. In flight it allocates nothing."""

import os
from time import sleep_ms, ticks_diff, ticks_ms

import machine
from micropython import const

from rwboard import frames, watchdog
from rwboard.alarm_log import AlarmLog
from rwboard.annunciator import Annunciator
from rwboard.baseline import Baseline
from rwboard.block import CLIPPED, FLAGS, new_block
from rwboard.boundaries import GROUND
from rwboard.counters import Counters
from rwboard.decision import FROZEN, NO_SENSOR, STARTING
from rwboard.energy import Kernel
from rwboard.link import Link, raw_sender
from rwboard.panel import Button, Panel
from rwboard.pins import Pins
from rwboard.ports import Port, UartPort, UsbPort
from rwboard.retained import STARTING_RADIO, Retained
from rwboard.sampler import BLOCK_AFTER_GAP, NO_BLOCK, Sampler
from rwboard.settings import Settings
from rwboard.stream import Outlet, Stream
from rwboard.text import TextLines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rwboard.ble import BlePort

_PUMP_MS = const(4)
_FROZEN_BLOCKS = const(25)  # before a frozen chip is reset
_RADIO_AT_LATEST_MS = const(3000)


def _own_radio(settings: Settings) -> "BlePort | None":
    if not settings.ble:
        return None
    try:
        from rwboard.ble import BlePort
    except ImportError:  # a board without one
        return None
    return BlePort(settings.ble_name)


def _start_radio(radio: "BlePort") -> bool:
    """Short of memory, an ESP32's Bluetooth crashes the board. It is then not tried again."""
    retained = Retained()
    before = retained.read()
    if before & STARTING_RADIO:
        return False
    retained.write(before | STARTING_RADIO)
    try:
        radio.start()
    except OSError:  # a Pico W's firmware on a plain Pico
        return False
    finally:
        retained.write(before)
    return True


class Loop:
    def __init__(
        self, pins: Pins, panel: Panel, settings: Settings, notes: int, tap: Port | None
    ) -> None:
        self.counters = counters = Counters()
        self.sampler = Sampler(pins, settings.rate_hz, counters)
        self.sampler.poll(ticks_ms())  # the chip resets while the rest is set up
        self._rate_hz = settings.rate_hz
        self._notes = notes
        self._board = machine.unique_id()
        self._kernel = Kernel(settings.rate_hz)
        self._block = new_block()
        self._no_block = new_block()
        self._frozen_blocks = 0
        self._baseline = Baseline(settings.rate_hz, counters)
        self._alarm_log = AlarmLog(counters)
        self.annunciator = Annunciator(panel, Button(pins), self._baseline, self._alarm_log)
        self._open_links(pins, settings, tap)
        self._hello_writer = self._put_hello  # binding a method allocates
        self._started_ms = ticks_ms()
        self._watchdog = watchdog.arm()

    def _open_links(self, pins: Pins, settings: Settings, tap: Port | None) -> None:
        self.sleeping_radio = _own_radio(settings)
        radios: list[Port] = [self.sleeping_radio] if self.sleeping_radio else []
        if settings.uart_baud:
            radios.append(UartPort(pins, settings.uart_baud))
        cable: list[Port] = [tap or UsbPort()] if tap or settings.usb else []
        self._ports = radios + cable
        self._text = TextLines(radios, self.counters) if settings.text else None
        boot = int.from_bytes(os.urandom(2), "little")
        outlets = []
        for port in cable if settings.text else self._ports:
            link = Link(port, boot, self.counters)
            notices = [self._baseline.notice] + ([self._alarm_log.notice] if port in cable else [])
            raw = raw_sender(link, self._rate_hz, len(self.sampler.samples))
            outlets.append(Outlet(link, notices, raw if settings.raw else None))
        self._stream = Stream(outlets, self._rate_hz, self._kernel.samples)

    def step(self) -> int:
        """Do what is due, then sleep until more is. Gives the milliseconds slept."""
        sampler = self.sampler
        event = sampler.poll(ticks_ms())
        if event:
            self._on_block(event)
        now_ms = ticks_ms()
        wait_ms = ticks_diff(sampler.due_ms, now_ms)
        for port in self._ports:
            if port.pump(now_ms) and wait_ms > _PUMP_MS:
                wait_ms = _PUMP_MS
        self._watchdog.feed()
        if wait_ms <= 0:
            return 0
        sleep_ms(wait_ms)
        return wait_ms

    def _on_block(self, event: int) -> None:
        sampler, annunciator = self.sampler, self.annunciator
        decision = annunciator.decision
        time_ms = ticks_diff(ticks_ms(), self._started_ms) & frames.COUNT_MASK
        if event == NO_BLOCK:
            block, samples = self._no_block, None
            is_gap = sampler.status == frames.SENSOR_OK or sampler.status == frames.SENSOR_STARTING
            state = decision.sensor_lost(STARTING if is_gap else NO_SENSOR)
        else:
            block, samples = self._block, sampler.samples
            if event == BLOCK_AFTER_GAP:
                self._kernel.restart()
            self._kernel.measure(samples, block)
            state = decision.step(block)
        annunciator.show(state, time_ms)

        reason, first_sample = decision.reason, sampler.first_sample
        self._stream.add_block(block, state, reason, annunciator.pattern, first_sample, time_ms)
        self._stream.tick(self._hello_writer, samples, first_sample, time_ms)
        if self._text:
            self._text.tick(annunciator.pattern, reason, decision.past_yellow, time_ms)
        if block[FLAGS] & CLIPPED:
            self.counters.add(frames.CLIPPED_BLOCKS, 1)
        self._frozen_blocks = self._frozen_blocks + 1 if reason == FROZEN else 0
        if self._frozen_blocks == _FROZEN_BLOCKS:
            self._frozen_blocks = 0
            sampler.restart_chip(frames.SENSOR_NO_DATA)
        annunciator.housekeeping(block, time_ms)
        if self.sleeping_radio:
            self._wake_radio(self.sleeping_radio, state, time_ms)

    def _wake_radio(self, radio: "BlePort", state: int, time_ms: int) -> None:
        """Starting it stops the loop for a while, so after a restart in the air it has to wait."""
        nothing_to_watch = not self.annunciator.decision.airborne and time_ms > _RADIO_AT_LATEST_MS
        if state == GROUND or nothing_to_watch:
            self.sleeping_radio = None
            self.annunciator.stand_by()
            watchdog.be_patient()
            if not _start_radio(radio):  # the lights matter more
                self._notes |= frames.NOTE_RADIO_FAILED
            watchdog.arm()
            self.sampler.resume()

    def _put_hello(self, payload: memoryview) -> None:
        is_frozen = self.annunciator.decision.reason == FROZEN
        frames.put_hello(
            payload,
            self._board,
            self._rate_hz,
            self.sampler.who_am_i,
            frames.SENSOR_NO_DATA if is_frozen else self.sampler.status,
            self._baseline.status,
            self._notes,
            self.counters.values,
        )
