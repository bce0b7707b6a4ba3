"""The anomaly detector in the joined monitor: simulated faults, healthy hours, real flights."""

from collections.abc import Callable
from functools import cache, partial

from tools.bench import Figures
from tools.bench.anomaly import confusions, faults, healthy, parts, real, simulator, transfer
from tools.bench.anomaly.fleet import Fleet
from tools.bench.processes import spread

# The detector was developed on other seeds.
_SEED = 601
_AIRCRAFT = 30
_HEALTHY_HOURS = {"quad-x": 50, "hexa-x": 20, "plane": 30}
_SUDDEN_FAULTS = {"quad-x": 1030, "hexa-x": 1050, "plane": 1150}  # so that 1000 are brought out
_MULTIROTORS = ("quad-x", "hexa-x")
_APART, _EACH_SCENE, _STILL_AIRCRAFT = 60, 60, 20


@cache
def _fleet(airframe: str) -> Fleet:
    return Fleet.draw(airframe, _AIRCRAFT, _SEED + list(_SUDDEN_FAULTS).index(airframe))


def _with_fleet(part: Callable[..., object], airframe: str, size: int) -> object:
    return part(_fleet(airframe), size)


def _faults(fleet: Fleet, count: int) -> Figures:
    flown = faults.fly(fleet, 1, count, faults.sudden, 20 if fleet.is_plane else 10)
    found = faults.outcomes(fleet, flown)
    shown = [outcome for outcome in found if outcome.brought_out]
    hidden = [outcome for outcome in found if not outcome.brought_out]
    figures = {
        **faults.summary(shown),
        "apart": {**faults.apart(fleet, flown, _APART), "hidden": faults.localised(hidden)},
    }
    if fleet.name == "quad-x":
        taught, rows, labels = parts.windows(fleet, flown, 300)
        figures["kept_among_the_best"] = parts.kept_among_the_best(rows, labels)
        figures["scorers"] = parts.scorers(taught, rows, labels)
        figures["spot"] = parts.thresholds(taught)
    return figures


def run() -> Figures:
    def each(part: Callable[..., object], sizes: dict[str, int]) -> Figures:
        return {name: partial(_with_fleet, part, name, size) for name, size in sizes.items()}

    figures = spread(
        {
            "healthy": each(healthy.false_alarms, _HEALTHY_HOURS),
            "faults": each(_faults, _SUDDEN_FAULTS),
            "scenes": each(confusions.run, dict.fromkeys(_MULTIROTORS, _EACH_SCENE)),
            "crazyflie": {
                "E8": partial(real.crazyflie, "E8"),
                "E9": partial(real.crazyflie, "E9", real.SYMMETRIES[:1]),
            },
            "after_a_still_hover": {
                name: partial(healthy.after_a_still_hover, name, _STILL_AIRCRAFT, _SEED)
                for name in _MULTIROTORS
            },
            "rotorpy": transfer.rotorpy,
            "from_one_flight": {
                **{name: partial(real.crazyflie_from_one_flight, name) for name in ("E8", "E9")},
                "alfa": real.alfa_from_one_flight,
            },
            "alfa": real.alfa,
        }
    )
    return figures | {"simulator": simulator.run()}
