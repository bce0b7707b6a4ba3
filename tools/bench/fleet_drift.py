"""How often `trend` flags a healthy aircraft, and how early it flags wear or damage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.finding import Kind
from rotorwatch.fleet.flags import find_flags
from rotorwatch.fleet.jumps import LEAST_EARLIER, find_jumps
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
from tools.bench import Figures, goal
from tools.bench.field.cache import flights_of
from tools.bench.field.labels import SIMULATED, stretches_by_file
from tools.crazypad import Recording, recordings
from tools.symmetry import SYMMETRIES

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


def fly_fleet(seed: int) -> list[tuple[Life, Life]]:
    names = [name for name, count in _FLEET.items() for _ in range(count)]
    return [fly_life(load_airframe(name), 1000 * seed + n) for n, name in enumerate(names)]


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


def score(lives: Sequence[Life], orders: int = _ORDERS) -> Figures:
    rng = np.random.default_rng(0)
    flagged: dict[str, list[str | None]] = {}
    for life in lives:
        for _ in range(orders):
            for name, history in _healthy_histories(life, rng):
                flag = first_flag(history, life.airframe)
                flagged.setdefault(name, []).append(flag[1].shape if flag else None)
    wear = []
    for life in lives:
        flag = first_flag(life.flights["plain"][:6] + life.flights["worn"], life.airframe)
        wear.append(
            {
                "airframe": life.airframe.name,
                "loss_when_flagged": flag and (flag[0] - 6) * _LOSS_PER_FLIGHT,
                "loss_at_alarm": life.first_alarm and life.first_alarm * _LOSS_PER_FLIGHT,
                "motor_named": bool(flag and life.worn_motor in flag[1].motors),
                "named_alone": bool(flag and flag[1].motors == (life.worn_motor,)),
            }
        )
    healthy = [
        {"history": name, "drift": v.count("drift"), "jump": v.count("jump"), "of": len(v)}
        for name, v in flagged.items()
    ]
    sudden = [
        {"loss": loss, "named": sum(_jump_names_it(life, loss) for life in lives), "of": len(lives)}
        for loss in _SUDDEN_LOSSES
    ]
    return {"simulated_healthy": healthy, "simulated_wear": wear, "simulated_jumps": sudden}


def _jump_names_it(life: Life, loss: float) -> bool:
    damaged = life.flights["worn"][round(loss / _LOSS_PER_FLIGHT)]
    jumps = find_jumps([*life.flights["plain"][:LEAST_EARLIER], damaged], life.airframe)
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
    rng, quiet, jumps = np.random.default_rng(0), [], []
    for name, flights, damages in _real_aircraft():
        healthy = [levels for levels in map(levels_of, flights) if levels != FlightLevels()]
        if len(healthy) < LEAST_EARLIER:
            continue
        airframe = flights[0].info.airframe
        if len(healthy) > LEAST_EARLIER:
            orders = (rng.permutation(len(healthy)) for _ in range(_REAL_ORDERS))
            count = sum(bool(first_flag([healthy[i] for i in o], airframe)) for o in orders)
            quiet.append(
                {"aircraft": name, "flights": len(healthy), "flagged": count, "of": _REAL_ORDERS}
            )
        for damage, damaged in damages.items():
            if latest := [levels for levels in map(levels_of, damaged) if levels != FlightLevels()]:
                count = sum(
                    bool(find_jumps([*healthy[:LEAST_EARLIER], f], airframe)) for f in latest
                )
                jumps.append(
                    {"aircraft": name, "damage": damage, "flagged": count, "of": len(latest)}
                )
    return {"real_healthy": quiet, "real_jumps": jumps}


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


def _crazyflies() -> Iterator[Figures]:
    for name, series in crazyflie_series().items():
        flights: list[Flight] = [recording.read() for recording in series]
        profile = calibrate(flights[:3], accept_rougher=True).profile
        alarm = next(
            (r for r, f in zip(series, flights, strict=True) if judge(f, profile).verdict.is_alarm),
            None,
        )
        for symmetry in SYMMETRIES[:2]:
            levels = [levels_of(symmetry.apply(f)) for f in flights]
            flag = first_flag(levels, flights[0].info.airframe)
            cut = {symmetry.motor(motor) for motor in series[-1].motors}
            yield {
                "series": f"{name}, {symmetry.name}",
                "flights": len(series),
                "flagged_at_mm": flag and series[flag[0]].cut_mm,
                "motor_right": flag and {f"motor{m + 1}" for m in flag[1].motors} <= cut,
                "check_alarms_at_mm": alarm and alarm.cut_mm,
            }


def run() -> Figures:
    profiled, bare = (score(lives) for lives in zip(*fly_fleet(SEED), strict=True))
    healthy, wear = (profiled[key] + bare[key] for key in ("simulated_healthy", "simulated_wear"))
    share = sum(row["drift"] + row["jump"] for row in healthy) / sum(row["of"] for row in healthy)
    real = real_series()
    false = sum(row["flagged"] for row in real["real_healthy"])
    early = sum(
        row["motor_named"] and row["loss_when_flagged"] < (row["loss_at_alarm"] or 1)
        for row in wear
    )
    found = sum(row["loss_when_flagged"] is not None for row in wear)
    goals = [
        goal("must: healthy histories of 24 flights ever flagged", 0.05, share, share <= 0.05),
        goal("must: healthy real series flagged", 0, false, false == 0),
        goal("must: worn motors flagged", len(wear), found, found == len(wear)),
        goal("aim: healthy histories of 24 flights ever flagged", 0.01, share, share <= 0.01),
        goal("aim: worn motors flagged before an alarm", len(wear), early, early == len(wear)),
    ]
    unprofiled = {f"{key}_with_no_profile": rows for key, rows in bare.items()}
    return {"goals": goals, **profiled, **unprofiled, **real, "real_crazyflie": list(_crazyflies())}
