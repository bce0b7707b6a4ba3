import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rotorwatch.airframe import Airframe, Motor, load_airframe
from rotorwatch.detectors.anomaly.rotor import signature
from rotorwatch.detectors.cascade.detector import _is_better
from rotorwatch.detectors.cascade.network import ResidualClassifier
from rotorwatch.detectors.cascade.prediction import Prediction
from rotorwatch.finding import Finding, Kind, State, Suspect
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, POSITION, VELOCITY, Signal
from rotorwatch.learn.cascade.whole_flights import Checker, findings_of
from rotorwatch.monitor.stream import Monitor
from rotorwatch.sim import Fault, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.sim.disturbances import ArmWeight, Parcel, Tether

OF_0_1_0 = Path(__file__).parents[2] / "released" / "0.1.0" / "models" / "own-cascade.onnx"


def said(result):
    return findings_of(result)[-1].suspect


def on_airframe(flight, name):
    return replace(flight, info=replace(flight.info, airframe=load_airframe(name)))


def test_it_says_nothing_of_a_healthy_flight_in_wind(quad):
    result = quad.check("healthy")
    assert not result.findings
    assert result.verdict is State.NORMAL


@pytest.mark.parametrize("name", ["loss", "fluctuation", "lock", "from_take_off", "dead"])
def test_it_names_motor_kind_and_severity(quad, name):
    result, fault = quad.check(name), quad.fault(name)
    suspect = said(result)
    assert {finding.suspect.actuator for finding in findings_of(result)} == {fault.actuator}
    assert suspect.kind is fault.kind
    assert abs(suspect.severity - fault.severity) < 2 * suspect.severity_sd
    # The simulator states a lock's thrust in still air, and in this wind the rotor gives less.
    assert fault.kind is Kind.LOCK or suspect.severity == pytest.approx(fault.severity, abs=0.04)
    assert 0 < suspect.severity_sd < 0.08
    assert (result.suspect.severity, result.suspect.severity_sd) == (
        suspect.severity,
        suspect.severity_sd,
    )
    within_s = 0.5 if name == "dead" else 3
    # A fault from before take-off shows once the thrust test's steady window has run.
    shows_s = fault.start_s or result.findings[0].time_s
    assert shows_s <= findings_of(result)[0].time_s < shows_s + within_s


def test_it_sizes_each_of_two_faults(quad):
    last = {f.suspect.actuator: f.suspect.severity for f in findings_of(quad.check("two"))}
    assert last == pytest.approx({f.actuator: f.severity for f in quad.fault("two")}, abs=0.05)


def test_it_needs_no_profile_to_size_what_the_thrust_test_finds(quad):
    suspect = said(quad.check("loss", profile=None))
    assert (suspect.actuator, suspect.severity) == ("motor3", pytest.approx(0.2, abs=0.05))


def test_chunk_length_changes_nothing(quad):
    whole, *cut = (quad.check("two", chunk_s=chunk_s) for chunk_s in (30, 1.37, 0.13))
    assert findings_of(whole)
    for result in cut:
        assert result.to_json() == whole.to_json()


def test_a_rate_measured_on_a_links_first_seconds_changes_nothing(quad):
    flight = quad.flight("loss", rates_hz=dict.fromkeys(quad.run.signals, 50)).between(0, 12)

    def findings(error):
        rates_hz = {name: hz * error for name, hz in flight.rates_hz.items()}
        monitor = Monitor(flight.info, rates_hz, quad.profile)
        news = (item for chunk in flight.chunks(12) for item in monitor.update(chunk))
        return [item for item in news if isinstance(item, Finding)]

    assert any(finding.method == "cascade" for finding in findings(1))
    assert findings(0.995) == findings(1)


def over_a_link(flight, rng):
    """At 20 Hz, and a fifth of each message lost."""
    signals = {}
    for message in (ACCEL, GYRO, None):
        names = message or [name for name in flight.signals if name not in signals]
        time_s = flight.signals[names[0]].time_s
        sent = np.arange(0, len(time_s), round(flight.signals[names[0]].rate_hz / 20))
        kept = sent[rng.random(len(sent)) >= 0.2]
        signals.update({n: Signal(time_s[kept], flight.signals[n].values[kept]) for n in names})
    return replace(flight, signals=signals)


def test_a_link_that_loses_packets_raises_no_alarm_and_hides_no_fault(quad):
    rng = np.random.default_rng(0)
    assert not quad.check(over_a_link(quad.flight("healthy"), rng)).findings
    assert said(quad.check(over_a_link(quad.flight("loss"), rng))).actuator == "motor3"


@pytest.mark.parametrize("without", [(*POSITION, *VELOCITY, *ATTITUDE), (*ACCEL, *GYRO)])
def test_a_log_of_10_hz_is_enough_with_an_imu_or_the_attitude(quad, without):
    rates_hz = dict.fromkeys(quad.run.signals, 10)
    suspect = said(quad.check(quad.flight("loss", without=without, rates_hz=rates_hz)))
    assert (suspect.actuator, suspect.kind) == ("motor3", Kind.EFFICIENCY_LOSS)


def test_another_numbering_names_the_same_corner(quad):
    def renumbered(flight):
        names = {"motor1": "motor2", "motor2": "motor3", "motor3": "motor4", "motor4": "motor1"}
        signals = {names.get(name, name): signal for name, signal in flight.signals.items()}
        return on_airframe(replace(flight, signals=signals), "quad-x-betaflight")

    profile = Checker().calibrate(renumbered(quad.run.flight(0)))
    suspect = said(quad.check(renumbered(quad.flight("loss")), profile=profile))
    assert (suspect.actuator, suspect.position) == ("motor4", "front left")
    assert suspect.severity == said(quad.check("loss")).severity


