"""The real commands against real MicroPython on an emulated Pico."""

import json
import signal

import numpy as np
import pytest

from rotorwatch.board.capture_file import read_frames
from rotorwatch.board.compiling import compile_firmware
from rotorwatch.detectors.vibration.units import to_counts
from rotorwatch.flight import ACCEL, GYRO
from rotorwatch.logs import read_log
from rwboard import frames, storage
from rwboard.pins import PICO
from tools.board_stream import board_frames, hover_counts, write_capture
from tools.emulator.pico import UNIQUE_ID, Pico
from tools.emulator.ports import serial_ports
from tools.emulator.sensor import WiredSensor
from tools.mpu6050_model import Mpu6050Model

pytestmark = pytest.mark.timeout(1800)

RATE_HZ = 200  # the real flights were logged at 195 Hz
OWN_PROGRAM = b"print('my weather station')\n"


def as_fifo(counts):
    return np.rint(counts).astype(">i2").tobytes()


@pytest.fixture
def run(start):
    def run_command(*arguments, exit_code=0):
        process = start(*arguments)
        said = process.communicate()[0]
        assert process.returncode == exit_code, said
        return said

    return run_command


@pytest.fixture
def profile_of(tmp_path, run):
    def calibrated(counts):
        sent = board_frames(counts, RATE_HZ, raw=False, board=UNIQUE_ID)
        write_capture(tmp_path / "healthy.rwc", (0, sent))
        run("calibrate", tmp_path / "healthy.rwc", "-o", tmp_path / "profile.json")
        return tmp_path / "profile.json"

    return calibrated


def test_flash_mends_a_cut_then_updates_a_running_board(tmp_path, start, run, wait_for, profile_of):
    firmware = compile_firmware("armv6m")
    pico = Pico({"main.py": OWN_PROGRAM, "rwboard/frames.py": b"shadows the compiled one"})
    chip = Mpu6050Model(as_fifo(hover_counts(2, RATE_HZ)), repeat=True)
    WiredSensor(pico, chip)
    profile = profile_of(hover_counts(15, RATE_HZ))

    with serial_ports(pico, tmp_path) as ports:
        flash = ("flash", "--port", ports.usb, "--timeout", 300)
        first = (*flash, "--profile", profile, "--set", f"rate_hz={RATE_HZ}")
        cut_short = start(*first)
        wait_for(lambda: "rwboard/block.mpy" in pico.files)
        ports.cut_power()
        assert "stopped answering" in cut_short.communicate()[0]
        assert "main.py" not in pico.files

        wait_for(lambda: pico.usb.enumerated and ports.usb.exists())
        said = run(*first)
        assert "Raspberry Pi Pico" in said and "the sensor answers" in said
        files = pico.files
        on_board = files.pop(storage.PROFILE_FILE)
        section = json.loads(profile.read_text())["sections"]["vibration"]["board"]
        assert json.loads(frames.decode(on_board).payload)["lines"] == section["lines"]
        assert json.loads(files.pop(storage.SETTINGS_FILE))["rate_hz"] == RATE_HZ
        assert files.pop(storage.JOURNAL_FILE) == b""
        assert files == {**firmware, "main.py.1.bak": OWN_PROGRAM}
        wait_for(lambda: pico.level(PICO.blue))

        assert pico.mcu.watchdog.timer.enable
        restarts = pico.restarts
        chip.zeros = True
        said = run(*flash, "--set", "uart_baud=115200", exit_code=1)
        assert "Writing 2 of" in said and "kept its profile" in said
        assert "installed, but the sensor answers but gives no data" in said
        assert pico.restarts == restarts + 1
    settings = json.loads(pico.files[storage.SETTINGS_FILE])
    assert (settings["rate_hz"], settings["uart_baud"]) == (RATE_HZ, 115200)
    assert pico.files[storage.PROFILE_FILE] == on_board


def test_a_real_flight_from_flash_to_lights_to_check(
    tmp_path, data_dir, start, run, wait_for, profile_of
):
    def counts_of(name):
        (flight,) = read_log(data_dir / "tii" / f"{name}.csv")
        body = to_counts(np.stack([flight.signals[axis].values for axis in (*ACCEL, *GYRO)])).T
        return body * (1, -1, -1, 1, -1, -1)

    def cruise(counts):
        return counts[len(counts) // 2 :][: 10 * RATE_HZ]

    healthy, broken = counts_of("healthy_b"), cruise(counts_of("three_broken"))
    ground = as_fifo(healthy[:RATE_HZ])
    # The test above writes the modules, which takes long.
    pico = Pico({path: code for path, code in compile_firmware("armv6m").items() if "/" in path})
    chip = Mpu6050Model(ground, repeat=True)
    WiredSensor(pico, chip)
    profile, recording = profile_of(counts_of("healthy_a")), tmp_path / "flight.rwc"

    def heard(path, kind):
        recorded = path.exists() and path.stat().st_size
        return [f for _, f in read_frames(path) if f.kind == kind] if recorded else []

    def fly(fifo, duration_s):
        chip.recording, start_s = fifo, pico.time_s
        wait_for(lambda: pico.time_s > start_s + duration_s)
        return start_s

    with serial_ports(pico, tmp_path) as ports:
        settings = ("--set", f"rate_hz={RATE_HZ}", "--timeout", 300)
        run("flash", "--port", ports.usb, "--profile", profile, *settings)
        capture = start("capture", ports.uart, "-o", recording)  # at an HC-05's 9600 baud
        wait_for(lambda: heard(recording, frames.BLOCKS))
        take_off_s = fly(as_fifo(cruise(healthy)), 3.5)
        break_s = fly(as_fifo(broken), 1.5)
        landing_s = fly(ground, 0)
        wait_for(lambda: storage.ALARM_FILE in pico.files)
        capture.send_signal(signal.SIGINT)
        assert "Losses: none" in capture.communicate()[0]

        fetch = start("capture", ports.usb, "-o", tmp_path / "history.rwc")
        wait_for(lambda: heard(tmp_path / "history.rwc", frames.HISTORY))
        fetch.send_signal(signal.SIGINT)
        assert "Stored alarm: failure" in fetch.communicate()[0]

    def edges(gpio, after_s):
        return [edge for edge in pico.edges[gpio] if edge[0] > after_s]

    blue_off_s, blue = edges(PICO.blue, take_off_s + 1)[0]
    assert not blue and break_s < blue_off_s < break_s + 0.5
    assert not edges(PICO.blue, blue_off_s)
    alarms = edges(PICO.yellow, take_off_s) + edges(PICO.red, take_off_s)
    assert min(alarms)[0] == pytest.approx(blue_off_s, abs=0.001)
    (raised_s, _), (lowered_s, _) = pico.edges[PICO.failure]
    assert break_s < raised_s < break_s + 1 and lowered_s > landing_s
    assert edges(PICO.red, raised_s)[0] == (pytest.approx(raised_s, abs=0.001), True)
    assert len(edges(PICO.heartbeat, take_off_s)) > 80

    result = json.loads(run("check", recording, "--profile", profile, "--json", exit_code=5))
    assert {"ground", "normal", "failure"} <= {span["state"] for span in result["spans"]}
