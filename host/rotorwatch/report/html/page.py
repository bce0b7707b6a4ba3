"""What every page shares: its templates, and writing it without harming another file."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorwatch.errors import FileError, writing
from rotorwatch.files import atomic_path
from rotorwatch.fleet.dates import moment_in_words

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).parent / "templates"
# Every page starts with this, which marks it as ours and so safe to replace.
_OPENING = '<!DOCTYPE html>\n<html lang="en" data-rotorwatch-page="'
_VERSION = 1
_STYLES = ("uplot/uPlot.min.css", "page.css", "plots.css", "report.css", "trend.css")


@cache
def _environment() -> "Environment":
    # Imported here so that a check with no report does not wait for it.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = f"/*\n{_read('uplot/LICENSE')}*/\n"
    script += "".join(map(_read, ("uplot/uPlot.iife.min.js", "lane.js", "group.js")))
    environment.globals.update(
        opening=f'{_OPENING}{_VERSION}">',
        style="".join(map(_read, _STYLES)),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters["sentence"] = _sentence
    environment.filters["breakable"] = _breakable
    environment.filters["moment"] = moment_in_words
    return environment


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def _breakable(path: str) -> str:
    """Lets a long path wrap after a folder, and not within the file's name."""
    from markupsafe import Markup

    return Markup("/<wbr>").join(path.split("/"))


def render(template: str, **context: Any) -> str:
    """Fill one of templates/. Every value is escaped."""
    return _environment().get_template(template).render(context)


def require_writable(path: Path) -> None:
    """Only an earlier page of Rotorwatch's may be replaced."""
    with writing(path):
        if not path.parent.is_dir():
            raise FileError(path, "cannot be written: its folder does not exist")
        if path.exists() and not _is_a_page(path):
            raise FileError(
                path, "already exists and is not a Rotorwatch report; choose another name"
            )


def _is_a_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING.encode()


def write_page(path: Path, template: str, **context: Any) -> None:
    """`template` extends shell.html."""
    html = render(template, **context)
    require_writable(path)
    with atomic_path(path, replace=True) as scratch:
        scratch.write_bytes(html.encode(errors="replace"))
