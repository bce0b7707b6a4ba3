"""The tables on trends."""

import math

from tools.bench import Figures, count_of, summed
from tools.bench.tables import ALL, NONE, Row, Table, Tables


def tables(figures: Figures) -> Tables:
    return {
        "simulated": _simulated([figures["profiled"], figures["bare"]]),
        "real": _real(figures["real"], figures["first_flags_mm"]),
    }


def _simulated(both: list[Figures]) -> Table:
    healthy = summed(count for each in both for count in each["healthy"].values())
    worn, early = (summed(each[key] for each in both) for key in ("worn", "before_an_alarm"))
    largest = max(each["largest_loss"] or math.inf for each in both)
    return Table(
        ("Simulated", "Flagged"),
        Row("Healthy histories of 24 flights", healthy, must="<= 0.05", aim="<= 0.01"),
        Row(
            "Of them, those with wind alone",
            summed(e["healthy"]["wind and routes alone"] for e in both),
        ),
        Row("Motors that lose 0.75% more each flight", worn, must=ALL),
        Row("At the latest at a loss of", largest, unit="%"),
        Row("Named before `check` raises an alarm", early, aim=ALL),
        *(
            Row(f"A sudden loss of {loss}", summed(each["sudden"][loss] for each in both))
            for loss in both[0]["sudden"]
        ),
    )


def _real(real: Figures, first_flags_mm: Figures) -> Table:
    def row(what: str, *endings: str) -> Row:
        return Row(what, summed(c for name, c in real["jumps"].items() if name.endswith(endings)))

    loaded = count_of(mm is not None for name, mm in first_flags_mm.items() if "no cut" in name)
    return Table(
        ("Real, no profile", "Flagged"),
        Row("Healthy flights, in shuffled orders", real["healthy"], must=NONE),
        Row("Crazyflie series with weights and tape, and no cut", loaded),
        row("A cut after three healthy flights: agh_octo", "agh_octo: a cut propeller"),
        row("uavfd", "uavfd: a cut propeller"),
        row("A Crazyflie's, of 6 mm or more", "1 cut by 6 mm or more"),
        row("Of less", "1 cut by less"),
        row("On two neighbours, which is like a load", "2 cut by less", "2 cut by 6 mm or more"),
    )
