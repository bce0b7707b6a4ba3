"""The board benchmark's table."""

from functools import partial

from tools.bench import Figures
from tools.bench.tables import ALL, NONE, Row, Table, Tables


def tables(figures: Figures) -> Tables:
    steady, delays_s, decoding = figures["steady"], figures["alarm_delays_s"], figures["decoding"]
    yellow_s = max(delay_s for name, delay_s in delays_s.items() if name.startswith("yellow"))
    alarm = partial(Row, unit="s", must="<= 0.5")
    table = Table(
        ("Emulated Pico", "Measured"),
        Row("Sample rate", steady["rate_hz"], unit="Hz", must="= 1000"),
        Row("Samples lost", steady["samples_lost"], must=NONE),
        Row("Heap growth", figures["heap_bytes_per_s"], unit="B/s", must=NONE),
        Row("Busy", steady["busy_share"], unit="%", must="<= 0.45", aim="<= 0.35"),
        Row("Busy with USB streaming too", figures["with_usb"]["busy_share"], unit="%"),
        Row("Power-up to blue", steady["blue_after_power_up_s"], unit="s"),
        alarm("First damaged sample to yellow", yellow_s, aim="<= 0.25"),
        alarm("To the failure pin", delays_s["failure"], aim="<= 0.25"),
        alarm("The same, calibrated on damaged flights too", delays_s["failure, labelled"]),
        Row("`doctor`: checks that a sound board passes", figures["doctor"], must=ALL),
        Row(
            "`doctor`: swapped wires and wrong baud rates named", figures["doctor_names"], must=ALL
        ),
        Row("Host, with 1% of bytes damaged: wrong frames accepted", decoding["wrong"], must=NONE),
        Row("Intact frames accepted", decoding["intact_accepted"], must=ALL),
        Row("Decoding, times real time", decoding["times_real_time"], must=">= 200"),
    )
    return {"emulated": table}
