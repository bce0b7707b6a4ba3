"""What only a 32-bit processor with real drivers can show. Times are emulated, so repeatable."""

import numpy as np
import pytest

from rotorwatch.board.compiling import compile_firmware
from rotorwatch.detectors.vibration.kernel import Kernel
from rwboard import frames, storage
from rwboard.boundaries import FAILURE
from rwboard.pins import PICO
from tests.firmware.flying import flight, last_hello, received, section
from tools.bench.board import measures
from tools.bench.board.rig import Rig
from tools.emulator.flash_memory import FLASH_BYTES
from tools.unix_port.harness import board_files


@pytest.mark.parametrize("architecture", ["xtensawin", "rv32imc", "armv7emsp"])
def test_the_firmware_compiles_for_the_other_boards(architecture):
    assert compile_firmware(architecture)["rwboard/energy.mpy"].startswith(b"M")


def test_every_sample_is_streamed_with_time_to_spare():
    figures = measures.steady_flight(flight(("healthy", 2)), section(), 0.48)
    assert (figures["rate_hz"], figures["samples_lost"]) == (pytest.approx(1000, abs=2), 0)
    assert 0.29 < figures["busy_share"] <= 0.45
    assert figures["blue_after_power_up_s"] < 1


def test_the_heap_does_not_grow():
    assert measures.heap_bytes_per_s(flight(("healthy", 2)), section(), blocks=14) == 0


def flash_pages(pico):
    return np.frombuffer(bytes(pico.mcu.flash[:FLASH_BYTES]), np.uint8).reshape(-1, 256)


def test_a_bad_day():
    """One flight through it all, as each start-up takes seconds to emulate."""
    full_scale = np.tile([[32767], [-32768]], (200, 6))
    counts = np.vstack((flight(("healthy", 2.64)), full_scale, flight(("ground", 3))))
    files = board_files(section(), uart_baud=57600)
    del files[storage.JOURNAL_FILE]  # as at its first start
    rig = Rig(counts, files)
    pico = rig.pico

    pico.usb.opened = True
    rig.run_to_sample(560)
    assert pico.level(PICO.blue)
    batch = frames.read_blocks(received(bytes(pico.usb.sent), frames.BLOCKS)[0].payload)
    expected = Kernel(1000).measure(counts[:480].T)[batch.first_sample // 40 :][:6]
    assert np.array_equal([record.block for record in batch.records], expected)

    pico.usb.stalled = True
    rig.run_to_sample(700)
    pico.usb.fall_silent()
    rig.run_to_sample(900)
    assert not rig.chip.bytes_overflowed and len(pico.edges[PICO.blue]) == 1

    rig.sensor.stick(9)
    pico.usb.stalled = False
    pico.usb.wake()
    pico.usb.sent.clear()
    rig.run_to_sample(1400)
    assert pico.level(PICO.blue) and not pico.restarts
    assert last_hello(bytes(pico.uarts[0].sent)).counters["bus_errors"]
    assert received(bytes(pico.usb.sent))[-1].time_ms > 1300

    pico.mcu.clock.tick(0.31e9)  # time passes and the processor does nothing
    pico.run(0.001)
    restart_s = pico.time_s
    assert pico.restarts == 1 and not pico.level(PICO.blue)
    assert rig.wait_for(PICO.blue, 1.0) - restart_s < 1

    flash_before, overflowed = flash_pages(pico), rig.chip.bytes_overflowed
    rig.wait_for(PICO.failure, 1.0)
    pico.run(0.06)
    assert pico.files[storage.JOURNAL_FILE].endswith(
        frames.encode(frames.HISTORY, bytes([FAILURE]))
    )
    assert rig.chip.bytes_overflowed == overflowed
    # Flash takes no time here. Blank pages beside used ones can be programmed with no erase.
    programmed = np.flatnonzero((flash_pages(pico) != flash_before).any(axis=1))
    assert len(programmed) <= 2 and (flash_before[programmed] == 0xFF).all()
    assert (flash_before[programmed // 16 * 16] != 0xFF).any(axis=1).all()
    assert storage.ALARM_FILE not in pico.files
    assert pico.mcu.watchdog.scratch_data[0] & 0xFF == FAILURE  # for a restart to find
    pico.run_until(lambda: not pico.level(PICO.failure), 2.0)
    pico.run(0.1)
    history = frames.read_history(frames.decode(pico.files[storage.ALARM_FILE]).payload)
    assert history.state == FAILURE and not pico.files[storage.JOURNAL_FILE]
    at_full_scale = Kernel(1000).measure(full_scale.T)[-1]
    assert any(np.array_equal(record.block, at_full_scale) for _, record in history.moments)

    assert pico.exec("print('prompt')").strip() == "prompt"
    pico.run(1.0)
    assert pico.restarts == 1
