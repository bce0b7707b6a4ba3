"""The tables on naming the actuator, and on false alarms in simulation."""

from functools import partial

from tools.bench import Count, Figures, summed
from tools.bench.tables import BLANK, NONE, Row, Table, Tables, across

_FRAMES = {"quad-x": "Quad", "hexa-x": "Hexa", "plane": "Plane"}
_FAULTS = {
    "two motors at once": ("Two motors of one spin at once", ">= 0.95"),
    "two motors at once, of opposite spin": ("Two of opposite spin, which is like a load", ""),
    "two motors in turn": ("Any two in turn", ">= 0.95"),
    "a twisted motor": ("A motor twisted by 5 to 12°", ""),
}
_HEALTHY, _LARGE = "healthy, left out", "one motor, 3.5 mm or more"


def tables(figures: Figures) -> Tables:
    frames = [figures["faults"][name] for name in _FRAMES]
    return {
        "sudden": _sudden(frames),
        "other": _other([frame["apart"] for frame in frames]),
        "scenes": _scenes(list(figures["scenes"].values())),
        "crazyflies": _crazyflies(figures["crazyflie"], figures["from_one_flight"]),
        "elsewhere": _elsewhere(figures["alfa"], figures["rotorpy"]),
        "parts": _parts(frames[0], figures["simulator"]),
        "false_alarms": _false_alarms(figures),
    }


def _sudden(frames: list[Figures]) -> Table:
    row = partial(across, frames)
    return Table(
        ("Sudden faults", *_FRAMES.values()),
        row("Faults that the flight brings out", "count", must=">= 1000"),
        row("Found within 0.5 s of the start", "in_time_from_injection", unit="%"),
        row("Found within 0.5 s of showing", "in_time", unit="%", must=">= 0.99"),
        row("Found at all", "ever", unit="%"),
        row("Mean delay from showing", "mean_s", unit="s", aim="<= 0.1"),
        row("Right part alone", "localised", unit="%", must=">= 0.98"),
        row("Right kind", "kind_right", unit="%"),
        row("Severity error", "severity_error"),
    )


def _other(frames: list[Figures]) -> Table:
    row = partial(across, frames)
    return Table(
        ("Other faults named", *_FRAMES.values()),
        row("A loss of 5 to 10%", "5 to 10%"),
        row("A loss of 10 to 15%", "10 to 15%"),
        row("Growing to 20–40% in 20 s", "growing"),
        row("20–40% from take-off", "from take-off"),
        row("Sudden, in a 10 Hz log", "10 Hz"),
        row("Never brought out by the flight", "hidden"),
    )


def _scenes(frames: list[Figures]) -> Table:
    def right(scene: str) -> Count:
        return summed(own[scene]["right"] for own in frames if scene in own)

    worst = min(right(scene) for scene in frames[0] if scene not in _FAULTS)
    return Table(
        ("Scenes on quads and hexas", "Right"),
        Row("The worst of the harmless disturbances", worst, must=">= 0.98"),
        *(Row(what, right(scene), must=must) for scene, (what, must) in _FAULTS.items()),
    )


def _crazyflies(groups: Figures, from_one: Figures) -> Table:
    e8, e9 = groups["E8"], groups["E9"]

    def row(what: str, group: str, key: str) -> Row:
        return Row(what, *(own[group][key] if group in own else BLANK for own in (e8, e9)))

    return Table(
        ("Real Crazyflies", "E8", "E9"),
        Row("Alarms when healthy", e8[_HEALTHY]["alarms"], e9[_HEALTHY]["alarms"], must=NONE),
        Row("E8: alarms with a weight on an arm", e8["weight"]["alarms"], BLANK, must=NONE),
        Row("E9: the same", BLANK, e9["weight"]["alarms"], aim=NONE),
        Row("E8: 3.5 mm or more cut off, named", e8[_LARGE]["named"], BLANK, must=">= 0.95"),
        Row("E9: the same", BLANK, e9[_LARGE]["named"]),
        Row("As flown, from one healthy flight", from_one["E8"]["named"], from_one["E9"]["named"]),
        row("2.5 to 3 mm, named", "one motor, 2.5-3 mm", "named"),
        row("2 mm or less, named", "one motor, 2 mm or less", "named"),
        row("Cuts on two neighbours, named", "the series on motors 1 and 2", "named"),
    )


def _elsewhere(alfa: Figures, rotorpy: Figures) -> Table:
    return Table(
        ("A real plane, and RotorPy", "Measured"),
        Row("alfa: sequences right", alfa["right"], must=">= 0.81", aim="> 0.864"),
        Row("Mean delay", alfa["mean_s"], unit="s", aim="< 2.02"),
        Row("False alarms", alfa["false_alarms"]),
        Row("Right part, of the faults found", alfa["part_named"]),
        Row("Aileron faults found", alfa["ailerons_found"]),
        Row("RotorPy: sudden losses of 10 to 30% named", rotorpy["sudden"]),
        Row("The same from take-off", rotorpy["early"]),
        Row("False alarms", rotorpy["alarms"]),
    )


def _parts(quad: Figures, simulator: Figures) -> Table:
    (ours, *theirs), spot = quad["scorers"].values(), quad["spot"]
    faster = quad["scorers"]["HBOS"]["one_row_us"] / ours["one_row_us"]
    return Table(
        ("Against references", "Measured"),
        Row("Our features that rank best by information gain", quad["kept_among_the_best"]),
        Row("AUC of our HBOS", ours["auc"]),
        Row("Best of PyOD's HBOS, kNN, LOF and CBLOF", max(each["auc"] for each in theirs)),
        Row("One row, times as fast as PyOD's HBOS", faster, must=">= 5"),
        Row("SPOT's threshold, off libspot's by", spot["difference"], unit="%", must="<= 0.05"),
        Row("Its rate at a nominal 0.1%", spot["rate"], unit="%"),
        Row(
            "Simulator, million vehicle-steps a second",
            simulator["rate_hz"] / 1e6,
            must=">= 1",
            aim=">= 2.5",
        ),
        Row("Times as fast as RotorPy's batch", simulator["times_dopri5"], must=">= 30"),
        Row("The same with its quickest integrator", simulator["times_rk4"], must=">= 30"),
    )


def _false_alarms(figures: Figures) -> Table:
    # A healthy aircraft with a weight on an arm is healthy.
    flown, laden = figures["healthy"], [own["arm_weight"] for own in figures["scenes"].values()]
    hours = sum(each["hours"] for each in (*flown.values(), *laden))
    alarms = sum(e["false_alarms"] for e in flown.values()) + sum(e["alarms"][0] for e in laden)
    shaking = sum(flown["plane"]["flights_by_method"].get(m, 0) for m in ("vibration", "vibe"))
    slow, commands = (
        summed(own[log] for own in figures["after_a_still_hover"].values())
        for log in ("10 Hz", "motor commands alone")
    )
    from_one = figures["from_one_flight"]
    return Table(
        ("Healthy flights", "Measured"),
        Row("Simulated hours", hours, must=">= 100"),
        Row("False alarms in them", alarms),
        Row("False alarms an hour", alarms / hours, must="< 0.05"),
        Row("Planes' flights with a vibration alarm", shaking, must=NONE),
        Row("Calibrated in dead calm, 10 Hz log: flights with an alarm", slow),
        Row("The same with motor commands alone", commands),
        Row(
            "Real, calibrated on one flight: Crazyflies",
            summed(from_one[name]["alarms"] for name in ("E8", "E9")),
        ),
        Row("A plane with no outputs logged", from_one["alfa"]["alarms"]),
    )
