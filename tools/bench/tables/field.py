"""The field benchmark's tables, and the README's headline."""

from functools import partial

from tools.bench import Figures, summed
from tools.bench.tables import ALL, NONE, Row, Table, Tables, across

_GROUPS = {
    "real, no profile": "Real, no profile",
    "real, with a profile": "Real, with one",
    "simulated, no profile": "`sitl`, no profile",
    "simulated, with a profile": "`sitl`, with one",
}
_QUIET, _PLANTED = "quiet when healthy", "planted fault named"


def tables(figures: Figures) -> Tables:
    groups = [figures["groups"][name] for name in _GROUPS]
    return {
        "headline": _headline(groups[:2], figures["timed"]),
        "checks": _checks(groups),
        "together": _together(groups, figures["worse than recorded"]),
        "cuts": _cuts(figures["timed"]),
        "halves": Table(
            ("Thresholds chosen again", "On one half", "On the other"),
            across(
                figures["halves"], "Chosen threshold, as a multiple of the shipped one", "factor"
            ),
            across(figures["halves"], "The rest: healthy stretches with no alarm", _QUIET),
            across(figures["halves"], "The rest: planted faults named", _PLANTED),
        ),
    }


def _headline(real: list[Figures], timed: Figures) -> Table:
    row = partial(across, real)
    healthy_s = [group["normal_s"][1] for group in real]
    rates = (3600 * g["false alarms"] / s for g, s in zip(real, healthy_s, strict=True))
    cuts = [timed["buaa, no profile, as flown"], timed["buaa, with a profile, as flown"]]
    return Table(
        ("Development data", "No profile", "With a profile"),
        Row("False alarms an hour", *(round(rate, 1) for rate in rates)),
        row("False alarms", "false alarms"),
        Row("Minutes of healthy flight", *(round(each_s / 60) for each_s in healthy_s)),
        row("Crashes found", "crash found"),
        row("Cut propellers found (a hexa and an octo)", "propellers found"),
        row("Propellers named, with 5 or 10% cut off a blade (the hexa)", "propellers named"),
        across(cuts, "Motor cuts named within 0.5 s (one quad)", "in_time"),
        across(cuts, "Their median delay", "median_s", unit="s"),
    )


def _checks(groups: list[Figures]) -> Table:
    row = partial(across, groups)
    return Table(
        ("Labelled logs", *_GROUPS.values()),
        row("Read", "read", must=ALL),
        row("Ground stretches with no alarm", "quiet when ground", must=ALL),
        row("Healthy stretches with no alarm", _QUIET),
        row("Crashes found", "crash found", must=ALL),
        row("Damage found", "damaged found"),
        row("Damage and crashes not called `normal`", "not called normal"),
        row("Faults with no wrong motor named", "no wrong motor", must=ALL),
        row("Planted faults named: a fifth more command", _PLANTED, aim=">= 0.95"),
        row("A tenth more", f"smaller {_PLANTED}", aim=">= 0.95"),
    )


def _together(groups: list[Figures], worse: list[str]) -> Table:
    bare, profiled = (
        {
            key: summed(group[key] for group in groups[first::2])
            for key in (_QUIET, _PLANTED, "normal_s")
        }
        for first in (0, 1)
    )
    alarms = [each[_QUIET][1] - each[_QUIET][0] for each in (bare, profiled)]
    normal_s, healthy_s = profiled["normal_s"]
    return Table(
        ("Real and `sitl` together", "Measured"),
        Row("Healthy stretches with an alarm, no profile", alarms[0], must="<= 1"),
        Row("The same with a profile", alarms[1], must=NONE),
        Row("A fifth more command named, no profile", bare[_PLANTED], must=">= 0.85"),
        Row("The same with a profile", profiled[_PLANTED], must=">= 0.85"),
        Row("Healthy time that is `normal`", normal_s / healthy_s, unit="%", must=">= 0.9"),
        Row("Counts that got worse since they were last recorded", len(worse), must=NONE),
    )


def _cuts(timed: Figures) -> Table:
    cuts, bare = timed["buaa, with a profile"], timed["buaa, no profile"]
    sitl = timed["sitl, with a profile"]
    return Table(
        ("Sudden faults", "Measured"),
        Row("Real motor cuts named within 0.5 s", cuts["in_time"], must=ALL),
        Row("Median delay", cuts["median_s"], unit="s", must="<= 0.2", aim="<= 0.1"),
        Row("Longest delay", cuts["longest_s"], unit="s"),
        Row("`failure` within another 0.5 s", cuts["failure_in_time"], must=ALL),
        Row("With no profile: named in time", bare["in_time"], must=">= 0.9"),
        Row("With no profile: `failure` in time", bare["failure_in_time"], must=">= 0.9"),
        Row("`sitl`: losses of 10 to 100% named in time", sitl["in_time"], must=ALL),
        Row("`sitl`: sized within 0.05", sitl["sized"], must=ALL),
    )
