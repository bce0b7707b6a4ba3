from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.signals.windows import Lag
from rotorwatch.errors import CannotCalibrate, NotHealthy, StandsAside
from rotorwatch.finding import Kind, State
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, MOTORS, Signal

ONSET_S = 20.0


def changed(flight, names, change):
    signals = {n: change(s) if n in names else s for n, s in flight.signals.items()}
    return replace(flight, signals=signals)


def at_rate(quad, name, rate_hz):
    return quad.flight(name, rates_hz=dict.fromkeys(quad.run.signals, rate_hz))


@pytest.mark.parametrize("name", ["healthy", "stormy", "laden"])
def test_wind_turns_and_a_centred_payload_are_normal_after_a_calm_calibration(quad, name):
    assert quad.judge(name).verdict is State.NORMAL


@pytest.mark.parametrize("motor", MOTORS[:4])
def test_a_sudden_loss_is_named_at_once_and_then_sized(quad, motor):
    result = quad.judge(motor)
    assert ONSET_S < result.findings[0].time_s < ONSET_S + 0.15
    assert (result.verdict, result.suspect.actuator) == (State.FAULTY, motor)
    assert result.suspect.kind is Kind.EFFICIENCY_LOSS
    assert result.suspect.severity == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("motor", MOTORS[:6])
def test_a_hexa_tells_a_weak_motor_from_the_opposite_one(hexa, motor):
    assert hexa.judge(motor).suspect.actuator == motor


@pytest.mark.parametrize(
    ("name", "motor", "kind", "severity"),
    [
        ("stuck", "motor1", Kind.LOCK, 0.85),
        ("unsteady", "motor3", Kind.FLUCTUATION, 0.2),
        ("slow", "motor2", Kind.EFFICIENCY_LOSS, 0.3),
        ("from take-off", "motor4", Kind.EFFICIENCY_LOSS, 0.3),
    ],
)
def test_each_kind_is_told_with_its_severity(quad, name, motor, kind, severity):
    suspect = quad.judge(name).suspect
    assert (suspect.actuator, suspect.kind) == (motor, kind)
    assert suspect.severity == pytest.approx(severity, abs=0.08)


def test_a_shifted_load_is_told_and_accuses_no_motor(quad):
    result = quad.judge("lopsided")
    assert (result.verdict, result.suspect) == (State.NORMAL, None)
    assert any("towards motor 1 (front right)" in str(note) for note in result.notes)


def test_an_alarm_explains_itself(quad):
    result = quad.judge("motor3", keep_traces=True)
    details = result.findings[-1].details
    signs = {moved["signal"]: moved["sign"] for moved in details["moved"]}
    assert {"roll": -1, "pitch": -1, "yaw": 1}.items() <= signs.items()
    assert ["motor3", "roll", 1] in details["path"]
    assert details["layers"][0] == list(MOTORS[:4])
    assert "rolls left" in result.findings[-1].evidence
    score = result.traces["anomaly.score"]
    assert score.between(0, ONSET_S).values.max() < 1 < score.between(ONSET_S, 25).values.max()


@pytest.mark.parametrize("has_profile", [True, False])
def test_chunk_size_changes_nothing(quad, has_profile):
    flight = quad.flight("motor2").between(0, 26)
    whole, live = (
        quad.judge(flight, profile=quad.profile if has_profile else None, chunk_s=chunk_s)
        for chunk_s in (100, 0.13)
    )
    assert whole.findings
    assert whole.to_json() == live.to_json()


def test_with_no_profile_it_learns_from_the_beginning(quad):
    result = quad.judge("motor4", profile=None)
    assert ONSET_S < result.findings[0].time_s < ONSET_S + 0.5
    assert result.suspect.actuator == "motor4"
    assert quad.judge("stormy", profile=None).verdict is State.UNKNOWN


@pytest.mark.parametrize("rate_hz", [50, 25, 10, 5])
def test_a_profile_from_a_fast_log_serves_a_slow_link(quad, rate_hz):
    assert quad.judge(at_rate(quad, "stormy", rate_hz)).verdict is State.NORMAL
    assert quad.judge(at_rate(quad, "motor1", rate_hz)).suspect.actuator == "motor1"


@pytest.mark.parametrize("without", [ACCEL, GYRO, ACCEL + GYRO, ACCEL + GYRO + ATTITUDE])
@pytest.mark.parametrize("taught_without", [False, True])
def test_fewer_signals_still_name_the_motor(quad, without, taught_without):
    taught = quad.flight("taught", without=without)
    profile = quad.calibrate(taught) if taught_without else quad.profile
    healthy, weak = (quad.flight(name, without=without) for name in ("healthy", "from take-off"))
    assert quad.judge(healthy, profile=profile).verdict is State.NORMAL
    assert quad.judge(weak, profile=profile).suspect.actuator == "motor4"


