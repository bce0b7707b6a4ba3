"""Whole flights, under the autopilots."""

import numpy as np
import pytest

from rotorwatch.airframe import Airframe, Motor, load_airframe
from rotorwatch.errors import RotorwatchError
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, GRAVITY_MS2, GYRO, POSITION
from rotorwatch.sim import (
    TWIST,
    Fault,
    Formation,
    Mission,
    Scenario,
    Simulation,
    Wind,
    draw_aircraft,
    simulate,
)

QUAD, HEXA, PLANE = map(load_airframe, ("quad-x", "hexa-x", "plane"))
HOVER = Mission("hover")


def copies(airframe, count):
    return draw_aircraft(airframe, 1, seed=4, mass_kg=(1.5, 1.5)).take([0] * count)


@pytest.mark.parametrize(
    ("airframe", "duration_s"), [(QUAD, 36), (PLANE, 60)], ids=["quad", "plane"]
)
def test_healthy_aircraft_take_off_fly_and_land_in_strong_wind(airframe, duration_s):
    mission = Mission(["hard_turns", "mixed"] * 50, take_off=True, land=True)
    run = simulate(Scenario(draw_aircraft(airframe, 100, 1), duration_s, 2, mission, Wind(9)), 10)
    assert np.isinf(run.truth.lost_control_s).all()
    assert not run.truth.airborne[:, [0, -1]].any()
    assert not run.signals["armed"][:, [0, -1]].any()
    assert (run.signals["down_m"].min(axis=1) < -8).all()
    assert np.abs(run.signals["roll_rad"]).max() > np.radians(35)
    error_deg = np.degrees(run.signals["roll_rad"] - run.signals["roll_cmd_rad"])
    assert np.sqrt((error_deg**2).mean(axis=1)).max() < 10
    parked_ms2 = np.linalg.norm(
        run.stack(ACCEL)[:, [range(10), range(-10, 0)]].mean(axis=2), axis=-1
    )
    assert parked_ms2 == pytest.approx(GRAVITY_MS2, abs=0.3)


@pytest.mark.parametrize("airframe", [QUAD, HEXA], ids=["quad", "hexa"])
def test_a_weak_motor_tips_the_aircraft_its_way_and_is_then_driven_hardest(airframe):
    names = airframe.motor_names
    faults = [Fault(name, Kind.EFFICIENCY_LOSS, 0.35, start_s=1) for name in names]
    run = simulate(Scenario(copies(airframe, len(names)), 5, 1, HOVER, faults=faults))
    first_response = run.stack(GYRO)[:, 103] - run.stack(GYRO)[:, 100]
    felt = np.abs(airframe.mixer()[1:3].T) > 0.1
    assert (np.sign(first_response[:, :2]) == -np.sign(airframe.mixer()[1:3].T))[felt].all()
    assert run.stack(names)[:, 400:].mean(axis=1).argmax(axis=1).tolist() == [*range(len(names))]
    assert run.truth.onset_s == pytest.approx(1.0)
    assert np.isinf(run.truth.lost_control_s).all()


def test_the_truth_tells_what_each_kind_of_fault_did():
    faults = [
        None,
        Fault("motor1", Kind.EFFICIENCY_LOSS, 0.2),
        Fault("motor2", Kind.EFFICIENCY_LOSS, 0.3, start_s=1, ramp_s=4),
        Fault("motor3", Kind.FLUCTUATION, 0.1, start_s=1, correlation_s=0),
        Fault("motor4", Kind.LOCK, 0.9, start_s=1),
        Fault("motor4", Kind.EFFICIENCY_LOSS, 1.0, start_s=1),
        Fault("motor1", Kind.EFFICIENCY_LOSS, 0.05, start_s=1),
    ]
    run = simulate(Scenario(copies(QUAD, 7), 8, 1, HOVER, faults=faults))
    truth = run.truth
    lost = 1 - truth.delivered[:4] / truth.commanded[:4]
    assert not lost[0].any()
    assert lost[1] == pytest.approx(0.2, abs=1e-5)
    assert lost[2, [100, 300, 700]] == pytest.approx([0, 0.15, 0.3], abs=1e-3)
    assert truth.severity[2] == pytest.approx(lost[2], abs=1e-5)
    assert not lost[3, :100].any()
    assert lost[3, 100:].std() == pytest.approx(0.1, rel=0.1)
    assert truth.delivered[4, 100:] == pytest.approx(0.9, abs=1e-5)
    assert truth.onset_s[[0, 1, 6]].tolist() == [np.inf, 0, np.inf]
    assert 2 < truth.onset_s[2] < 3.5
    assert 1 < truth.lost_control_s[5] < 2.5
    assert np.isinf(truth.lost_control_s[:4]).all()
    assert not truth.airborne[5, -1]
    assert not run.signals["armed"][5, -1]
    assert np.isfinite(run.stack(list(run.signals))).all()


