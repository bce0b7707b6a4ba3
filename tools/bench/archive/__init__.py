"""`calibrate FOLDER`, and then `check` with what it wrote."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.bench import Figures
from tools.bench.archive import real, simulated
from tools.bench.processes import spread

SEED = 8  # the rules were chosen on seeds 1, 2 and 7


def run() -> Figures:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        return spread(
            {
                "field": partial(real.field, scratch),
                "E9": partial(real.crazyflie, "E9", scratch),
                "E8": partial(real.crazyflie, "E8", scratch),
                "octo": partial(real.octo, scratch),
                "simulated": simulated.jobs(scratch, SEED),
            }
        )
