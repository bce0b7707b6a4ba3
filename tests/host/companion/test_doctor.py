from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rotorwatch.airframe import load_airframe
from rotorwatch.board import ports
from rotorwatch.checkup import CheckStatus, has_passed
from rotorwatch.cli.main import main
from rotorwatch.companion import raspberry_pi
from rotorwatch.companion.doctor import TEST_TEXT
from rotorwatch.companion.links import open_link
from rotorwatch.companion.loop import CompanionOptions
from rotorwatch.companion.news import Notice
from rotorwatch.flight import ACCEL
from rotorwatch.logs.mavlink.packets import Packer
from rotorwatch.report.companion_view import link_in_words
from rotorwatch.sim.autopilot_settings import Px4Wiring
from rotorwatch.sim.telemetry import Autopilot
from tools.companion_process import FarEnd, PtyEnd, free_port
from tools.companion_rig import Rig, stretch
from tools.emulator.ports import PseudoPort

QUAD, PLANE = load_airframe("quad-x"), load_airframe("plane")


def examined(run, autopilot, choices=None, *, answering=True):
    """The companion as it starts, and its checks by name."""
    rig, first = Rig(choices or CompanionOptions()), 0
    rig.answering = answering
    while not rig.companion.checkups:
        assert first < len(run.time_s)
        rig.fly(stretch(run, first, first := first + 100), [(autopilot, 0)], step_s=0.2)
    return rig, {check.name: check for check in rig.companion.checkups[1]}


def troubles(checks):
    return [n for n, c in checks.items() if c.standing in (CheckStatus.WARNING, CheckStatus.FAILED)]


def doctor(run, autopilot, link, *arguments):
    """The command, while the first second of a flight plays on and on at the far end."""
    far, later_s = FarEnd(link, [(autopilot, 0)]), 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(CliRunner().invoke, main, ["doctor", *map(str, arguments)])
        while not running.done():
            far.play(stretch(run, 0, 100, later_s := later_s + 1))
    far.listen()
    return running.result(), [m.text for _, m in far.heard if m.get_type() == "STATUSTEXT"]


def test_it_passes_on_px4_over_udp(flights):
    place = f"127.0.0.1:{free_port()}"
    with closing(open_link(f"udpout:{place}")) as link:
        result, texts = doctor(flights.trips, Autopilot(QUAD), link, f"udpin:{place}")
    assert result.exit_code == 0 and "warning" not in result.output, result.output
    assert "PX4 1.16.0" in result.output and "3 front left" in result.output
    assert texts[-1] == TEST_TEXT


def test_it_passes_on_ardupilot_at_a_port_that_it_finds_to_be_no_board(flights, tmp_path):
    port = PseudoPort(tmp_path / "tty")
    port.plug()
    result, _ = doctor(flights.trips, Autopilot(QUAD, 1, "ardupilot"), PtyEnd(port), port.path)
    port.unplug()
    assert result.exit_code == 0 and "ArduPilot 4.7.0" in result.output, result.output


def test_a_wrong_baud_rate_is_named_with_the_right_one(flights, tmp_path):
    port, quiet = PseudoPort(tmp_path / "tty"), Autopilot(QUAD, 1, "ardupilot")
    port.plug()
    result, _ = doctor(flights.trips, quiet, PtyEnd(port, 115200), f"{port.path},921600")
    port.unplug()
    assert result.exit_code == 1
    assert "wrong baud rate: the autopilot sends at 115200" in result.output


def test_an_autopilot_is_not_taken_for_a_board_because_of_the_baud_option(flights, tmp_path):
    port, autopilot = PseudoPort(tmp_path / "tty"), Autopilot(QUAD)
    port.plug()
    result, _ = doctor(flights.trips, autopilot, PtyEnd(port, 57600), port.path, "--baud", 57600)
    port.unplug()
    assert result.exit_code == 2 and "PORT,BAUD" in result.output