def test_each_fault_of_a_plane_moves_it_the_way_it_should():
    cases = [
        (Fault("aileron", Kind.LOCK, 0.5, 1), "gx_rads", 0.3),
        (Fault("elevator", Kind.LOCK, 0.5, 1), "gy_rads", 0.3),
        (Fault("rudder", Kind.LOCK, 0.5, 1), "gz_rads", 0.1),
        (Fault("left_wing", Kind.EFFICIENCY_LOSS, 0.4, 1), "gx_rads", -0.2),
        (Fault("right_wing", Kind.EFFICIENCY_LOSS, 0.4, 1), "gx_rads", 0.2),
        (Fault("engine", Kind.EFFICIENCY_LOSS, 1.0, 1), "ax_ms2", -0.8),
    ]
    faults = [case[0] for case in cases]
    faults += [
        Fault("aileron", kind, s) for kind, s in ((Kind.LOOSE, 1), (Kind.EFFICIENCY_LOSS, 0.6))
    ]
    sick, sound = (
        simulate(Scenario(copies(PLANE, 8), 2, 1, Mission("curved"), faults=f))
        for f in (faults, ())
    )
    for vehicle, (_, signal, least) in enumerate(cases):
        change = (sick.signals[signal] - sound.signals[signal])[vehicle]
        assert not change[:100].any()
        assert change[105:115].mean() / least > 1
    commanded, delivered = sick.truth.commanded, sick.truth.delivered
    assert np.abs(commanded[6]).mean() > 4 * np.abs(delivered[6]).mean()
    assert delivered[7] == pytest.approx(0.4 * commanded[7], abs=1e-6)


def test_a_payload_loads_the_motor_that_it_hangs_under():
    craft = copies(QUAD, 2).with_payload([0, 0.15], forward=0.7, right=-0.7)
    run = simulate(Scenario(craft, 1, 1, HOVER))
    plain, loaded = run.stack(QUAD.motor_names).mean(axis=1)
    assert QUAD.motors[(loaded - plain).argmax()].position == "front left"
    assert loaded.mean() > plain.mean() + 0.02


def test_scatter_changes_the_aircraft_and_not_its_tune():
    craft = draw_aircraft(PLANE, 200, seed=1)
    other = craft.scattered(seed=2)
    assert 0.045 < np.abs(other.mass_kg / craft.mass_kg - 1).max() <= 0.05
    assert 0.09 < np.abs(other.rolling / craft.rolling - 1).max() <= 0.1001
    assert (other.tuned_rate_rads == craft.tuned_rate_rads).all()


@pytest.mark.parametrize("size", [5, 15, 25])
def test_a_diamond_is_spaced_at_ten_metres(size):
    places = Formation(size).offsets_m.T
    apart_m = np.linalg.norm(places[:, None] - places, axis=-1) + 99 * np.eye(size)
    assert apart_m.min(axis=1) == pytest.approx(10)


def test_a_formation_keeps_its_shape_and_feels_a_fault_but_follows_nobody_down():
    formation = Formation(15)
    faults = [None] * 30
    faults[2] = Fault("motor1", Kind.EFFICIENCY_LOSS, 1.0, start_s=3)
    sick, sound = (
        simulate(Scenario(copies(QUAD, 30), 8, 1, Mission("curved"), Wind(6), f, formation), 10)
        for f in (faults, ())
    )
    places = sound.stack(POSITION)[:15]
    assert np.linalg.norm(places[0, -1] - places[0, 0]) > 5
    astray_m = np.linalg.norm(places - places[0] - formation.offsets_m.T[:, None], axis=-1)
    assert astray_m.max() < formation.spacing_m / 2
    assert astray_m.mean() < 2
    assert sound.neighbours(15) == [16, 17, 18]
    moved_m = np.abs(sick.stack(POSITION) - sound.stack(POSITION)).max(axis=(1, 2))
    assert 0.01 < moved_m[1] < 2
    assert not moved_m[[0, *range(15, 30)]].any()
    assert np.flatnonzero(np.isfinite(sick.truth.lost_control_s)).tolist() == [2]


