"""The logs benchmark's tables."""

from tools.bench import Figures
from tools.bench.tables import ALL, BLANK, NONE, Row, Table, Tables

_FLIGHTS = {
    "imu, damaged": "tii and udesa, damaged",
    "imu, healthy": "tii, udesa and f450, healthy",
    "crazypad, damaged": "Crazyflie, cut",
    "crazypad, healthy": "Crazyflie, healthy",
}


def tables(figures: Figures) -> Tables:
    judges = sorted(figures["against_the_autopilots"].items())
    rows = (Row(judge, *(own.get(key, BLANK) for key in _FLIGHTS)) for judge, own in judges)
    return {
        "autopilots": Table(("Alarms", *_FLIGHTS.values()), *rows),
        "reading": _reading(figures),
    }


def _reading(figures: Figures) -> Table:
    speed = figures["speed"]
    return Table(
        ("Reading and judging", "Measured"),
        Row("Known crashes, tip-overs and healthy sets told right", figures["outcomes"], must=ALL),
        Row(
            "Samples equal to the reference library's",
            figures["least_agreeing"],
            unit="%",
            must=">= 0.98",
        ),
        Row("Reading time over that library's", figures["time_over_reference"], must="<= 1.5"),
        Row("Times real time", speed["times_real_time"], must=">= 200"),
        Row("With a profile", speed["with_a_profile"], must=">= 50"),
        Row("Betaflight, at 0.5 to 2 kHz", speed["betaflight"], must=">= 50"),
        Row("A whole `check` over `ulog_info`", speed["over_ulog_info"], must="<= 5", aim="<= 3"),
        Row("`--help`", speed["help_s"], unit="s", must="<= 0.3"),
        Row(
            "Memory for a made-up 500 MB log",
            max(figures["large_log_mb"].values()),
            unit="MB",
            must="< 2000",
        ),
        Row("Damaged copies that crash a reader", figures["readers_that_fail"], must=NONE),
        Row("Others that crash or hang `check`", figures["checks_that_fail"], must=NONE),
    )