def test_lost_packets_and_wild_samples_are_no_alarm(quad):
    rng = np.random.default_rng(0)

    def damage(signal):
        values = np.where(rng.random(len(signal)) < 0.15, np.nan, signal.values)
        values[rng.integers(len(signal), size=3)] = (1e30, 5.0, -np.inf)
        values[(signal.time_s % 7) < 0.25] = np.nan
        return Signal.of(signal.time_s, values)

    assert not quad.judge(changed(quad.flight("stormy"), GYRO + ACCEL, damage)).findings


@pytest.mark.parametrize(("rate_hz", "push_s"), [(100, 0.1), (10, 0.2)])
def test_a_setpoints_jump_is_no_alarm_though_the_model_is_a_quarter_off(quad, rate_hz, push_s):
    model = quad.profile.section("anomaly", "autopilot")["model"]
    dynamics, flight = model["dynamics"], quad.flight("taught")
    time_s = flight.signals["motor1"].time_s
    since_s = np.where((time_s > 15) & (time_s < 30), (time_s - 15) % 1.33, np.inf)
    # It leans towards motor 1's arm and back, which is just that motor's mark.
    push = 0.06 / push_s * np.select([since_s < n * push_s for n in (1, 3, 4)], [1, -1, 1])
    felt = Lag(dynamics["lag_s"], 100, 100 * dynamics["delay_s"] + 0.5)(push[None])[0]
    torques = flight.info.airframe.mixer()[1:3, 0] * 2
    for name, way in (("motor1", 1), ("motor2", -1)):
        factor = (1 + way * push) ** (1 / model["exponent"])
        flight = changed(flight, [name], lambda s, k=factor: Signal(s.time_s, s.values * k))
    for name, torque, inertia in zip(GYRO, torques, dynamics["inertia"], strict=False):
        turn = 0.75 * torque / inertia * np.cumsum(felt) / 100
        flight = changed(flight, [name], lambda s, k=turn: Signal(s.time_s, s.values + k))
    step = 100 // rate_hz
    flight = changed(flight, flight.signals, lambda s: Signal(s.time_s[::step], s.values[::step]))
    assert quad.judge(flight).verdict is State.NORMAL


def stopped(signal):
    return signal.between(-1, 15)


def frozen(signal):
    return Signal(signal.time_s, np.where(signal.time_s > 15, signal.values[1500], signal.values))


@pytest.mark.parametrize("fail", [stopped, frozen])
def test_motor_commands_that_end_leave_the_flight_unknown(quad, fail):
    result = quad.judge(changed(quad.flight("stormy"), MOTORS, fail))
    assert (result.verdict, result.findings) == (State.UNKNOWN, [])


@pytest.mark.parametrize("fail", [stopped, frozen])
@pytest.mark.parametrize("names", [GYRO, ACCEL, GYRO[:1]])
def test_a_sensor_that_ends_is_no_alarm_and_hides_no_fault(quad, fail, names):
    assert not quad.judge(changed(quad.flight("stormy"), names, fail)).findings
    assert quad.judge(changed(quad.flight("motor2"), names, fail)).suspect.actuator == "motor2"


def test_adding_a_flight_keeps_what_was_learnt(quad):
    profile = quad.calibrate(at_rate(quad, "healthy", 10), previous=quad.profile)
    assert len(profile.section("anomaly", "autopilot")["model"]["trims"]) == 2
    assert quad.judge("motor1", profile=profile).findings[0].time_s < ONSET_S + 0.15


def test_a_damaged_flight_is_not_added_as_healthy(quad):
    with pytest.raises(NotHealthy, match=r"motor 4 \(rear right\)"):
        quad.calibrate(quad.flight("from take-off"), previous=quad.profile)


def test_a_few_seconds_of_flight_are_refused(quad):
    with pytest.raises(CannotCalibrate, match="in the air"):
        quad.calibrate(quad.flight("taught").between(0, 8))


@pytest.mark.parametrize(
    "damage",
    [
        lambda section: section.update(version=3),
        lambda section: section["model"].update(trims=[[0.0, 0.0]]),
        lambda section: section["model"]["noise"].pop(),
        lambda section: section["model"]["dynamics"].update(lag_s=0),
        lambda section: section["model"]["novelty"]["edges"].pop(),
    ],
)
def test_a_section_that_does_not_fit_makes_it_stand_aside(quad, damage):
    profile = quad.profile.model_copy(deep=True)
    damage(profile.section("anomaly", "autopilot"))
    result = quad.judge("motor1", profile=profile)
    assert result.verdict is State.UNKNOWN
    assert "profile" in result.stood_aside["anomaly"]


def test_a_profile_of_another_motor_order_accuses_nobody(quad):
    flight, section = quad.flight("healthy"), quad.profile.section("anomaly", "autopilot")
    info = replace(flight.info, airframe=load_airframe("quad-x-dji"))
    with pytest.raises(StandsAside, match="airframe"):
        anomaly.start(Setup(info, flight.rates_hz, section))
