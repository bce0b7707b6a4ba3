from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.airframe import load_airframe
from rotorwatch.finding import Kind, State
from rotorwatch.flight import ACCEL, GYRO, PLANE_OUTPUTS, Signal
from rotorwatch.sim import Mission, Scenario, Wind, draw_aircraft, simulate
from rotorwatch.sim.aircraft import AIR_DENSITY_KGM3

ONSET_S = 42.0


def test_take_off_hard_turns_in_strong_wind_and_landing_are_normal(plane):
    assert plane.judge("stormy").verdict is State.NORMAL


@pytest.mark.parametrize(
    "part", ["aileron", "elevator", "rudder", "engine", "left_wing", "right_wing"]
)
def test_each_part_is_named_within_half_a_second(plane, part):
    result = plane.judge(part)
    assert ONSET_S < result.findings[0].time_s < ONSET_S + 0.5
    assert result.suspect.actuator == part
    assert any(cause == part for cause, _, _ in result.findings[-1].details["path"])


def test_a_roll_names_both_the_aileron_and_the_wing_until_the_lift_tells(plane):
    first, *_, last = plane.judge("left_wing").findings
    assert first.suspect.candidates == ("aileron", "left_wing")
    assert last.suspect.kind is Kind.EFFICIENCY_LOSS
    assert last.suspect.severity == pytest.approx(0.3, abs=0.1)


def test_a_stuck_surface_is_told_with_its_position(plane):
    suspect = plane.judge("aileron").suspect
    assert (suspect.kind, suspect.severity) == (Kind.LOCK, pytest.approx(0.3, abs=0.1))


@pytest.mark.parametrize("without", [("airspeed_ms",), PLANE_OUTPUTS])
def test_the_profile_serves_a_log_with_fewer_signals(plane, without):
    assert not plane.judge(plane.flight("stormy", without=without)).findings
    assert plane.judge(plane.flight("elevator", without=without)).findings[0].time_s > ONSET_S


def test_a_profile_from_a_slow_log_serves_a_fast_one(plane):
    slow = plane.flight("taught", rates_hz=dict.fromkeys(plane.run.signals, 20))
    profile = plane.calibrate(slow)
    assert plane.judge("stormy", profile=profile).verdict is State.NORMAL
    assert ONSET_S < plane.judge("engine", profile=profile).findings[0].time_s < ONSET_S + 1


@pytest.mark.parametrize("slow", [(*ACCEL, *GYRO), ACCEL, ("throttle",)])
def test_a_signal_that_only_trickles_is_not_normal(plane, slow):
    result = plane.judge(plane.flight("stormy", rates_hz=dict.fromkeys(slow, 1)))
    assert result.verdict is State.UNKNOWN
    assert "3.5 Hz" in result.reason


@pytest.mark.parametrize("has_profile", [True, False])
def test_chunk_size_changes_nothing(plane, has_profile):
    flight = plane.flight("elevator").between(0, 46)
    whole, live = (
        plane.judge(flight, profile=plane.profile if has_profile else None, chunk_s=chunk_s)
        for chunk_s in (100, 0.31)
    )
    assert whole.findings[0].time_s > ONSET_S
    assert whole.to_json() == live.to_json()


def test_adding_a_flight_keeps_it_sharp(plane):
    profile = plane.calibrate(plane.flight("stormy").between(0, 50), previous=plane.profile)
    assert profile != plane.profile
    assert plane.judge("elevator", profile=profile).suspect.actuator == "elevator"


def test_the_rudders_effect_is_learnt_though_the_autopilot_feeds_it_noise(plane):
    craft = draw_aircraft(load_airframe("plane"), 3, seed=8)
    run = simulate(Scenario(craft, 90, 8, Mission("mixed"), Wind(3.0)))
    moment_nm = 0.5 * AIR_DENSITY_KGM3 * (craft.cruise_ms * craft.span_m) ** 2 * craft.chord_m
    # The side force that stands in for the sideslip holds some of the rudder's own.
    effect = craft.yawing[4] - craft.yawing[0] * craft.side_force[1] / craft.side_force[0]
    for index, true_rads2 in enumerate(moment_nm * effect / craft.inertia_kgm2[2]):
        (section,) = plane.calibrate(run.flight(index)).sections["anomaly"].values()
        (yaw,) = (n for n in section["model"]["dynamics"][0]["nodes"] if n["node"] == "yaw")
        assert -yaw["weights"][0] / yaw["weights"][-1] == pytest.approx(true_rads2, rel=0.3)


def test_an_engine_that_shakes_more_at_full_throttle_has_lost_nothing(plane):
    flight = plane.flight("stormy")
    push = flight.signals["ax_ms2"]
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(0, 3.0, len(push)) * (push.time_s % 25 > 20)
        signals = {**flight.signals, "ax_ms2": Signal(push.time_s, push.values + noise)}
        assert not plane.judge(replace(flight, signals=signals)).findings


def _changed(flight, **changes):
    """Each change maps a signal's times and values to its new values."""
    changed = {
        name: Signal(old.time_s, change(old.time_s, old.values))
        for name, change in changes.items()
        for old in [flight.signals[name]]
    }
    return replace(flight, signals={**flight.signals, **changed})


@pytest.mark.parametrize("braking_ms2", [30.0, 3.0])
def test_a_touchdown_far_from_the_origins_height_is_no_fault(plane, braking_ms2):
    flight = _changed(
        plane.flight("stormy"),
        down_m=lambda _, down_m: down_m - 100,
        ax_ms2=lambda _, forward_ms2: np.maximum(forward_ms2, -braking_ms2),
    )
    assert plane.judge(flight).verdict is State.NORMAL


def test_a_plane_learns_from_a_flight_and_landing_with_no_height(plane):
    taught, engine = (plane.flight(name, without=["down_m"]) for name in ("taught", "engine"))
    (first, *_) = plane.judge(engine, profile=plane.calibrate(taught)).findings
    assert ONSET_S < first.time_s < ONSET_S + 0.5


@pytest.mark.parametrize("surface", ["aileron", "elevator"])
def test_one_output_that_freezes_in_the_log_is_neither_normal_nor_a_fault(plane, surface):
    def freeze(time_s, output):
        return np.where(time_s < ONSET_S, output, output[time_s.searchsorted(ONSET_S)])

    result = plane.judge(_changed(plane.flight("stormy"), **{surface: freeze}))
    assert result.verdict is State.UNKNOWN
    assert "logged output stood still" in result.reason


def test_a_flight_that_stays_outside_the_model_is_not_normal(plane):
    flight = _changed(
        plane.flight("stormy"), airspeed_ms=lambda t, ms: np.where(t > 30, ms / 3, ms)
    )
    result = plane.judge(flight)
    assert result.verdict is State.UNKNOWN
    assert "too slowly" in result.reason


@pytest.mark.parametrize(
    ("signal", "change"), [("airspeed_ms", lambda ms: ms / 3), ("ax_ms2", lambda ms2: ms2 - 8)]
)
def test_high_up_a_stall_or_braking_is_soon_unknown(plane, signal, change):
    def for_a_while(time_s, values):
        return np.where((time_s > 30) & (time_s < 42), change(values), values)

    result = plane.judge(_changed(plane.flight("stormy"), **{signal: for_a_while}))
    (span,) = (span for span in result.spans if span.start_s < 40 < span.end_s)
    assert (span.state, span.start_s) == (State.UNKNOWN, pytest.approx(35, abs=0.5))
