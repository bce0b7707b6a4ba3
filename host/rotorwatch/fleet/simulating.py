"""Flies one scenario many times over, on this machine's cores or on a cluster."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from rotorwatch.errors import RotorwatchError
from rotorwatch.fleet.processes import usable_cores
from rotorwatch.fleet.runner import Place, in_order
from rotorwatch.fleet.work import Failed
from rotorwatch.sim import Run, Scenario, simulate


def fly(scenario: Scenario, rate_hz: int, flights: int, cluster: str | None) -> Iterator[Run]:
    """Each flight takes the next seed, so where it is flown changes nothing."""
    place = Place(min(flights, usable_cores()) if flights > 2 else 0, cluster)
    job = partial(_with_seed, scenario, rate_hz)
    seeds = range(scenario.seed, scenario.seed + flights)
    # A run is large, so few may wait to be written.
    with closing(in_order(job, seeds, place, ahead_per_worker=2)) as outcomes:
        for seed, outcome in outcomes:
            if isinstance(outcome, Failed):
                raise RotorwatchError(f"the flight with seed {seed}: {outcome.error}")
            yield outcome


def _with_seed(scenario: Scenario, rate_hz: int, seed: int) -> Run:
    return simulate(replace(scenario, seed=seed), rate_hz)
