"""Why a sensor does not answer, from what the board can feel on its two wires."""

from itertools import compress

from rotorwatch.board.prompt import Prompt
from rotorwatch.checkup import Check, CheckStatus
from rwboard.pins import Pins

_ADDRESSES = {0x68, 0x69}


def why_absent(prompt: Prompt, pins: Pins) -> Check:
    """A module that has power pulls both lines up, more strongly than the board pulls them down."""
    places = (f"SDA goes to GPIO {pins.sda}", f"SCL goes to GPIO {pins.scl}")

    def failed(cause: str, remedy: str) -> Check:
        return Check("sensor", CheckStatus.FAILED, "no answer", cause, remedy)

    def low_against(pull: str) -> list[bool]:
        return [not level for level in prompt.value(f"selftest.line_levels(selftest.Pin.{pull})")]

    def named(lines: list[bool]) -> str:
        return " and ".join(compress(("SDA", "SCL"), lines))

    if any(held := low_against("PULL_UP")):
        return failed(
            f"something holds {named(held)} low",
            "check that the sensor's VCC has power, and look for a short to ground",
        )
    loose = low_against("PULL_DOWN")
    if _ADDRESSES & set(prompt.value("selftest.scan(True)")):
        return failed("SDA and SCL are swapped", f"swap them: {', and '.join(places)}")
    answering = prompt.value("selftest.scan(False)")
    if _ADDRESSES & set(answering):
        return failed(
            "it answers at 100 kHz, but not at the 400 kHz that the firmware needs",
            "solder its wires, and keep them under 20 cm",
        )
    if answering:
        return failed(
            f"the chip at I2C address {answering[0]:#04x} is no MPU6050", "use a GY-521 module"
        )
    if any(loose):
        check_also = "check its VCC; " if all(loose) else ""
        return failed(
            f"no powered module is on {named(loose)}",
            check_also + ", and ".join(compress(places, loose)),
        )
    return failed(
        "both lines reach a module, but no chip answers",
        "check its GND, and that the wires are not on XDA and XCL; then try another module",
    )
