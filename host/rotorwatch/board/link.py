"""A source of a board's bytes that reconnects by itself."""

from typing import Protocol

BLE_PREFIX = "ble:"
READ_WAIT_S = 0.05


class BoardLink(Protocol):
    """It only listens: nothing is ever sent to the board."""

    @property
    def problem(self) -> str | None:
        """Why nothing is arriving, where that is known."""

    def read(self) -> bytes:
        """What has arrived, after waiting a moment for it. A lost link gives no bytes."""

    def close(self) -> None: ...
