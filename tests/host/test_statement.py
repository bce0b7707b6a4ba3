import re
from pathlib import Path
from string import Formatter

import pytest

import rotorwatch
from rotorwatch.statement import Code

PACKAGE = Path(rotorwatch.__file__).parent


@pytest.mark.parametrize("code", Code)
def test_every_template_can_be_rendered(code):
    names = [name for _, name, _, _ in Formatter().parse(code.value) if name is not None]
    assert all(name.isidentifier() for name in names)
    statement = code(**dict.fromkeys(names, 1.5))
    assert not {"{", "}"} & set(str(statement))
    assert statement.numbers == dict.fromkeys(names, 1.5)


def test_every_code_is_used():
    sources = [path for path in PACKAGE.rglob("*.py") if path.name != "statement.py"]
    used = {name for path in sources for name in re.findall(r"\bCode\.(\w+)", path.read_text())}
    assert {code.name for code in Code} - used == set()
