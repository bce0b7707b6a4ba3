"""The live companion: delay, cost, endurance, a lossy link and replays. All are simulated."""

import tempfile
from functools import partial
from pathlib import Path

from tools.bench import Figures
from tools.bench.companion import batch, cost, delay, endurance, lossy, sitl
from tools.bench.companion.flights import Squadron
from tools.bench.processes import spread


def run() -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        squadron = Squadron(Path(scratch))
        figures = spread(
            {
                # First, in a new process, where no memory that was freed earlier can hide a leak.
                "endurance": partial(endurance.run, squadron),
                "lossy_link": partial(lossy.run, squadron),
                "by_design": partial(delay.by_design, squadron),
            }
        )
        figures |= {"on_the_wire": delay.on_the_wire(squadron), "cost": cost.run(squadron)}
    return figures | {"sitl": sitl.run(), "batch": batch.run()}
