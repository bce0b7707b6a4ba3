"""Keeps simulated flights from one test run to the next.

The simulator is seeded, so a flight depends only on its scenario and on the code that flies it.
A kept flight is named after both.
"""

import pickle
import shutil
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import grimp
import joblib
import numpy as np
from filelock import FileLock

from rotorwatch.sim import Simulation, simulation


def simulator_modules():
    """The simulator's loop, and all that it imports of the package."""
    graph = grimp.build_graph("rotorwatch", cache_dir=None)
    names = {simulation.__name__, *graph.find_upstream_modules(simulation.__name__)}
    return [import_module(name) for name in sorted(names)]


class FlightCache:
    def __init__(self, folder, modules):
        sources = [Path(module.__file__).read_bytes() for module in modules]
        # NumPy's configuration names the processor's vector instructions, which decide rounding.
        numerics = f"{sys.version} {np.__version__} {np.show_config('dicts')}"
        self._folder = folder / joblib.hash((numerics, sources))
        for outdated in set(folder.iterdir()) - {self._folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        classes = [v for module in modules for v in vars(module).values() if isinstance(v, type)]
        self._as_imported = [
            (vars(owner), name, value)
            for owner in (*modules, *classes)
            for name, value in vars(owner).items()
            if value is not Simulation and not name.startswith("__warning")
        ]

    def serve(self, patch):
        """From now on `simulate` flies only what is not kept. A `Simulation` always flies."""

        def stand_in(*arguments):
            return SimpleNamespace(advance=lambda duration_s: self._run(duration_s, *arguments))

        patch.setattr(simulation, "Simulation", stand_in)

    def _run(self, duration_s, scenario, log_rate_hz, signals):
        def fly():
            return Simulation(scenario, log_rate_hz, signals).advance(duration_s)

        if any(names.get(name) is not value for names, name, value in self._as_imported):
            return fly()  # a test has patched the simulator
        names = None if signals is None else sorted(signals)
        path = self._folder / joblib.hash((duration_s, scenario, log_rate_hz, names))
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                (partial := path.with_suffix(".partial")).write_bytes(pickle.dumps(fly()))
                partial.replace(path)
        return replace(pickle.loads(path.read_bytes()), scenario=scenario)
