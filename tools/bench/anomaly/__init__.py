"""The anomaly detector in the joined monitor: simulated faults, healthy hours, real flights."""

from tools.bench import Figures, goal
from tools.bench.anomaly import (
    confusions,
    faults,
    healthy,
    parts,
    real,
    scenes,
    simulator,
    transfer,
)
from tools.bench.anomaly.fleet import Fleet

# The detector was developed on other seeds.
_SEED = 601
_AIRCRAFT = 30
_HEALTHY_HOURS = {"quad-x": 50, "hexa-x": 20, "plane": 30}
_SUDDEN_FAULTS = {"quad-x": 1030, "hexa-x": 1050, "plane": 1150}  # so that 1000 are brought out
_APART, _EACH_SCENE = 60, 60


def run() -> Figures:
    figures = _simulated()
    figures["healthy_after_a_still_hover"] = [
        row for name in ("quad-x", "hexa-x") for row in healthy.after_a_still_hover(name, 40, _SEED)
    ]
    figures["rotorpy"] = transfer.rotorpy()
    figures["crazyflie"] = real.crazyflie("E8") + real.crazyflie("E9", real.SYMMETRIES[:1])
    figures["crazyflie_from_one_flight"] = [real.crazyflie_from_one_flight(a) for a in ("E8", "E9")]
    figures["alfa"] = real.alfa()
    figures["alfa_from_one_flight"] = real.alfa_from_one_flight()
    figures["simulator"] = simulator.run()
    figures["goals"] = [*_simulated_goals(figures), *_real_goals(figures), *_part_goals(figures)]
    figures["goals"] += figures["simulator"].pop("goals")
    return figures


def _simulated() -> Figures:
    figures: Figures = {
        key: [] for key in ("sudden", "by_class", "apart", "healthy", "speed", "scenes")
    }
    for number, (airframe, count) in enumerate(_SUDDEN_FAULTS.items()):
        fleet = Fleet.draw(airframe, _AIRCRAFT, _SEED + number)
        flown = faults.fly(fleet, 1, count, faults.sudden, 20 if fleet.is_plane else 10)
        found = faults.outcomes(fleet, flown)
        shown = [outcome for outcome in found if outcome.brought_out]
        hidden = [outcome for outcome in found if not outcome.brought_out]
        figures["sudden"].append(faults.summary(airframe, shown))
        figures["by_class"] += faults.by_class(fleet, shown)
        figures["apart"] += faults.apart(fleet, flown, _APART)
        figures["apart"].append(faults.summary(f"{airframe}: never brought out", hidden))
        if airframe == "quad-x":
            taught, rows, labels = parts.windows(fleet, flown, 300)
            figures["information_gain"] = parts.ranking(rows, labels)
            figures["scorers"] = parts.scorers(taught, rows, labels)
            figures["spot"] = parts.thresholds(taught)
        del flown
        figures["healthy"].append(healthy.false_alarms(fleet, _HEALTHY_HOURS[airframe]))
        if not fleet.is_plane:
            figures["scenes"] += confusions.run(fleet, _EACH_SCENE)
        figures["speed"].append(transfer.speed(fleet))
    return figures


def _simulated_goals(figures: Figures) -> list[Figures]:
    goals = []
    for row in figures["sudden"]:
        name, enough = f"{row['faults']}, {row['count']} faults", row["count"] >= 1000
        in_time, localised, mean_s = row["within_0.5_s"], row["localised"], row["mean_s"]
        goals += [
            goal(
                f"must: detected in 0.5 s ({name})", ">= 0.99", in_time, enough and in_time >= 0.99
            ),
            goal(f"must: localised ({name})", ">= 0.98", localised, enough and localised >= 0.98),
            goal(f"aim: mean detection, s ({name})", "<= 0.1", mean_s, mean_s <= 0.1),
        ]
    # A healthy aircraft with a weight on an arm is healthy.
    laden = [row for row in figures["scenes"] if row["scene"] == "arm_weight"]
    hours = sum(row["hours"] for row in figures["healthy"])
    hours += sum(row["flights"] for row in laden) * scenes.DURATION_S / 3600
    events = sum(row["false_alarms"] for row in figures["healthy"])
    events += sum(row["alarms"] for row in laden)
    met = hours >= 100 and events / hours < 0.05
    return [
        *goals,
        *confusions.goals(figures["scenes"]),
        goal(f"must: false alarms an hour ({hours:.0f} h)", "< 0.05", events / hours, met),
    ]


def _real_goals(figures: Figures) -> list[Figures]:
    e8 = {row["damage"]: row for row in figures["crazyflie"] if row["aircraft"] == "E8"}
    alarms = e8[real.HEALTHY]["alarms"]
    named = e8[real.LARGE_CUT]["right_motor"] / e8[real.LARGE_CUT]["flights"]
    weighted = e8["weight"]["alarms"]
    alfa = figures["alfa"][-1]
    right = alfa["right"] / alfa["sequences"]
    return [
        goal("must: E8 alarms on healthy flights left out", "0", alarms, alarms == 0),
        goal("must: E8 right motor from 3.5 mm, mirrored too", ">= 0.95", named, named >= 0.95),
        goal("must: E8 alarms with a weight", "0", weighted, weighted == 0),
        goal("must: alfa sequences right", ">= 0.81", right, right >= 0.81),
        goal("aim: alfa sequences right", "> 0.864", right, right > 0.864),
        goal("aim: alfa mean detection, s", "< 2.02", alfa["mean_s"], alfa["mean_s"] < 2.02),
    ]


def _part_goals(figures: Figures) -> list[Figures]:
    ours, theirs = figures["scorers"][:2]
    faster = theirs["one_row_us"] / ours["one_row_us"]
    difference = max(row["difference"] for row in figures["spot"])
    return [
        goal("must: one row, times faster than PyOD's HBOS", ">= 5", faster, faster >= 5),
        goal(
            "must: SPOT's largest difference from libspot",
            "<= 0.05",
            difference,
            difference <= 0.05,
        ),
    ]
