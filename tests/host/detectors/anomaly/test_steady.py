"""Faults that last: against the profile, against the flight's beginning, and on slow links."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.detectors import anomaly
from rotorwatch.detectors.anomaly.rotor.airflow import Levers
from rotorwatch.detectors.signals.windows import Hold
from rotorwatch.finding import Kind, State
from rotorwatch.flight import Signal, joined_signals
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault, Mission
from rotorwatch.sim.disturbances import ArmWeight
from tools.bench.anomaly.fleet import Fleet

ALONE = Options(methods=(anomaly,))


def scaled(flight, gains):
    """Each gain is a function of time that multiplies a motor's command."""
    signals = dict(flight.signals)
    for name, gain in gains.items():
        time_s, values = signals[name].time_s, signals[name].values
        signals[name] = Signal(time_s, values * gain(time_s))
    return replace(flight, signals=signals)


@given(st.lists(st.booleans(), min_size=2, max_size=30), st.data())
def test_a_held_value_does_not_depend_on_the_chunks(taken, data):
    taken, values = np.array(taken), np.arange(1.0, len(taken) + 1)[None]
    cut, hold = data.draw(st.integers(1, len(taken) - 1)), Hold()
    held = np.hstack(
        [hold(values[:, part], taken[part]) for part in (slice(cut), slice(cut, None))]
    )
    assert held[0].tolist() == np.maximum.accumulate(values[0] * taken).tolist()


@given(st.integers(0, 1000))
def test_the_levers_are_the_ridge_regressions(seed):
    rng = np.random.default_rng(seed)
    (side, front), change, prior = (
        rng.normal(size=(2, 9)),
        rng.normal(size=9),
        rng.uniform(0.1, 2, 2),
    )
    sums = np.array([side @ side, front @ front, side @ front, side @ change, front @ change])
    covariance = np.linalg.inv(np.array([sums[[0, 2]], sums[[2, 1]]]) + np.diag(1 / prior))
    at = rng.normal(size=2)
    torque, variance = Levers.of(sums, prior).torque(*at)
    assert (torque, variance) == pytest.approx((at @ covariance @ sums[3:], at @ covariance @ at))


@pytest.fixture(scope="module")
def hexas():
    return Fleet.draw("hexa-x", 2, seed=12)


def test_wind_hides_no_slow_loss_and_blames_no_loaded_arm(hexas):
    faults = [Fault("motor4", Kind.EFFICIENCY_LOSS, 0.3, 8, ramp_s=20)] * 2 + [None] * 2
    weights = [None] * 2 + [ArmWeight(motor="motor4", mass_share=0.07)] * 2
    run = hexas.fly(1, 48, faults, [6.0] * 4, Mission("mixed", take_off=True), weights)
    results = [judge(run.flight(index), hexas.profile(index), ALONE) for index in range(4)]
    assert [[s.actuator for s in r.suspects] for r in results] == [["motor4"]] * 2 + [[]] * 2


def test_a_loss_that_only_brings_it_back_to_the_profile_is_found(quad):
    """Today motor 1 starts out the stronger, so the profile alone would see it get better."""
    gains = {"motor1": lambda time_s: 0.86 + 0.2 * np.clip((time_s - 16) / 12, 0, 1)}
    result = quad.judge(scaled(quad.flight("healthy"), gains))
    assert result.suspect.actuator == "motor1"
    assert result.suspect.severity == pytest.approx(1 - (0.86 / 1.06) ** 1.5, abs=0.1)


def test_each_take_off_has_a_beginning_of_its_own(quad):
    flight = quad.flight("healthy")
    first = scaled(flight, {"motor1": lambda _: 0.86})
    second = scaled(flight, {"motor1": lambda _: 1.06})
    later = {n: Signal(s.time_s + flight.end_s + 0.01, s.values) for n, s in second.signals.items()}
    both = replace(flight, signals=joined_signals([first.signals, later]))
    assert quad.judge(both).findings == []


@pytest.mark.parametrize("rate_hz", [1, 2])
def test_a_ground_stations_link_shows_what_lasts(quad, rate_hz):
    def slow(name):
        return quad.flight(name, rates_hz=dict.fromkeys(quad.run.signals, rate_hz))

    assert quad.judge(slow("from take-off")).suspect.actuator == "motor4"
    assert quad.judge(slow("stormy")).findings == []
    assert quad.judge(slow("healthy")).verdict is State.NORMAL


def commands_of(flight):
    kept = {name: signal for name, signal in flight.signals.items() if name.startswith("motor")}
    return replace(flight, signals=kept)


@pytest.mark.parametrize("name", ["stuck high", "powerless"])
def test_commands_at_their_limits_are_not_normal_with_no_motion_logged(lopsided, name):
    assert lopsided.judge(commands_of(lopsided.flight(name))).verdict is not State.NORMAL


def test_a_slow_or_bare_log_says_what_it_does_not_cover(quad):
    whole = quad.flight("healthy")
    slow = quad.flight("healthy", rates_hz=dict.fromkeys(quad.run.signals, 10))
    results = [quad.judge(each) for each in (whole, slow, commands_of(whole))]
    assert [each.verdict for each in results] == [State.NORMAL] * 3
    assert ["unsteady motor can pass" in each.reason for each in results] == [False, True, True]


def test_strong_wind_on_a_load_seldom_alarms_with_commands_alone(lopsided_hexa):
    calm, *windy = (commands_of(lopsided_hexa.flight(name)) for name in lopsided_hexa.names)
    profile = lopsided_hexa.calibrate(calm)
    assert sum(bool(lopsided_hexa.judge(each, profile=profile).findings) for each in windy) <= 1


def test_a_weak_motor_shows_after_a_twisted_one(lopsided):
    suspects = lopsided.judge("twisted").suspects
    assert {(s.actuator, s.kind) for s in suspects} == {
        (None, Kind.YAW_IMBALANCE),
        ("motor3", Kind.EFFICIENCY_LOSS),
    }
