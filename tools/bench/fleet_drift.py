"""How often `trend` flags a healthy aircraft, and how early it flags wear or damage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.finding import Kind
from rotorwatch.fleet.flags import find_flags
from rotorwatch.fleet.jumps import MIN_EARLIER, find_jumps
from rotorwatch.fleet.levels import FlightLevels, levels_of
from rotorwatch.fleet.series import Flag
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
from rotorwatch.profile import Profile
from rotorwatch.sim import (
    PATTERNS,
    Fault,
    Mission,
    Multirotors,
    Scenario,
    Wind,
    draw_aircraft,
    simulate,
)
from tools.bench import Figures, count_of, summed
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import SIMULATED, stretches_by_file
from tools.bench.processes import spread
from tools.crazypad import Recording, recordings

SEED = 2
_FLEET = {"quad-x": 12, "hexa-x": 4}
_ORDERS = 6
_PLAIN, _VARIED, _WORN = 24, 12, 25
_LOSS_PER_FLIGHT = 0.0075
_SUDDEN_LOSSES = (0.09, 0.135, 0.18)
_REAL_ORDERS = 50


@dataclass(frozen=True)
class Life:
    """One simulated aircraft's flights, each in its own wind and on its own route."""

    airframe: Airframe
    flights: dict[str, list[FlightLevels]]
    worn_motor: int
    first_alarm: int | None  # of `check`, among the worn flights


def fly_life(airframe: Airframe, seed: int) -> tuple[Life, Life]:
    """With a profile from its first flight, and with none."""
    rng = np.random.default_rng(seed)
    growing, place = np.linspace(0, 1, _VARIED), rng.uniform(-0.3, 0.3, (2, 1))
    counts = {"plain": _PLAIN, "worn": _WORN}
    counts |= dict.fromkeys(("loaded", "any load", "growing load", "ageing battery"), _VARIED)
    kinds = np.repeat(list(counts), list(counts.values()))
    share, where, sag = np.zeros(len(kinds)), np.zeros((2, len(kinds))), np.zeros(len(kinds))
    share[kinds == "loaded"], where[:, kinds == "loaded"] = 0.25, place
    share[kinds == "any load"] = rng.uniform(0, 0.3, _VARIED)
    where[:, kinds == "any load"] = rng.uniform(-0.3, 0.3, (2, _VARIED))
    share[kinds == "growing load"], sag[kinds == "ageing battery"] = 0.3 * growing, 0.12 * growing
    where[:, kinds == "growing load"] = place
    craft = draw_aircraft(airframe, 1, seed, (0.3, 5.0)).take([0] * len(kinds)).scattered(seed)
    assert isinstance(craft, Multirotors)
    craft = craft.with_payload(share, *where)
    craft = replace(craft, battery_sag=craft.battery_sag + sag)
    motor, worn = int(rng.integers(len(airframe.motors))), np.flatnonzero(kinds == "worn").tolist()
    faults: list[Fault | None] = [None] * len(kinds)
    for age, index in enumerate(worn[1:], 1):
        faults[index] = Fault(f"motor{motor + 1}", Kind.EFFICIENCY_LOSS, age * _LOSS_PER_FLIGHT, 0)
    mission = Mission(rng.choice(PATTERNS, len(kinds)).tolist(), take_off=False, land=False)
    run = simulate(Scenario(craft, 30, seed, mission, Wind(rng.uniform(0, 7, len(kinds))), faults))
    flights = [run.flight(index) for index in range(len(kinds))]
    profile = calibrate(flights[:1], accept_rougher=True).profile
    alarms = (age for age, i in enumerate(worn) if judge(flights[i], profile).verdict.is_alarm)
    first_alarm = next(alarms, None)

    def life(known: Profile | None) -> Life:
        levels: dict[str, list[FlightLevels]] = {kind: [] for kind in counts}
        for kind, flight in zip(kinds, flights, strict=True):
            levels[kind].append(levels_of(flight, known))
        return Life(airframe, levels, motor, first_alarm)

    return life(profile), life(None)


def first_flag(
    flights: Sequence[FlightLevels], airframe: Airframe | None
) -> tuple[int, Flag] | None:
    """As if `trend` were run after every flight."""
    for last in range(len(flights)):
        if flags := find_flags(flights[: last + 1], airframe):
            return last, flags[0]
    return None


def _healthy_histories(
    life: Life, rng: np.random.Generator
) -> Iterator[tuple[str, list[FlightLevels]]]:
    def shuffled(*kinds: str) -> list[FlightLevels]:
        pool = [flight for kind in kinds for flight in life.flights[kind]]
        return [pool[index] for index in rng.permutation(len(pool))]

    yield "wind and routes alone", shuffled("plain")
    yield "any load, off centre", shuffled("plain", "any load", "loaded")[:_PLAIN]
    yield "a load fitted, unmarked", shuffled("plain")[:_VARIED] + shuffled("loaded")
    yield "a load taken off, unmarked", shuffled("loaded") + shuffled("plain")[:_VARIED]
    for kind in ("growing load", "ageing battery"):
        yield kind, shuffled("plain")[:_VARIED] + life.flights[kind]


