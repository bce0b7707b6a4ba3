"""Everything outside the processor, for the firmware on MicroPython's unix port.

Time is simulated: it passes only in sleeps and on the bus. Each call into the hardware lifts the
heap lock while it lasts, so that only the firmware's own allocations count.
"""

from micropython import heap_lock, heap_unlock

from rwboard.pins import BY_PLATFORM
from tools.mpu6050_model import Mpu6050Model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_FLYING_TIMEOUT_MS = 1000
_LOGS = ("edges", "writes", "appends", "restarts", "errors", "blocked", "advertisements")


class Restart(BaseException):
    """The watchdog bit, or the power failed."""


class Finished(BaseException):
    """The run's time is up."""


class World:
    """A script changes its attributes, or the chip's."""

    def set_up(self, job: dict, chip: Mpu6050Model) -> None:
        self.chip = chip
        self.platform = job["platform"]
        self.pins = BY_PLATFORM[self.platform]
        self.now_us = 0
        self.first_tick_ms = job["first_tick_ms"]
        self._end_us = job["duration_ms"] * 1000
        self._script = job["script"]
        self._is_locked = False

        self.heap_locked = False
        self.button_down = False
        self.stall_ms = 0  # the next transfer on the bus is held up this long
        self.bus_glitches = 0
        self.reads_fail_silently = False  # as when only the chip's address is acknowledged
        self.grounded_gpio = -1  # a wire that has chafed through to ground
        self.has_psram = False
        self.raise_error = ""  # "bug" or "interrupt", from the next sleep
        self.power_cut = False
        self.cut_power_after_bytes = -1  # of the next file written
        self.erase_ms = 400  # the longest that a flash sector may take
        self.flash_full = False
        self.usb_open = False
        self.typed_bytes = 0  # on USB, and not yet read
        self.usb_stalled = False
        self.usb_pulled = False  # with the port open, from a Pico that has its own supply
        self.ble_mtu = 0  # 0 while no phone is connected
        self.ble_stalled = False
        self.ble_bytes_per_s = 100_000  # what the air can carry
        self.ble_broken = False
        self.ble_out_of_memory = False

        self.usb_frame_us = 0  # when the host last began a frame

        self.levels: dict[int, int] = {}
        self.watchdog_ms = 0
        self.fed_us = 0
        self.by_watchdog = False
        self.scratch, self.clock_memory = 0, b""  # these outlast a restart
        self.queued_bytes = self.most_queued_bytes = 0  # by the radio, on the heap
        self.radio: Any = None
        self.log: dict[str, list] = {name: [] for name in _LOGS}
        self.sent = {name: open(name + ".bin", "wb") for name in ("uart", "usb", "ble")}  # noqa: SIM115

    def note(self, kind: str, *what: Any) -> None:
        self.log[kind].append((self.now_us / 1e6,) + what)  # noqa: RUF005

    def enter(self) -> None:
        if self._is_locked:
            heap_unlock()
        self._is_locked = False

    def leave(self) -> None:
        self._is_locked = self.heap_locked and self.watchdog_ms <= _LONGEST_FLYING_TIMEOUT_MS
        if self._is_locked:
            heap_lock()

    def spend(self, duration_us: int) -> None:
        self.now_us += duration_us
        bite_us = self.fed_us + self.watchdog_ms * 1000
        if self.watchdog_ms and self.now_us > bite_us:
            self.now_us = bite_us
            self.by_watchdog = True
            self.crash()
        self.chip.advance(self.now_us)
        while self._script and self._script[0][0] * 1000 <= self.now_us:
            at_ms, name, value = self._script.pop(0)
            self._count_usb_frames(at_ms * 1000)
            owner = self if hasattr(self, name) else self.chip
            getattr(owner, name)  # a misspelt name must not pass
            setattr(owner, name, value)
        self._count_usb_frames(self.now_us)
        if self.power_cut:
            self.power_cut = False
            self.lose_power()
        if self.now_us >= self._end_us:
            raise Finished

    def _count_usb_frames(self, until_us: int) -> None:
        if self.usb_open and not self.usb_pulled:
            self.usb_frame_us = until_us // 1000 * 1000

    def lose_power(self) -> None:
        self.scratch, self.clock_memory = 0, b""
        self.crash()

    def crash(self) -> None:
        # Unwinding runs the firmware's `finally` blocks, which a real restart would not.
        self._retained = self.scratch, self.clock_memory
        raise Restart

    def set_level(self, gpio: int, level: int) -> None:
        if level != self.levels.get(gpio, 0):
            self.levels[gpio] = level
            self.note("edges", gpio, level)

    def restart(self) -> None:
        self.note("restarts")
        self.scratch, self.clock_memory = self._retained
        self.watchdog_ms = 0
        self.radio = None
        for gpio in list(self.levels):
            self.set_level(gpio, 0)


world = World()
