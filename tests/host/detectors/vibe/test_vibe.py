from dataclasses import replace

import numpy as np
import pytest
from pymavlink import mavutil

from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, StateChange
from rotorwatch.errors import CannotCalibrate, NotHealthy
from rotorwatch.flight import OWN_VIBRATION, Flight, Signal
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import save_profile
from tools.bench.vibration import field_logs
from tools.bench.vibration.flights import BALANCE_ALONE as ALONE
from tools.companion_rig import Rig
from tools.synthetic_imu import piloted, recording, stretch

ARDUPILOT, PX4 = OWN_VIBRATION[:3], OWN_VIBRATION[3:4]


def flown(*legs, names=ARDUPILOT, rate_hz=2, throttle=(0.5,), seed=0):
    """From legs of seconds and the figure's level on each axis; NaN is a silence."""
    levels = np.concatenate([np.full((s * rate_hz, len(names)), level) for s, level in legs])
    levels = levels * np.random.default_rng(seed).lognormal(0, 0.15, levels.shape)
    time_s = np.arange(len(levels)) / rate_hz
    signals = {name: Signal.of(time_s, row) for name, row in zip(names, levels.T, strict=True)}
    return piloted(Flight(signals), np.array(throttle))


PROFILE = calibrate([flown((30, 4))], ALONE).profile


def check(*legs, profile=PROFILE, **how):
    return judge(flown(*legs, seed=1, **how), profile, ALONE)


@pytest.mark.parametrize("names", [ARDUPILOT, PX4])
@pytest.mark.parametrize("rate_hz", [1, 10])
@pytest.mark.parametrize(("level", "state"), [(7, "normal"), (16, "faulty"), (70, "failure")])
def test_the_lasting_level_sets_the_state(level, state, rate_hz, names):
    profile = calibrate([flown((30, 4), names=names)], ALONE).profile
    result = check((10, 4), (10, level), profile=profile, names=names, rate_hz=rate_hz)
    assert result.verdict == state
    assert all(12 < finding.time_s < 14 for finding in result.findings)


def test_a_cut_shakes_the_rotors_plane_and_fast_flight_the_vertical():
    assert check((10, 4), (10, (17, 4, 4))).verdict == "faulty"
    assert check((10, 4), (10, (4, 4, 17))).verdict == "normal"


def test_a_knock_is_no_alarm_even_if_the_link_drops_after_it():
    assert not check((10, 4), (2, 90), (10, 4)).findings
    assert not check((10, 4), (1, 90), (9, np.nan), (10, 4), rate_hz=1).findings


def test_a_climb_is_no_alarm():
    assert check((10, 4), (10, 13), throttle=(0.5, 0.95)).verdict == "normal"
    assert check((10, 4), (10, 13)).verdict == "faulty"


def test_an_aircraft_damaged_from_the_start_is_never_normal():
    assert "normal" not in {span.state for span in check((20, 12)).spans}


@pytest.mark.parametrize(("level", "why"), [(np.nan, "stopped"), (0.02, "too quiet")])
def test_a_figure_that_shows_nothing_vouches_for_nothing(level, why):
    result = check((20, 4), (20, level), (1, 4))
    assert result.verdict == "unknown"
    assert why in result.reason


def test_a_frozen_figure_vouches_for_nothing():
    flight = flown((40, 4))
    for name in ARDUPILOT:
        flight.signals[name].values[40:] = 4
    assert "frozen" in judge(flight, PROFILE, ALONE).reason


def test_dead_axes_vouch_for_nothing():
    flight = flown((40, 4))
    for name in ARDUPILOT[:2]:
        flight.signals[name].values[:] = 0
    assert judge(flight, PROFILE, ALONE).verdict == "unknown"


def test_the_figure_does_not_cover_for_frozen_samples():
    def with_samples(*rows):
        flight = flown((20, 4))
        return replace(flight, signals={**flight.signals, **recording(*rows).signals})

    profile = calibrate([with_samples(stretch(20, 1))], ALONE).profile
    frozen = with_samples(stretch(10, 1), np.tile(stretch(1, 1)[0], (4000, 1)))
    assert profile.sections.keys() == {"vibration", "vibe"}
    assert judge(frozen, profile, ALONE).verdict == "unknown"
    assert check((20, 4), profile=profile).verdict == "normal"


