"""The rule that joins detectors, shown with detectors that follow a script."""

from types import SimpleNamespace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Cause, Crash, Evidence, Finding, Kind, State, Suspect
from rotorwatch.flight import Flight, FlightInfo, Signal
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile
from rotorwatch.statement import Code

QUAD = load_airframe("quad-x")
SIGNALS = {name: Signal.of(np.arange(101), np.full(101, 20)) for name in ("vn_ms", "ve_ms")}
KINDS = {"anomaly": Evidence.THRUST, "cascade": Evidence.THRUST, "vibration": Evidence.BALANCE}
CODES = {
    "anomaly": Code.SUDDEN_RESIDUAL(moves="rolls", caveat=None),
    "cascade": Code.NETWORK_RESIDUAL(),
    "vibration": Code.SENSOR_CLIPS(),
    "rules": Code.TUMBLING(),
}


def crash(upset_s):
    return Crash(Cause.CANNOT_TELL, Code.NO_LEAD_UP(), upset_s)


def scripted(name, lines):
    left = [
        Finding(time_s, name, State(state), CODES[name], *rest) for time_s, state, *rest in lines
    ]

    def update(chunk):
        due = [finding for finding in left if finding.time_s <= chunk.end_s]
        del left[: len(due)]
        return due

    detector = SimpleNamespace(update=update, notes=list, slowest_test_s=2.0)
    return SimpleNamespace(NAME=name, EVIDENCE=KINDS.get(name), start=lambda _: detector)


def joined(profiled=("anomaly", "cascade"), info=None, **scripts):
    sections = {name: {"unstated": {}} for name in profiled}
    profile = Profile(aircraft="a", identities=["one"], airframe=QUAD, sections=sections)
    options = Options(methods=[scripted(name, lines) for name, lines in scripts.items()])
    return judge(Flight(SIGNALS, info or FlightInfo()), profile, options)


def test_the_worst_state_wins_and_those_aside_do_not_vote():
    result = joined(
        anomaly=[(0, "normal"), (40, "faulty"), (60, "normal")],
        cascade=[(0, "unknown"), (50, "failure"), (55, "unknown")],
    )
    assert [(round(span.start_s), span.state) for span in result.spans[1:]] == [
        (0, "normal"), (40, "faulty"), (50, "failure"), (55, "faulty"), (60, "normal"),
    ]  # fmt: skip
    assert result.verdict is State.FAILURE


@pytest.mark.parametrize(("until_s", "verdict"), [(49, "normal"), (51, "unknown")])
def test_normal_needs_nine_tenths_judged(until_s, verdict):
    assert joined(anomaly=[(0, "normal"), (40, "unknown"), (until_s, "normal")]).verdict == verdict


def test_normal_needs_the_end_judged():
    result = joined(anomaly=[(0, "normal"), (97, "unknown")])
    assert result.conclusion.code is Code.BLIND_AT_THE_END


def test_one_kind_of_evidence_never_vouches_for_another():
    sound, blind = [(0, "normal")], [(0, "normal"), (50, "unknown")]
    assert joined(anomaly=sound, cascade=blind).verdict is State.NORMAL
    both = ("anomaly", "vibration")
    assert joined(both, anomaly=sound, vibration=blind).verdict is State.UNKNOWN
    assert joined(both, anomaly=blind, vibration=sound).verdict is State.UNKNOWN
    assert joined(both, anomaly=sound, vibration=sound).covers == (
        Evidence.BALANCE,
        Evidence.THRUST,
    )
    assert "covers thrust, and not vibration or the ESCs" in joined(anomaly=sound).reason


@pytest.mark.parametrize(("accused_s", "named"), [(4.5, "motor2"), (4.8, None)])
def test_only_what_showed_before_the_upset_names_a_motor(accused_s, named):
    result = joined(
        anomaly=[(accused_s, "faulty", Suspect("motor2"))],
        rules=[(5, "failure", Suspect(kind=Kind.LOSS_OF_CONTROL), {}, crash(4.6))],
    )
    assert (result.suspect and result.suspect.actuator) == named


def test_an_aircraft_that_flies_on_can_have_a_suspect_again():
    result = joined(
        rules=[(5, "failure", Suspect(kind=Kind.IMPACT), {}, crash(4.6))],
        anomaly=[(20, "faulty", Suspect("motor2"))],
    )
    assert result.suspect.actuator == "motor2"


def test_normal_needs_a_profile():
    assert joined(profiled=(), anomaly=[(0, "normal")]).verdict is State.UNKNOWN


@pytest.mark.parametrize(
    "info", [FlightInfo(aircraft="two"), FlightInfo(airframe=load_airframe("quad-x-dji"))]
)
def test_another_aircrafts_profile_proves_nothing(info):
    result = joined(info=info, anomaly=[(0, "normal")])
    assert result.verdict is State.UNKNOWN
    assert "the profile is of" in result.reason


def test_one_detector_breaks_anothers_tie_and_the_suspect_gets_its_position():
    tie = Suspect(kind=Kind.EFFICIENCY_LOSS, severity=0.2, candidates=("motor1", "motor3"))
    result = joined(anomaly=[(5, "faulty", tie)], cascade=[(6, "faulty", Suspect("motor3"))])
    assert result.suspect.describe() == "motor 3, front left, about 20% weak"


def test_disagreement_is_told_not_tossed():
    mild = Suspect("motor1", kind=Kind.EFFICIENCY_LOSS, severity=0.2)
    result = joined(anomaly=[(5, "faulty", mild)], cascade=[(6, "faulty", Suspect("motor2"))])
    assert (result.suspect.actuator, result.suspect.candidates) == (None, ("motor1", "motor2"))
    assert "disagree" in result.reason


def test_the_motor_that_fights_a_stuck_one_is_no_second_suspect():
    result = joined(
        anomaly=[(5, "faulty", Suspect("motor1", kind=Kind.LOCK, severity=1.3))],
        rules=[(7, "failure", Suspect("motor2", kind=Kind.LOSS_OF_CONTROL))],
    )
    assert (result.verdict, result.suspect.actuator) == (State.FAILURE, "motor1")
    assert "disagree" not in result.reason


def test_nothing_after_an_impact_accuses_a_motor():
    result = joined(
        rules=[(5, "failure", Suspect(kind=Kind.IMPACT), {}, crash(4.6))],
        anomaly=[(6, "faulty", Suspect("motor2"))],
    )
    assert result.suspect is None
    assert [finding.method for finding in result.findings] == ["rules"]