DEADCAT = Airframe(
    name="deadcat",
    motors=[
        Motor(angle_deg=angle_deg, spin=spin, arm=arm)
        for angle_deg, spin, arm in (
            (62, "ccw", 0.95),
            (-143, "ccw", 1.05),
            (-62, "cw", 0.95),
            (143, "cw", 1.05),
        )
    ],
)


@pytest.mark.parametrize(
    "airframe", [*map(load_airframe, ("hexa-x", "octo-quad-x")), DEADCAT], ids=lambda a: a.name
)
def test_one_model_serves_any_frame(airframe):
    craft = draw_aircraft(airframe, 1, seed=2, mass_kg=(1.5, 3)).take([0, 0])
    faults = [None, Fault("motor4", Kind.EFFICIENCY_LOSS, 0.3, 7)]
    run = simulate(Scenario(craft, 12, wind=Wind([0, 4]), faults=faults))
    suspect = said(Checker().check(run.flight(1), Checker().calibrate(run.flight(0))))
    assert (suspect.actuator, suspect.kind) == ("motor4", Kind.EFFICIENCY_LOSS)
    assert abs(suspect.severity - 0.3) < 2 * suspect.severity_sd < 0.2


def test_it_is_asked_about_harmless_changes_and_finds_no_fault(quad):
    changes = [Parcel(8, 0.2, 0.15, -0.15), Tether(8, 0.25), ArmWeight("motor2", 0.05)]
    craft = quad.run.scenario.aircraft.take([0] * len(changes))
    run = simulate(Scenario(craft, 14, disturbances=changes))
    results = [quad.check(run.flight(n), keep_traces=True) for n in range(len(changes))]
    assert not any(result.findings for result in results)
    assert any(len(result.traces.get("cascade.fault_probability", ())) for result in results)


@pytest.mark.parametrize("sensor", [GYRO, ACCEL, ("motor1", "motor2", "motor3", "motor4")])
def test_a_frozen_signal_is_no_fault_and_not_normal(quad, sensor):
    flight = quad.flight("healthy")
    frozen = {
        name: Signal(s.time_s, s.values[np.minimum(np.arange(len(s)), 1000)])
        for name, s in flight.signals.items()
        if name in sensor
    }
    result = quad.check(replace(flight, signals={**flight.signals, **frozen}))
    assert (result.verdict, result.findings) == (State.UNKNOWN, [])


def test_it_says_what_it_lacks(quad):
    def reason(flight, **options):
        return quad.check(flight, **options).stood_aside["cascade"]

    assert "gyro" in reason(quad.flight("loss", without=(*GYRO, *ATTITUDE)))
    slow_imu = quad.flight("loss", rates_hz=dict.fromkeys((*ACCEL, *GYRO), 2))
    assert "3.5 Hz" in reason(slow_imu, models=[OF_0_1_0])
    assert "useful rate" in reason(
        quad.flight("loss", rates_hz=dict.fromkeys((*GYRO, *ATTITUDE), 1))
    )
    assert "multirotor" in reason(on_airframe(quad.flight("loss"), "plane"), profile=None)
    hexa = on_airframe(quad.flight("loss"), "hexa-x")
    hexa = replace(
        hexa,
        signals={**hexa.signals, **dict.fromkeys(("motor5", "motor6"), hexa.signals["motor1"])},
    )
    assert "shape of a quad-x" in reason(hexa, profile=None, models=[OF_0_1_0])


def test_a_model_of_0_1_0_speaks_with_any_profile_once_the_thrust_test_has(quad):
    result = quad.check("loss", models=[OF_0_1_0])
    assert result.findings[0].method == "anomaly"
    assert (said(result).actuator, said(result).severity) == (
        "motor3",
        pytest.approx(0.2, abs=0.06),
    )


@pytest.mark.parametrize(
    ("severity", "sd", "replaces"),
    [(0.24, 0.05, False), (0.22, 0.015, True), (0.17, 0.021, False), (0.4, 0.05, True)],
)
def test_a_size_gives_way_to_a_sharper_one_or_to_a_clear_change(severity, sd, replaces):
    old = Suspect("motor1", kind=Kind.EFFICIENCY_LOSS, severity=0.2, severity_sd=0.02)
    assert _is_better(replace(old, severity=severity, severity_sd=sd), old) is replaces


@pytest.mark.parametrize(
    ("chance", "profile", "is_named"),
    [(0.95, "own", False), (0.999, None, False), (0.999, "foreign", False), (0.999, "own", True)],
)
def test_to_name_a_motor_that_the_thrust_test_does_not_accuse_it_must_be_very_sure(
    quad, monkeypatch, chance, profile, is_named
):
    of_motor1 = Prediction(
        np.array([chance, 0, 0, 0]), np.array([1.0, 0, 0]), np.full(3, 0.2), np.full(3, 0.02)
    )
    first_s = quad.fault("loss").start_s + 0.5
    monkeypatch.setattr(
        ResidualClassifier,
        "predict",
        lambda _, model, samples, known: of_motor1 if samples.time_s[-1] > first_s else None,
    )
    flight = quad.flight("loss").between(0, 15)
    if profile == "foreign":
        monkeypatch.setattr(signature, "_LOOKS_S", (3,))
        flight = replace(flight, signals={**flight.signals, "motor5": flight.signals["motor1"]})
    found = findings_of(quad.check(flight, profile=profile and quad.profile))
    assert bool(found) is is_named
    assert all(finding.time_s > first_s + 2.5 for finding in found)


def test_importing_needs_neither_onnxruntime_nor_torch():
    code = (
        "import sys, rotorwatch.detectors.cascade, rotorwatch.cli.evaluate, rotorwatch.cli.train;"
        "assert not {'torch', 'onnx', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
