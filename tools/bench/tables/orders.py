"""The tables on naming a propeller by its vibration."""

from functools import partial

from tools.bench import Count, Figures, summed
from tools.bench.tables import ALL, NONE, YES, Row, Table, Tables, across

_SOURCES = ("esc", "commands")
_FRAMES = {"quad-x": "Quads", "hexa-x": "Hexas", "octo-x": "Octos"}


def tables(figures: Figures) -> Tables:
    return {
        "real": _real(figures),
        "simulated": _simulated(figures["simulated"]),
        "all": _all(figures),
    }


def _count(outcomes: dict[str, int], word: str) -> Count:
    return outcomes.get(word, 0), sum(outcomes.values())


def _real(figures: Figures) -> Table:
    row = partial(across, [figures["as_flown"][source] for source in _SOURCES])
    planted = (_count(figures["planted"][source], "named") for source in _SOURCES)
    return Table(
        ("A real hexa", "Speeds from the ESCs", "From the commands"),
        row("Healthy flights with no alarm", "quiet", must=ALL),
        row("The 10% cut named, after take-off", "large_cut_s", unit="s", must="<= 15"),
        row("The 5% cuts named", "small_cuts", aim=ALL),
        row("Flights with a wrong motor", "wrong", must=NONE),
        Row("Planted lines named", *planted, must=ALL),
    )


def _simulated(frames: Figures) -> Table:
    def row(what: str, word: str, *cases: str, aim: str = "") -> Row:
        counts = (summed(_count(frames[name][case], word) for case in cases) for name in _FRAMES)
        return Row(what, *counts, aim=aim)

    return Table(
        ("Simulated", *_FRAMES.values()),
        row("Three times the imbalance: named", "named", "chip"),
        row("A wrong motor named", "wrong motor", "chip"),
        row(
            "No alarm when healthy, loaded or with a weak motor",
            "quiet",
            "healthy",
            "loaded",
            "weak motor",
            aim=ALL,
        ),
    )


def _all(figures: Figures) -> Table:
    named = summed(_count(frame["chip"], "named") for frame in figures["simulated"].values())
    check, batch = (
        max(cost[key] for cost in figures["cost"].values())
        for key in ("share_of_a_check", "share_in_a_batch")
    )
    return Table(
        ("In all", "Measured"),
        Row("Simulated imbalances named", named, must=">= 0.95"),
        Row("The demo's two chips named", figures["demo_chips_named"], must=YES),
        Row("Time added to one `check`", check, unit="%", must="<= 0.2"),
        Row("Time added in a batch", batch, unit="%"),
    )
