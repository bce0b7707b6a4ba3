"""The Raspberry Pi's poor serial ports, which `/dev/serial0` leads to by default."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rotorwatch.checkup import Check, CheckStatus

MODEL_FILE = Path("/proc/device-tree/model")
_AFTERWARDS = "to config.txt, reboot, and use /dev/ttyAMA0"
_POOR_PORTS = {
    "ttyAMA10": (
        "this is a Pi 5's three-pin debug connector, not GPIO 14 and 15",
        f"unless you wired that, add dtoverlay=uart0-pi5 {_AFTERWARDS}",
    ),
    "ttyS0": (
        "this is the mini UART, which loses bytes at high baud rates",
        f"add dtoverlay=disable-bt (or, to keep Bluetooth, miniuart-bt) {_AFTERWARDS}",
    ),
}


def port_checks(device: str | None) -> Iterator[Check]:
    if device in _POOR_PORTS:
        with suppress(OSError):  # another kind of computer
            if MODEL_FILE.read_bytes().startswith(b"Raspberry Pi"):
                yield Check("port", CheckStatus.WARNING, f"/dev/{device}", *_POOR_PORTS[device])
