"""The board's half of `rotorwatch doctor`, with the questions that it asks in a terminal."""

import sys
from collections.abc import Sequence

import click

from rotorwatch.board.doctor import examine_board
from rotorwatch.checkup import Check


class _Terminal:
    """Prompts go to standard error, so that the result can be piped to a file."""

    def tell(self, words: str) -> None:
        click.echo(words, err=True)

    def choose(self, question: str, answers: Sequence[str]) -> str:
        while True:
            typed = click.prompt(f"{question} ({', '.join(answers)})", err=True).strip().lower()
            if len(meant := [answer for answer in answers if answer.startswith(typed)]) == 1:
                return meant[0]


def check_board(source: str, radio: str | None, baud: int | None, timeout_s: float) -> list[Check]:
    operator = _Terminal() if sys.stdin and sys.stdin.isatty() else None
    return examine_board(source, radio=radio, baud=baud, operator=operator, patience_s=timeout_s)
