"""Each disturbance, against the physics that it should show."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.errors import RotorwatchError
from rotorwatch.flight import GRAVITY_MS2, GYRO, VELOCITY
from rotorwatch.sim import (
    DISTURBANCES,
    Mission,
    Scenario,
    Simulation,
    Wind,
    draw_aircraft,
    draw_disturbance,
    simulate,
)
from rotorwatch.sim import disturbances as kinds
from rotorwatch.sim.batch import zeros
from rotorwatch.sim.body import Body
from rotorwatch.sim.effects.cables import SlingEffect
from rotorwatch.sim.effects.wash import induced_velocity_ms
from rotorwatch.sim.scenario import STEP_S

QUAD = load_airframe("quad-x")
CRAFT = replace(
    draw_aircraft(QUAD, 1, seed=4, mass_kg=(1.5, 1.5)),
    centre_m=zeros(3, 1),
    full_thrust_n=zeros(4, 1) + 10,
)
CASES = {
    "none": None,
    "parcel": kinds.Parcel(20, 0.25),
    "dropped": kinds.DroppedParcel(20, 0.25),
    "sling": kinds.SlungLoad(0.2, 2.0),
    "tether": kinds.Tether(20, 0.3),
    "catch": kinds.HandCatch(24, hold_s=3, roll_deg=5),
    "wash": kinds.OwnWash(20, 7, loss=0.2, fluctuation=0.1),
    "clean descent": kinds.OwnWash(20, 7, loss=0, fluctuation=0),
    "more thrust": kinds.NewPropellers((1.05,) * 4, (1.0,) * 4),
    "more torque": kinds.NewPropellers((1.0,) * 4, (1.05, 1.05, 0.95, 0.95)),
    "weight": kinds.ArmWeight("motor1", 0.1),
    "pack": kinds.TiredPack(sag=0.05, fall=0.1),
}


@pytest.fixture(scope="module")
def flown():
    """A case's samples between two times. Its "thrust" is motor 1's, in newtons."""
    scenario = Scenario(
        CRAFT.take([0] * len(CASES)), 30, 1, Mission("hover", True), disturbances=[*CASES.values()]
    )
    run = simulate(scenario)
    assert np.isinf(run.truth.lost_control_s).all()
    carried = np.array([[{"dropped": 1.25, "weight": 1.1}.get(case, 1)] for case in CASES])
    signals = {
        **run.signals,
        "thrust": run.truth.commanded * carried,
        "airborne": run.truth.airborne,
    }

    def between(case, signal, start_s=26, end_s=30):
        return signals[signal][[*CASES].index(case), round(100 * start_s) : round(100 * end_s)]

    return between


@pytest.mark.parametrize(
    ("case", "before", "after"),
    [
        ("none", 1, 1),
        ("parcel", 1, 1.25),
        ("dropped", 1.25, 1),
        ("sling", 1.2, 1.2),
        ("tether", 1, 1.3),
        # A quarter of the weight, and half of it again to balance its moment.
        ("weight", 1.3, 1.3),
        # The clockwise pair takes over until the two pairs' torques are equal.
        ("more torque", 0.95, 0.95),
    ],
)
def test_a_motor_gives_the_thrust_that_statics_asks(flown, case, before, after):
    assert flown(case, "thrust", 18.5, 20).mean() == pytest.approx(before, abs=0.03)
    assert flown(case, "thrust").mean() == pytest.approx(after, abs=0.015)


@pytest.mark.parametrize("length_m", [1.0, 3.0])
def test_a_slung_load_swings_with_a_pendulums_period(length_m):
    body = Body(CRAFT.mass_kg, CRAFT.inertia_kgm2, STEP_S)
    body.position_m[2] = -20
    parts = SimpleNamespace(bare=CRAFT, body=body)
    sling = SlingEffect([0], [kinds.SlungLoad(0.2, length_m)], parts, None)
    body.position_m[0] += 0.1
    pulls_n = []
    for step in range(1000):
        loads = SimpleNamespace(force_n=zeros(3, 1), torque_nm=zeros(3, 1), wind_ms=zeros(3, 1))
        sling.act(step * STEP_S, loads)
        pulls_n.append(loads.force_n[0, 0])
    period_s = 2 * STEP_S * np.diff(np.flatnonzero(np.diff(np.sign(pulls_n)))).mean()
    assert period_s == pytest.approx(2 * np.pi * np.sqrt(length_m / GRAVITY_MS2), rel=0.03)


def test_a_hand_holds_it_still_while_the_motors_fight_until_it_is_disarmed(flown):
    assert 0.2 < flown("catch", "vd_ms", 23, 24).mean() < 0.7
    assert 1.2 < -flown("catch", "down_m").mean() < 2.6
    assert max(np.abs(flown("catch", name, 25, 30)).max() for name in GYRO + VELOCITY) < 0.2
    assert np.degrees(flown("catch", "roll_rad").mean()) == pytest.approx(5, abs=2)
    right, left = (flown("catch", motor, 26, 27).mean() for motor in ("motor1", "motor2"))
    assert right > left + 0.1
    assert flown("catch", "gx_rads", 28).std() > 0.01, "the tremor outlasts the motors"
    assert flown("catch", "armed", 24, 26.9).all() and not flown("catch", "armed", 27.2).any()
    assert flown("catch", "airborne", 5, 24).all() and not flown("catch", "airborne", 24.2).any()


def test_its_own_wash_costs_thrust_and_shakes_it_only_in_the_descent(flown):
    ring = (24.5, 27)
    assert flown("wash", "vd_ms", *ring).mean() == pytest.approx(
        induced_velocity_ms(CRAFT)[0], rel=0.15
    )
    rough, clean = (flown(case, "thrust", *ring).mean() for case in ("wash", "clean descent"))
    assert rough / clean == pytest.approx(1 / 0.8, rel=0.1)
    assert flown("wash", "gx_rads", *ring).std() > 3 * flown("wash", "gx_rads", 15, 20).std()


def test_stronger_propellers_need_less_command_and_a_tired_pack_more(flown):
    strong, plain, tired = (flown(c, "motor1").mean() for c in ("more thrust", "none", "pack"))
    assert strong + 0.005 < plain < tired - 0.03
    lost_v = flown("none", "battery_v").mean() - flown("pack", "battery_v").mean()
    assert lost_v / CRAFT.full_battery_v[0] == pytest.approx(0.05 + 0.1 * 24.5 / 60, abs=0.025)


def test_a_disturbance_touches_neither_other_vehicles_nor_the_scenarios_aircraft():
    rng = np.random.default_rng(1)
    drawn = [draw_disturbance(name, QUAD, rng, 10) for name in DISTURBANCES]
    plain = Scenario(draw_aircraft(QUAD, len(drawn) + 1, 1), 11, 2, wind=Wind(4))
    disturbed = simulate(replace(plain, disturbances=[None, *drawn]))
    names = list(disturbed.signals)
    same = (disturbed.stack(names) == simulate(plain).stack(names)).all(axis=(1, 2))
    assert same.tolist() == [True] + [False] * len(drawn)


def test_a_plain_step_spends_nothing_on_disturbances_or_twists():
    simulation, called = Simulation(Scenario(CRAFT, 1, mission=Mission(take_off=True))), set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_qualname))
    try:
        simulation.advance(0.05)
    finally:
        sys.setprofile(None)
    assert "MultirotorPhysics.step" in called
    assert not [name for name in called if "Effect" in name or "_add_twist" in name]


@pytest.mark.parametrize(
    ("disturbances", "cause"),
    [
        ([None, None], "for each vehicle"),
        ([kinds.SlungLoad(20, 2)], "mass_share of slung_load lies from 0 to 0.5"),
        ([kinds.Tether(np.nan, 0.2)], "start_s of tether"),
        ([kinds.ArmWeight("motor5", 0.1)], "has no 'motor5'"),
        ([kinds.NewPropellers((1.0,), (1.0,))], "takes 4 propellers"),
    ],
)
def test_a_disturbance_that_makes_no_sense_is_refused(disturbances, cause):
    with pytest.raises(RotorwatchError, match=cause):
        Scenario(CRAFT, 1, disturbances=disturbances)
