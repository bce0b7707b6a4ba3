"""Opens the link that a user names, and lists those that could be named."""

from rotorwatch.board.ble_link import BleLink, scan
from rotorwatch.board.link import BLE_PREFIX, BoardLink
from rotorwatch.board.ports import serial_ports
from rotorwatch.board.serial_link import SerialLink
from rotorwatch.errors import RotorwatchError


def open_link(source: str, baud: int | None = None) -> BoardLink:
    """`source` is a serial port or ble:NAME. Raises RotorwatchError if it is not there now."""
    if source.lower().startswith(BLE_PREFIX):
        return BleLink(source[len(BLE_PREFIX) :])
    return SerialLink(source, baud)


def visible_sources() -> tuple[list[tuple[str, str]], str | None]:
    """Each source with its untrusted description; and why BLE was not searched, if it was not."""
    sources = [(port.device, port.description) for port in serial_ports()]
    try:
        radios = [seen for seen in scan() if seen.is_serial or seen.name]
    except RotorwatchError as error:
        return sources, str(error)
    names = [seen.name for seen in radios]
    for seen in sorted(radios, key=lambda seen: not seen.is_serial):
        address = seen.device.address
        name = seen.name if seen.name and names.count(seen.name) == 1 else address
        kind = "BLE serial" if seen.is_serial else "BLE, no serial service advertised"
        sources.append((BLE_PREFIX + name, f"{kind}: {seen.name} {address}"))
    return sources, None
