import pytest

from rotorwatch.checkup import Check, CheckStatus
from rotorwatch.report.checkup_view import check_lines, checkup_view


def test_a_failed_check_fails_the_whole_and_gives_its_cause_and_remedy():
    checks = [
        Check("sample rate", CheckStatus.OK, "1002 Hz"),
        Check("button", CheckStatus.UNTESTED, cause="nobody pressed it"),
        Check("sensor", CheckStatus.FAILED, "no answer", "SDA and SCL are swapped", "swap them"),
    ]
    assert checkup_view("a board", checks).plain.splitlines()[1:] == [
        "ok       sample rate  1002 Hz",
        "untested button",
        "                 why  nobody pressed it",
        "failed   sensor       no answer",
        "                 why  SDA and SCL are swapped",
        "              change  swap them",
        "FAILED: 1 ok, 1 untested, 1 failed.",
    ]
    assert checkup_view("a board", checks[:2]).plain.endswith("Passed: 1 ok, 1 untested.")


@pytest.mark.parametrize(
    "private",
    [
        "/home/ann/quad.json",
        "~/quad.json",
        r"C:\Users\ann\quad.json",
        "/dev/serial/by-id/usb-MicroPython_Board_e6614103e7452d2f-if00",
        "/dev/cu.usbserial-A50285BI",
        "192.168.4.17",
        "fe80::1c2d:3eff:fe4f:5a6b",
        "28:CD:C1:0A:1B:2C",
        "003A0027 3139510D 37363538",
        "6E400001-B5A3-F393-E0A9-E50E24DCCA9E",
    ],
)
def test_nothing_of_the_users_is_printed(private):
    check = Check("link", CheckStatus.FAILED, cause=f"cannot open {private}: refused")
    assert check_lines(check).plain.endswith("cannot open ...: refused")


def test_units_and_common_ports_stay_and_control_characters_go():
    words = "0.05 m/s², 0.1 °/s, 4.6.2 on /dev/serial0 or /dev/ttyAMA0 at 921600, roll / pitch"
    assert check_lines(Check("a", CheckStatus.OK, f"{words}\x1b")).plain.endswith(f"{words}?")
