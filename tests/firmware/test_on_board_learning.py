import json

import pytest

from rotorwatch.detectors.vibration.kernel import Kernel
from rwboard import frames, storage
from rwboard.learning import BoundaryLearner
from tests.firmware.flying import flight, fly, last_hello, patterns, press, received, section, shows
from tools.unix_port.harness import board_files

RATE_HZ = 200
HOLD = press(0.6, 2.3)
LANDED_S = 17  # by then


def learning_flight(shake="healthy", after_s=3):
    return (("ground", 3.4), (shake, 12), ("ground", after_s))


def learn(*parts, known=None, script=()):
    files = board_files(known, rate_hz=RATE_HZ)
    return fly(*parts, files=files, settings={"rate_hz": RATE_HZ}, script=[*HOLD, *script])


def stored(run):
    return json.loads(frames.decode(run.files[storage.PROFILE_FILE]).payload)


def test_hold_fly_land_gives_the_hosts_profile_and_the_next_flight_is_judged():
    run = learn(*learning_flight(), ("healthy", 3), ("broken", 1))
    assert patterns(run)[:4] == ["no profile", "learning", "learnt", "normal"]
    assert patterns(run)[-1] == "failure"
    ((written_s, _),) = run.log["writes"]
    assert 16.4 < written_s < LANDED_S

    learner = BoundaryLearner(RATE_HZ)
    for block in Kernel(RATE_HZ).measure(flight(*learning_flight(), rate_hz=RATE_HZ).T).tolist():
        learner.add(block)
    assert stored(run) == learner.finish().to_section()
    assert json.loads(received(run.uart, frames.PROFILE)[-1].payload) == stored(run)


@pytest.mark.parametrize("known", [None, section(RATE_HZ)], ids=["new", "once mounted hard"])
def test_a_board_on_foam_learns_finds_damage_and_lands(known):
    later = (("on foam", 3), ("chipped on foam", 3), ("ground", 2))
    run = learn(*learning_flight("on foam"), *later, known=known)
    assert patterns(run)[1:] == ["learning", "learnt", "normal", "faulty", "landed, faulty"]


def test_learning_goes_on_after_a_short_hop():
    run = learn(("ground", 3.4), ("healthy", 4), ("ground", 2), ("healthy", 8), ("ground", 3))
    assert patterns(run) == ["no profile", "learning", "learnt"]


def test_a_press_calls_learning_off():
    run = learn(*learning_flight(), script=press(3.1))
    assert patterns(run) == ["no profile", "learning", "no profile"]
    assert not run.log["writes"]


def test_a_clipped_flight_is_refused():
    run = learn(*learning_flight("clipping"))
    assert shows(run, "not learnt", LANDED_S)
    assert not run.log["writes"]


def test_a_much_rougher_flight_needs_a_second_press():
    old = section(RATE_HZ)
    left = learn(*learning_flight("chipped", 5), known=old)
    assert "faulty" in patterns(left)  # the old profile still watches
    assert shows(left, "rougher: confirm?", LANDED_S)
    assert stored(left) == old

    confirmed = learn(*learning_flight("chipped", 5), known=old, script=press(18.5))
    assert patterns(confirmed)[-1] == "learnt"
    assert stored(confirmed)["healthy"]["gz"] > old["healthy"]["gz"] + 128


def test_taking_off_again_drops_the_rougher_profile():
    old = section(RATE_HZ)
    run = learn(
        *learning_flight("chipped"), ("healthy", 3), ("ground", 4), known=old, script=press(24)
    )
    assert stored(run) == old
    assert patterns(run)[-1] == "ready"


@pytest.mark.parametrize("written_bytes", [0, 300, 10_000])
def test_power_lost_during_the_write_leaves_the_old_profile(written_bytes):
    old = section(RATE_HZ)
    run = learn(*learning_flight(), known=old, script=[(0, "cut_power_after_bytes", written_bytes)])
    assert len(run.log["restarts"]) == 1
    assert stored(run) == old
    assert patterns(run)[-1] == "ready"


def test_a_full_flash_is_shown_and_counted():
    old = section(RATE_HZ)
    run = learn(*learning_flight(), known=old, script=[(0, "flash_full", True)])
    assert shows(run, "not learnt", LANDED_S)
    assert last_hello(run.uart).counters["storage_errors"] == 1
    assert stored(run) == old