def test_the_seed_decides_the_flight_and_slices_change_nothing():
    def scenario(seed):
        return Scenario(copies(QUAD, 2), 2, seed, wind=Wind(5))

    whole, simulation, slices = simulate(scenario(1)), Simulation(scenario(1), 20, GYRO), []
    while not simulation.finished:
        slices.append(simulation.advance(0.033))
    assert list(slices[0].signals) == list(GYRO)
    assert (np.concatenate([part.time_s for part in slices]) == whole.time_s[::5]).all()
    assert (np.hstack([part.stack(GYRO) for part in slices]) == whole.stack(GYRO)[:, ::5]).all()
    assert (simulate(scenario(2)).stack(GYRO) != whole.stack(GYRO)).all()

    flight = whole.flight(1, without=GYRO, rates_hz={"motor1": 10})
    assert not flight.has("gx_rads")
    assert (flight.rates_hz["motor1"], flight.rates_hz["motor2"]) == pytest.approx((10, 100))
    assert (flight.info.source, flight.info.airframe) == ("autopilot", QUAD)


def test_an_airframe_that_cannot_yaw_is_refused():
    motors = tuple(Motor(angle_deg=angle, spin="cw") for angle in (45, 135, -135, -45))
    with pytest.raises(RotorwatchError, match="cannot be simulated"):
        draw_aircraft(Airframe(name="all clockwise", motors=motors), 1, seed=1)


def test_each_of_several_faults_acts_from_its_own_start():
    late, early = (
        Fault(m, Kind.EFFICIENCY_LOSS, 0.3, s) for m, s in (("motor2", 3), ("motor1", 1))
    )
    run, alone = (
        simulate(Scenario(copies(QUAD, 3), 6, 1, HOVER, faults=[faults, early, None]))
        for faults in ([late, early], early)
    )
    assert run.truth.faults == (early, early, None)
    assert run.truth.all_faults == ((early, late), (early,), ())
    assert run.truth.all_onsets_s.tolist() == [[1, 3], [1, np.inf], [np.inf, np.inf]]
    change = run.stack(QUAD.motor_names) - alone.stack(QUAD.motor_names)
    assert not change[1:].any() and not change[0, :300].any()
    first, second, *others = change[0, 500:].mean(axis=0)
    assert second > 0.05 > np.abs([first, *others]).max()


def test_a_twisted_motor_is_balanced_by_the_other_pairs_torque():
    craft = copies(QUAD, 3)
    faults = [Fault("motor1", TWIST, twist_deg) for twist_deg in (0, 4, -4)]
    plain, *twisted = simulate(Scenario(craft, 6, 1, HOVER, faults=faults)).truth.commanded[:, 400:]
    # Motor 1 turns counter-clockwise, so its pair gives way to a twist that yaws right.
    leverage = np.sin(np.radians([4, -4])) * craft.arm_m[0] / (4 * craft.torque_per_thrust_m[0])
    assert np.mean(twisted, axis=1) / plain.mean() == pytest.approx(1 / (1 + leverage), rel=0.02)


def test_a_seed_gives_the_flight_that_the_shipped_models_were_trained_on():
    faults = [None, Fault("motor2", Kind.FLUCTUATION, 0.2, 1)]
    run = simulate(Scenario(draw_aircraft(QUAD, 2, 1), 2, 3, wind=Wind(5), faults=faults))
    recorded = np.array([[0.57613, 0.10513, -9.57017], [0.41626, -0.37976, -10.85365]])
    # Processors differ in their last bits; one random draw out of turn is far more than this.
    assert run.stack(["motor2", "gx_rads", "az_ms2"])[:, -1] == pytest.approx(recorded, abs=2e-4)
