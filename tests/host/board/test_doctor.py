"""The doctor on what the real firmware sends, run on MicroPython's unix port."""

import ast
import threading
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from rotorwatch.board import prompt
from rotorwatch.board.doctor import examine_board, links, panel
from rotorwatch.board.doctor.hearing import Heard
from rotorwatch.board.doctor.sensor import sensor_checks
from rotorwatch.checkup import CheckStatus, has_passed
from rotorwatch.errors import RotorwatchError
from rwboard import frames, storage
from rwboard.boundaries import FAULTY
from rwboard.pins import PICO
from rwboard.settings import Settings
from tests.firmware.flying import flight, press, section
from tools.emulator.uart import as_received
from tools.unix_port.harness import board_files, run_board

RATE_HZ = 200
FILES = board_files(section(RATE_HZ), rate_hz=RATE_HZ)
AT_REST = flight(("ground", 8), rate_hz=RATE_HZ)


@cache
def sound_uart():
    return run_board(AT_REST, 4, FILES).uart


def not_ok(checks):
    return {check.name: check.standing for check in checks if check.standing is not CheckStatus.OK}


def test_the_figures_are_those_of_the_sensor():
    counts = np.random.default_rng(0).normal(0, (20, 20, 40, 8, 8, 8), (4000, 6)).round()
    counts[:, 1] -= 2150
    run = run_board(counts, 3, board_files(None), chip={"who_am_i": 0x70, "rate_hz": 1015})
    checks = sensor_checks(Heard().add(run.uart))
    assert not not_ok(checks)
    sensor, _, noise, gravity, _ = (check.figure for check in checks)
    assert (sensor, gravity) == ("MPU6500 (WHO_AM_I 0x70)", "1.05 g, -Y up")
    assert int(checks[1].figure.split()[0]) == pytest.approx(1015, abs=1)
    measured = [float(word) for word in noise.split() if word[0].isdigit()]
    # The band below 30 Hz is left out.
    assert measured == pytest.approx([0.096, 0.096, 0.19, 0.49, 0.49, 0.49], rel=0.12)


@pytest.mark.parametrize(
    ("counts", "board", "name", "standing"),
    [
        (AT_REST, {"script": [(0, "zeros", True)]}, "sensor", CheckStatus.FAILED),
        (AT_REST, {"chip": {"who_am_i": 0x12}}, "sensor", CheckStatus.FAILED),
        (AT_REST, {"chip": {"rate_hz": 185}}, "sample rate", CheckStatus.WARNING),
        (AT_REST * (1, 0, 1, 1, 1, 1), {}, "noise", CheckStatus.FAILED),
        (flight(("healthy", 3), rate_hz=RATE_HZ), {}, "noise", CheckStatus.WARNING),
        (AT_REST + np.array((0, 0, 1200, 0, 0, 0)), {}, "gravity", CheckStatus.FAILED),
        (AT_REST, {"script": [(1, "bus_glitches", 1)]}, "lost samples", CheckStatus.FAILED),
    ],
)
def test_a_bad_sensor_is_named(counts, board, name, standing):
    found = not_ok(sensor_checks(Heard().add(run_board(counts, 2.5, FILES, **board).uart)))
    assert found.pop(name) is standing
    assert CheckStatus.FAILED not in found.values()


def test_a_board_that_restarts_while_it_is_heard_fails():
    run = run_board(AT_REST, 3, FILES, [(1.5, "power_cut", True)])
    assert "restarted" in links.carried("radio", Heard().add(run.uart)).cause


@pytest.mark.parametrize("broken", [False, True])
def test_the_trial_waits_for_the_radio_stores_nothing_and_ends_dark(broken):
    files = {**FILES, storage.ALARM_FILE: frames.encode(frames.HISTORY, bytes([FAULTY]))}
    program = "from rwboard import selftest; print(selftest.trial(2000))"
    script = [(0, "ble_broken", broken), *press(3)]
    run = run_board(AT_REST, 7, files, script, platform="esp32", has_radio=True, program=program)
    data, spare_percent, _, tried = ast.literal_eval(run.log["printed"])
    heard = Heard().add(data)
    assert not not_ok(sensor_checks(heard))
    assert spare_percent == pytest.approx(100 - RATE_HZ * 12 * 45e-4, abs=2)  # all but the bus
    check = links.own_radio_check(Settings(), heard.status.hello, tried)
    assert check.figure == ("did not start" if broken else "started")
    assert run.files == files and not run.log["restarts"] and not run.usb
    assert sum({gpio: level for _, gpio, level in run.log["edges"]}.values()) == 2  # the idle bus


