"""What cannot be judged is never `normal`, and what can still be judged is."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.cli.main import main
from rotorwatch.finding import Evidence, Kind, State
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, MOTORS, PLANE_OUTPUTS, RATE_CMD, Signal
from rotorwatch.logs import read_log, write_csv
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import save_profile
from rotorwatch.sim import Fault, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.statement import Code
from tests.host.monitor.spoiling import DEATHS, IMU, changed, dead, filtered, only, thinned, without
from tools.synthetic_imu import hop

QUAD = MOTORS[:4]


@pytest.fixture(scope="module")
def hop_profile():
    return calibrate([hop()]).profile


@pytest.fixture(scope="module")
def plane():
    """Its profile, a healthy flight with long glides, and one whose engine loses 30% at 35 s."""
    craft = draw_aircraft(load_airframe("plane"), 1, seed=1).take([0] * 3)
    faults = [None, None, Fault("engine", Kind.EFFICIENCY_LOSS, 0.3, 35)]
    run = simulate(Scenario(craft, 60, 1, wind=Wind(3), faults=faults))
    return calibrate([run.flight(0)]).profile, run.flight(1), run.flight(2)


def test_sound_signals_are_normal_even_in_a_dead_calm(quad):
    for flight in (quad.healthy, quad.calm):
        result = judge(flight, quad.profile)
        assert result.verdict is State.NORMAL
        assert {*result.covers} == {Evidence.BALANCE, Evidence.THRUST}


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("which", ["weak", "weak_in_calm"])
def test_a_loss_behind_dead_commands(quad, which, every):
    flight = thinned(getattr(quad, which), every)
    blinded = [without(flight, ["motor2"]), *(dead(flight, QUAD, how, 15) for how in DEATHS)]
    assert {judge(each, quad.profile).verdict for each in blinded} == {State.UNKNOWN}
    assert judge(dead(flight, ["motor3"], "freezes", 15), quad.profile).verdict is not State.NORMAL


def test_check_says_why_and_exits_as_unknown(quad, tmp_path):
    log, profile = tmp_path / "flight.csv", tmp_path / "quad.json"
    write_csv(dead(quad.weak, QUAD, "freezes", 15), log)
    save_profile(quad.profile, profile)
    done = CliRunner().invoke(main, ["check", str(log), "--profile", str(profile), "--json"])
    told = json.loads(done.stdout)
    assert (done.exit_code, told["code"], told["covers"]) == (3, "partly_judged", [])
    assert "the commands stopped or froze" in told["reason"]


def test_the_reason_says_which_kind_was_judged_and_which_was_not(quad):
    signals = dict(quad.healthy.signals)
    time_s = np.arange(quad.healthy.start_s, quad.healthy.end_s, 1 / 400)
    for name in IMU:
        signals[name] = Signal(
            time_s, np.interp(time_s, signals[name].time_s, signals[name].values)
        )
    fast = replace(quad.healthy, signals=signals)
    result = judge(fast, quad.profile)
    assert (result.verdict, result.covers) == (State.UNKNOWN, ())
    assert re.match(
        r"Nothing found in thrust over 2\d s, but vibration could not be judged \(.* 400 Hz",
        result.reason,
    )
    neither = judge(dead(fast, QUAD, "freezes", 6), quad.profile)
    assert neither.conclusion.code is Code.NOTHING_JUDGED


def test_a_recording_that_never_had_commands_says_what_it_covers(quad):
    result = judge(without(quad.healthy, QUAD), quad.profile)
    assert (result.verdict, result.covers) == (State.NORMAL, (Evidence.BALANCE,))


def test_a_plane_that_glides_is_not_blind(plane):
    profile, healthy, _ = plane
    assert judge(healthy, profile).verdict is State.NORMAL


def test_a_plane_with_dead_or_missing_commands(plane):
    profile, _, weak = plane
    blinded = [dead(weak, PLANE_OUTPUTS, how, 30) for how in DEATHS]
    blinded += [without(weak, names) for names in (["throttle"], ["elevator"], PLANE_OUTPUTS)]
    assert [judge(each, profile).verdict for each in blinded] == [State.UNKNOWN] * len(blinded)


def test_a_plane_need_not_have_every_surface(plane):
    _, healthy, _ = plane
    rudderless = without(healthy, ["rudder"])
    assert judge(rudderless, calibrate([rudderless]).profile).verdict is State.NORMAL


@pytest.mark.parametrize(("roughness", "verdict"), [(1, State.UNKNOWN), (3, State.FAULTY)])
def test_vibration_with_half_the_samples_or_a_dead_axis(hop_profile, roughness, verdict):
    flight = hop(roughness, seed=1)
    blinded = [thinned(flight, 2), without(flight, GYRO), dead(flight, GYRO, "zeros", -1)]
    blinded += [dead(flight, [axis], "freezes", -1) for axis in IMU]
    assert [judge(each, hop_profile).verdict for each in blinded] == [verdict] * len(blinded)


def test_broken_propellers_behind_a_filter(data_dir):
    profile = calibrate(read_log(data_dir / "tii/healthy_a.csv")).profile
    for name in ("one_broken.csv", "three_broken.csv"):
        (flight,) = read_log(data_dir / "tii" / name)
        for order in (1, 2, 4):
            assert judge(filtered(flight, 30, order), profile).verdict is not State.NORMAL


@pytest.mark.parametrize("names", [IMU, ACCEL, GYRO, ["gz_rads"], QUAD], ids=" ".join)
@pytest.mark.parametrize("how", DEATHS)
def test_a_signal_that_dies_for_the_last_seconds(quad, names, how):
    # For less than a tenth of the flight, so that only its end can tell.
    for flight in (quad.healthy, thinned(quad.calm, 4)):
        assert judge(dead(flight, names, how, 27.7), quad.profile).verdict is State.UNKNOWN


def test_a_quiet_moment_revives_no_dead_axis(data_dir):
    profile = calibrate(read_log(data_dir / "udesa/healthy.csv")).profile
    flight = read_log(data_dir / "udesa/healthy_payload.csv")[0].between(-1, 60)
    for axis in ("gx_rads", "az_ms2"):
        result = judge(dead(flight, [axis], "freezes", 56.5), profile)
        assert result.conclusion.code is Code.BLIND_AT_THE_END


def test_one_second_of_flight(quad, hop_profile):
    assert judge(quad.healthy.between(15, 16), quad.profile).conclusion.code is Code.TOO_SHORT
    assert judge(hop(duration_s=1), hop_profile).verdict is State.UNKNOWN


@pytest.mark.parametrize(
    "names",
    [None, (*IMU, *QUAD, *ATTITUDE), (*IMU, *QUAD, *RATE_CMD), (*GYRO, *QUAD), (*ATTITUDE, *QUAD)],
    ids=["all", "no setpoints", "as Betaflight", "gyro", "attitude"],
)
def test_a_log_that_ends_in_a_death_roll(quad, names):
    flight = quad.dead_motor.between(-1, quad.FAULT_S + 1.2)
    flight = only(flight, names or flight.signals)
    unnamed = replace(flight, info=replace(flight.info, airframe=None))
    for result in (judge(flight, quad.profile), judge(flight), judge(thinned(unnamed, 10))):
        assert result.verdict is State.FAILURE


def test_an_imu_alone_cannot_tell_a_death_roll_from_a_flip(quad):
    flight = only(quad.dead_motor.between(-1, quad.FAULT_S + 1.2), IMU)
    assert judge(flight, quad.profile).conclusion.code is Code.ENDS_IN_A_TUMBLE


@pytest.mark.parametrize(
    ("log", "until_s", "names", "how"),
    [
        ("nanobench/B2_circle_slow_rep3.csv", 35, ["gz_rads"], "freezes"),  # a calm axis
        ("nanobench/B2_circle_slow_rep3.csv", 35, QUAD, "zeros"),  # a metre up
        ("sitl/quad_quiet_healthy.tlog", 60, GYRO, "freezes"),  # next to no noise
    ],
)
def test_a_death_that_is_hard_to_see(data_dir, log, until_s, names, how):
    flight = read_log(data_dir / log)[-1].between(-1, until_s)
    profile = calibrate([flight]).profile
    assert judge(flight, profile).verdict is State.NORMAL
    assert judge(dead(flight, names, how, until_s - 2.5), profile).verdict is State.UNKNOWN


def test_a_slow_gyro_that_freezes(quad):
    flight = dead(thinned(quad.healthy, 10), ["gz_rads"], "freezes", 27.5)
    assert judge(flight, quad.profile).verdict is State.UNKNOWN


def test_commands_that_stick_at_idle_in_the_air(quad):
    def idle(signal):
        return replace(signal, values=np.where(signal.time_s > 15, 0.1, signal.values))

    assert judge(changed(quad.weak, QUAD, idle), quad.profile).verdict is not State.NORMAL