def score(lives: Sequence[Life]) -> Figures:
    rng = np.random.default_rng(0)
    flagged: dict[str, list[bool]] = {}
    for life in lives:
        for _ in range(_ORDERS):
            for name, history in _healthy_histories(life, rng):
                flag = first_flag(history, life.airframe)
                flagged.setdefault(name, []).append(flag is not None)
    losses, early = [], []
    for life in lives:
        if flag := first_flag(life.flights["plain"][:6] + life.flights["worn"], life.airframe):
            age = flag[0] - 6
            losses.append(age * _LOSS_PER_FLIGHT)
            early.append(life.worn_motor in flag[1].motors and age < (life.first_alarm or np.inf))
    return {
        "healthy": {name: count_of(flags) for name, flags in flagged.items()},
        "worn": (len(losses), len(lives)),
        "before_an_alarm": (sum(early), len(lives)),
        "largest_loss": max(losses, default=None),
        "sudden": {
            f"{100 * loss:g}%": count_of(_jump_names_it(life, loss) for life in lives)
            for loss in _SUDDEN_LOSSES
        },
    }


def _jump_names_it(life: Life, loss: float) -> bool:
    damaged = life.flights["worn"][round(loss / _LOSS_PER_FLIGHT)]
    jumps = find_jumps([*life.flights["plain"][:MIN_EARLIER], damaged], life.airframe)
    return any(life.worn_motor in jump.motors for jump in jumps)


def _real_aircraft() -> Iterator[tuple[str, list[Flight], dict[str, list[Flight]]]]:
    """Each one's healthy flights, and its damaged ones by their damage."""
    flown: dict[str, dict[bool, list[Flight]]] = {}
    for file, stretches in stretches_by_file().items():
        labels = {stretch.label for stretch in stretches} - {"ground", "unsure"}
        if labels in ({"healthy"}, {"damaged"}) and not file.startswith(SIMULATED):
            own = flown.setdefault(stretches[0].aircraft, {False: [], True: []})
            own["damaged" in labels] += flights_of(file)
    for aircraft, own in flown.items():
        yield aircraft, own[False], {"a cut propeller": own[True]}
    for aircraft in ("E8", "E9"):
        healthy: list[Flight] = []
        cuts: dict[str, list[Flight]] = {}
        for each in recordings(aircraft):
            if each.damage == "none":
                healthy.append(each.read())
            elif each.damage == "cut":
                size = "6 mm or more" if each.cut_mm / len(each.motors) >= 6 else "less"
                cuts.setdefault(f"{len(each.motors)} cut by {size}", []).append(each.read())
        yield aircraft, healthy, cuts


def real_series() -> Figures:
    """With no profile. Healthy flights in any order; and each damaged one after three of them."""
    rng, quiet, jumps = np.random.default_rng(0), [], {}
    for name, flights, damages in _real_aircraft():
        healthy = [levels for levels in map(levels_of, flights) if levels != FlightLevels()]
        if len(healthy) < MIN_EARLIER:
            continue
        airframe = flights[0].info.airframe
        if len(healthy) > MIN_EARLIER:
            orders = (rng.permutation(len(healthy)) for _ in range(_REAL_ORDERS))
            quiet.append(count_of(first_flag([healthy[i] for i in o], airframe) for o in orders))
        for damage, damaged in damages.items():
            if latest := [levels for levels in map(levels_of, damaged) if levels != FlightLevels()]:
                jumps[f"{name}: {damage}"] = count_of(
                    find_jumps([*healthy[:MIN_EARLIER], each], airframe) for each in latest
                )
    return {"healthy": summed(quiet), "jumps": jumps}


def crazyflie_series() -> dict[str, list[Recording]]:
    """Real flights, put in order of damage: the logs hold no dates."""
    series = {}
    for aircraft in ("E8", "E9"):
        flown = recordings(aircraft)
        healthy = [r for r in flown if r.damage == "none"]
        cuts = sorted((r for r in flown if r.damage == "cut"), key=lambda r: r.cut_mm)
        series[f"{aircraft}: motor 3 cut"] = healthy + [r for r in cuts if r.motors == ("motor3",)]
        if both := [r for r in cuts if "motor2" in r.motors]:
            series[f"{aircraft}: motors 1 and 2 cut"] = both
        loads = [r for r in flown if r.damage in ("tape", "weight")]
        series[f"{aircraft}: no cut; weights and tape"] = healthy + loads
    return series


def _first_flags_mm() -> Figures:
    """The cut at which each series is flagged, if it is."""
    cuts_mm = {}
    for name, series in crazyflie_series().items():
        flights = [recording.read() for recording in series]
        flag = first_flag([levels_of(flight) for flight in flights], flights[0].info.airframe)
        cuts_mm[name] = flag and series[flag[0]].cut_mm
    return cuts_mm


def run() -> Figures:
    names = [name for name, count in _FLEET.items() for _ in range(count)]
    lives = [
        partial(fly_life, load_airframe(name), 1000 * SEED + n) for n, name in enumerate(names)
    ]
    figures = spread({"real": real_series, "first_flags_mm": _first_flags_mm, "lives": lives})
    profiled, bare = zip(*figures.pop("lives"), strict=True)
    return figures | spread({"profiled": partial(score, profiled), "bare": partial(score, bare)})
