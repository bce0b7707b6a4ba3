"""ESC faults, on simulated flights with telemetry of our own making, and on real telemetry."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import anomaly, drive, orders
from rotorwatch.detectors.drive.telemetry import motor_median
from rotorwatch.detectors.signals.curves import power_law
from rotorwatch.detectors.signals.windows import Lag
from rotorwatch.errors import CannotCalibrate
from rotorwatch.finding import Component, Evidence, Kind, State
from rotorwatch.flight import CURRENT, ESC_TEMPERATURE, RPM, Signal
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.stream import Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim import Fault, Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.statement import Code

ALONE = Options(methods=(drive,))
ONSET_S = 20.0
POWER = 0.8
CASES = {
    "taught": None,
    "healthy": None,
    "weak": Fault("motor3", Kind.EFFICIENCY_LOSS, 0.3, ONSET_S),
    "dead": Fault("motor3", Kind.EFFICIENCY_LOSS, 1.0, ONSET_S),
}


@pytest.fixture(scope="module")
def fly():
    craft = draw_aircraft(load_airframe("octo-x"), 1, seed=3).take(np.zeros(len(CASES), int))
    mission = Mission("mixed", take_off=True, land=True)
    run = simulate(Scenario(craft.scattered(4), 55, 5, mission, Wind([4] * 4), [*CASES.values()]))

    def flight(case, speed=1.0, current=1.0, heat_degc=0.0, until_s=np.inf, rate_hz=10):
        """Motor 3's speed, its current at that speed, and its temperature change at the onset."""
        flown, rng = run.flight([*CASES].index(case)), np.random.default_rng(len(case))
        signals, step = dict(flown.signals), 100 // rate_hz
        for index, name in enumerate(craft.airframe.motor_names):
            time_s, command = signals[name].time_s, signals[name].values
            changed = (time_s >= ONSET_S) & (time_s < until_s) & (name == "motor3")
            rpm = 9000 * (1 + 0.01 * (index % 3)) * Lag(0.05, 100)(command[None])[0] ** POWER
            rpm *= (1 - time_s / 600) * np.where(changed, speed, 1) * rng.normal(1, 0.01, len(rpm))
            amps = 20 * (rpm / 9000) ** 2.7 * np.where(changed, current, 1)
            amps *= rng.normal(1, 0.08, len(rpm))
            heat = 45 + index + changed * heat_degc
            for names, values in ((RPM, rpm), (CURRENT, amps), (ESC_TEMPERATURE, heat)):
                signals[names[index]] = Signal(time_s[::step], values[::step])
        return replace(flown, signals=signals)

    return flight


@pytest.fixture(scope="module")
def profile(fly):
    return calibrate([fly("taught")], ALONE).profile


@given(st.lists(st.one_of(st.floats(-9, 9), st.just(np.nan)), max_size=7))
def test_the_middle_is_the_median_of_what_is_there(values):
    assert motor_median(np.c_[[*values, 1.0]])[0] == pytest.approx(np.nanmedian([*values, 1.0]))


def test_a_power_is_read_through_noise_and_a_still_hover_keeps_the_usual_one():
    rng = np.random.default_rng(0)
    cause, noise = rng.normal(0, 0.1, (4, 600)), rng.normal(0, 0.01, (2, 4, 600))
    assert power_law(cause + noise[0], 0.5 * cause + noise[1], 20, 0.75, 0.2)[0] == pytest.approx(
        0.5, abs=0.02
    )
    assert power_law(*noise, 20, 0.75, 0.2) == pytest.approx((0.75, 0.2), abs=0.01)


def test_a_healthy_flight_is_normal_and_says_that_it_covers_the_escs(fly, profile):
    result = judge(fly("healthy"), profile, ALONE)
    assert (result.verdict, result.covers, result.notes) == (State.NORMAL, (Evidence.DRIVE,), [])


@pytest.mark.parametrize(
    ("case", "change", "kind", "component", "within_s"),
    [
        ("weak", {"speed": 0.7**0.5}, Kind.EFFICIENCY_LOSS, Component.MOTOR, 2),
        ("weak", {"speed": 1.05, "current": 0.7}, Kind.EFFICIENCY_LOSS, Component.PROPELLER, 15),
        ("healthy", {"speed": 1.3, "current": 0.1}, Kind.EFFICIENCY_LOSS, Component.PROPELLER, 2),
        ("healthy", {"current": 1.5}, Kind.FRICTION, Component.MOTOR, 20),
        ("healthy", {"heat_degc": 40}, Kind.OVERHEATING, Component.MOTOR, 6),
    ],
)
def test_it_tells_the_motor_from_the_propeller(
    fly, profile, case, change, kind, component, within_s
):
    result = judge(fly(case, **change), profile, ALONE)
    ((suspect,), first) = result.suspects, result.findings[0]
    assert (suspect.actuator, suspect.kind, suspect.component) == ("motor3", kind, component)
    assert ONSET_S < first.time_s < ONSET_S + within_s


