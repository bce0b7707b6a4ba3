"""RotorPy in wind, hours of healthy flight in our own simulator, and the time a window takes."""

import time
from dataclasses import replace
from itertools import product

import numpy as np

from rotorwatch.airframe import load_airframe
from rotorwatch.detectors import ensemble
from rotorwatch.detectors.base import Setup
from rotorwatch.detectors.ensemble.windows import COMMANDS, SIGNALS, windows_of
from rotorwatch.detectors.signals import conditioned
from rotorwatch.finding import Kind
from rotorwatch.flight import ACCEL, ATTITUDE, GYRO, POSITION, VELOCITY
from rotorwatch.sim import Fault, Mission, Scenario, Wind, draw_aircraft, simulate
from tools.bench import Figures
from tools.bench.ensemble.trials import ALONE, Trial, count_findings, profile_of, score_case
from tools.rotorpy_flights import VEHICLES, rotorpy_flights

_MOTORS = SIGNALS[COMMANDS]
_LOGGED = (*SIGNALS, *ACCEL, *POSITION, *VELOCITY, "armed", "landed")
_WINDS_MS = (0.0, 5.0, 9.0)
_LOSSES = (0.0, 0.15, 0.3)
_FAULTS = {
    "loss of 5% to 20%": (Kind.EFFICIENCY_LOSS, 0.05, 0.2),
    "loss of 20% to 40%": (Kind.EFFICIENCY_LOSS, 0.2, 0.4),
    "loss of 40% to 100%": (Kind.EFFICIENCY_LOSS, 0.4, 1.0),
    "lock": (Kind.LOCK, 0.5, 1.4),
    "fluctuation": (Kind.FLUCTUATION, 0.05, 0.3),
}


def rotorpy() -> list[Figures]:
    """Each vehicle is calibrated on one calm flight."""
    plans = list(product(VEHICLES, _WINDS_MS, _LOSSES, _MOTORS))
    faults = [Fault(m, Kind.EFFICIENCY_LOSS, loss) if loss else None for _, _, loss, m in plans]
    *flights, first, second = rotorpy_flights(
        [*(plan[0] for plan in plans), *VEHICLES],
        [*faults, None, None],
        [*(plan[1] for plan in plans), 0.0, 0.0],
        duration_s=20.0,
        seed=7,
    )
    profiles = dict(zip(VEHICLES, (profile_of([first]), profile_of([second])), strict=True))
    cases: dict[str, list[Trial]] = {}
    for (vehicle, wind_ms, loss, motor), flight in zip(plans, flights, strict=True):
        case = f"{wind_ms:g} m/s, " + (f"{loss:.0%} loss" if loss else "healthy")
        cases.setdefault(case, []).append(Trial(flight, profiles[vehicle], (motor,) * (loss > 0)))
    return [score_case(case, trials) for case, trials in cases.items()]


def own_simulator(count: int = 240, healthy_s: float = 150.0, seed: int = 11) -> list[Figures]:
    """After one calm flight each, in wind of up to 9 m/s. A third log only their commands."""
    rng, craft = np.random.default_rng(seed), draw_aircraft(load_airframe("quad-x"), count, seed)
    whole = Mission("mixed", take_off=True, land=True)
    calm = simulate(Scenario(craft, 60.0, seed, whole), 10, _LOGGED)
    profiles = [profile_of([calm.flight(index)], ALONE) for index in range(count)]

    def trials(duration_s: float, mission: Mission, faults: list[Fault]) -> list[Trial]:
        wind = Wind(rng.choice((0.0, 3.0, 6.0, 9.0, 9.0), count))
        scenario = Scenario(craft.scattered(seed), duration_s, seed + 1, mission, wind, faults)
        run = simulate(scenario, 10, _LOGGED)
        return [
            Trial(
                run.flight(index, without=() if index % 3 else (*ATTITUDE, *GYRO)),
                profiles[index],
                (faults[index].actuator,) if faults else (),
            )
            for index in range(count)
        ]

    def row(case: str, flown: list[Trial]) -> Figures:
        named, wrong = count_findings(flown)
        hours = sum(trial.flight.duration_s for trial in flown) / 3600
        return {"case": case, "flights": len(flown), "hours": hours, "named": named, "wrong": wrong}

    patterns = list(rng.choice(("hover", "straight", "curved", "hard_turns", "mixed"), count))
    rows = [row("healthy", trials(healthy_s, replace(whole, pattern=patterns), []))]
    kinds = [list(_FAULTS.values())[index % len(_FAULTS)] for index in range(count)]
    faults = [Fault(rng.choice(_MOTORS), kind, rng.uniform(a, b), 10.0) for kind, a, b in kinds]
    damaged = trials(30.0, Mission(patterns), faults)
    return rows + [row(case, damaged[at :: len(_FAULTS)]) for at, case in enumerate(_FAULTS)]


def speed() -> Figures:
    """CPU time of the whole detector, fed a 100 Hz log a second at a time, and live."""
    craft = draw_aircraft(load_airframe("quad-x"), 1, seed=3)
    flight = conditioned(simulate(Scenario(craft, 40.0, 3), signals=_LOGGED).flight(0))
    section = profile_of([flight], ALONE).section(ensemble.NAME, "autopilot")

    def cpu_ms(chunk_s: float) -> float:
        chunks, times_s = list(flight.chunks(chunk_s)), []
        for _ in range(5):
            detector = ensemble.start(Setup(flight.info, flight.rates_hz, section))
            started_s = time.process_time()
            for chunk in chunks:
                detector.update(chunk)
            times_s.append(time.process_time() - started_s)
        return 1000 * float(np.median(times_s))

    return {
        "ms_a_window": cpu_ms(1.0) / len(windows_of(flight, 1000)),
        "ms_a_live_call": cpu_ms(0.05) * 0.05 / flight.duration_s,
    }
