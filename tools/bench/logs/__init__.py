"""Checking real logs: what comes out, how quickly, and what damage to a file does."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.bench import Figures, count_of, summed
from tools.bench.logs import comparison, damage, outcomes, readers, sizes, speed
from tools.bench.processes import spread
from tools.data import real_data


def run() -> Figures:
    with TemporaryDirectory() as folder:
        tlog = readers.write_tlog(Path(folder))
        compared, checked = ([*map(real_data, f), tlog] for f in (readers.COMPARED, damage.FILES))
        figures = spread(
            {
                # First, while workers are small: a child's peak memory starts from its parent's.
                "large_log_mb": {kind: partial(sizes.check_mb, kind) for kind in sizes.MAKERS},
                "against_the_autopilots": comparison.run,
                "checks_that_fail": [partial(damage.failures, path) for path in checked],
                "readers_that_fail": [partial(readers.tracebacks, path) for path in compared],
                "outcomes": [partial(outcomes.score, case) for case in outcomes.CASES],
            }
        )
        references = [readers.against_its_reference(path) for path in compared]
    return figures | {
        "checks_that_fail": summed(figures["checks_that_fail"]),
        "readers_that_fail": summed(figures["readers_that_fail"]),
        "outcomes": count_of(row["met"] for row in figures["outcomes"]),
        "least_agreeing": min(agreeing for agreeing, _ in references),
        "time_over_reference": max(ratio for _, ratio in references),
        "speed": speed.run(),
    }
