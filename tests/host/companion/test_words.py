import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.companion.announcer import status_text
from rotorwatch.companion.news import Alarm, Change
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import MOTORS
from rotorwatch.statement import Code


def words(state, suspect, evidence=None):
    cause = Alarm(1, "autopilot", Finding(0.0, "rules", state, evidence, suspect))
    return status_text(Change(1, 0.0, state, suspect if suspect.accused else None, cause=cause))


@pytest.mark.parametrize(
    ("state", "suspect", "expected"),
    [
        (
            State.FAULTY,
            Suspect("motor3", "front left", Kind.EFFICIENCY_LOSS, 0.25),
            (4, "Motor 3 front left weak 25%"),
        ),
        (State.FAULTY, Suspect(candidates=("motor1", "motor4")), (4, "Motor 1 or 4 faulty")),
        (State.FAULTY, Suspect("left_wing"), (4, "Left wing faulty")),
        (State.FAULTY, Suspect(), (4, "Strong vibration")),
        (State.FAILURE, Suspect(kind=Kind.LOSS_OF_CONTROL), (2, "Land now: control lost")),
    ],
)
def test_what_the_pilot_hears(state, suspect, expected):
    assert words(state, suspect, Code.PAST_YELLOW(times_healthy=3)) == expected


@given(
    state=st.sampled_from([State.FAULTY, State.FAILURE]),
    accused=st.lists(st.sampled_from([*MOTORS, "elevator", "right_wing", "flügel"]), unique=True),
    kind=st.none() | st.sampled_from(Kind),
    severity=st.none() | st.floats(0, 2),
)
def test_every_text_fits_one_statustext(state, accused, kind, severity):
    _, text = words(state, Suspect(None, "right front lower", kind, severity, None, tuple(accused)))
    assert text.isascii() and 0 < len(text) <= 50
