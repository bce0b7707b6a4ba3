"""A text file as blocks of whole lines, so that memory follows the samples and not the text."""

import re
from collections.abc import Iterator
from typing import TextIO

from rotorwatch.errors import RotorwatchError

BLOCK_CHARS = 1 << 20
_MAX_PREAMBLE_CHARS = 16 << 20
_MAX_UNPRINTABLE_SHARE = 0.1
_SAMPLE_LINES = 400
_COMPARED_LINES = 100
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")
_COMMENT_OR_EMPTY = re.compile(r'[ \t"]*#|[ \t,;]*$')


class Text:
    """Read once: first `comments` and `sample`, then `blocks`."""

    def __init__(self, file: TextIO) -> None:
        self.damaged_lines = 0  # those left out, here or by the reader of the blocks
        self.comments: list[str] = []
        self._head: list[str] = []
        self._rest = self._whole_lines(file)
        for count, block in enumerate(self._rest):
            for line in block.split("\n"):
                on_top = not self._head and _COMMENT_OR_EMPTY.match(line)
                (self.comments if on_top else self._head).append(line)
            if len(self._head) >= _SAMPLE_LINES:
                break
            if count * BLOCK_CHARS >= _MAX_PREAMBLE_CHARS:
                raise RotorwatchError(f"has no table in its first {_MAX_PREAMBLE_CHARS >> 20} MB")
        self.sample = self._head[:_SAMPLE_LINES]
        letters = "".join(self.sample)
        if not letters.strip():
            raise RotorwatchError("has no rows" if any(self.comments) else "is empty")
        if len(_UNPRINTABLE.findall(letters)) > _MAX_UNPRINTABLE_SHARE * len(letters):
            raise RotorwatchError(
                "is neither a flight log of a known format nor a table in UTF-8 text; "
                "save a text log as UTF-8, and a table as XLSX or as CSV UTF-8"
            )

    def blocks(self, skipped_lines: int = 0) -> Iterator[str]:
        yield "\n".join(self._head[skipped_lines:])
        yield from self._rest

    def _whole_lines(self, file: TextIO) -> Iterator[str]:
        before = ""
        while fresh := file.read(BLOCK_CHARS) + file.readline(BLOCK_CHARS):
            # A logger that loses power leaves the rest of its file as zeros.
            block, ended, last = fresh.rstrip("\0\x1a").rpartition("\n")
            if len(last) >= BLOCK_CHARS:
                raise RotorwatchError(f"is no table: a line is longer than {BLOCK_CHARS >> 20} MB")
            if ended:
                yield (before := block)
            if last and _is_cut_off(last, before.split("\n")[1:][-_COMPARED_LINES:]):
                self.damaged_lines += 1
            elif last:
                yield last


def _is_cut_off(line: str, earlier: list[str]) -> bool:
    """Many files lack the last line end, so it takes a last number shorter than any before."""
    last, *others = (len(text) - len(text.rstrip("0123456789.eE+-")) for text in (line, *earlier))
    return len(others) >= _COMPARED_LINES // 10 and last < min(others)