@contextmanager
def sending(port, data, module_baud=None):
    """From a UART at 9600 baud, over and over: down a wire, or through a module."""
    done = threading.Event()

    def send():
        at = 0
        while not done.wait(0.01):
            baud = module_baud or port.baud or 9600
            if port.opened and not port.read():
                port.send(bytearray(as_received(data[at : at + 40], 9600, baud)))
                at = (at + 40) % len(data)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def listened(port, monkeypatch):
    """Without the wait for a prompt."""

    def no_prompt(*_):
        raise prompt.NoPrompt

    monkeypatch.setattr(prompt, "_enter", no_prompt)

    def examine(data, module_baud=None, **options):
        with sending(port, data, module_baud):
            return examine_board(str(port.path), **options)

    return examine


def test_a_radio_alone_tells_of_the_sensor(listened):
    checks = listened(sound_uart(), module_baud=9600)
    assert not_ok(checks) == {"the rest": CheckStatus.UNTESTED} and has_passed(checks)
    assert {"link", "sample rate", "gravity", "profile"} <= {check.name for check in checks}


def test_the_hosts_wrong_baud_rate_is_named_with_the_right_one(listened):
    link, sensor, *_ = listened(sound_uart(), baud=57600)
    assert link.cause.endswith("opened at 57600, and the board sends at 9600")
    assert (link.standing, sensor.standing) == (CheckStatus.FAILED, CheckStatus.OK)


def test_a_module_at_another_rate_is_suspected(listened):
    link, _ = listened(sound_uart(), module_baud=38400, patience_s=4)
    assert link.standing is CheckStatus.FAILED and "wrong baud rate" in link.cause


def test_a_port_with_nothing_on_it_fails(port):
    link, _ = examine_board(str(port.path), patience_s=0.5)
    assert (link.standing, link.figure) == (CheckStatus.FAILED, "silent")
    assert "PORT,BAUD" in link.remedy
    with pytest.raises(RotorwatchError, match="own USB port"):
        examine_board(str(port.path), radio="ble:Rotorwatch", patience_s=0.5)


@pytest.mark.parametrize(
    ("arrives_at", "port_baud", "uart_baud", "words"),
    [
        (None, None, 9600, "at any baud rate"),
        (9600, None, 0, "turned off"),
        (115200, 115200, 9600, "this end is at 115200, and the board sends at 9600"),
    ],
)
def test_why_a_radio_is_unreadable(arrives_at, port_baud, uart_baud, words):
    settings = Settings({"uart_baud": uart_baud})
    assert words in links.why_unreadable(Heard(), arrives_at, port_baud, settings, PICO).cause


@pytest.mark.parametrize(
    ("radio", "error"),
    [
        ("ble:Ann's quad", "several devices are called Ann's quad; use one"),
        ("BLE:Ann's quad", "ble:Ann's quad is not in range"),
        ("/dev/cu.Ann's quad", "/dev/cu.Ann's quad: there is no such port"),
    ],
)
def test_a_radio_that_is_not_reached_is_not_named(radio, error):
    cause = links.unreached(radio, RotorwatchError(error)).cause
    assert "Ann" not in cause and cause.endswith(error[-7:])


def test_leds_on_each_others_pins_and_a_dead_button_fail():
    answers = iter(["none", "again", "red", "yellow"])
    person = SimpleNamespace(tell=print, choose=lambda *_: next(answers))
    never_down = SimpleNamespace(run=str, value=lambda call: "False" in call)
    checks = panel.light_checks(never_down, PICO, person)
    assert [check.figure for check in checks] == ["dark", "red blinked", "yellow blinked"]
    checks.append(panel.button_check(never_down, PICO, person))
    checks.append(panel.button_check(SimpleNamespace(value=lambda call: False), PICO, None))
    assert [check.figure for check in checks[3:]] == ["stays up", "stays down"]
    assert {check.standing for check in checks} == {CheckStatus.FAILED}
