from dataclasses import replace

import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import orders
from rotorwatch.detectors.base import CalibrationData, Setup
from rotorwatch.detectors.orders.inputs import inputs_of
from rotorwatch.detectors.orders.search import COARSE_WINDOW_S, coarse_laws
from rotorwatch.detectors.orders.traces import reported_ratios
from rotorwatch.detectors.orders.windows import cut_windows
from rotorwatch.detectors.signals import conditioned
from rotorwatch.errors import CannotCalibrate
from rotorwatch.finding import Evidence, Finding, Kind, State, Suspect
from rotorwatch.inspection import Subject
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.suspects import join_suspects
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.sim.demo_flight import CHIPS, demo_flights
from rotorwatch.statement import Code
from tools.bench.field.cache import flights_of
from tools.bench.orders import real
from tools.bench.orders.outcomes import outcome_of


@pytest.fixture(scope="module")
def demo():
    healthy, damaged = demo_flights()
    return calibrate([healthy]).profile, healthy, damaged


def test_both_of_the_demos_chips_are_named_by_their_vibration(demo):
    profile, _, damaged = demo
    result = judge(damaged, profile, keep_traces=True)
    named = {f.suspect.actuator: f for f in result.isolations if f.method == "orders"}
    assert set(named) == {chip.motor for chip in CHIPS}
    bars = reported_ratios(result.traces, result.findings)
    for chip in CHIPS:
        assert chip.time_s < named[chip.motor].time_s < chip.time_s + 10
        assert chip.imbalance / 2 < bars.pop(chip.motor) < chip.imbalance * 2
    assert len(bars) == 2 and max(bars.values()) < 1.5


def test_normal_waits_for_it_unless_the_profile_lacks_its_section(demo):
    profile, healthy, _ = demo
    older = profile.model_copy(deep=True)
    del older.sections["orders"]
    short = healthy.between(0, 16)
    assert judge(short, older).verdict is State.NORMAL
    assert judge(short, profile).conclusion.code is Code.TOO_SHORT


def test_it_neither_withholds_normal_nor_vouches_for_balance_alone(demo):
    profile, healthy, _ = demo
    elsewhere = profile.model_copy(deep=True)
    (law,) = (each["law"] for each in elsewhere.sections["orders"]["autopilot"]["baselines"])
    law["gains_hz"] = [1.5 * gain for gain in law["gains_hz"]]
    result = judge(healthy, elsewhere)
    assert result.verdict is State.NORMAL
    assert result.stood_aside["orders"] == str(Code.LINES_NOT_FOUND())
    alone = profile.model_copy(deep=True)
    del alone.sections["vibration"]
    assert judge(healthy, alone).covers == (Evidence.THRUST,)


def test_an_imbalance_is_listed_beside_a_fault_of_thrust_and_hides_none():
    def alarm(method, statement, motor, kind, severity=None):
        return Finding(9.0, method, State.FAULTY, statement, Suspect(motor, None, kind, severity))

    shakes = alarm("orders", Code.LINE_GREW(), "motor1", Kind.IMBALANCE, 5.0)
    weak = alarm("cascade", Code.NETWORK_RESIDUAL(), "motor2", Kind.EFFICIENCY_LOSS, 0.2)
    suspects, dissent = join_suspects([shakes, weak], None)
    assert ([each.actuator for each in suspects], dissent) == (["motor2", "motor1"], [])
    same = replace(weak, suspect=replace(weak.suspect, actuator="motor1"))
    assert join_suspects([shakes, same], None)[0] == (same.suspect,)


@pytest.mark.parametrize("source", real.SOURCES)
def test_the_real_hexas_cut_is_named_and_its_healthy_flights_are_quiet(data_dir, source):
    profile = real.profile("healthy5", "esc")

    def outcome(name, motor=None):
        return outcome_of(real.logged(real.flight(name), source), profile, motor)

    assert [outcome(name).word for name in real.HEALTHY] == ["quiet"] * 3
    cut = outcome("motor4_cut10", "motor4")
    assert cut.word == "named"
    assert cut.named_s - real.airborne_s("motor4_cut10")[0] < 15
    assert outcome("motor2_cut5", "motor2").word != "wrong motor"
    planted = real.logged(real.planted("healthy4", 0, "healthy5"), source)
    assert outcome_of(planted, profile, "motor1").word == "named"


def test_a_racers_noise_is_not_learnt_as_lines(data_dir):
    (racer,) = flights_of("betaflight/btfl_002.bbl")
    with pytest.raises(CannotCalibrate, match="no vibration follows"):
        orders.calibrate(CalibrationData([conditioned(racer)]))


def test_no_simulated_flight_without_rotor_tones_shows_a_ridge():
    craft = draw_aircraft(load_airframe("quad-x"), 40, seed=5)
    run = simulate(Scenario(craft, 12, 3, Mission("mixed"), Wind(3)))
    for flight in map(conditioned, map(run.flight, range(40))):
        (inputs,) = inputs_of(Setup(flight.info, flight.rates_hz))
        windows = cut_windows(flight.signals, inputs, (0.0, 12.0), COARSE_WINDOW_S)
        assert coarse_laws(inputs.source, windows) == []


def test_the_inspection_names_the_rough_propellers_and_bounds_the_rest(demo):
    def text(flight):
        rows = judge(flight, profile).inspection.rows
        (row,) = (row for row in rows if row.subject is Subject.PROPELLERS)
        return row.text, row.numbers

    profile, healthy, damaged = demo
    words, times = text(damaged)
    assert words == (
        f"the one on motor 1 shakes {times['motor1']:.1f} times as hard as when healthy; "
        f"{times['motor3']:.1f} times on motor 3; "
        f"at most {max(times['motor2'], times['motor4']):.1f} times on the rest"
    )
    words, times = text(healthy)
    assert words == f"none shakes more than {max(times.values()):.1f} times as hard as when healthy"