def test_the_thrust_test_gives_the_size_and_the_escs_the_component(fly):
    both = Options(methods=(anomaly, drive))
    profile = calibrate([fly("taught")], both).profile
    exponent = profile.section("anomaly", "autopilot")["model"]["exponent"]
    assert exponent == pytest.approx(2 * POWER, abs=0.05)
    (suspect,) = judge(fly("weak", speed=0.7**0.5), profile, both).suspects
    assert suspect.severity == pytest.approx(0.3, abs=0.06)
    assert suspect.describe().endswith("weak (the motor or its ESC)")


def test_a_motor_that_stops_is_found_with_no_profile(fly):
    result = judge(fly("dead", speed=0.0), None, ALONE)
    assert [finding.code for finding in result.findings] == [Code.DROPPED_OUT, Code.STOPPED]
    assert result.findings[0].time_s < ONSET_S + 0.5
    assert (result.suspect.actuator, result.suspect.severity) == ("motor3", 1.0)


@pytest.mark.parametrize("until_s", [ONSET_S + 0.3, np.inf])
def test_no_speed_from_a_motor_that_lifts_is_no_alarm(fly, profile, until_s):
    result = judge(fly("healthy", speed=0.0, until_s=until_s), profile, ALONE)
    lasts = until_s == np.inf
    assert result.verdict is (State.UNKNOWN if lasts else State.NORMAL)
    assert ["motor 3 reported no speed" in note for note in result.notes] == [True] * lasts


def test_a_speed_that_freezes_is_neither_an_alarm_nor_normal(fly, profile):
    flight = fly("healthy")
    time_s, rpm = flight.signals["rpm3"].time_s, flight.signals["rpm3"].values
    frozen = Signal(time_s, rpm[np.minimum(np.arange(len(rpm)), time_s.searchsorted(ONSET_S))])
    result = judge(replace(flight, signals={**flight.signals, "rpm3": frozen}), profile, ALONE)
    assert result.verdict is State.UNKNOWN
    assert "froze" in result.reason


def test_chunk_size_changes_nothing(fly, profile):
    flight = fly("weak", speed=0.8)
    whole, cut = (judge(flight, profile, ALONE, chunk_s=s) for s in (100, 0.37))
    assert [f.to_json() for f in whole.findings] == [f.to_json() for f in cut.findings] != []
    assert whole.spans == cut.spans


def test_a_second_flight_joins_the_profile(fly, profile):
    added = calibrate([fly("healthy")], ALONE, previous=profile).profile
    old, new = (each.section("drive", "autopilot") for each in (profile, added))
    assert new["flown_s"] > 1.8 * old["flown_s"]
    assert new["speed_power"][0] == pytest.approx(POWER, abs=0.03)


def test_a_desync_is_found_with_no_profile(data_dir):
    (flight,) = read_log(next((data_dir / "cases/brief-desync").glob("flight.*")))
    signals = dict(flight.signals)
    for name, speed in zip(flight.info.airframe.motor_names, RPM, strict=False):
        time_s, command = signals[name].time_s, signals[name].values
        is_out = (name == "motor3") & (np.abs(time_s - 30.1) < 0.1)
        signals[speed] = Signal(time_s, np.where(is_out, 0, 9000 * command**POWER))
    (suspect,) = judge(replace(flight, signals=signals), None, ALONE).suspects
    assert (suspect.actuator, suspect.kind) == ("motor3", Kind.DESYNC)


def test_a_motor_that_never_turned_is_named(data_dir):
    (flight,) = read_log(data_dir / "cases/rpm-ignored/flight.bin")
    result = judge(flight, None)
    assert (result.verdict, [s.actuator for s in result.suspects]) == (State.FAULTY, ["motor7"])


