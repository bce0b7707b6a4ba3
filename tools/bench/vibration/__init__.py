"""Vibration health on the real flights, through the joined monitor and the real firmware."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rotorwatch.flight import Flight
from rotorwatch.monitor.calibration import calibrate
from tools.bench import Count, Figures, count_of, summed
from tools.bench.processes import spread
from tools.bench.vibration import accuracy, field_logs, parity, speed
from tools.bench.vibration.flights import (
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
_CHECKED_S = (360, 3600)


def _parity() -> Count:
    """The flights at some step of which the firmware differs from the host."""
    rows = []
    for aircraft, healthy in HEALTHY.items():
        profile = calibrate([flight(healthy[0])]).profile
        (section,) = profile.sections["vibration"].values()
        for name in healthy + FAULTY[aircraft] + FAILURE[aircraft]:
            rows.append(parity.compare(flight(name), section, _CHUNKS_S))
    (section,) = calibrate([_soft("tii/healthy_a.csv")]).profile.sections["vibration"].values()
    for name in ("tii/healthy_b.csv", "tii/one_broken.csv"):
        rows.append(parity.compare(_soft(name), section, _CHUNKS_S))
    return count_of(row["states_that_differ"] + row["wrong_leds"] for row in rows)


def _soft(name: str) -> Flight:
    return on_foam(flight(name), min(_FOAM_PASSES))


def _right_verdicts(check: Callable[..., list[Figures]], aircraft: str, how: object) -> Count:
    return count_of(row["right"] for row in check(aircraft, how))


def _slow_or_filtered(aircraft: str) -> Figures:
    rows = field_logs.each_in_turn(aircraft)
    return {
        "learnt": count_of(row["learnt"] == "vibration" for row in rows),
        "normal": summed((row["normal"], row["healthy"]) for row in rows),
        "flagged": summed((row["flagged"], row["damaged"]) for row in rows),
        "false_alarms": sum(row["false_alarms"] for row in rows),
    }


def _splices(aircraft: str) -> Figures:
    delays_s = np.array(accuracy.splice_delays_s(aircraft, _SPLICES_S))
    return {
        "early": count_of(delays_s < 0),
        "within_1_s": count_of(delays_s <= 1),
        "within_3_s": count_of(delays_s <= 3),
        "median_s": float(np.median(delays_s)),
        "slowest_s": float(delays_s.max()),
    }


def run() -> Figures:
    figures = spread(
        {
            "parity": _parity,
            "slow_or_filtered": {
                aircraft: partial(_slow_or_filtered, aircraft)
                for aircraft in field_logs.FILTERED + field_logs.SLOW
            },
            "splices": {aircraft: partial(_splices, aircraft) for aircraft in ("tii", "udesa")},
            "betaflight": field_logs.betaflight,
            "mounted": [
                partial(_right_verdicts, accuracy.one_healthy_flight, aircraft, mounting)
                for aircraft in HEALTHY
                for mounting in MOUNTINGS
            ],
            "on_foam": [
                partial(_right_verdicts, accuracy.on_foam, aircraft, passed)
                for aircraft in ("tii", "udesa")
                for passed in _FOAM_PASSES
            ],
            "three_states": [
                partial(accuracy.three_states, aircraft, half)
                for aircraft in ("tii", "bench")
                for half in (0, 1)
            ],
        }
    )
    return figures | {
        "mounted": summed(figures["mounted"]),
        "on_foam": summed(figures["on_foam"]),
        "betaflight": count_of(row["gyro"] for row in figures["betaflight"]),
        "check_cost": [speed.check_cost(duration_s) for duration_s in _CHECKED_S],
    }
