"""The headline, the reason and the report name one suspect, with one figure."""

import re

import pytest

from rotorwatch.monitor.verdict import judge
from rotorwatch.report.html import flight_section_of
from rotorwatch.report.terminal import console, result_view


def figures_in(text):
    return {*re.findall(r"about (?:<b>)?(\d+)(?: ± \d+)?%", text, re.IGNORECASE)}


@pytest.mark.parametrize("profiled", [True, False])
@pytest.mark.parametrize("which", ["weak", "weak_in_calm", "dead_motor"])
def test_every_view_agrees(quad, which, profiled):
    flight = getattr(quad, which)
    result = judge(flight, quad.profile if profiled else None, keep_traces=True)
    sheet, terminal = (
        flight_section_of(flight, result),
        result_view(result, console(), verbose=True).plain,
    )
    suspect = result.suspect
    assert suspect.actuator == "motor3"
    for text in (sheet.headline, result.reason, terminal.splitlines()[0]):
        assert suspect.describe() in text
    for text in (sheet.html, terminal):
        assert figures_in(text) == figures_in(suspect.describe())
        assert {*re.findall(r"(?:points to|Start with|suspect is) motor (\d)", text)} == {"3"}
