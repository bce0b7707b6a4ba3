"""Each rotor's own vibration: on the real hexa, in simulation, in the demo, and what it costs."""

import math
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from rotorwatch.detectors import orders
from rotorwatch.finding import Kind
from rotorwatch.logs import read_log
from rotorwatch.monitor.calibration import calibrate
from rotorwatch.monitor.methods import METHODS
from rotorwatch.monitor.stream import DEFAULT_OPTIONS, Options
from rotorwatch.monitor.verdict import judge
from rotorwatch.sim.demo_flight import CHIPS, demo_flights
from tools.bench import Figures, count_of
from tools.bench.orders import real, simulated
from tools.bench.processes import spread
from tools.data import real_data

_AIRCRAFT, _SEED = 30, 77  # of each airframe; the defaults were chosen on other seeds
_REPEATS = 7


def _counted(trials: Callable[[], Iterable[Figures]], key: str) -> dict[str, Counter[str]]:
    """How often each outcome came, by that key."""
    counts: dict[str, Counter[str]] = {}
    for row in trials():
        counts.setdefault(row[key], Counter())[row["outcome"]] += 1
    return counts


def _as_flown() -> Figures:
    flown, figures = list(real.as_flown()), {}
    for source in real.SOURCES:
        own = [row for row in flown if row["speeds"] == source]
        healthy, large, small = (
            [row for row in own if part in row["flight"]] for part in ("healthy", "cut10", "cut5")
        )
        figures[source] = {
            "quiet": count_of(row["outcome"] == "quiet" for row in healthy),
            "large_cut_s": max(row["after_take_off_s"] or math.inf for row in large),
            "small_cuts": count_of(row["outcome"] == "named" for row in small),
            "wrong": count_of(row["outcome"] == "wrong motor" for row in own),
        }
    return figures


def _demo_named() -> bool:
    healthy, damaged = demo_flights()
    findings = judge(damaged, calibrate([healthy]).profile).findings
    named = {each.suspect.actuator for each in findings if each.suspect.kind is Kind.IMBALANCE}
    return named == {chip.motor for chip in CHIPS}


def _start_up_s() -> float:
    """What a `check` spends before it reads its first log."""
    before = os.times()
    subprocess.run([sys.executable, "-c", "import rotorwatch.cli.check"], check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def _cost(source: str | None, start_up_s: float) -> Figures:
    """In a batch, the start of the program does not count."""
    without = Options([method for method in METHODS if method.NAME != orders.NAME])
    profile = real.profile("healthy4", source) if source else None

    def cpu_s(options: Options) -> float:
        started_s = time.process_time()
        (flight,) = read_log(real_data("uavfd/healthy5.csv"))
        judge(real.logged(flight, source or "commands"), profile, options)
        return time.process_time() - started_s

    pairs = [(cpu_s(without), cpu_s(DEFAULT_OPTIONS)) for _ in range(_REPEATS)]
    before_s, after_s = map(min, zip(*pairs, strict=True))
    return {
        "share_of_a_check": (after_s - before_s) / (before_s + start_up_s),
        "share_in_a_batch": after_s / before_s - 1,
    }


def run() -> Figures:
    figures = spread(
        {
            "planted": partial(_counted, real.with_planted_lines, "speeds"),
            "simulated": {
                name: partial(_counted, partial(simulated.trials, name, _AIRCRAFT, _SEED), "case")
                for name in simulated.AIRFRAMES[::-1]
            },
            "as_flown": _as_flown,
            "demo_chips_named": _demo_named,
        }
    )
    start_up_s = min(_start_up_s() for _ in range(3))
    costs = {source or "no profile": _cost(source, start_up_s) for source in (*real.SOURCES, None)}
    return figures | {"cost": costs}
