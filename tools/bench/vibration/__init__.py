"""Vibration health on the real flights, through the joined monitor and the real firmware."""

import numpy as np

from rotorwatch.flight import Flight, Floats
from rotorwatch.monitor.calibration import calibrate
from tools.bench import Figures, goal
from tools.bench.anomaly.fleet import Fleet
from tools.bench.anomaly.healthy import false_alarms
from tools.bench.vibration import accuracy, field_logs, parity, speed
from tools.bench.vibration.flights import (
    BALANCE_ALONE,
    FAILURE,
    FAULTY,
    HEALTHY,
    MOUNTINGS,
    flight,
    on_foam,
)

_SPLICES_S = np.arange(15.0, 68.0, 4.37).tolist()
_CHUNKS_S = (0.013, 0.7, 1000.0)
_FOAM_PASSES = (0.2, 0.1)
_PLANES, _PLANE_SEED, _PLANE_HOURS = 30, 603, 30  # the flights of the `anomaly` benchmark


def _parity() -> list[Figures]:
    rows = []
    for aircraft, healthy in HEALTHY.items():
        profile = calibrate([flight(healthy[0])]).profile
        (section,) = profile.sections["vibration"].values()
        for name in healthy + FAULTY[aircraft] + FAILURE[aircraft]:
            rows.append({"flight": name, **parity.compare(flight(name), section, _CHUNKS_S)})
    (section,) = calibrate([_soft("tii/healthy_a.csv")]).profile.sections["vibration"].values()
    for name in ("tii/healthy_b.csv", "tii/one_broken.csv"):
        figures = parity.compare(_soft(name), section, _CHUNKS_S)
        rows.append({"flight": f"{name} on foam", **figures})
    return rows


def _soft(name: str) -> Flight:
    return on_foam(flight(name), min(_FOAM_PASSES))


def _all_of(what: str, right: int, count: int) -> Figures:
    return goal(what, f"all {count}", right, 0 < count == right)


def _everyday_logs() -> Figures:
    crossed = {
        name: field_logs.each_in_turn(name) for name in field_logs.SLOW + field_logs.FILTERED
    }
    octo = {key: sum(row[key] for row in crossed["agh_octo"]) for key in field_logs.COUNTS}
    rows = [row for each in crossed.values() for row in each]
    quiet = [row["learnt"] for name in field_logs.FILTERED for row in crossed[name]]
    false = sum(row["false_alarms"] for row in rows)
    racers = field_logs.betaflight()
    foam = [r for a in ("tii", "udesa") for p in _FOAM_PASSES for r in accuracy.on_foam(a, p)]
    planes = false_alarms(Fleet.draw("plane", _PLANES, _PLANE_SEED), _PLANE_HOURS, BALANCE_ALONE)
    alarms = planes["false_alarms"]
    return {
        "each_healthy_log_in_turn": rows,
        "betaflight": racers,
        "on_simulated_foam": foam,
        # With no thrust method beside it, a glide is not judged and so not `normal`.
        "simulated_planes": {key: planes[key] for key in ("flights", "hours", "false_alarms")},
        "goals": [
            _all_of("must: agh_octo, cuts flagged", octo["flagged"], octo["damaged"]),
            _all_of("must: agh_octo, healthy flights normal", octo["normal"], octo["healthy"]),
            goal("must: false alarms in slow and filtered logs", "0", false, not false),
            _all_of("must: filtered IMUs learnt", quiet.count("vibration"), len(quiet)),
            _all_of("must: Betaflight learnt", sum(bool(r["gyro"]) for r in racers), len(racers)),
            _all_of("must: right verdicts on foam", sum(r["right"] for r in foam), len(foam)),
            goal("must: alarms in the planes' hours", "0", alarms, not alarms),
        ],
    }


def _splices(aircraft: str, delays_s: Floats) -> Figures:
    found_s = delays_s[np.isfinite(delays_s)]
    return {
        "aircraft": aircraft,
        "count": len(delays_s),
        "within_1_s": int((delays_s <= 1).sum()),
        "within_3_s": len(found_s),
        "median_s": float(np.median(delays_s)),
        "slowest_found_s": float(found_s.max()),
    }


def run() -> Figures:
    turned = {
        mounting: [row for name in HEALTHY for row in accuracy.one_healthy_flight(name, mounting)]
        for mounting in MOUNTINGS
    }
    verdicts = [row["right"] for rows in turned.values() for row in rows]
    states = [accuracy.three_states(name, half) for name in ("tii", "bench") for half in (0, 1)]
    least_right = min(row["rotorwatch"] for row in states)
    delays = {name: accuracy.splice_delays_s(name, _SPLICES_S) for name in ("tii", "udesa")}
    slowest_s, early = max(delays["tii"]), sum(d < 0 for each in delays.values() for d in each)
    steps = _parity()
    differing = sum(row["states_that_differ"] + row["wrong_leds"] for row in steps)
    short, hour = speed.check_cost(360), speed.check_cost(3600)
    growth = hour["cpu_s"] / short["cpu_s"]
    chip_s, everyday = np.array(delays["udesa"]), _everyday_logs()
    everyday_goals = everyday.pop("goals")
    return {
        **everyday,
        "one_healthy_flight": turned["+z"],
        "three_states": states,
        "splices": [_splices(name, np.array(each)) for name, each in delays.items()],
        "firmware_under_heap_lock": steps,
        "check_cost": [short, hour],
        "goals": [
            goal(
                "must: right verdicts, six mountings",
                f"all {len(verdicts)}",
                sum(verdicts),
                all(verdicts),
            ),
            goal("must: three states", "0.95", least_right, least_right >= 0.95),
            goal("aim: three states", "0.99", least_right, least_right >= 0.99),
            goal("must: slowest splice on tii, s", "0.5", slowest_s, slowest_s <= 0.5),
            goal("aim: slowest splice on tii, s", "0.25", slowest_s, slowest_s <= 0.25),
            _all_of("must: udesa's splices within 3 s", int((chip_s <= 3).sum()), len(chip_s)),
            _all_of("aim: udesa's splices within 1 s", int((chip_s <= 1).sum()), len(chip_s)),
            goal("aim: alarms before a splice", "0", early, not early),
            goal("must: steps where board and host differ", "0", differing, not differing),
            goal("must: an hour at 1 kHz, s", "10", hour["wall_s"], hour["wall_s"] < 10),
            goal("must: an hour at 1 kHz, MB", "1000", hour["peak_mb"], hour["peak_mb"] < 1000),
            goal("must: time for ten times the data", "about 10", growth, growth < 12),
            *everyday_goals,
        ],
    }