def test_with_no_board_it_names_no_option_that_it_lacks(monkeypatch):
    monkeypatch.setattr(ports, "serial_ports", list)
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 1 and "no board" in result.output and "--port" not in result.output


def test_silence_and_wrong_usage():
    place = f"udpin:127.0.0.1:{free_port()}"
    silent = CliRunner().invoke(main, ["doctor", place, "--timeout", "1"])
    assert silent.exit_code == 1 and "no autopilot's heartbeat" in silent.output
    assert CliRunner().invoke(main, ["doctor", place, "--baud", "9600"]).exit_code == 2
    assert CliRunner().invoke(main, ["doctor", "--airframe", "quad-x"]).exit_code == 2


def test_a_sound_set_up_gets_no_warning_and_its_profile_is_checked(flights):
    rig, checks = examined(
        flights.aloft, Autopilot(QUAD, 1, "ardupilot"), CompanionOptions(flights.profile)
    )
    assert not troubles(checks) and "thrust" in checks["profile"].figure
    assert not any("Set-up" in notice.text for notice in rig.told(Notice))


def test_a_profile_of_another_frame(flights):
    autopilot = Autopilot(load_airframe("quad-plus"), 1, "ardupilot")
    assert troubles(examined(flights.aloft, autopilot, CompanionOptions(flights.profile))[1]) == [
        "profile"
    ]


@pytest.mark.parametrize(
    ("wiring", "remedy"),
    [
        (Px4Wiring("dshot", has_io=True), "-s SERVO_OUTPUT_RAW_1 -r 50"),
        (Px4Wiring("dronecan", has_io=True), "check the ULog"),
    ],
)
def test_no_motor_outputs_is_told_everywhere(flights, wiring, remedy):
    rig, checks = examined(flights.aloft, Autopilot(QUAD, wiring=wiring))
    assert troubles(checks) == ["motors", "thrust"] and not has_passed(checks.values())
    assert "no motor outputs" in checks["motors"].figure and remedy in checks["motors"].remedy
    assert any(remedy in notice.text for notice in rig.told(Notice))
    texts = {m.text for _, m in rig.sent("STATUSTEXT")}
    assert texts == {"Rotorwatch set-up fault: motors", "Rotorwatch: unknown, no motor outputs"}
    assert link_in_words(rig.companion, rig.companion.verdicts[0]).startswith("no motor outputs")


def test_a_motor_that_no_output_drives(flights):
    autopilot = Autopilot(QUAD, 1, "ardupilot")
    autopilot.parameters["SERVO3_FUNCTION"] = 0
    motors = examined(flights.aloft, autopilot)[1]["motors"]
    assert motors.cause == "no output drives motor 3" and "SERVOn_FUNCTION" in motors.remedy


@pytest.mark.parametrize(
    ("flavour", "changes", "expected"),
    [
        ("ardupilot", {f"SERVO{n}_FUNCTION": 0 for n in range(1, 5)}, ["motors", "thrust"]),
        ("px4", {"PWM_MAIN_MIN2": 1500, "PWM_MAIN_MAX2": 1500}, ["motors", "thrust"]),
        ("ardupilot", {"SERVO5_FUNCTION": 37, "SERVO6_FUNCTION": 38}, ["motors", "thrust"]),
        ("ardupilot", {"FRAME_TYPE": 77}, ["frame", "thrust"]),
    ],
)
def test_outputs_that_arrive_and_cannot_be_judged_fail(flights, flavour, changes, expected):
    autopilot = Autopilot(QUAD, 1, flavour)
    autopilot.parameters |= changes
    checks = examined(flights.aloft, autopilot)[1]
    assert [name for name, c in checks.items() if c.standing is CheckStatus.FAILED] == expected


def test_outputs_that_are_only_taken_in_order_warn(flights):
    autopilot = Autopilot(QUAD)
    autopilot.parameters = {n: v for n, v in autopilot.parameters.items() if "_FUNC" not in n}
    checks = examined(flights.aloft, autopilot)[1]
    assert troubles(checks) == ["motors"] and "taken in order" in checks["motors"].cause


