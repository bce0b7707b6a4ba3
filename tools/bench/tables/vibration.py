"""The vibration benchmark's tables."""

from functools import partial

from tools.bench import Figures, summed
from tools.bench.tables import ALL, NONE, Row, Table, Tables, across


def tables(figures: Figures) -> Tables:
    return {
        "verdicts": _verdicts(figures),
        "states": _states(figures["three_states"]),
        "splices": _splices(**figures["splices"]),
        "slow": _slow_or_filtered(figures["slow_or_filtered"]),
    }


def _verdicts(figures: Figures) -> Table:
    tenth, hour = figures["check_cost"]
    return Table(
        ("Vibration", "Measured"),
        Row("Right verdicts, in six mountings", figures["mounted"], must=ALL),
        Row("The same on simulated foam", figures["on_foam"], must=ALL),
        Row("Flights on which MicroPython and the host ever differ", figures["parity"], must=NONE),
        Row("Betaflight logs learnt", figures["betaflight"], must=ALL),
        Row("`check` on an hour at 1 kHz", hour["wall_s"], unit="s", must="< 10"),
        Row("Its memory", hour["peak_mb"], unit="MB", must="< 1000"),
        Row(
            "That time, divided by the time for six minutes",
            hour["cpu_s"] / tenth["cpu_s"],
            must="< 12",
        ),
    )


def _states(fits: list[Figures]) -> Table:
    row = partial(across, fits, unit="%")
    return Table(
        ("Time in the right state", *(f"{fit['aircraft']}, {fit['fitted_on']}" for fit in fits)),
        row("Rotorwatch", "rotorwatch", must=">= 0.95", aim=">= 0.99"),
        row("Plain k-means", "plain_kmeans"),
        row("The paper's single samples", "paper_per_sample"),
    )


def _splices(tii: Figures, udesa: Figures) -> Table:
    return Table(
        ("Splices", "Measured"),
        Row("tii: longest delay", tii["slowest_s"], unit="s", must="<= 0.5", aim="<= 0.25"),
        Row("udesa, one chipped tip: found within 3 s", udesa["within_3_s"], must=ALL),
        Row("Within 1 s", udesa["within_1_s"], aim=ALL),
        Row("Alarms before the splice", summed((tii["early"], udesa["early"])), aim=NONE),
    )


def _slow_or_filtered(logs: Figures) -> Table:
    octo, phoenix, hexa, small = map(
        logs.__getitem__, ("agh_octo", "phoenix", "uavfd", "nanobench")
    )
    alarms = sum(each["false_alarms"] for each in logs.values())
    return Table(
        ("Slow and filtered logs", "Measured"),
        Row("False alarms", alarms, must=NONE),
        Row(
            "ArduPilot's default log (agh_octo): healthy flights `normal`", octo["normal"], must=ALL
        ),
        Row("Its cuts flagged", octo["flagged"], must=ALL),
        Row(
            "A `.tlog` whose link drops out (phoenix): healthy flights `normal`", phoenix["normal"]
        ),
        Row(
            "Filtered IMUs (uavfd, nanobench) learnt",
            summed((hexa["learnt"], small["learnt"])),
            must=ALL,
        ),
        Row("Their healthy flights `normal`", summed((hexa["normal"], small["normal"]))),
        Row("uavfd's cuts flagged by the level alone", hexa["flagged"]),
    )
