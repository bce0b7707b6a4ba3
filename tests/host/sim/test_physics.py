"""The physics, against closed forms and against RotorPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch
from scipy.spatial.transform import Rotation

from rotorwatch.airframe import load_airframe
from rotorwatch.flight import GRAVITY_MS2
from rotorwatch.sim import Formation, Scenario, Wind, draw_aircraft
from rotorwatch.sim.batch import NoisePool, fast_arctan2, single, zeros
from rotorwatch.sim.body import Body, euler_of, to_world
from rotorwatch.sim.faults import Faults
from rotorwatch.sim.multirotor import MultirotorPhysics
from rotorwatch.sim.scenario import STEP_S
from rotorwatch.sim.wind import WindField
from tools.rotorpy_flights import FLIP, ROTOR_OF_MOTOR, VEHICLES, euler_in_our_axes, parameters_of

QUAD = load_airframe("quad-x")


def aloft(craft):
    body = Body(craft.mass_kg, craft.inertia_kgm2, STEP_S)
    body.position_m[2] = -1000
    noise = NoisePool(np.random.default_rng(0), len(craft))
    return body, MultirotorPhysics(craft, body, Faults(Scenario(craft, 1), noise))


def test_a_thrown_tumbling_body_keeps_its_energy_and_momentum():
    rng = np.random.default_rng(1)
    inertia = single(rng.uniform(0.01, 0.02, (3, 50)))
    body = Body(single(np.ones(50)), inertia, STEP_S)
    body.position_m[2] = -500
    body.velocity_ms, body.rates_rads = single(rng.uniform(-3, 3, (2, 3, 50)))

    def invariants():
        return (
            0.5 * (body.velocity_ms**2).sum(axis=0) - GRAVITY_MS2 * body.position_m[2],
            (inertia * body.rates_rads**2).sum(axis=0),
            to_world(body.rotation, inertia * body.rates_rads),
            body.velocity_ms[:2].copy(),
            body.rates_rads.copy(),
        )

    body.step(zeros(3, 50), zeros(3, 50))  # the integrator needs one step behind it
    before = invariants()
    for _ in range(500):
        body.step(zeros(3, 50), zeros(3, 50))
    after = invariants()
    assert after[0] == pytest.approx(before[0], rel=1e-4)
    assert after[1] == pytest.approx(before[1], rel=2e-3)
    assert np.abs(after[2] - before[2]).max() < 2e-3 * np.abs(before[2]).max()
    assert (after[3] == before[3]).all()
    assert np.abs(after[4] - before[4]).max() > 1, "it should have tumbled"
    assert not body.specific_force_ms2.any()


@pytest.mark.parametrize("airframe", ["quad-x", "quad-plus", "hexa-x", "octo-quad-x"])
def test_the_hover_trim_holds_still_with_no_controller(airframe):
    craft = draw_aircraft(load_airframe(airframe), 30, seed=2).with_payload(0.1, 0.4, -0.3)
    craft = replace(craft, thrust_expo=np.ones(30))
    body, physics = aloft(craft)
    share = physics.trim()
    assert (share * craft.full_thrust_n).sum(axis=0) == pytest.approx(
        craft.mass_kg * GRAVITY_MS2, rel=1e-4
    )
    for _ in range(100):
        physics.step(0.0, np.sqrt(share), zeros(30) + 1, zeros(30) + 1, zeros(3, 30))
    assert np.abs(body.velocity_ms).max() < 1e-3
    assert np.abs(body.rates_rads).max() < 1e-3


# We pool the rotors' edgewise drag, so its yaw torque at unequal speeds is missing.
@pytest.mark.parametrize(("left_out", "tolerance"), [({"k_d": 0.0}, 0.02), ({}, 0.1)])
@pytest.mark.parametrize("vehicle", VEHICLES)
def test_the_same_motor_commands_in_wind_give_rotorpys_motion(vehicle, left_out, tolerance):
    from rotorpy.vehicles.multirotor import Multirotor  # every worker would wait a second for it

    theirs = {**parameters_of(vehicle), "k_h": 0.0, **left_out}  # we have no translational lift
    top = theirs["rotor_speed_max"]
    same = {
        "mass_kg": [theirs["mass"]],
        "inertia_kgm2": [[theirs[name]] for name in ("Ixx", "Iyy", "Izz")],
        "arm_m": [np.linalg.norm(theirs["rotor_pos"]["r1"])],
        "centre_m": zeros(3, 1),
        "full_thrust_n": [[theirs["k_eta"] * top**2]] * 4,
        "torque_per_thrust_m": [theirs["k_m"] / theirs["k_eta"]],
        "thrust_expo": [1],
        "motor_lag_s": [theirs["tau_m"]],
        "rotor_inertia_nms": [0],
        "body_drag_kgm": [[theirs[name]] for name in ("c_Dx", "c_Dy", "c_Dz")],
        "rotor_drag_kgs": [[theirs["k_d"] * top], [theirs["k_z"] * top]],
    }
    body, physics = aloft(replace(draw_aircraft(QUAD, 1, seed=0), **same))
    hover = float(np.sqrt(physics.trim()[0, 0]))
    wind_ms = np.array([5.0, -3.0, 1.0])
    state = {
        **{name: np.zeros(3) for name in ("x", "v", "w")},
        "q": np.array([0.0, 0, 0, 1]),
        "wind": wind_ms * FLIP,
        "rotor_speeds": np.full(4, hover * top),
    }
    model = Multirotor(theirs, state)
    for step in range(150):
        swing = np.cos(np.array([9.0, 12, 7, 15]) * step * STEP_S)
        signals = hover * (1 + 0.04 * swing + [0.008, 0.004, 0, 0])
        speeds = np.empty(4)
        speeds[ROTOR_OF_MOTOR] = signals * top
        state = model.step(state, {"cmd_motor_speeds": speeds}, STEP_S)
        physics.step(
            0.0, single(signals[:, None]), single([1]), single([1]), single(wind_ms[:, None])
        )

    pairs = [
        (body.position_m[:, 0] + [0, 0, 1000], state["x"] * FLIP),
        (body.velocity_ms[:, 0], state["v"] * FLIP),
        (euler_of(body.rotation)[:, 0], euler_in_our_axes(Rotation.from_quat(state["q"]))),
        (body.rates_rads[:, 0], state["w"] * FLIP),
    ]
    for ours, expected in pairs:
        assert np.linalg.norm(expected) > 0.1
        assert np.linalg.norm(ours - expected) < tolerance * np.linalg.norm(expected)


def blow(wind, count, steps, height_m, formation=None):
    """(steps, 3, vehicles) at vehicles that hold their place."""
    rng = np.random.default_rng(3)
    scenario = Scenario(draw_aircraft(QUAD, count, seed=0), 1, wind=wind, formation=formation)
    field, heights_m = WindField(scenario, rng, NoisePool(rng, 3 * count)), zeros(count) + height_m
    field.adapt(heights_m, zeros(3, count))
    return np.array([field.step(step * STEP_S, heights_m) for step in range(steps)])


def test_turbulence_has_drydens_spectrum():
    speed_ms, height_ft = 12.0, 25.0
    air = blow(Wind(speed_ms, gust=0, from_deg=180), 200, 8192, height_ft * 0.3048)
    assert air.mean(axis=(0, 2)) == pytest.approx([speed_ms, 0, 0], abs=0.15)
    shape = 0.177 + 0.000823 * height_ft
    lengths_m = 0.3048 * height_ft / np.array([shape**1.2, shape**1.2, 1])
    sigmas_ms = 0.1 * speed_ms / np.array([shape**0.4, shape**0.4, 1])
    assert air.std(axis=(0, 2)) == pytest.approx(sigmas_ms, rel=0.05)

    hertz, density = welch(air - [[speed_ms], [0], [0]], 100, nperseg=4096, detrend=False, axis=0)
    band = (hertz > 0.04) & (hertz < 10)
    time_s = lengths_m / speed_ms
    x2 = (2 * np.pi * hertz[band, None] * time_s) ** 2
    expected = 2 * sigmas_ms**2 * time_s * (1 + 3 * x2) / (1 + x2) ** 2
    expected[:, 0] = 4 * sigmas_ms[0] ** 2 * time_s[0] / (1 + x2[:, 0])
    assert np.abs(np.log(density[band].mean(axis=2) / expected)).max() < 0.25


def test_neighbours_share_their_turbulence_in_part_and_strangers_not_at_all():
    air = blow(Wind(9, gust=0, from_deg=0), 10, 3000, 10.0, Formation(5))
    alike = np.corrcoef(np.diff(air[:, 2], axis=0).T)
    assert 0.5 < alike[0, 1] < 0.7
    assert abs(alike[0, 5]) < 0.1


def test_gusts_come_and_go_within_their_peak():
    air = blow(Wind(8, gust=0.5, turbulence=0, steady=0), 20, 3000, 10.0)
    speed_ms = np.linalg.norm(air, axis=1)
    assert (speed_ms.min(axis=0) == 0).all()
    assert 3 < speed_ms.max() <= 4


@given(*[st.floats(-1e3, 1e3, width=32).filter(lambda v: v == 0 or abs(v) > 1e-6)] * 2)
def test_the_quick_angle_is_arctan2(y, x):
    assert fast_arctan2(single([y]), single([x]))[0] == pytest.approx(np.arctan2(y, x), abs=2e-6)