def test_samples_that_have_just_stopped_fail(flights):
    rig, _ = examined(flights.aloft, Autopilot(QUAD, 1, "ardupilot"))
    rig.wait(0.9)
    assert not has_passed(rig.companion.examine(1))


def test_an_imu_that_sends_only_zeros_fails(flights):
    signals = flights.aloft.signals
    blind = replace(flights.aloft, signals={**signals, **{n: 0 * signals[n] for n in ACCEL}})
    assert troubles(examined(blind, Autopilot(QUAD, 1, "ardupilot"))[1]) == ["thrust"]


def test_a_folder_without_this_aircraft_s_profile_fails(flights):
    _, checks = examined(flights.aloft, Autopilot(QUAD), CompanionOptions(flights.profile.parent))
    assert troubles(checks) == ["profile"] and not has_passed(checks.values())


def test_escs_on_the_later_outputs_count(flights):
    rig, _ = examined(flights.aloft, autopilot := Autopilot(QUAD, 1, "ardupilot"))
    for first in range(0, 300, 10):
        rig.post([Packer(1, 1).pack("ESC_TELEMETRY_9_TO_12")])
        rig.fly(stretch(flights.aloft, first, first + 10, 10), [(autopilot, 0)], step_s=0.1)
    escs = next(check for check in rig.companion.examine(1) if check.name == "ESCs")
    assert escs.standing is CheckStatus.OK
    assert rig.companion.vehicles[1].rates.measured_hz["ESC_TELEMETRY_1_TO_4"] > 8


def test_a_refused_rate_is_named_and_passes_where_enough_is_granted(plane):
    _, checks = examined(plane[1], Autopilot(PLANE, 1, "ardupilot"))
    assert troubles(checks) == ["refused rate"] and has_passed(checks.values())
    refused = checks["refused rate"]
    assert "ATTITUDE 40 of 50" in refused.figure and "SCHED_LOOP_RATE" in refused.remedy


@pytest.mark.parametrize(
    ("flavour", "changes", "remedy"),
    [
        ("px4", {"MAV_1_FORWARD": 0}, "set MAV_1_FORWARD to 1"),
        ("ardupilot", {"MAV3_OPTIONS": 6}, "set MAV3_OPTIONS to 4"),
        ("ardupilot", {"SERIAL1_PROTOCOL": 23, "MAV2_OPTIONS": 2}, "SERIAL2"),
    ],
)
def test_a_port_that_forwards_nothing(flights, flavour, changes, remedy):
    autopilot = Autopilot(QUAD, 1, flavour)
    autopilot.parameters |= changes
    rig, checks = examined(flights.aloft, autopilot)
    station = checks["ground station"]
    assert station.standing is CheckStatus.FAILED and remedy in station.cause + station.remedy
    assert link_in_words(rig.companion, rig.companion.verdicts[0]).endswith("no ground station")


def test_an_autopilot_that_cannot_hear_us(flights):
    _, checks = examined(flights.aloft, Autopilot(QUAD, 1, "ardupilot"), answering=False)
    assert "RX pin" in checks["autopilot"].remedy and not has_passed(checks.values())


@pytest.mark.parametrize(
    ("model", "device", "expected"),
    [
        ("Raspberry Pi 5 Model B", "ttyAMA10", ["uart0-pi5"]),
        ("Raspberry Pi 4 Model B", "ttyS0", ["disable-bt"]),
        ("Raspberry Pi 4 Model B", "ttyAMA0", []),
        ("NVIDIA Jetson", "ttyS0", []),
    ],
)
def test_a_raspberry_pi_s_poor_ports(model, device, expected, tmp_path, monkeypatch):
    (tmp_path / "model").write_text(model)
    monkeypatch.setattr(raspberry_pi, "MODEL_FILE", tmp_path / "model")
    remedies = [check.remedy for check in raspberry_pi.port_checks(device)]
    assert all(overlay in remedy for overlay, remedy in zip(expected, remedies, strict=True))
