import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.detectors.ensemble.detector import is_confident
from rotorwatch.detectors.ensemble.history import History, inputs_of
from rotorwatch.detectors.ensemble.network import Vote
from rotorwatch.finding import Finding, Kind, State
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, MOTORS, Signal, joined_signals
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.corroboration import CorroborationGate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault, Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.statement import Code
from tools.crazypad import recordings
from tools.symmetry import SYMMETRIES

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"


def changed(flight, **signals):
    """With these signals in place of its own; None leaves one out."""
    merged = {**flight.signals, **signals}
    return replace(flight, signals={k: v for k, v in merged.items() if v is not None})


def scaled(flight, **factors):
    signals = {name: flight.signals[name] for name in factors}
    return changed(
        flight, **{k: Signal(s.time_s, s.values * factors[k]) for k, s in signals.items()}
    )


def opinions(result):
    return [finding for finding in result.findings if finding.method == "ensemble"]


@pytest.mark.parametrize("motor", MOTORS[:4])
@pytest.mark.parametrize("without", [(), (*ACCEL, *GYRO, *ATTITUDE)])
def test_names_the_weak_motor_with_whatever_signals_there_are(
    flights, profile, alone, motor, without
):
    flight = changed(flights[motor].between(-1, 24), **dict.fromkeys(without))
    found = opinions(judge(flight, profile, alone))
    assert {(each.state, each.suspect.actuator) for each in found} == {(State.FAULTY, motor)}
    assert found[-1].suspect.severity == pytest.approx(0.3, abs=0.1)


def test_it_finds_what_the_thrust_test_does_not(flights, profile, alone):
    (finding,) = judge(flights["creeping"], profile, alone).findings
    assert (finding.method, finding.suspect.actuator) == ("ensemble", "motor3")
    assert finding.details["entropy"] < finding.details["threshold"]
    assert finding.suspect.severity == pytest.approx(0.09, abs=0.04)


def test_its_opinion_stays_when_the_thrust_test_spoke_first(flights, profile, alone):
    result = judge(flights["sudden"], profile, alone)
    assert result.findings[0].method == "anomaly"
    assert {each.suspect.actuator for each in opinions(result)} == {"motor2"}
    assert [(s.actuator, round(s.severity, 1)) for s in result.suspects] == [
        ("motor2", pytest.approx(0.35, abs=0.06))
    ]


@pytest.mark.parametrize("name", ["calm", "windy"])
def test_healthy_flight_stays_normal(flights, profile, alone, name):
    assert judge(flights[name], profile, alone).verdict is State.NORMAL


def test_a_load_under_a_motor_is_no_damage(flights, profile, alone):
    assert not judge(scaled(flights["calm"], motor1=1.2, motor2=0.77), profile, alone).findings


def lopsided_y6():
    motors = [
        {"angle_deg": angle_deg, "spin": spin, "arm": arm}
        for angle_deg, arm in ((55, 1.0), (180, 1.15), (-55, 1.0))
        for spin in ("cw", "ccw")
    ]
    return Airframe(name="y6", kind="multirotor", motors=motors)


@pytest.mark.parametrize("airframe", [load_airframe("octo-x"), lopsided_y6()], ids=["octo", "y6"])
def test_one_model_serves_frames_that_it_never_saw(alone, airframe):
    craft = draw_aircraft(airframe, 1, seed=2).take([0] * 3)
    faults = [None, None, Fault("motor4", Kind.EFFICIENCY_LOSS, 0.2, start_s=14)]
    run = simulate(Scenario(craft, 32, 4, Mission("mixed"), Wind(2), faults), 50)
    slow = dict.fromkeys(airframe.motor_names, 10)
    taught, healthy, weak = (run.flight(index, rates_hz=slow) for index in range(3))
    profile = calibrate([taught], alone).profile
    assert not judge(healthy, profile, alone).findings
    assert {each.suspect.actuator for each in opinions(judge(weak, profile, alone))} == {"motor4"}


