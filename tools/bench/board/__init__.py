"""The firmware on an emulated Pico at 125 MHz, and the host's decoder."""

from functools import partial

from rwboard.pins import PICO
from tools.bench import Figures
from tools.bench.board import decoding, doctor, measures
from tools.bench.board.flights import cruise_counts, section
from tools.bench.processes import spread
from tools.unix_port.harness import board_files

_TAUGHT, _HEALTHY = "tii/healthy_a.csv", "tii/healthy_b.csv"
_ONE, _TWO, _THREE = (f"tii/{count}_broken.csv" for count in ("one", "two", "three"))
_STEADY_S = 6.0  # two rounds of every kind of frame

# Damaged flight, what the profile was calibrated on, the pin, and where in a block damage starts.
_ALARMS = {
    "yellow, one broken": (_ONE, (_TAUGHT,), "yellow", 1),
    "yellow, two broken": (_TWO, (_TAUGHT,), "yellow", 30),
    "failure": (_THREE, (_TAUGHT,), "failure", 10),
    "failure, labelled": (_TWO, (_TAUGHT, _ONE, _TWO), "failure", 20),
}


def _alarm_delay_s(damaged: str, taught: tuple[str, ...], pin: str, offset: int) -> float:
    healthy = cruise_counts(_HEALTHY, 0, 1)[: measures.SETTLED_SAMPLES + 40 + offset]
    return measures.alarm_delay_s(
        healthy, cruise_counts(damaged, 1, 3), section(*taught), getattr(PICO, pin)
    )


def run() -> Figures:
    healthy, taught = cruise_counts(_HEALTHY, 0, _STEADY_S + 1), section(_TAUGHT)
    return spread(
        {
            "doctor_names": doctor.faults_named,
            "steady": partial(measures.steady_flight, healthy, taught, _STEADY_S),
            "heap_bytes_per_s": partial(measures.heap_bytes_per_s, healthy, taught),
            "doctor": partial(doctor.on_a_sound_board, board_files(taught)),
            "alarm_delays_s": {name: partial(_alarm_delay_s, *c) for name, c in _ALARMS.items()},
            "with_usb": partial(measures.steady_flight, healthy, taught, 0.96, usb_cable=True),
            "decoding": decoding.run,
        }
    )
