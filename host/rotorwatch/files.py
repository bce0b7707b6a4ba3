"""Reading small files within a limit, writing files safely, and finding the shipped ones."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rotorwatch.errors import FileError, reading, writing

_NAME_TAKEN = "already exists; choose another name"


def read_small_text(path: Path, limit_bytes: int) -> str:
    with reading(path), path.open("rb") as file:
        content = file.read(limit_bytes + 1)
    if len(content) > limit_bytes:
        raise FileError(path, f"is larger than the limit of {limit_bytes // 1024} kB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError(path, "is not UTF-8 text") from error


def new_recording(path: Path) -> BinaryIO:
    """Written in place, unlike other outputs, so that a power cut loses only its end."""
    try:
        return path.open("xb")
    except FileExistsError as error:
        raise FileError(path, _NAME_TAKEN) from error


@contextmanager
def atomic_path(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is written whole.

    Pass `replace=True` only for a file known to be of the caller's own, remakeable kind.
    """
    if path.exists() and not (replace and path.is_file()):
        raise FileError(path, _NAME_TAKEN)
    scratch = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        with writing(path):
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        if scratch.exists():
            scratch.unlink()


@contextmanager
def locked(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Take turns with other processes that read `path`, change it and write it back."""
    from filelock import FileLock, Timeout  # slow to import, and few commands need it

    if not path.parent.is_dir():  # the lock would make it
        raise FileError(path, "cannot be written: its folder does not exist")
    marker = path.parent / f".{path.name}.lock"
    lock = FileLock(marker)
    with ExitStack() as held:
        with writing(path):
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                on_wait()
                held.enter_context(lock.acquire())
        try:
            yield
        finally:
            # While it is still held, so that a waiter sees it gone and makes a new one.
            with suppress(OSError):  # Windows refuses, and there the lock removes it
                marker.unlink()


def shipped_path(relative: str) -> Path:
    """Find `models/...` or `firmware/main.py`: inside an installed wheel, or in a checkout."""
    package = Path(__file__).parent
    root = package / "shipped"
    return (root if root.is_dir() else package.parents[1]) / relative
