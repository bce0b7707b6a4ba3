"""The ensemble benchmark's tables."""

from functools import partial

from tools.bench import Figures, summed
from tools.bench.tables import ALL, NONE, Row, Table, Tables, across

_LARGE, _SMALL = "one cut, 3.5 mm or more", "one cut, under 3.5 mm"


def tables(figures: Figures) -> Tables:
    left_out = partial(across, list(figures["left_out"].values()))
    return {
        "named": _named(figures),
        "gain": _gain(figures),
        "left_out": Table(
            ("`field`, real with a profile", "Every method", "No ensemble", "No cascade"),
            left_out("Healthy stretches with no alarm", "quiet when healthy"),
            left_out("Damage found", "damaged found"),
            left_out("A fifth more command named", "planted fault named"),
            left_out("A tenth more", "smaller planted fault named"),
        ),
    }


def _named(figures: Figures) -> Table:
    def row(what: str, *cases: Figures) -> Row:
        judges = ("ensemble", "without it", "with it")
        return Row(what, *(summed(case[f"{who}: named"] for case in cases) for who in judges))

    pairs, e8, e9 = figures["field"]["cases"], figures["E8"], figures["E9"]
    return Table(
        ("Named", "By the ensemble", "By `anomaly`", "By the two"),
        row("Pairs, a tenth more command", pairs["a tenth more command"]),
        row("Pairs, a twentieth more", pairs["a twentieth more command"]),
        row("E8, cuts under 3.5 mm", e8[_SMALL]),
        row("E9, single cuts", e9[_SMALL], e9[_LARGE]),
        row("RotorPy, a 30% loss from take-off", figures["rotorpy"]["30% loss"]),
        row("RotorPy, 15%", figures["rotorpy"]["15% loss"]),
    )


def _gain(figures: Figures) -> Table:
    real = [*figures["field"]["cases"].values(), *figures["E8"].values(), *figures["E9"].values()]
    more_named, more_wrong = (
        sum(case[f"with it: {outcome}"][0] - case[f"without it: {outcome}"][0] for case in real)
        for outcome in ("named", "wrong")
    )
    members = figures["field"]["members"]
    return Table(
        ("The ensemble", "Measured"),
        Row(
            "E8's cuts of 3.5 mm or more named", figures["E8"][_LARGE]["ensemble: named"], must=ALL
        ),
        Row("Real flights: faults that it adds", more_named, must="> 0"),
        Row("Wrong alarms that it adds", more_wrong, must=NONE),
        Row("One member alone, a tenth more command: named", members["named"]),
        Row("The same: wrong", members["wrong"]),
        Row("A second of flight", figures["ms_a_second"], unit="ms", must="<= 1"),
        Row("Retraining, by its card", figures["training_minutes"], unit="min", must="< 30"),
    )
