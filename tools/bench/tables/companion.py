"""The companion benchmark's tables."""

from tools.bench import Figures
from tools.bench.tables import ALL, NONE, YES, Row, Table, Tables


def tables(figures: Figures) -> Tables:
    return {"alarms": _alarms(figures), "cost": _cost(figures), "batch": _batch(figures["batch"])}


def _alarms(figures: Figures) -> Table:
    by_design, sitl, lossy = figures["by_design"], figures["sitl"], figures["lossy_link"]
    worst_s = max(figures["on_the_wire"]["worst_s"], by_design["50 Hz"]["worst_s"])
    return Table(
        ("Alarms", "Measured"),
        Row(
            "A sudden 30% loss to STATUSTEXT at 50 Hz, at worst",
            worst_s,
            unit="s",
            must="<= 1",
            aim="<= 0.4",
        ),
        Row("At 20 Hz, at worst", by_design["20 Hz"]["worst_s"], unit="s"),
        Row("At 10 Hz: told within 2 s", by_design["10 Hz"]["found"]),
        Row("`sitl` replayed: logs with the findings of `check`", sitl["same_as_check"], must=ALL),
        Row("Its losses to STATUSTEXT, at worst", sitl["worst_s"], unit="s", must="<= 0.6"),
        Row("20% of packets lost: faults named", lossy["named"], must=ALL),
        Row("Healthy flights with an alarm", lossy["alarms"], must=NONE),
    )


def _cost(figures: Figures) -> Table:
    (one, many), endurance = figures["cost"], figures["endurance"]
    return Table(
        ("Cost", "Measured"),
        Row("One vehicle at 50 Hz, of a core", one["share_of_a_core"], unit="%", must="< 0.1"),
        Row("Its memory", one["memory_mb"], unit="MB", must="< 250"),
        Row("25 vehicles at 20 Hz, of a core", many["share_of_a_core"], unit="%", must="< 1"),
        Row("Of those, judged", many["judged_normal"], must=ALL),
        Row("An alarm among them takes", many["alarm_delay_s"], unit="s", must="< 2"),
        Row(
            f"Memory gained in {endurance['hours']:.3g} hours",
            endurance["gained_mb"],
            unit="MB",
            must="< 5",
        ),
        Row("Alarms in them", endurance["alarms"]),
    )


def _batch(batch: Figures) -> Table:
    return Table(
        ("`check` on a folder", "Measured"),
        Row("Logs of 30 s in one call", batch["logs"], must=">= 1000"),
        Row("Time on two cores", batch["wall_s"], unit="s"),
        Row("Times as fast as one", batch["speed_up"], must=">= 1.7"),
        Row("Memory late in the call, over early", batch["memory_growth"], must="<= 1.1"),
        Row(
            "A bad log and a killed worker cost only that log",
            batch["only_the_bad_log_lost"],
            must=YES,
        ),
    )