def test_real_telemetry_accuses_no_sound_motor(data_dir):
    flights = {path.stem: read_log(path)[0] for path in (data_dir / "uavfd").glob("*.csv")}
    profile = calibrate([flights.pop("healthy1")], ALONE).profile
    for name, flight in flights.items():
        result = judge(flight, profile, ALONE)
        assert {s.actuator for s in result.suspects} <= {name[:6]}
        assert result.verdict is State.NORMAL or "cut" in name


def altered(flight, **changes):
    """Each change takes a signal's times and values, and gives other values."""
    signals = {
        name: Signal(s.time_s, changes[name](s.time_s, s.values) + 0 * s.values)
        if name in changes
        else s
        for name, s in flight.signals.items()
    }
    return replace(flight, signals=signals)


def swapped(flight, one, other):
    places = {f"rpm{one}": f"rpm{other}", f"rpm{other}": f"rpm{one}"}
    return replace(flight, signals={places.get(n, n): s for n, s in flight.signals.items()})


@pytest.mark.parametrize(
    "change",
    [
        {"current3_a": lambda t, _: 0.01},
        {"current3_a": lambda t, amps: np.where(t < ONSET_S, amps, 0.02 * amps)},
        {"esc3_degc": lambda t, _: 255.0},
        {name: lambda t, _, hot=name == "esc3_degc": 75.0 * hot for name in ESC_TEMPERATURE},
    ],
)
def test_a_failed_sensor_of_current_or_heat_is_neither_a_fault_nor_normal(fly, profile, change):
    result = judge(altered(fly("healthy"), **change), profile, ALONE)
    assert (result.verdict, result.findings) == (State.UNKNOWN, [])


def test_speeds_that_are_all_zero_or_mostly_missing_are_not_normal(fly, profile):
    flight = fly("healthy")
    few = replace(flight, signals={n: s for n, s in flight.signals.items() if n not in RPM[:5]})
    for each in (few, altered(flight, **dict.fromkeys(RPM, lambda t, _: 0.0))):
        assert judge(each, profile, ALONE).verdict is State.UNKNOWN


def test_a_jammed_motor_is_not_taken_for_failed_telemetry(fly):
    jammed = altered(fly("dead", speed=0.0), current3_a=lambda t, _: 9 + np.sin(t))
    assert judge(jammed, None, ALONE).findings[-1].code is Code.STOPPED


def test_escs_in_another_order_are_not_learnt(fly):
    with pytest.raises(CannotCalibrate, match="another order"):
        calibrate([swapped(fly("taught"), 2, 5)], ALONE)


def test_a_normal_that_covers_everything_says_so(fly):
    flight = fly("taught")
    assert judge(flight, calibrate([flight]).profile).reason.endswith(
        "vibration, thrust and the ESCs."
    )


@pytest.fixture(scope="module")
def real_hexa(data_dir):
    healthy, other, cut = (
        read_log(data_dir / f"uavfd/{name}.csv")[0]
        for name in ("healthy4", "healthy5", "motor4_cut10")
    )
    both = Options(methods=(drive, orders))
    profile = calibrate([healthy], both).profile
    return other, cut, lambda flight: judge(flight, profile, both)


def test_lost_samples_of_real_telemetry_are_no_desync(real_hexa):
    flight, _, judged = real_hexa
    rng = np.random.default_rng(0)
    lossy = dict.fromkeys(RPM, lambda t, rpm: rpm * (rng.random(len(t)) > 0.01))
    assert judged(altered(flight, **lossy)).findings == []


def test_escs_that_changed_places_are_unknown_and_accuse_nobody(real_hexa):
    flight, _, judged = real_hexa
    result = judged(swapped(flight, 1, 2))
    assert (result.verdict, result.findings) == (State.UNKNOWN, [])


@pytest.mark.parametrize("trouble", ["poles", "frozen", "order"])
def test_misleading_speeds_leave_the_cut_propeller_to_the_commands(real_hexa, trouble):
    _, cut, judged = real_hexa
    flight = {
        "poles": altered(cut, **dict.fromkeys(RPM, lambda t, rpm: rpm * 14 / 12)),
        "frozen": altered(cut, rpm4=lambda t, rpm: np.where(t < 10, rpm, rpm[t.searchsorted(10)])),
        "order": swapped(cut, 4, 5),
    }[trouble]
    assert [suspect.actuator for suspect in judged(flight).suspects] == ["motor4"]


def test_a_slow_escs_noisy_current_is_not_a_failed_sensor(data_dir):
    (flight,) = read_log(data_dir / "px4/motor_failure.ulg")
    assert judge(flight, calibrate([flight], ALONE).profile, ALONE).verdict is State.NORMAL
