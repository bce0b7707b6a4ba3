"""Options that several commands share."""

import math
from pathlib import Path
from typing import Any

import click

BAUD_RATES = click.IntRange(300, 4_000_000)


class FiniteNumber(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _not_empty(_: click.Context, __: click.Parameter, text: str | None) -> Path | None:
    """An unset shell variable would otherwise mean every profile in this folder."""
    if text == "":
        raise click.BadParameter("it is empty")
    return None if text is None else Path(text)


profile_option = click.option(
    "--profile",
    type=click.Path(),
    callback=_not_empty,
    help="The aircraft's profile, or a folder with one for each aircraft.",
)
model_option = click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Your own ONNX model, in place of the shipped one of its method.",
)
