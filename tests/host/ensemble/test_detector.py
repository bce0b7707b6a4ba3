import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import ensemble
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals import conditioned
from rotorwatch.finding import State
from rotorwatch.flight import ATTITUDE, GYRO, MOTORS, Signal
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import load_profile, save_profile
from tools.crazypad import recordings
from tools.symmetry import SYMMETRIES


def changed(flight, **signals):
    """With these signals in place of its own; None leaves one out."""
    merged = {**flight.signals, **signals}
    return replace(flight, signals={k: v for k, v in merged.items() if v is not None})


def scaled(flight, **factors):
    signals = {name: flight.signals[name] for name in factors}
    return changed(
        flight, **{k: Signal(s.time_s, s.values * factors[k]) for k, s in signals.items()}
    )


def states(flight, profile, chunk_s=30.0):
    """Every change of the detector's own state."""
    section = profile.section("ensemble", "autopilot")
    detector = ensemble.start(Setup(flight.info, flight.rates_hz, section))
    found = []
    for chunk in flight.chunks(chunk_s):
        fresh = detector.update(chunk)
        assert all(chunk.end_s - chunk_s - 1e-6 <= each.time_s <= chunk.end_s for each in fresh)
        found += fresh
    return found


def baselines(profile):
    return profile.section("ensemble", "autopilot")["baselines"]


@pytest.mark.parametrize("motor", MOTORS[:4])
@pytest.mark.parametrize("without", [(), GYRO, ATTITUDE, (*GYRO, *ATTITUDE)])
def test_names_the_weak_motor_with_whatever_signals_there_are(
    flights, profile, alone, motor, without
):
    flight = changed(flights[motor], **dict.fromkeys(without))
    (finding,) = judge(flight, profile, alone).findings
    assert (finding.state, finding.suspect.actuator) == (State.FAULTY, motor)
    assert finding.details["entropy"] < finding.details["threshold"]


def test_a_profile_from_a_fast_log_serves_commands_at_10_hz(flights, profile, alone):
    def thinned(flight):
        fast = {name: flight.signals[name] for name in MOTORS[:4]}
        return changed(flight, **{k: Signal(s.time_s[::5], s.values[::5]) for k, s in fast.items()})

    assert judge(thinned(flights["motor1"]), profile, alone).suspect.actuator == "motor1"
    assert not judge(thinned(flights["calm"]), profile, alone).findings


def test_healthy_flight_is_normal_or_unknown(flights, profile, alone):
    assert State.NORMAL in {span.state for span in judge(flights["calm"], profile, alone).spans}
    assert not judge(flights["windy"], profile, alone).findings


def test_a_fault_in_flight_is_found_after_it_began(flights, profile, alone):
    (finding,) = judge(flights["sudden"], profile, alone).findings
    assert finding.suspect.actuator == "motor2"
    assert 9 < finding.time_s < 23


def test_it_abstains_between_two_weak_motors_and_that_is_not_normal(flights, profile, alone):
    result = judge(scaled(flights["calm"], motor1=1.2, motor3=1.2), profile, alone)
    assert result.verdict is State.UNKNOWN
    assert State.NORMAL not in {span.state for span in result.spans}
    assert "abstains" in result.stood_aside["ensemble"]


def test_a_load_under_a_motor_is_no_damage(flights, profile, alone):
    assert not judge(scaled(flights["calm"], motor1=1.2, motor2=0.8), profile, alone).findings


def test_a_few_windows_are_no_finding(flights, profile, alone):
    result = judge(flights["motor3"].between(0, 5), profile, alone, keep_traces=True)
    assert result.traces["ensemble.motor3"].values[-1] > 0.9
    assert not result.findings


def test_chunk_size_changes_nothing(flights, profile):
    flight = conditioned(flights["sudden"])
    whole = states(flight, profile)
    assert {State.NORMAL, State.UNKNOWN, State.FAULTY} == {each.state for each in whole}
    assert states(flight, profile, 0.07) == states(flight, profile, 1.3) == whole


def test_an_alarm_stands_until_landing(flights, profile):
    flight = changed(flights["motor1"], airborne=Signal.of([0, 15], [1, 0]))
    alarm, landing = states(flight, profile)[-2:]
    assert (alarm.state, landing.state) == (State.FAULTY, State.UNKNOWN)
    assert landing.time_s == pytest.approx(15, abs=0.21)


