"""The live companion: delay, cost, endurance, a lossy link and replays. All are simulated."""

import tempfile
from pathlib import Path

from rotorwatch.monitor.methods import METHODS
from tools.bench import Figures
from tools.bench.companion import batch, cost, delay, endurance, lossy, sitl
from tools.bench.companion.flights import Squadron


def run() -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        squadron = Squadron(Path(scratch))
        parts = {
            "delay": delay.run(squadron),
            "cost": cost.run(squadron),
            "lossy_link": lossy.run(squadron),
            "endurance": endurance.run(squadron),
        }
    parts["sitl"] = sitl.run()
    parts["fleet"] = batch.run()
    return {
        "goals": [row for part in parts.values() for row in part.pop("goals")],
        "detectors": ", ".join(method.NAME for method in METHODS),
        **parts,
    }
