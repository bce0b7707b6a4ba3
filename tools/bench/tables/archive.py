"""The archive benchmark's tables."""

from tools.bench import Count, Figures, count_of, summed
from tools.bench.tables import ALL, NONE, Row, Table, Tables

_DEEP, _SHALLOW = "cut of 3 mm or more", "cut, less"


def tables(figures: Figures) -> Tables:
    return {
        "real": _real(figures["octo"], figures["field"]),
        "crazyflies": _crazyflies([figures["E8"], figures["E9"]]),
        "simulated": _simulated(figures["simulated"]),
    }


def _real(octo: Count, field: Figures) -> Table:
    return Table(
        ("Real archives", "Measured"),
        Row("An octo, with two cut propellers: right verdicts", octo, must=ALL),
        Row("`field`: aircraft that get a profile", field["with_a_profile"]),
        Row("Crashes and cuts taken into a profile", field["unsound_used"], must=NONE),
        Row("Crashes and cuts flagged", field["unsound_flagged"]),
        Row("Healthy flights flagged", field["healthy_flagged"]),
        Row("Healthy flights outside the profile that are `normal`", field["unused_normal"]),
    )


def _crazyflies(aircraft: list[Figures]) -> Table:
    def row(what: str, key: str, *damages: str) -> Row:
        return Row(
            what, *(summed((own[d][key], own[d]["flights"]) for d in damages) for own in aircraft)
        )

    return Table(
        ("Crazyflie archives", "E8", "E9"),
        row("Taped flights taken into the profile", "used", "tape"),
        row("Cut flights taken into the profile", "used", _DEEP, _SHALLOW),
        row("Cuts of 3 mm or more flagged", "alarms", _DEEP),
        row("The same by a profile picked by label", "alarms if picked by label", _DEEP),
        row("False alarms, healthy or with a weight", "alarms", "none", "weight"),
    )


def _simulated(fleet: list[Figures]) -> Table:
    def total(key: str) -> Count:
        return summed(each[key] for each in fleet)

    def changes_found(is_changed: bool) -> Count:
        return count_of(each["change_found"] for each in fleet if each["changed"] == is_changed)

    worst = max(each["worst_loss_used"] for each in fleet)
    return Table(
        ("Simulated archives", "Measured"),
        Row("Aircraft that get a profile", count_of(e["has_profile"] for e in fleet), must=ALL),
        Row("Largest loss taken into one", worst, unit="%", must="< 0.15"),
        Row("A new battery or propellers noticed", changes_found(True)),
        Row("A change seen where there was none", changes_found(False)),
        Row("Losses of 15% or more flagged", total("flagged")),
        Row("The same by a profile picked by label", total("flagged_if_picked")),
        Row("False alarms", total("false_alarms")),
    )
