"""The LEDs, which only a person can see, and the button."""

from collections.abc import Sequence
from typing import Protocol

from rotorwatch.board.prompt import Prompt
from rotorwatch.checkup import Check, CheckStatus
from rwboard import lights
from rwboard.pins import Pins

_LIGHTS = {"blue": lights.BLUE, "yellow": lights.YELLOW, "red": lights.RED}
_BLINKS = 4
_WAIT_S = 15
_NOBODY = "nobody was asked; run this in a terminal"


class Operator(Protocol):
    """The person beside the board."""

    def tell(self, words: str) -> None: ...

    def choose(self, question: str, answers: Sequence[str]) -> str: ...


def light_checks(prompt: Prompt, pins: Pins, operator: Operator | None) -> list[Check]:
    if operator is None:
        for light in _LIGHTS.values():
            prompt.run(f"selftest.blink({light}, 1)")
        return [Check("LEDs", CheckStatus.UNTESTED, "each blinked once", _NOBODY)]
    return [_light(prompt, pins, colour, operator) for colour in _LIGHTS]


def _light(prompt: Prompt, pins: Pins, colour: str, operator: Operator) -> Check:
    seen = "again"
    while seen == "again":
        operator.tell("Watch the LEDs.")
        prompt.run(f"selftest.blink({_LIGHTS[colour]}, {_BLINKS})")
        seen = operator.choose("Which one blinked?", [*_LIGHTS, "none", "again"])
    name, gpio = f"{colour} LED", getattr(pins, colour)
    if seen == colour:
        return Check(name, CheckStatus.OK, "seen")
    if seen == "none":
        cause = "it is the wrong way round, or not connected"
        remedy = f"its long leg goes through its resistor to GPIO {gpio}, its short leg to ground"
        return Check(name, CheckStatus.FAILED, "dark", cause, remedy)
    cause, remedy = f"the {seen} LED is on its pin", f"the {colour} one goes to GPIO {gpio}"
    return Check(name, CheckStatus.FAILED, f"{seen} blinked", cause, remedy)


def button_check(prompt: Prompt, pins: Pins, operator: Operator | None) -> Check:
    """It ends with the button up: a press that outlasted the restart would clear a stored alarm."""

    def comes(down: bool, within_s: int) -> bool:
        return any(prompt.value(f"selftest.await_button({down}, 1000)") for _ in range(within_s))

    held = Check(
        "button",
        CheckStatus.FAILED,
        "stays down",
        f"GPIO {pins.button} is grounded all the time, which starts learning at every power-up",
        "turn a four-legged button by a quarter, or look for a short",
    )
    if not comes(False, 2):
        return held
    if operator is None:
        return Check("button", CheckStatus.UNTESTED, "up", _NOBODY)
    operator.tell(f"Press the board's button, within {_WAIT_S} s.")
    if not comes(True, _WAIT_S):
        remedy = f"it goes between GPIO {pins.button} and ground"
        return Check("button", CheckStatus.FAILED, "stays up", "no press reached the board", remedy)
    return Check("button", CheckStatus.OK, "pressed") if comes(False, _WAIT_S) else held
