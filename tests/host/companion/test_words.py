from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.companion.announcer import Announcer, status_texts
from rotorwatch.companion.news import Alarm, Emergency, StateChange
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import MOTORS
from rotorwatch.statement import Code


def words(state, suspect, evidence=None):
    cause = Alarm(1, "autopilot", Finding(0.0, "rules", state, evidence, suspect))
    (told,) = status_texts(
        StateChange(1, 0.0, state, (suspect,) if suspect.parts else (), cause=cause)
    )
    return told


@pytest.mark.parametrize(
    ("state", "suspect", "expected"),
    [
        (
            State.FAULTY,
            Suspect("motor3", "front left", Kind.EFFICIENCY_LOSS, 0.25),
            (3, "Motor 3 front left weak 25%"),
        ),
        (State.FAULTY, Suspect(candidates=("motor1", "motor4")), (3, "Motor 1 or 4 faulty")),
        (State.FAULTY, Suspect("left_wing"), (3, "Left wing faulty")),
        (
            State.FAULTY,
            Suspect(kind=Kind.YAW_IMBALANCE),
            (3, "Yaw imbalance, twisted motor or arm"),
        ),
        (State.FAULTY, Suspect(), (3, "Strong vibration")),
        (State.FAILURE, Suspect(kind=Kind.LOSS_OF_CONTROL), (2, "Land now: control lost")),
    ],
)
def test_what_the_pilot_hears(state, suspect, expected):
    assert words(state, suspect, Code.PAST_YELLOW(times_healthy=3)) == expected


def test_clipping_is_called_that():
    told = words(State.FAULTY, Suspect(), Code.CLIPPING(clips=300))
    assert told == (3, "Accelerometer clipping, vibration")


@given(
    state=st.sampled_from([State.FAULTY, State.FAILURE]),
    accused=st.lists(st.sampled_from([*MOTORS, "elevator", "right_wing", "flügel"]), unique=True),
    kind=st.none() | st.sampled_from(Kind),
    severity=st.none() | st.floats(0, 2),
)
def test_every_text_fits_one_statustext(state, accused, kind, severity):
    _, text = words(state, Suspect(None, "right front lower", kind, severity, None, tuple(accused)))
    assert text.isascii() and 0 < len(text) <= 50


def test_a_second_motor_is_announced_at_once_and_the_first_is_not_repeated():
    texts, values = [], {}
    outbox = SimpleNamespace(
        text=lambda _, text: texts.append(text),
        named_value=lambda name, value, _: values.update({name: value}),
        heartbeat=lambda: None,
    )
    announcer, first = Announcer(outbox), Suspect("motor3", None, Kind.EFFICIENCY_LOSS, 0.4)
    announcer.hear(StateChange(1, 10.0, State.FAULTY, (first,)), 10.0)
    announcer.hear(StateChange(1, 30.0, State.FAULTY, (first, Suspect("motor1"))), 30.0)
    assert texts == ["Motor 3 weak 40%", "Motor 1 faulty"]
    for time_s, severity in ((31.0, 0.2), (40.0, 0.3)):
        second = Suspect("motor1", None, Kind.EFFICIENCY_LOSS, severity)
        announcer.hear(StateChange(1, time_s, State.FAULTY, (first, second)), time_s)
        announcer.tick(time_s)
    assert texts[2:] == ["Motor 1 weak 20%", "Motor 1 weak 30%"]
    assert values == {"RW_STATE": 3, "RW_MOTOR": 3, "RW_SEV": 0.4, "RW_MOTORS": 0b101}


def test_programs_get_every_suspect():
    both = (Suspect("motor3"), Suspect("motor1"))
    cause = Alarm(1, "autopilot", Finding(0.0, "rules", State.FAILURE))
    for told in (
        StateChange(1, 0.0, State.FAILURE, both).to_json(),
        Emergency(cause, both).to_json(),
    ):
        assert [each["actuator"] for each in told["suspects"]] == ["motor3", "motor1"]
        assert told["suspect"] == told["suspects"][0]


@pytest.mark.parametrize(("each_lasts_s", "told"), [(1, 1), (3, 2)])
def test_causes_that_take_turns_neither_hide_unknown_nor_chatter(each_lasts_s, told):
    texts = []
    outbox = SimpleNamespace(
        text=lambda _, text: texts.append(text), named_value=lambda *_: None, heartbeat=lambda: None
    )
    announcer = Announcer(outbox)
    for time_s in range(60):
        lack = ("no profile", "no motor outputs")[time_s // each_lasts_s % 2]
        announcer.hear(StateChange(1, time_s, State.UNKNOWN, lack=lack), time_s)
        announcer.tick(time_s)
    assert len(texts) == len(set(texts)) == told
