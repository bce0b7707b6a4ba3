"""The doctor against real MicroPython. The benchmark `board` runs each fault from end to end."""

from contextlib import closing

import pytest

from rotorwatch.board.doctor import examination, links, wiring
from rotorwatch.board.doctor.hearing import Heard
from rotorwatch.board.prompt import open_prompt
from rotorwatch.board.serial_link import SerialLink
from rotorwatch.checkup import CheckStatus
from rwboard import frames, storage
from rwboard.boundaries import FAULTY
from rwboard.pins import PICO
from rwboard.settings import Settings
from tests.firmware.flying import section
from tools.bench.board.doctor import examined, rig_at_rest
from tools.emulator.ports import serial_ports
from tools.unix_port.harness import board_files

pytestmark = pytest.mark.timeout(1800)


def test_a_sound_board_passes_and_keeps_its_alarm_through_the_press_of_its_button(monkeypatch):
    monkeypatch.setattr(examination, "LISTEN_MS", 700)
    files = board_files(section(100), rate_hz=100, raw=False)
    files[storage.ALARM_FILE] = frames.encode(frames.HISTORY, bytes([FAULTY]))
    checks = {check.name: check for check in examined(rig_at_rest(files))}
    assert {check.standing for check in checks.values()} == {CheckStatus.OK}
    assert {"sensor", "heap", "blue LED", "red LED", "button", "radio"} <= set(checks)
    assert checks["sample rate"].figure == "100 Hz, set to 100"
    assert 80 < int(checks["spare time"].figure.rstrip("%")) < 97  # the bus alone takes 3%
    assert "a stored alarm" in checks["USB"].figure


def test_wrong_wires_and_a_modules_baud_rate_are_named(tmp_path):
    rig = rig_at_rest({"main.py": b""})
    with serial_ports(rig.pico, tmp_path, 38400) as ports, open_prompt(str(ports.usb), 300) as at:
        at.run(examination.IMPORT)

        def cause(sda, scl):
            rig.sensor.connect(sda, scl)
            return wiring.why_absent(at, PICO).cause

        assert cause(PICO.scl, PICO.sda) == "SDA and SCL are swapped"
        assert cause(PICO.sda, None) == "no powered module is on SCL"
        rig.chip.address = 0x6A
        assert cause(PICO.sda, PICO.scl) == "the chip at I2C address 0x6a is no MPU6050"
        rig.pico.drive(PICO.sda, False)
        assert wiring.why_absent(at, PICO).cause == "something holds SDA low"

        with closing(SerialLink(str(ports.uart), 9600)) as radio:
            arrives_at = links.rate_that_arrives(at, radio)
    check = links.why_unreadable(Heard(), arrives_at, None, Settings(), PICO)
    assert check.cause == "wrong baud rate: the module is at 38400, and the board sends at 9600"
    assert check.remedy == "rotorwatch flash --set uart_baud=38400"