def test_a_very_smooth_aircraft_may_meet_gusts():
    profile = calibrate([flown((30, 0.2))], ALONE).profile
    assert [check((20, x), profile=profile).verdict for x in (1, 3)] == ["normal", "faulty"]


@pytest.mark.parametrize(
    ("legs", "why"),
    [
        ([(8, 4)], "for 10 s in the air"),
        ([(30, 0)], "no turning rotors"),
        ([(30, 4), (10, 25)], "no one healthy level"),
    ],
)
def test_refusals_say_why(legs, why):
    with pytest.raises(CannotCalibrate, match=why):
        calibrate([flown(*legs)], ALONE)


def test_a_much_rougher_flight_needs_the_users_word_even_in_small_steps():
    profile = calibrate([flown((30, 7))], ALONE, previous=PROFILE).profile
    assert check((20, 13), profile=profile).verdict == "normal"
    with pytest.raises(NotHealthy, match="much rougher"):
        calibrate([flown((30, 12))], ALONE, previous=profile)
    assert calibrate([flown((30, 12))], ALONE, previous=profile, accept_rougher=True).fitted


@pytest.mark.parametrize("damage", [{"version": 2}, {"yellow_ms2": [9]}, {"usual_ms2": [0, 0]}])
def test_a_damaged_section_silences_the_detector(damage):
    profile = PROFILE.model_copy(deep=True)
    profile.sections["vibe"]["unstated"].update(damage)
    result = check((20, 4), profile=profile)
    assert result.verdict == "unknown"
    assert "calibrate again" in result.reason


def test_one_autopilots_figure_is_not_anothers():
    assert check((20, 40), names=PX4).verdict == "unknown"


def test_a_figure_that_only_trickles_is_none():
    signals = flown((60, 4)).signals
    seldom = {n: Signal(signals[n].time_s[::20], signals[n].values[::20]) for n in ARDUPILOT}
    result = judge(Flight({**signals, **seldom}), PROFILE, ALONE)
    assert "no kind of evidence in common" in result.reason


def test_chunk_size_changes_nothing():
    flight = flown((8, 4), (5, np.nan), (4, 9), (8, 20), (9, 4), throttle=(0.5, 0.7, 0.4))
    whole, pieced = (judge(flight, PROFILE, ALONE, chunk_s=size) for size in (100, 0.37))
    assert whole.findings
    assert pieced.to_json() == whole.to_json()


@pytest.mark.usefixtures("data_dir")
def test_any_healthy_log_of_the_octo_tells_its_cuts():
    rows = field_logs.each_in_turn("agh_octo")
    counts = [[row[key] for key in (*field_logs.COUNTS, "false_alarms")] for row in rows]
    assert counts == [[2, 2, 2, 2, 0]] * 3


@pytest.mark.usefixtures("data_dir")
def test_a_ground_stations_log_is_judged_on_another_day():
    (row,) = field_logs.each_in_turn("phoenix", at_most=1)
    assert (row["healthy"], row["normal"], row["false_alarms"]) == (6, 6, 0)


def test_a_profile_from_a_log_judges_the_figure_live_once_it_comes_often(data_dir, tmp_path):
    profile = calibrate(read_log(data_dir / "sitl/quad_healthy.BIN"), ALONE).profile
    save_profile(profile, tmp_path / "quad.json")
    rig = Rig(CompanionOptions(tmp_path / "quad.json"))
    log = mavutil.mavlink_connection(str(data_dir / "sitl/quad_shakes.tlog"))
    messages = list(iter(log.recv_msg, None))
    log.close()
    figures = 0
    for message in messages:
        time_s = message._timestamp - messages[0]._timestamp
        figures += message.get_type() == "VIBRATION"
        is_unasked = message.get_type() == "VIBRATION" and figures < 36 and figures % 10
        if message.get_srcComponent() == 1 and not is_unasked:
            rig.post([bytes(message.get_msgbuf())], time_s)
    while rig.now_s < 60 and not rig.told(Alarm):
        rig.step(0.5)
    assert rig.told(Alarm)[0].finding.method == "vibe"
    assert rig.told(StateChange)[-1].state.is_alarm
