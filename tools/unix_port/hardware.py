"""Stand-ins for the parts of MicroPython that a board has and the unix port lacks."""

import builtins
import sys

from tools.unix_port import radio
from tools.unix_port.world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICKS_PERIOD = 1 << 30
_USB_FRAME_NUMBER = 0x50110000 + 0x48
_USB_SUSPEND_US = 3000
_PSRAM_GPIOS = (16, 17)
_USB_BUFFER_BYTES = 256
_WATCHDOG_SCRATCH = 0x40058000 + 0x0C
_POLLOUT = 4
_FREE_HEAP_BYTES = 100_000
_USB_WAIT_US = 500_000
_PAGE_PROGRAM_US = 3000  # the longest that a W25Q16 takes
_EIO, _ENOSPC, _ETIMEDOUT = 5, 28, 110


_real_open = open


def _ticks_ms() -> int:
    return (world.first_tick_ms + world.now_us // 1000) % _TICKS_PERIOD


def _ticks_us() -> int:
    return (world.first_tick_ms * 1000 + world.now_us) % _TICKS_PERIOD


def _ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _TICKS_PERIOD


def _ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2


def _sleep_us(duration_us: int) -> None:
    world.enter()
    world.spend(duration_us)
    if world.radio:
        world.radio.deliver_events()
    error, world.raise_error = world.raise_error, ""
    if error == "bug":
        raise ZeroDivisionError
    if error == "interrupt" and world.typed_bytes < _USB_BUFFER_BYTES:
        raise KeyboardInterrupt
    world.leave()


class Pin:
    IN, OUT, OPEN_DRAIN, PULL_UP = range(4)

    def __init__(self, gpio: int, mode: int = 0, pull: int = 0, value: int | None = None) -> None:
        self.gpio = gpio
        if value is not None:
            self.value(value)

    def value(self, level: int | None = None) -> int:
        if level is None:
            is_pressed = self.gpio == world.pins.button and world.button_down
            is_held = self.gpio == world.pins.sda and world.chip.stuck_clocks
            return int(not (is_pressed or is_held or self.gpio == world.grounded_gpio))
        world.enter()
        if self.gpio == world.pins.scl and not level:
            world.chip.pulse_clock()
        world.set_level(self.gpio, int(level))
        world.leave()
        return level


class I2C:
    _BYTE_US = 24

    def __init__(self, bus: int, scl: Pin, sda: Pin, freq: int, timeout: int = 50_000) -> None:
        # ESP-IDF's driver waits a second for a controller that a bad line has wedged.
        self._stalled_us = 1_000_000 if world.platform == "esp32" else timeout

    def _data_is_low(self) -> bool:
        return bool(world.chip.stuck_clocks) or world.grounded_gpio == world.pins.sda

    def _is_stalled(self) -> bool:
        is_wedged = world.platform == "esp32" and world.chip.unplugged
        return is_wedged or self._data_is_low() or world.grounded_gpio == world.pins.scl

    def _begin(self, address: int, register: int) -> None:
        world.enter()
        stall_ms, world.stall_ms = world.stall_ms, 0
        world.spend(stall_ms * 1000 + 3 * self._BYTE_US)
        if self._is_stalled():
            world.spend(self._stalled_us)
            raise OSError(_ETIMEDOUT)
        if self._data_is_low():  # which reads as an acknowledgement
            return
        if world.bus_glitches or not world.chip.start(address):
            world.bus_glitches = max(0, world.bus_glitches - 1)
            raise OSError(_EIO)
        world.chip.write_byte(register)

    def readfrom_mem_into(self, address: int, register: int, into: Any) -> None:
        self._begin(address, register)
        read_byte = int if self._data_is_low() else world.chip.read_byte
        for index in range(0 if world.reads_fail_silently else len(into)):
            into[index] = read_byte()
        world.spend(len(into) * self._BYTE_US)
        world.leave()

    def readfrom_mem(self, address: int, register: int, size: int) -> bytes:
        data = bytearray(size)
        self.readfrom_mem_into(address, register, data)
        return bytes(data)

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        self._begin(address, register)
        for byte in b"" if self._data_is_low() else data:
            world.chip.write_byte(byte)
        world.leave()


class SoftI2C(I2C):
    """It waits only for the clock line, and no longer than it is told."""

    _BYTE_US = 45  # 200 kHz, a guess on the slow side: an ESP32's has not been measured

    def __init__(self, scl: Pin, sda: Pin, freq: int, timeout: int = 50_000) -> None:
        self._stalled_us = timeout

    def _is_stalled(self) -> bool:
        return world.grounded_gpio == world.pins.scl


class UART:
    def __init__(self, bus: int, baud: int, tx: Pin, txbuf: int, rx: Pin | None = None) -> None:
        # An ESP32's UART 2 takes GPIO 16 unless it is given another.
        if world.has_psram and (rx is None or rx.gpio in _PSRAM_GPIOS):
            world.spend(300_000)
            world.crash()
        self._byte_us = 1e7 / baud
        self._room = txbuf
        self._empty_us = 0.0

    def write(self, data: bytearray, size: int) -> None:
        world.enter()
        self._empty_us = max(self._empty_us, world.now_us) + size * self._byte_us
        wait_us = int(self._empty_us - world.now_us - self._room * self._byte_us)
        if wait_us > 0:
            world.note("blocked", "uart")
            world.spend(wait_us)
        world.sent["uart"].write(data[:size])
        world.leave()


class Watchdog:
    def start(self, timeout: int) -> "Watchdog":
        """A long timeout marks a pause on the ground, in which the heap is not locked."""
        world.enter()
        world.watchdog_ms = timeout
        self.feed()
        world.leave()
        return self

    def feed(self) -> None:
        world.fed_us = world.now_us


class Registers:
    def __getitem__(self, address: int) -> int:
        if address == _WATCHDOG_SCRATCH:
            return world.scratch
        if address == 0x50110000:
            return 7 if world.usb_open else 0
        return world.usb_frame_us // 1000 & 0x7FF if address == _USB_FRAME_NUMBER else 0

    def __setitem__(self, address: int, value: int) -> None:
        if address == 0x40058000 + 0x3000 and value == 1 << 30:  # clear the watchdog's ENABLE
            world.watchdog_ms = 0
        elif address == _WATCHDOG_SCRATCH:
            world.scratch = value


class Clock:
    def memory(self, content: bytearray | None = None) -> bytes:
        world.enter()
        if content is not None:
            world.clock_memory = bytes(content)
        world.leave()
        return world.clock_memory


class Poll:
    def register(self, stream: Any, events: int) -> None:
        self._is_ready = stream.can_write if events == _POLLOUT else stream.can_read
        self._ready = [(stream, events)]

    def ipoll(self, timeout_ms: int) -> Any:
        return self._ready if self._is_ready() else ()


class Console:
    """Standard input and output on a Pico's USB."""

    def __init__(self) -> None:
        self.buffer = self
        self._unread = 0

    def can_read(self) -> bool:
        return world.typed_bytes > 0

    def readinto(self, into: bytearray, size: int) -> None:
        world.typed_bytes -= size

    def can_write(self) -> bool:
        if not (world.usb_stalled or world.usb_pulled):
            self._unread = 0
        return self._unread < _USB_BUFFER_BYTES or _usb_is_suspended()

    def write(self, data: bytearray) -> None:
        world.enter()
        self._unread += len(data)
        if (world.usb_stalled or world.usb_pulled) and self._unread > _USB_BUFFER_BYTES:
            world.note("blocked", "usb")
            _wait_for_usb()
        elif world.usb_open and not world.usb_pulled:
            world.sent["usb"].write(data)
        world.leave()


def _usb_is_suspended() -> bool:
    return world.usb_pulled and world.now_us - world.usb_frame_us >= _USB_SUSPEND_US


def _wait_for_usb() -> None:
    """MicroPython 1.25 has no timeout for a suspended bus."""
    while _usb_is_suspended():
        world.spend(1000)
    world.spend(_USB_WAIT_US)


def _open(path: str, mode: str = "r") -> Any:
    if "a" in mode:
        return InlineFile(path)
    return File(path) if "w" in mode else _real_open(path, mode)


class InlineFile:
    """A few bytes that littlefs keeps in a folder's block: a flush programs one page, or none."""

    def __init__(self, path: str) -> None:
        self._path, self._file, self._waiting = path, _real_open(path, "ab"), b""

    def write(self, content: bytes) -> None:
        self._waiting = content

    def flush(self) -> None:
        world.enter()
        world.note("appends", self._path)
        world.spend(_PAGE_PROGRAM_US)
        if world.flash_full:
            raise OSError(_ENOSPC)
        self._file.write(self._waiting)
        self._file.flush()
        world.leave()

    def close(self) -> None:
        self._file.close()


class File:
    """One that is being written, to flash that takes its time and may lose power."""

    def __init__(self, path: str) -> None:
        world.note("writes", path)
        self._file = _real_open(path, "wb")

    def write(self, content: bytes) -> None:
        if world.flash_full:
            raise OSError(_ENOSPC)
        if world.cut_power_after_bytes >= 0:
            self._file.write(content[: world.cut_power_after_bytes])
            world.cut_power_after_bytes = -1
            world.lose_power()
        self._file.write(content)
        world.spend(world.erase_ms * 1000)

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *error: Any) -> None:
        self._file.close()


