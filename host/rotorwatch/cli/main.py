"""The `rotorwatch` command. Each subcommand is imported only when it runs, to start quickly."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from rotorwatch.cli.output import guarded_output
from rotorwatch.cli.stopping import unwinding_on_signal

COMMANDS = {
    "demo": "Watch a propeller break, with no hardware or data.",
    "calibrate": "Learn an aircraft's profile from healthy flights.",
    "check": "Judge flight logs.",
    "convert": "Write any log as Rotorwatch's CSV.",
    "flash": "Install the firmware on a board.",
    "capture": "Record a board's stream.",
    "companion": "Monitor live, over MAVLink or from the board.",
    "doctor": "Examine a board or a MAVLink link, before it flies.",
    "trend": "Follow each aircraft across its flights.",
    "simulate": "Fly simulated aircraft, healthy or not.",
    "train": "Train a model from its recipe.",
    "evaluate": "Score a model on simulated flights.",
}


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        with unwinding_on_signal(), guarded_output():
            return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if (name := f"rotorwatch.cli.{cmd_name}") not in sys.modules:
            # Pydantic's search of every installed package for plug-ins would slow the start.
            os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
            # Imports leave no garbage, so collecting during them only slows the start.
            gc.disable()
            import_module(name)
            gc.freeze()
            gc.enable()
        command: click.Command = sys.modules[name].command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from rotorwatch.errors import RotorwatchError

        try:
            return super().invoke(ctx)
        except RotorwatchError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error


@click.group("rotorwatch", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rotorwatch")
def main() -> None:
    """Rotorwatch tells whether a drone's propulsion is healthy and, if not, what is at fault."""
