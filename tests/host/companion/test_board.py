import json
import time
from contextlib import closing

import numpy as np
import pytest

from rotorwatch.board.serial_link import SerialLink
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Alarm, Emergency, StateChange
from rotorwatch.finding import State
from rotorwatch.logs import read_log
from rotorwatch.monitor import check
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.profile import load_profile, save_profile
from rwboard import frames
from tools.board_stream import board_frames, hover_counts, write_capture
from tools.companion_process import companion_process, wait_until
from tools.companion_rig import Rig, stretch
from tools.emulator.ports import PseudoPort

RATE_HZ = 500


def sent_by_board(*roughness):
    counts = np.concatenate(
        [hover_counts(4, RATE_HZ, r, seed=n + 1) for n, r in enumerate(roughness)]
    )
    return list(board_frames(counts, RATE_HZ, raw=False))


@pytest.fixture(scope="module")
def profile(flights, tmp_path_factory):
    """Of both the autopilot and the board."""
    folder = tmp_path_factory.mktemp("both")
    healthy = board_frames(hover_counts(40, RATE_HZ), RATE_HZ, raw=False)
    flown = read_log(write_capture(folder / "healthy.rwc", (0.0, healthy)))
    save_profile(
        calibrate(flown, previous=load_profile(flights.profile)).profile, folder / "p.json"
    )
    return folder / "p.json"


@pytest.fixture
def wired(tmp_path):
    """Makes a rig with a board on a pty, and the function that plays frames to it."""
    port = PseudoPort(tmp_path / "board")
    port.plug()
    with closing(SerialLink(str(port.path), 115200)) as link:
        rigs = []

        def make(choices):
            rigs.append(rig := Rig(choices, board=link))

            def play(sent):
                status, pending = rig.companion.board.stream.status, bytearray(b"".join(sent))
                total = status.frames_received + len(sent)

                def carry():
                    port.send(pending)
                    time.sleep(0.05)
                    rig.step(0.0)
                    rig.companion.judge(rig.now_s)

                wait_until(lambda: status.frames_received == total, carry)

            return rig, play

        yield make
        for rig in rigs:
            rig.close()
    port.unplug()


def states(rig):
    return [change.state for change in rig.told(StateChange)]


def test_the_board_alone_is_judged_recorded_and_goes_stale(profile, wired, tmp_path):
    rig, play = wired(CompanionOptions(profile, recording=tmp_path / "alone"))
    play(sent_by_board(1, 3, 20))
    assert states(rig)[-3:] == [State.NORMAL, State.FAULTY, State.FAILURE]
    assert len(rig.told(Emergency)) == 1
    rig.wait(0.9)
    assert states(rig)[-1] is State.UNKNOWN
    rig.close()
    (result,) = check(tmp_path / "alone.rwc", profile)
    live = [alarm.finding for alarm in rig.told(Alarm)]
    assert [(f.state, f.evidence) for f in live] == [(f.state, f.evidence) for f in result.findings]
    assert [f.time_s for f in live] == pytest.approx([f.time_s for f in result.findings], abs=0.06)


def test_the_command_takes_a_board_and_no_connection(profile, tmp_path):
    port, pending = PseudoPort(tmp_path / "board"), bytearray(b"".join(sent_by_board(1, 3)))
    port.plug()
    with companion_process(tmp_path, "--board", port.path, "--profile", profile) as run:
        wait_until(
            lambda: any(x["state"] == "faulty" for x in run.lines), lambda: port.send(pending)
        )
    port.unplug()
    assert {line["vehicle"] for line in run.lines} == {None}
    assert [path.suffix for path in tmp_path.glob("rotorwatch-*")] == [".rwc"]


def test_without_a_profile_here_the_boards_own_serves(profile, wired):
    section = load_profile(profile).section("vibration", "board")
    rig, play = wired(CompanionOptions())
    play([frames.encode(frames.PROFILE, json.dumps(section).encode(), 0, 1), *sent_by_board(1, 3)])
    assert states(rig)[-2:] == [State.NORMAL, State.FAULTY]


@pytest.mark.parametrize(("rows", "handed_over"), [(300, 0), (900, 1)])
def test_the_boards_failure_reaches_the_pilot_but_is_handed_over_only_in_the_air(
    flights, profile, wired, rows, handed_over
):
    rig, play = wired(CompanionOptions(profile))
    rig.fly(stretch(flights.trips, 0, rows), flights.crew(flights.HEALTHY, system=5), step_s=0.1)
    play(sent_by_board(1, 20))
    assert (rig.told(StateChange)[-1].vehicle, states(rig)[-1]) == (5, State.FAILURE)
    rig.step(0.02)
    assert rig.sent("STATUSTEXT")[-1][1].text == "Land now: strong vibration"
    assert len(rig.told(Emergency)) == handed_over


@pytest.mark.parametrize("silent", [None, "the board", "the commands"])
def test_neither_the_board_nor_the_autopilot_vouches_for_the_other(flights, profile, wired, silent):
    rig, play = wired(CompanionOptions(profile, rate_hz=20))
    crew, sent = flights.crew(flights.HEALTHY), sent_by_board(1, 1, 1, 1)
    rig.fly(stretch(flights.trips, 0, 1200), crew, step_s=0.5)
    play(sent)
    assert states(rig)[-1] is State.NORMAL
    if silent == "the commands":
        crew[0][0].rates_hz["SERVO_OUTPUT_RAW"], rig.answering = 0, False
    # Two seconds of flight, in less time than the board takes to go stale, or in more.
    speed = 1 if silent == "the board" else 10
    rig.fly(stretch(flights.trips, 1200, 1400), crew, step_s=0.1, speed=speed)
    rig.companion.judge(rig.now_s)
    assert states(rig)[-1] is (State.UNKNOWN if silent else State.NORMAL)