class _Module:
    def __init__(self, **names: Any) -> None:
        for name, value in names.items():
            setattr(self, name, value)


def install(platform: str, has_radio: bool) -> None:
    console = Console()
    modules: dict[str, Any] = {
        "time": _Module(
            ticks_ms=_ticks_ms,
            ticks_us=_ticks_us,
            ticks_add=_ticks_add,
            ticks_diff=_ticks_diff,
            sleep_us=_sleep_us,
            sleep_ms=lambda duration_ms: _sleep_us(duration_ms * 1000),
        ),
        "machine": _Module(
            Pin=Pin,
            I2C=I2C,
            SoftI2C=SoftI2C,
            UART=UART,
            RTC=Clock,
            WDT=Watchdog().start,
            mem32=Registers(),
            WDT_RESET=3,
            reset_cause=lambda: 3 if world.by_watchdog else 1,
            unique_id=lambda: b"unixport",
        ),
        "select": _Module(poll=Poll, POLLIN=1, POLLOUT=_POLLOUT),
        "gc": _Module(collect=lambda: None, mem_free=lambda: _FREE_HEAP_BYTES - world.queued_bytes),
        "sys": _Module(
            platform=platform,
            path=[],
            implementation=_Module(_machine="RP2040"),
            stdin=console,
            stdout=console,
            print_exception=_note_error,
        ),
    }
    if has_radio:
        modules["bluetooth"] = _Module(BLE=radio.Radio, UUID=radio.uuid)
    sys.modules.update(modules)
    builtins.open = _open  # type: ignore[assignment]


def _note_error(error: Exception) -> None:
    world.note("errors", repr(error))
    sys.print_exception(error)
    if world.usb_stalled or world.usb_pulled:
        _wait_for_usb()
