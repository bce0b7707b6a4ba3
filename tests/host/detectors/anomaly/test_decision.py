"""The explanations, and the scenes that set them against each other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.detector import MARGIN
from rotorwatch.detectors.anomaly.rotor.explanations import Explanations, lead
from rotorwatch.finding import Finding, State
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.corroboration import CorroborationGate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.statement import Code
from tools.bench.anomaly import scenes
from tools.bench.anomaly.fleet import Fleet
from tools.bench.field import timing
from tools.crazypad import recordings
from tools.symmetry import SYMMETRIES

ALONE = Options(methods=(anomaly,))
VARIANCE = np.array([[0.1], [0.02], [0.02], [0.03]]) ** 2


def fitted(airframe, lacks, steady=False):
    explanations = Explanations(load_airframe(airframe))
    return explanations, explanations.fit(explanations.marks @ np.c_[lacks], VARIANCE, steady)


@given(st.sampled_from(["quad-x", "hexa-x", "octo-x"]), st.integers(0, 7), st.floats(0.15, 2))
def test_a_motors_mark_is_read_back(airframe, motor, lack):
    count = len(load_airframe(airframe).motors)
    _, fits = fitted(airframe, lack * (np.arange(count) == motor % count))
    assert fits.single.argmin() == motor % count
    assert fits.lack[motor % count, 0] == pytest.approx(lack)
    assert lead(fits, steady=False) > MARGIN


def test_two_opposite_motors_beat_either_alone():
    explanations, fits = fitted("quad-x", [0.3, 0.4, 0, 0])
    assert fits.pair.min() < fits.single.min()
    assert explanations.pairs[fits.pair.argmin()].tolist() == [0, 1]
    assert lead(fits, steady=False) > MARGIN


def test_two_neighbours_that_weaken_alike_do_not_beat_a_load():
    _, fits = fitted("quad-x", [0.2, 0, 0.2, 0], steady=True)
    assert lead(fits, steady=True) < 0


@pytest.fixture(scope="module")
def fleet():
    return Fleet.draw("quad-x", 2, seed=11)


def results(fleet, run):
    for index, faults in enumerate(run.truth.all_faults):
        yield faults, judge(run.flight(index), fleet.profile(index))


@pytest.fixture(scope="module")
def disturbed(fleet):
    return scenes.disturbed_together(fleet, scenes.DISTURBANCES, 2)


@pytest.mark.parametrize("name", scenes.DISTURBANCES)
def test_what_is_harmless_names_no_motor(fleet, disturbed, name):
    own = [n for n, each in enumerate(disturbed.scenario.disturbances) if each.name == name]
    assert [judge(disturbed.flight(n), fleet.profile(n)).suspects for n in own] == [(), ()]


def test_a_second_motor_shows_against_the_first(fleet):
    for faults, result in results(fleet, scenes.two_motors(fleet, 3, in_turn=True)):
        sizes = {suspect.actuator: suspect.severity for suspect in result.suspects}
        assert sizes == pytest.approx({f.actuator: f.severity for f in faults}, abs=0.08)


def test_calibration_says_what_it_can_see_and_what_would_sharpen_that(quad):
    learnt = {
        name: calibrate([quad.flight(name)], ALONE).learnt["anomaly"]
        for name in ("lopsided", "healthy")
    }
    assert all(0.07 <= each.numbers["steady"] < 0.25 for each in learnt.values())
    assert learnt["lopsided"].values["advice"].code is not Code.SHARPEN_DAYS


def test_a_mere_majority_of_the_networks_waits_until_the_residuals_show_a_fault():
    opinions, network = CorroborationGate(), Code.NETWORKS_LEAN(motor="motor 1")
    opinions.admit(Finding(2.0, "anomaly", State.NORMAL, Code.EXPLAINED()))
    (held,) = opinions.admit(Finding(3.0, "ensemble", State.FAULTY, network))
    assert held.state is State.UNKNOWN
    told = opinions.admit(Finding(4.0, "anomaly", State.FAULTY))
    assert [(each.time_s, each.method) for each in told] == [(4.0, "anomaly"), (4.0, "ensemble")]


def test_faster_flight_than_the_profile_saw_is_no_fault(data_dir):
    (flight,) = read_log(data_dir / "ardupilot/log171.bin")
    profile = calibrate([flight.between(90, 225)], ALONE).profile
    result = judge(flight.between(0, 90), profile, ALONE)
    assert (result.verdict, result.findings) == (State.NORMAL, [])


def test_real_motor_cuts_are_named_and_end_in_failure_when_mirrored_too(data_dir):
    rows = timing.cuts(SYMMETRIES[1:2])
    assert len(rows) == 22
    assert all(0 < row["delay_s"] <= 0.5 and row["failure_after_s"] <= 0.5 for row in rows)


def test_the_autopilot_simulators_losses_are_named_and_sized(data_dir):
    rows = timing.losses()
    assert len(rows) == 8
    assert all(0 < row["delay_s"] <= 0.5 and row["error"] <= 0.05 for row in rows)


def test_a_crazyflies_weights_name_no_motor(data_dir):
    e8 = recordings("E8")
    profile = calibrate([r.read() for r in e8 if r.damage == "none"], ALONE).profile
    laden = [judge(r.read(), profile, ALONE).suspects for r in e8 if r.damage == "weight"]
    assert laden == [()] * 12
