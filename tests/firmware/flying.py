"""Made-up flights, a profile that fits them, and ways to read a run of the firmware."""

from itertools import groupby

import numpy as np

from rotorwatch.board.decoder import FrameDecoder
from rwboard import frames, lights
from rwboard.block import COUNTS_PER_G
from rwboard.boundaries import FAILURE, FAULTY, Boundaries, Line
from rwboard.learning import OVERALL, VERTICAL
from tools.unix_port.harness import START_UP_S, board_files, run_board

# The noise of the accelerometer and the gyroscope, in counts.
SHAKE = {
    "ground": (8, 2),
    "healthy": (400, 60),
    "on foam": (24, 5),
    "chipped on foam": (100, 20),
    "chipped": (1200, 200),
    "broken": (6000, 1000),
    "clipping": (40000, 60),
    "falling": (8, 2),
}


def flight(*parts, rate_hz=1000):
    """Counts, from pairs of a name in SHAKE and seconds."""
    random = np.random.default_rng(0)
    pieces = []
    for name, duration_s in parts:
        # Differenced, because rotors shake an aircraft without moving it.
        noise = np.diff(random.normal(size=(round(duration_s * rate_hz) + 1, 6)), axis=0)
        piece = noise / np.sqrt(2) * np.repeat(SHAKE[name], 3)
        piece[:, 2] += 0 if name == "falling" else COUNTS_PER_G
        pieces.append(piece)
    return np.vstack(pieces).round().clip(-32768, 32767).astype(int)


def section(rate_hz=1000):
    lines = [Line(FAULTY, VERTICAL, 1236), Line(FAULTY, OVERALL, 1587)]
    lines += [Line(FAILURE, line.weights, line.limit + 256) for line in lines]
    return Boundaries(rate_hz, 2, [1356] * 3 + [1004] * 3, lines, 60).to_section()


def fly(*parts, script=(), files=None, settings=None, errors=0, **board):
    """Run the firmware through a flight, by default with the profile above."""
    settings = settings or {}
    rate_hz = settings.get("rate_hz", 1000)
    counts = flight(*parts, rate_hz=rate_hz)
    files = board_files(section(rate_hz), **settings) if files is None else files
    run = run_board(counts, START_UP_S + len(counts) / rate_hz, files, script, **board)
    assert len(run.log["errors"]) == errors, run.log["printed"]
    assert not run.log["blocked"]
    assert run.steps["leds"].sum(axis=1).max() <= 1
    return run


def press(at_s, for_s=0.2):
    return [(at_s, "button_down", True), (at_s + for_s, "button_down", False)]


def patterns(run):
    """What the lights showed, in turn, leaving out the moments of making up its mind."""
    names = (lights.PATTERNS[pattern] for pattern in run.steps["pattern"])
    return [name for name, _ in groupby(name for name in names if name != "starting")]


def between(run, from_s, to_s=np.inf):
    steps = run.steps[
        (run.steps["time_ms"] >= from_s * 1000) & (run.steps["time_ms"] < to_s * 1000)
    ]
    assert len(steps)
    return steps


def shows(run, name, from_s, to_s=np.inf):
    return (between(run, from_s, to_s)["pattern"] == lights.PATTERNS.index(name)).all()


def edges_s(run, gpio, level=1):
    return [at_s for at_s, pin, to in run.log["edges"] if (pin, to) == (gpio, level)]


def received(data, kind=None):
    return [frame for frame in FrameDecoder().feed(data) if kind in (None, frame.kind)]


def last_hello(data):
    return frames.read_hello(received(data, frames.HELLO)[-1].payload)