def test_it_abstains_when_a_member_disagrees():
    agreed = np.tile([0.01, 0.0, 0.99, 0, 0, 0], (10, 1))
    assert is_confident(Vote(agreed))
    assert not is_confident(Vote(np.vstack((agreed[1:], [0.7, 0, 0.3, 0, 0, 0]))))


def test_a_mere_majority_raises_no_alarm():
    held, leaning = (
        CorroborationGate(),
        Finding(1.0, "ensemble", State.FAULTY, Code.NETWORKS_LEAN(motor="it")),
    )
    assert [each.state for each in held.admit(leaning)] == [State.UNKNOWN]


def test_chunk_size_changes_nothing(flights, profile, alone):
    flight = flights["sudden"].between(-1, 24)
    whole, *cut = (opinions(judge(flight, profile, alone, chunk_s=s)) for s in (30, 0.17, 1.3))
    assert whole != [] and cut == [whole, whole]


def test_an_alarm_stands_until_landing_and_the_next_flight_starts_afresh(alone):
    craft = draw_aircraft(load_airframe("quad-x"), 1, seed=4, mass_kg=(1, 2)).take([0] * 3)
    faults = [None, Fault("motor1", Kind.EFFICIENCY_LOSS, 0.3), None]
    run = simulate(Scenario(craft, 40, 4, Mission("hover", True, True), Wind(1), faults), 50)
    taught, first, second = (run.flight(index) for index in range(3))
    later = {n: Signal(s.time_s + 40.02, s.values) for n, s in second.signals.items()}
    both = replace(first, signals=joined_signals([first.signals, later]))
    result = judge(both, calibrate([taught], alone).profile, alone)
    assert 0 < max(each.time_s for each in opinions(result)) < 40
    assert [span.state for span in result.spans][-4:] == ["faulty", "ground", "normal", "ground"]


@pytest.mark.parametrize("late", [np.nan, 0.5, 1e30])
def test_bad_commands_are_no_alarm(flights, profile, alone, late):
    flight = flights["calm"].between(-1, 30)
    commands = {name: flight.signals[name] for name in MOTORS[:4]}
    spoilt = {
        k: Signal.of(s.time_s, np.where(s.time_s < 12, s.values, late)) for k, s in commands.items()
    }
    assert not opinions(judge(changed(flight, **spoilt), profile, alone))


def test_traces_give_each_class_the_entropy_and_its_threshold(flights, profile, alone):
    traces = judge(flights["sudden"], profile, alone, keep_traces=True).traces
    classes = np.array([traces[f"ensemble.{name}"].values for name in ("healthy", *MOTORS[:4])])
    assert classes.sum(axis=0) == pytest.approx(1, abs=1e-5)
    assert traces["ensemble.entropy"].values == pytest.approx(-(classes * np.log(classes)).sum(0))
    assert len(traces["ensemble.threshold"]) == len(classes[0])


@given(st.integers(0, 999))
def test_a_mirrored_flight_gives_the_mirrored_motor_the_same_input(seed):
    rng, mixer = np.random.default_rng(seed), load_airframe("quad-x").mixer()
    mean, weight = rng.normal(0, 0.2, (4, 40)), rng.uniform(0, 1, 40)

    def inputs(signs):
        sums = History().extend(mean * signs, np.full((4, 40), 0.01), weight)
        return inputs_of(sums.swapaxes(2, 3)[:, :, -1:], np.full((1, 4), 0.01), mixer)[0]

    assert inputs(1) == pytest.approx(inputs(np.c_[[1, -1, 1, -1]])[[2, 3, 0, 1]], abs=1e-5)


def test_a_model_of_0_1_0_runs_on_todays_profile(flights, profile, alone):
    old = Options(alone.methods, [RELEASED / "models" / "own-ensemble.onnx"])
    found = opinions(judge(flights["motor4"].between(-1, 24), profile, old))
    assert {each.suspect.actuator for each in found} == {"motor4"}
    assert not judge(flights["calm"], profile, old).findings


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
    assert {each.suspect.actuator for each in opinions(result)} == {symmetry.motor("motor3")}
