"""How often `trend` flags a healthy aircraft, and how early it flags a wearing one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.airframe import Airframe, load_airframe
from rotorwatch.finding import Kind
from rotorwatch.fleet.drift import Drift, find_drifts
from rotorwatch.fleet.levels import Levels, levels_of
from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.verdict import judge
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
from tools.crazypad import Recording, recordings
from tools.symmetry import SYMMETRIES

SEED = 2
_FLEET = {"quad-x": 12, "hexa-x": 4}
_ORDERS = 6
_PLAIN, _VARIED, _WORN = 24, 12, 25
_LOSS_PER_FLIGHT = 0.0075


@dataclass(frozen=True)
class Life:
    """One simulated aircraft's flights, each in its own wind and on its own route."""

    airframe: Airframe
    flights: dict[str, list[Levels]]
    worn_motor: int
    first_alarm: int | None  # of `check`, among the worn flights


def fly_life(airframe: Airframe, seed: int) -> Life:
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
    levels = [levels_of(run.flight(index)) for index in range(len(kinds))]
    profile = calibrate([run.flight(0)], accept_rougher=True).profile
    alarms = (age for age, i in enumerate(worn) if judge(run.flight(i), profile).verdict.is_alarm)
    flights = {kind: [levels[i] for i in np.flatnonzero(kinds == kind)] for kind in counts}
    return Life(airframe, flights, motor, next(alarms, None))


def fly_fleet(seed: int) -> list[Life]:
    names = [name for name, count in _FLEET.items() for _ in range(count)]
    return [fly_life(load_airframe(name), 1000 * seed + n) for n, name in enumerate(names)]


def first_flag(flights: Sequence[Levels]) -> tuple[int, Drift] | None:
    """As if `trend` were run after every flight."""
    for last in range(len(flights)):
        if drifts := find_drifts(flights[: last + 1]):
            return last, drifts[0]
    return None


def _healthy_histories(life: Life, rng: np.random.Generator) -> Iterator[tuple[str, list[Levels]]]:
    def shuffled(*kinds: str) -> list[Levels]:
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
    flagged: dict[str, list[bool]] = {}
    for life in lives:
        for _ in range(orders):
            for name, history in _healthy_histories(life, rng):
                flagged.setdefault(name, []).append(first_flag(history) is not None)
    wear = []
    for life in lives:
        flag = first_flag(life.flights["plain"][:6] + life.flights["worn"])
        wear.append(
            {
                "airframe": life.airframe.name,
                "loss_when_flagged": flag and (flag[0] - 6) * _LOSS_PER_FLIGHT,
                "loss_at_alarm": life.first_alarm and life.first_alarm * _LOSS_PER_FLIGHT,
                "motor_named": bool(flag and life.worn_motor in flag[1].motors),
                "named_alone": bool(flag and flag[1].motors == (life.worn_motor,)),
            }
        )
    healthy = [{"history": k, "flagged": sum(v), "of": len(v)} for k, v in flagged.items()]
    return {"simulated_healthy": healthy, "simulated_wear": wear}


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
            flag = first_flag([levels_of(symmetry.apply(f)) for f in flights])
            cut = {symmetry.motor(motor) for motor in series[-1].motors}
            yield {
                "series": f"{name}, {symmetry.name}",
                "flights": len(series),
                "flagged_at_mm": flag and series[flag[0]].cut_mm,
                "motor_right": flag and {f"motor{m + 1}" for m in flag[1].motors} <= cut,
                "check_alarms_at_mm": alarm and alarm.cut_mm,
            }


def run() -> Figures:
    figures = score(fly_fleet(SEED))
    healthy, wear = figures["simulated_healthy"], figures["simulated_wear"]
    share = sum(row["flagged"] for row in healthy) / sum(row["of"] for row in healthy)
    early = sum(
        row["motor_named"] and row["loss_when_flagged"] < (row["loss_at_alarm"] or 1)
        for row in wear
    )
    found = sum(row["loss_when_flagged"] is not None for row in wear)
    goals = [
        goal("must: healthy histories of 24 flights ever flagged", 0.05, share, share <= 0.05),
        goal("must: worn motors flagged", len(wear), found, found == len(wear)),
        goal("aim: healthy histories of 24 flights ever flagged", 0.01, share, share <= 0.01),
        goal("aim: worn motors flagged before an alarm", len(wear), early, early == len(wear)),
    ]
    return {"goals": goals, **figures, "real_crazyflie": list(_crazyflies())}
