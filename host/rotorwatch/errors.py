"""The errors that reach a user as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from pydantic import ValidationError


class RotorwatchError(Exception):
    """The root of every error whose message is written for the user."""


class FileError(RotorwatchError):
    """A file cannot be read or written."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        # Both go to the base class so that the error survives pickling between processes.
        super().__init__(str(path), cause)
        self.path = str(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class CannotCalibrate(RotorwatchError):
    """The flights give a detector nothing sound to learn from."""


class NotHealthy(RotorwatchError):
    """A flight offered as healthy looks damaged, so the whole calibration stops."""

    def __init__(self, cause: str, flight: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.flight = flight  # its index, where one alone is to blame

    def __str__(self) -> str:
        return f"{self.cause}; inspect the aircraft, and if it is sound add --force"


class StandsAside(RotorwatchError):
    """A detector cannot judge this flight; the message says why."""


def cause_of(error: Exception) -> str:
    """Without the path or error number, which the message around it gives or does not need."""
    if isinstance(error, FileError):
        return error.cause
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[None]:
    """Name the file in whatever goes wrong with it, so that parsers need not know their path."""
    try:
        yield
    except FileError:
        raise
    except (OSError, RotorwatchError) as error:
        raise FileError(path, cause_of(error)) from error


@contextmanager
def writing(path: str | PathLike[str], message: str = "cannot be written: {}") -> Iterator[None]:
    """The system's cause goes into the message's braces."""
    try:
        yield
    except OSError as error:
        raise FileError(path, message.format(cause_of(error))) from error


def first_problem(error: ValidationError) -> str:
    """One line for what a validation found wrong."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def how_to_install(extra: str) -> str:
    """Not by the package's name, which on PyPI is not ours."""
    return f'pip install ".[{extra}]" in the Rotorwatch checkout'
