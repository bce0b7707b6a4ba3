import numpy as np
import pytest

from rwboard import frames, lights, storage
from rwboard.boundaries import FAILURE, FAULTY
from rwboard.pins import BY_PLATFORM, PICO
from tests.firmware.flying import (
    between,
    edges_s,
    fly,
    last_hello,
    patterns,
    press,
    received,
    section,
    shows,
)
from tools.unix_port.harness import board_files

CHIPPED_FLIGHT = (("ground", 1), ("healthy", 2), ("chipped", 2), ("ground", 3))


def colours(pattern):
    slots = range(0, lights.SLOTS * lights.SLOT_MS, lights.SLOT_MS)
    return tuple(lights.outputs(pattern, time_ms) & ~lights.BUZZER for time_ms in slots)


def test_every_pattern_is_its_own_and_only_normal_looks_like_steady_blue():
    seen = [colours(pattern) for pattern in range(len(lights.PATTERNS))]
    at_any_phase = {min(slots[at:] + slots[:at] for at in range(lights.SLOTS)) for slots in seen}
    assert len(at_any_phase) == len(seen)
    assert [slots.count(lights.BLUE) > lights.SLOTS / 2 for slots in seen] == [
        name == "normal" for name in lights.PATTERNS
    ]


@pytest.mark.parametrize("platform", BY_PLATFORM)
def test_a_flight_goes_from_blue_to_yellow_to_red_and_blinks_red_after_landing(platform):
    parts = (("ground", 1), ("healthy", 2), ("chipped", 2), ("broken", 1), ("ground", 4))
    run = fly(*parts, platform=platform)
    assert patterns(run) == ["ready", "normal", "faulty", "failure", "landed, failure"]
    assert (between(run, 1.7, 3.1)["leds"] == (1, 0, 0)).all()
    assert (between(run, 4.0, 5.1)["leds"] == (0, 1, 0)).all()
    assert (between(run, 5.7, 6.1)["leds"] == (0, 0, 1)).all()
    assert between(run, 8)["leds"].mean(axis=0) == pytest.approx((0, 0, 0.5), abs=0.1)
    assert 3.15 < edges_s(run, BY_PLATFORM[platform].buzzer)[0] < 6


def test_the_buzzer_can_be_turned_off():
    assert not fly(("broken", 2), settings={"buzzer": False}).steps["buzzer"].any()


def test_the_failure_pin_is_latched_until_landing():
    run = fly(("healthy", 1), ("broken", 0.5), ("healthy", 5), ("ground", 2))
    (rise_s,), (fall_s,) = edges_s(run, PICO.failure), edges_s(run, PICO.failure, 0)
    assert 1.15 < rise_s < 1.65
    assert shows(run, "normal", 6, 6.6)
    assert fall_s > 6.65 + 0.9


def test_stopped_motors_in_free_fall_are_no_landing():
    run = fly(("healthy", 1), ("broken", 1), ("falling", 4))
    assert between(run, 2)["failure"].all()
    assert not run.log["writes"]


def test_the_heartbeat_beats_only_while_the_aircraft_is_judged():
    run = fly(("ground", 1.5), ("healthy", 3), script=[(3.5, "unplugged", True)])
    beats_s = np.array(edges_s(run, PICO.heartbeat))
    assert beats_s[0] < 1 and 3.4 < beats_s[-1] < 3.6
    assert np.diff(beats_s).max() < 0.5
    assert not run.steps["heartbeat"][-1]


def test_without_a_profile_there_is_no_verdict_and_no_heartbeat():
    run = fly(("ground", 1), ("healthy", 2), ("ground", 2), files={})
    assert patterns(run) == ["no profile"]
    assert not edges_s(run, PICO.heartbeat)


def test_a_healthy_flight_stores_nothing():
    run = fly(("ground", 1), ("healthy", 3), ("ground", 2))
    assert patterns(run) == ["ready", "normal", "landed, normal"]
    assert not run.steps["leds"][:, 1:].any()
    assert not run.log["writes"]


def test_a_flight_that_was_half_unwatched_does_not_end_blue():
    script = [(2, "unplugged", True), (4, "unplugged", False)]
    run = fly(("healthy", 6), ("ground", 3), script=script)
    assert shows(run, "cannot judge", 7.5)


