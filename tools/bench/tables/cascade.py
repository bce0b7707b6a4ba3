"""The cascade benchmark's tables."""

from functools import partial

from tools.bench import Figures, count_of, summed
from tools.bench.tables import NONE, Row, Table, Tables, across

_PAIRS, _ALONE = "another flight's profile", "no profile"
_FRAMES = {"hexa-x": "Hexa", "octo-x": "Octo", "octo-quad-x": "Coaxial octo"}
# What the cascade of 0.1.0 took on the same machine.
_MAX_MS = {
    "healthy log": ("A second of healthy flight", 0.36),
    "faulty log": ("A second of faulty flight", 2.6),
    "faulty, live": ("The same, live", 11.4),
}


def tables(figures: Figures) -> Tables:
    return {
        "real": _real(figures["planted"], figures["buaa"], figures["sitl"]),
        "whole": _whole(figures["simulated"]["whole_flights"]),
        "simulated": _simulated(figures),
    }


def _real(planted: list[Figures], cuts: Figures, sitl: list[Figures]) -> Table:
    def row(what: str, how: str, gain: float, who: str = "cascade", **targets: str) -> Row:
        (own,) = (each for each in planted if (each["judged with"], each["gain"]) == (how, gain))
        return Row(what, (own[f"{who}: named"], own["flights"]), **targets)

    wrong = summed((each["cascade: wrong"], each["flights"]) for each in planted)
    held = count_of(abs(each["error"]) <= 2 * each["sd"] for each in sitl)
    return Table(
        ("Real flights, and `sitl`", "Measured"),
        row("Pairs, a fifth more command: named", _PAIRS, 1.2, must=">= 0.9"),
        row("The same by `anomaly`", _PAIRS, 1.2, "anomaly"),
        row("Pairs, a tenth more: named", _PAIRS, 1.1),
        row("The same by `anomaly`", _PAIRS, 1.1, "anomaly"),
        row("No profile, a fifth more: named", _ALONE, 1.2, aim=">= 0.9"),
        Row("A wrong motor, or a finding when healthy", wrong, must=NONE),
        *(
            Row(
                f"Motor cuts named within 1 s, {how}",
                (own["named within 1 s"], own["cuts"]),
                must=">= 0.9",
            )
            for how, own in cuts.items()
        ),
        Row(
            "`sitl`: largest severity error",
            max(abs(each["error"]) for each in sitl),
            must="<= 0.05",
        ),
        Row("Within two standard deviations", held, must=">= 0.9"),
    )


def _whole(flights: list[Figures]) -> Table:
    windy = [each for each in flights if each["wind_ms"] == 9]
    row = partial(across, windy)
    return Table(
        ("Simulated whole flights, at 9 m/s", *(_FRAMES.get(e["airframe"], "Quad") for e in windy)),
        row("Faulty flights", "faulty_flights"),
        row("Right motor", "right_motor", unit="%", aim=">= 0.99"),
        row("Wrong motors", "wrong_motor"),
        row("Right kind", "right_kind", unit="%"),
        row("Severity error", "severity_error"),
        row("Findings in as many healthy flights", "false_alarms"),
    )


def _simulated(figures: Figures) -> Table:
    quads = [each for each in figures["simulated"]["by_wind"] if each["airframe"] == "quad-x"]
    rotorpy, neighbours = figures["rotorpy"], figures["neighbours"]

    def worst(what: str, head: str, must: str) -> Row:
        return Row(what, min(each[head] for each in quads), unit="%", must=must)

    return Table(
        ("Simulated quads", "Measured"),
        worst("The network, in the worst wind: faulty or not", "vehicle", ">= 0.99"),
        worst("Right motor", "actuator", ">= 0.99"),
        worst("Right kind", "kind", ">= 0.97"),
        Row("Severity error", max(each["severity_error"] for each in quads), must="<= 0.02"),
        Row(
            "RotorPy, whole flights: right motor", rotorpy["right_motor"], unit="%", must=">= 0.95"
        ),
        Row("Severity error", rotorpy["severity_error"], must="<= 0.05"),
        Row("False alarms", rotorpy["false_alarms"], must=NONE),
        Row("In a formation of five: wrong windows", neighbours["alone"]),
        Row("The same with the neighbours' gusts taken out", neighbours["with its neighbours"]),
        *(
            Row(what, figures["ms_a_second"][case], unit="ms", must=f"<= {most_ms}")
            for case, (what, most_ms) in _MAX_MS.items()
        ),
        Row("Retraining, by its card", figures["training_minutes"], unit="min", must="<= 30"),
    )
