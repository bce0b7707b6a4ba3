"""Checking real logs: what comes out, how quickly, and what damage to a file does."""

from tools.bench import Figures
from tools.bench.logs import comparison, damage, outcomes, readers, simulated, speed


def run() -> Figures:
    return {
        # First, while this process is small: it measures the peak memory of its children.
        "readers": readers.run(),
        "outcomes": outcomes.run(),
        "against_the_autopilots": comparison.run(),
        "simulated": simulated.run(),
        "speed": speed.run(),
        "damaged_files": damage.run(),
    }