@pytest.mark.parametrize("trouble", ["silent", "frozen", "absurd"])
def test_bad_commands_are_never_normal(flights, profile, trouble):
    flight, spoilt = conditioned(flights["calm"]), {}
    for name in MOTORS[:4]:
        signal = flight.signals[name]
        late = {"silent": np.nan, "frozen": 0.5, "absurd": 1e30}[trouble]
        spoilt[name] = Signal.of(signal.time_s, np.where(signal.time_s < 12, signal.values, late))
    found = states(changed(flight, **spoilt), profile)
    assert found[-1].state is State.UNKNOWN
    assert not any(each.state.is_alarm for each in found)
    assert not any(each.state is State.NORMAL for each in found if each.time_s > 15.3)
    assert [each.state for each in found if each.time_s < 15.3][-1] is State.UNKNOWN


def test_traces_give_each_class_the_entropy_and_its_threshold(flights, profile, alone):
    traces = judge(flights["sudden"], profile, alone, keep_traces=True).traces
    classes = np.array([traces[f"ensemble.{name}"].values for name in ("healthy", *MOTORS[:4])])
    assert classes.sum(axis=0) == pytest.approx(1, abs=1e-5)
    assert traces["ensemble.entropy"].values == pytest.approx(-(classes * np.log(classes)).sum(0))
    assert set(traces["ensemble.threshold"].values) == {
        baselines(profile)["attitude+rates"]["entropy_threshold"]
    }
    assert np.diff(traces["ensemble.entropy"].time_s) == pytest.approx(1)


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        ({"model": "0123456789abcdef"}, "another model"),
        ({"version": 2}, "damaged or newer"),
        ({"baselines": {}}, "damaged or newer"),
        ({"airframe": load_airframe("quad-x-dji").model_dump()}, "another layout"),
    ],
)
def test_a_section_that_does_not_fit_stands_it_aside(flights, profile, alone, section, reason):
    other = profile.model_copy(deep=True)
    other.sections["ensemble"]["autopilot"].update(section)
    result = judge(flights["motor1"], other, alone)
    assert result.verdict is State.UNKNOWN
    assert reason in result.stood_aside["ensemble"]


def test_it_stands_aside_from_other_airframes(flights, alone):
    flight = flights["calm"]
    hexa = replace(flight, info=replace(flight.info, airframe=load_airframe("hexa-x")))
    assert "quadrotors only" in judge(hexa, None, alone).stood_aside["ensemble"]


def test_adding_a_flight_equals_calibrating_on_both(flights, profile, alone, tmp_path):
    save_profile(profile, tmp_path / "quad.json")
    added = calibrate([flights["calm"]], alone, previous=load_profile(tmp_path / "quad.json"))
    both = calibrate([flights["calibration"], flights["calm"]], alone)
    for senses, baseline in baselines(both.profile).items():
        extended = baselines(added.profile)[senses]
        assert extended["flights"] == 2
        assert extended["mean_features"] == pytest.approx(baseline["mean_features"], abs=1e-3)
        assert extended["mean_features"] != baselines(profile)[senses]["mean_features"]


def test_a_damaged_flight_among_the_healthy_silences_it(flights, alone):
    calibration = calibrate([flights["calibration"], flights["calm"], flights["motor1"]], alone)
    assert "was healthy" in calibration.remarks[0]
    result = judge(flights["motor2"], calibration.profile, alone)
    assert "accuse a motor" in result.stood_aside["ensemble"]


def test_importing_it_loads_neither_torch_nor_onnxruntime():
    code = (
        "import sys, rotorwatch.detectors.ensemble;"
        "sys.exit(any(name in sys.modules for name in ('torch', 'onnxruntime')))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize("symmetry", SYMMETRIES, ids=lambda symmetry: symmetry.name)
def test_real_crazyflie(alone, symmetry):
    flown = recordings("E8")
    *healthy, left_out = (symmetry.apply(r.read()) for r in flown if r.damage == "none")
    profile = calibrate(healthy, alone).profile
    assert not judge(left_out, profile, alone).findings
    cut = next(r for r in flown if r.cut_mm == 6)
    result = judge(symmetry.apply(cut.read()), profile, alone)
    assert result.suspect.actuator == symmetry.motor("motor3")
