"""What is installed on the board, and how much room it has to run."""

from rotorwatch.board.compiling import MAIN, PACKAGE, compile_firmware
from rotorwatch.board.configuration import changed_settings
from rotorwatch.board.doctor.sensor import SLOWER_RATE
from rotorwatch.board.prompt import Prompt, checksum
from rotorwatch.checkup import Check, CheckStatus
from rwboard import storage
from rwboard.settings import Settings

_FLASH = "rotorwatch flash"
_MIN_SPARE_PERCENT = 15  # learning and a connected radio take more than lying still does
_MIN_FREE_BYTES = 20_000  # learning and storing a profile allocate


def firmware_check(prompt: Prompt, architecture: str) -> Check:
    if not prompt.value(f"{PACKAGE.encode()!r} in (contents({MAIN!r}) or b'')"):
        cause = "it was never installed, or installing it was cut short"
        return Check("firmware", CheckStatus.FAILED, "none", cause, _FLASH)
    files = compile_firmware(architecture)
    present = prompt.value(f"[checksum(path) for path in {list(files)}]")
    stale = sum(checksum(file) != got for file, got in zip(files.values(), present, strict=True))
    if not stale:
        return Check("firmware", CheckStatus.OK, "this release's")
    cause = "it is another release's, so its spare time, heap, LEDs and button go untested"
    return Check("firmware", CheckStatus.WARNING, f"{stale} files differ", cause, _FLASH)


def stored_settings(prompt: Prompt) -> tuple[Settings, list[Check]]:
    """Those that the firmware goes by, and a check if they are damaged."""
    try:
        return changed_settings(prompt.value(f"contents({storage.SETTINGS_FILE!r})"), {}), []
    except ValueError:
        cause = "the board uses the defaults in their place"
        return Settings(), [Check("settings", CheckStatus.WARNING, "damaged", cause, _FLASH)]


def spare_time_check(percent: int) -> Check:
    if percent >= _MIN_SPARE_PERCENT:
        return Check("spare time", CheckStatus.OK, f"{percent}%")
    cause = "in flight the board may not keep up"
    return Check("spare time", CheckStatus.WARNING, f"{percent}%", cause, SLOWER_RATE)


def heap_check(free_bytes: int) -> Check:
    figure = f"{free_bytes // 1000} kB free"
    if free_bytes >= _MIN_FREE_BYTES:
        return Check("heap", CheckStatus.OK, figure)
    cause = "that may not do for learning or storing an alarm"
    return Check("heap", CheckStatus.WARNING, figure, cause, f"{_FLASH} --set ble=false")