def test_an_alarm_is_stored_on_landing_and_shows_until_the_button_clears_it():
    first = fly(*CHIPPED_FLIGHT)
    ((written_s, _),) = first.log["writes"]
    assert written_s > 5.15 + 0.9
    assert not first.log["restarts"]

    later = fly(("ground", 1), ("healthy", 3), ("ground", 2), files=first.files)
    assert patterns(later) == ["landed, faulty", "normal", "landed, faulty"]

    cleared = fly(("ground", 2), files=later.files, script=press(1))
    assert patterns(cleared) == ["landed, faulty", "ready"]
    assert storage.ALARM_FILE not in cleared.files


@pytest.mark.parametrize("platform", ["rp2", "esp32"])
@pytest.mark.parametrize(("damage", "state"), [("chipped", "faulty"), ("broken", "failure")])
def test_an_alarm_outlasts_a_battery_that_is_ejected_in_the_air(platform, damage, state):
    script = [(0.3, "heap_locked", True)]
    crash = fly(("healthy", 1), (damage, 1), script=script, platform=platform)
    assert not last_hello(crash.uart).counters["samples_lost"]

    bench = fly(("ground", 3), files=crash.files, platform=platform)
    assert patterns(bench)[-1] == f"landed, {state}" and not bench.steps["failure"].any()
    cleared = fly(("ground", 2), files=bench.files, script=press(1), platform=platform)
    assert patterns(cleared) == [f"landed, {state}", "ready"]
    assert patterns(fly(("ground", 1), files=cleared.files)) == ["ready"]


def test_an_alarm_that_comes_and_goes_is_written_once_in_the_air():
    run = fly(*[("chipped", 1), ("healthy", 3)] * 2, ("ground", 2), ("chipped", 1))
    assert patterns(run).count("faulty") == 3 and len(run.log["appends"]) == 1


def test_a_journal_that_was_already_stored_leaves_the_history_whole():
    in_the_air, landed = fly(("chipped", 1)).files, fly(*CHIPPED_FLIGHT).files
    assert fly(("ground", 2), files={**landed, **in_the_air}).files == landed


def test_a_full_flash_does_not_disturb_an_alarm():
    run = fly(*CHIPPED_FLIGHT, script=[(0, "flash_full", True)])
    assert patterns(run)[-2:] == ["faulty", "landed, faulty"]


def test_a_yellow_does_not_replace_a_stored_red():
    red = fly(("broken", 1), ("ground", 2)).files
    assert fly(*CHIPPED_FLIGHT, files=red).files == red


def test_the_button_does_nothing_in_the_air():
    stored = fly(*CHIPPED_FLIGHT).files
    run = fly(("healthy", 7), ("ground", 2), files=stored, script=press(3) + press(4, 2.5))
    assert patterns(run)[-2:] == ["normal", "landed, faulty"]
    assert run.files == stored


@pytest.mark.parametrize("healthy_s", [2, 30])
def test_the_history_around_the_alarm_goes_to_usb_alone(healthy_s):
    parts = (("healthy", healthy_s), ("chipped", 3), ("broken", 12), ("ground", 2))
    stored = fly(*parts, settings={"rate_hz": 200}).files
    run = fly(("ground", 3), files=stored, script=[(0, "usb_open", True)])
    state, moments = frames.read_history(received(run.usb, frames.HISTORY)[0].payload)
    times_s = np.array([time_ms for time_ms, _ in moments]) / 1000
    states = [record.state for _, record in moments]
    assert state == FAILURE and states[-1] == FAILURE and FAULTY in states
    assert (np.diff(times_s) > 0).all()
    assert times_s[0] < healthy_s - 1 and healthy_s + 9 < times_s[-1] < healthy_s + 12
    assert not received(run.uart, frames.HISTORY)


def test_a_damaged_alarm_file_still_shows_that_there_was_one():
    files = {**board_files(section()), storage.ALARM_FILE: b"\xff" * 100}
    assert patterns(fly(("ground", 1), files=files)) == ["landed, faulty"]
