"""`rotorwatch doctor` on the emulated Pico: sound, and with the faults that builders make."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rotorwatch.board.doctor import examine_board
from rotorwatch.checkup import Check, CheckStatus
from rwboard.block import COUNTS_PER_G
from rwboard.pins import PICO
from tools.bench import Count, count_of
from tools.bench.board.rig import Rig
from tools.emulator.pico import Pico
from tools.emulator.ports import serial_ports
from tools.unix_port.harness import board_files

_PATIENCE_S = 600  # the emulator is slow
_NOISE_COUNTS = (13, 13, 13, 1.3, 1.3, 1.3)  # from the data sheet, over 260 Hz
_PRESS_S = 0.15


class Watcher:
    """A person who watches the emulated pins, and presses the button when told to."""

    def __init__(self, pico: Pico) -> None:
        self._pico = pico
        self._looked_s = 0.0

    def tell(self, words: str) -> None:
        self._looked_s = self._pico.time_s
        if words.startswith("Press"):
            self._pico.press(PICO.button, after_s=0.2, for_s=_PRESS_S)

    def choose(self, question: str, answers: Sequence[str]) -> str:
        edges = {name: self._pico.edges[getattr(PICO, name)] for name in ("blue", "yellow", "red")}
        lit = [name for name in edges if edges[name] and edges[name][-1][0] > self._looked_s]
        return lit[0] if len(lit) == 1 else "none"


def rig_at_rest(files: dict[str, bytes]) -> Rig:
    counts = np.random.default_rng(0).normal((0, 0, COUNTS_PER_G, 0, 0, 0), _NOISE_COUNTS, (999, 6))
    return Rig(counts.round().astype(int), files)


def examined(rig: Rig, module_baud: int | None = 9600, baud: int | None = None) -> list[Check]:
    """Raises RuntimeError unless the board is left as it was found, and running."""
    pico, files = rig.pico, rig.pico.files
    with (
        tempfile.TemporaryDirectory() as folder,
        serial_ports(pico, Path(folder), module_baud) as ports,
    ):
        checks = examine_board(
            str(ports.usb),
            radio=str(ports.uart),
            baud=baud,
            operator=Watcher(pico),
            patience_s=_PATIENCE_S,
        )
    pico.run_until(lambda: pico.uarts[0].sent and pico.mcu.watchdog.timer.enable, 2.0)
    if pico.files != files or pico.edges[PICO.failure]:
        raise RuntimeError("the doctor changed the board's files, or raised its failure pin")
    return checks


def on_a_sound_board(files: dict[str, bytes]) -> Count:
    """The checks that pass."""
    return count_of(check.standing is CheckStatus.OK for check in examined(rig_at_rest(files)))


def faults_named() -> Count:
    slow = board_files(None, rate_hz=100)
    swapped = rig_at_rest(slow)
    swapped.sensor.connect(sda=PICO.scl, scl=PICO.sda)
    miswired = examined(swapped, module_baud=38400)
    on_a_wire = examined(rig_at_rest(slow), module_baud=None, baud=115200)
    return count_of(
        any(check.name == name and words in check.cause for check in checks)
        for checks, name, words in (
            (miswired, "sensor", "SDA and SCL are swapped"),
            (miswired, "radio", "the module is at 38400"),
            (on_a_wire, "radio", "this end is at 115200"),
        )
    )
